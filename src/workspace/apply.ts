import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { readText, writeWhole } from "../os/files.ts";
import { withLock } from "../os/lock.ts";
import { lstat } from "./disk.ts";
import { type Repository, worktreeFile } from "./repository.ts";
import type { Store } from "./store.ts";
import { deletedBy, type FileAccess, isAt, removeDrafts, removeEmptyFolders, type Swap, swapFiles } from "./swap.ts";

export type ApplyResult = { applied: true; files: string[] } | { applied: false; reason: string };

/** On disk from before the first write until after the last. */
interface Journal {
  version: 1;
  from: TreeId;
  to: TreeId;
  access: [string, FileAccess][];
}

const PAWL_SETTINGS = /(^|\/)(pawl\.toml$|\.pawl(\/|$))/iu;

/** Makes the change in the user's files, wholly or not at all. `force` says that a person asked for this very change. */
export async function applyChange(
  repository: Repository,
  store: Store,
  from: TreeId,
  to: TreeId,
  options: { force?: boolean } = {},
): Promise<ApplyResult> {
  const { root } = repository;
  const changes = await store.changes(from, to);
  const reason = options.force ? undefined : await needsConsent(store, changes);
  if (reason) return { applied: false, reason };
  return withLock(store.lockDir, async () => {
    await settle(repository, store);
    const leaving = deletedBy(changes);
    const moved = changes.filter((change) => !isAt(root, change.path, change.before, leaving));
    if (moved.length > 0) {
      return { applied: false, reason: `Your files differ from those that the change was made for: ${names(moved)}.` };
    }
    const access = changes.flatMap(({ path: file, before }): Journal["access"] => {
      const stats = before && lstat(path.join(root, file));
      return stats?.isFile() ? [[file, { mode: stats.mode, uid: stats.uid, gid: stats.gid }]] : [];
    });
    try {
      writeWhole(journalFile(repository), JSON.stringify({ version: 1, from, to, access } satisfies Journal));
      await swapFiles(store, changes, new Map(access));
    } catch (error) {
      await settle(repository, store);
      return { applied: false, reason: `Your files could not be written, and are as they were: ${explain(error)}.` };
    }
    fs.rmSync(journalFile(repository));
    return { applied: true, files: changes.map((change) => change.path) };
  });
}

/** Takes back an apply that was cut short. A file that the user has written since is left as it is. */
export async function recover(repository: Repository, store: Store): Promise<void> {
  if (fs.existsSync(journalFile(repository))) await withLock(store.lockDir, () => settle(repository, store));
}

async function settle(repository: Repository, store: Store): Promise<void> {
  const { root } = repository;
  const file = journalFile(repository);
  const text = readText(file);
  if (text === undefined) return;
  const journal = JSON.parse(text) as Journal;
  if (journal.version !== 1) throw new PawlError(`${file} is from a newer Pawl.`, "Run that version once.");
  const undo = await store.changes(journal.to, journal.from);
  removeDrafts(root, undo);
  const leaving = deletedBy(undo);
  const written = undo.filter((swap) => isAt(root, swap.path, swap.before, leaving));
  // When every file was written, only the journal was left to remove.
  if (written.length < undo.length) {
    const going = deletedBy(written);
    const possible = written.filter((swap) => isAt(root, swap.path, swap.before, going));
    await swapFiles(store, possible, new Map(journal.access));
    for (const added of leaving) removeEmptyFolders(root, added);
  }
  fs.rmSync(file);
}

/** Why the change may not be applied unasked, if so. */
async function needsConsent(store: Store, changes: readonly Swap[]): Promise<string | undefined> {
  const settings = changes.filter((change) => PAWL_SETTINGS.test(change.path));
  if (settings.length > 0) return `The change edits Pawl's own settings: ${names(settings)}.`;
  const deletions = changes.filter((change) => !change.after);
  if (deletions.length === 0) return undefined;
  const committed = await store.byPath(await store.importRevision("HEAD"));
  const lost = deletions.filter((change) => !committed.has(change.path));
  return lost.length > 0 ? `The change deletes what was never committed: ${names(lost)}.` : undefined;
}

function names(changes: readonly Swap[]): string {
  return listed(changes.map((change) => change.path));
}

function journalFile(repository: Repository): string {
  return worktreeFile(repository, "journal.json");
}
