import path from "node:path";
import { PawlError } from "../core/errors.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { Git, quotePath } from "../os/git.ts";
import { LINK, lstat } from "./disk.ts";
import type { BlobSource } from "./objects.ts";
import { GITLINK, listIndex, listTree, trustsModes } from "./plumbing.ts";
import type { Store } from "./store.ts";

/**
 * The files of a commit, or of "index", as they would be on disk. Git may store a file in another form (line ends,
 * LFS), so one that git takes for unchanged comes from the snapshot. `prefix` is a submodule's folder.
 */
export async function revisionEdits(
  store: Store,
  snapshot: TreeId,
  commit: string,
  prefix = "",
): Promise<Map<string, BlobSource>> {
  const root = path.join(store.repository.root, prefix);
  const git = Git.user(root);
  const [files, index, modesCount] = await Promise.all([store.byPath(snapshot), listIndex(git), trustsModes(git)]);
  if (commit === "index" && [...index.values()].some((entry) => entry.conflicted)) {
    throw new PawlError("The index holds unresolved conflicts.", "Resolve them first.");
  }
  const onDisk = (entry: TreeEntry): TreeEntry | undefined => files.get(prefix + entry.path);
  const all: TreeEntry[] = [...(commit === "index" ? index : await listTree(git, commit)).values()];
  const entries = all.filter((entry) => onDisk(entry) || !index.get(entry.path)?.skipped);

  const differing = entries.filter((entry) => {
    const file = onDisk(entry);
    return file && file.blob !== entry.blob && file.mode !== LINK;
  });
  const input = differing.map((entry) => `${quotePath(entry.path)}\n`).join("");
  const hashes = input ? (await git.text(["hash-object", "--stdin-paths"], { input })).split("\n") : [];
  const asStored = new Map(differing.map((entry, at) => [entry, hashes[at]]));

  const edits = new Map<string, BlobSource>();
  const wanted: TreeEntry[] = [];
  for (const entry of entries) {
    const file = onDisk(entry);
    const name = prefix + entry.path;
    if (entry.mode === GITLINK) {
      const inner = path.join(root, entry.path);
      if (!lstat(path.join(inner, ".git"))) continue;
      // A commit that was never fetched cannot be shown, so the submodule counts as unchanged.
      const pinned = (await Git.user(inner).commitOf(entry.blob)) ?? "index";
      for (const edit of await revisionEdits(store, snapshot, pinned, `${name}/`)) edits.set(...edit);
    } else if (file && (asStored.get(entry) ?? file.blob) === entry.blob) {
      edits.set(name, modesCount ? { ...file, mode: entry.mode } : file);
    } else {
      wanted.push(entry);
    }
  }
  let next = 0;
  for await (const content of git.blobs(wanted.map((entry) => entry.blob))) {
    const entry = wanted[next++] as TreeEntry;
    const converted = asStored.has(entry) && asStored.get(entry) !== onDisk(entry)?.blob;
    const crlf = converted && (await store.read(snapshot, prefix + entry.path))?.includes("\r\n");
    const bytes = crlf ? Buffer.from(content.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1") : content;
    edits.set(prefix + entry.path, { mode: entry.mode, content: bytes });
  }
  return edits;
}
