import type { FileChange, TreeEntry } from "../core/trees.ts";
import type { Git } from "../os/git.ts";

// Readers for git's listings.

export const GITLINK = "160000";

export async function listTree(git: Git, tree: string): Promise<Map<string, TreeEntry>> {
  const entries = new Map<string, TreeEntry>();
  for (const line of await git.records(["ls-tree", "-rz", "--full-tree", "--end-of-options", tree])) {
    const tab = line.indexOf("\t");
    const path = line.slice(tab + 1);
    entries.set(path, { path, mode: line.slice(0, 6), blob: line.slice(line.indexOf(" ", 7) + 1, tab) });
  }
  return entries;
}

export interface IndexEntry extends TreeEntry {
  /** Left out of a sparse checkout. */
  skipped: boolean;
  conflicted: boolean;
}

export async function listIndex(git: Git): Promise<Map<string, IndexEntry>> {
  const entries = new Map<string, IndexEntry>();
  for (const line of await git.records(["ls-files", "-zst"])) {
    const tab = line.indexOf("\t");
    const path = line.slice(tab + 1);
    const [tag, mode = "", blob = "", stage] = line.slice(0, tab).split(" ");
    entries.set(path, { path, mode, blob, skipped: tag === "S", conflicted: stage !== "0" });
  }
  return entries;
}

/** `diff-tree -z --raw --numstat` gives two records for each file, and then one more for each. */
export function parseChanges(records: readonly string[]): FileChange[] {
  const count = records.length / 3;
  return Array.from({ length: count }, (_, index) => {
    const [oldMode, newMode, oldBlob, newBlob] = (records[2 * index] ?? "").slice(1).split(" ");
    const path = records[2 * index + 1] ?? "";
    const [added, removed] = (records[2 * count + index] ?? "").split("\t");
    const entry = (mode = "", blob = ""): TreeEntry | undefined => (Number(mode) ? { path, mode, blob } : undefined);
    return {
      path,
      before: entry(oldMode, oldBlob),
      after: entry(newMode, newBlob),
      added: Number(added) || 0,
      removed: Number(removed) || 0,
      binary: added === "-",
    };
  });
}

/** Whether the user's git takes the executable bit from the disk. */
export async function trustsModes(git: Git): Promise<boolean> {
  return (await git.text(["config", "--bool", "core.fileMode"], { allow: [1] })) !== "false";
}
