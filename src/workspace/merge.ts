import fs from "node:fs";
import path from "node:path";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { ProgramFailed } from "../os/process.ts";
import { foldersOf, LINK, removeAll, sameEntry } from "./disk.ts";
import type { BlobSource } from "./objects.ts";
import type { Store } from "./store.ts";

/** A three-way merge, file by file. `git merge-tree` would do it only from git 2.40 on. */
export async function mergeTrees(
  store: Store,
  base: TreeId,
  ours: TreeId,
  theirs: TreeId,
): Promise<TreeId | undefined> {
  const [mine, changes] = await Promise.all([store.byPath(ours), store.changes(base, theirs)]);
  const edits = new Map<string, BlobSource>();
  for (const { path: file, before, after } of changes) {
    const present = mine.get(file);
    if (sameEntry(present, after)) continue;
    if (sameEntry(present, before)) {
      edits.set(file, after);
      continue;
    }
    const merged = present && before && after && (await mergeFile(store, [present, before, after]));
    if (!merged) return undefined;
    edits.set(file, merged);
  }
  const files = [...mine.keys(), ...edits.keys()].filter((file) => !edits.has(file) || edits.get(file));
  const folders = foldersOf(files);
  return files.some((file) => folders.has(file)) ? undefined : store.write(ours, edits);
}

async function mergeFile(store: Store, sides: [TreeEntry, TreeEntry, TreeEntry]): Promise<BlobSource> {
  const [ours, base, theirs] = sides;
  if (sides.some((side) => side.mode === LINK)) return undefined;
  const scratch = fs.mkdtempSync(path.join(store.dir, "merge-"));
  try {
    const files: string[] = [];
    for await (const content of store.readBlobs(sides.map((side) => side.blob))) {
      const file = path.join(scratch, String(files.length));
      fs.writeFileSync(file, content);
      files.push(file);
    }
    const content = await store.git.bytes(["merge-file", "--stdout", ...files]);
    return { mode: ours.mode === base.mode ? theirs.mode : ours.mode, content };
  } catch (error) {
    // It fails on a conflict and on binary files.
    if (error instanceof ProgramFailed) return undefined;
    throw error;
  } finally {
    removeAll(scratch);
  }
}
