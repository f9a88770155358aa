import fs from "node:fs";
import path from "node:path";
import type { FileChange, TreeEntry } from "../core/trees.ts";
import { isWithin } from "../os/paths.ts";
import { create, EXECUTABLE, holds, LINK, lstat, parentsOf, stateOf } from "./disk.ts";
import type { Store } from "./store.ts";

// Moves the user's files from one side of a change to the other, each in one step and only from its expected state.

export type Swap = Pick<FileChange, "path" | "before" | "after">;

/** A file's permissions and owner, which a tree does not hold. */
export type FileAccess = Pick<fs.Stats, "mode" | "uid" | "gid">;

/** Whether `file` is exactly `entry`, or absent for none. Paths in `leaving` are about to be deleted. */
export function isAt(root: string, file: string, entry?: TreeEntry, leaving: ReadonlySet<string> = new Set()): boolean {
  const obstacle = parentsOf(file).find((folder) => lstat(path.join(root, folder))?.isDirectory() === false);
  if (obstacle) return !entry && leaving.has(obstacle);
  const place = path.join(root, file);
  const stats = lstat(place);
  if (entry || !stats) return entry && stats ? holds(place, stateOf(stats), entry) : !entry;
  const isLeaving = (inner: string): boolean => leaving.has(inner) || isAt(root, inner, undefined, leaving);
  return stats.isDirectory() && fs.readdirSync(place).every((name) => isLeaving(`${file}/${name}`));
}

export function deletedBy(swaps: readonly Swap[]): Set<string> {
  return new Set(swaps.filter((swap) => !swap.after).map((swap) => swap.path));
}

/** Writes every new file beside its place first, so that a full disk stops it before anything has changed. */
export async function swapFiles(store: Store, swaps: readonly Swap[], access: Map<string, FileAccess>): Promise<void> {
  const { root } = store.repository;
  const arriving = swaps.flatMap((swap) => swap.after ?? []);
  const drafts: string[] = [];
  const expect = (file: string, entry?: TreeEntry): void => {
    if (!isAt(root, file, entry)) throw new Error(`${file} changed while the change was being applied`);
  };
  for await (const content of store.readBlobs(arriving.map((entry) => entry.blob))) {
    const entry = arriving[drafts.length] as TreeEntry;
    const draft = path.join(realFolders(root, entry.path).at(-1) ?? root, `.pawl-draft-${drafts.length}`);
    create(draft, entry.mode, content, true);
    inherit(draft, entry.mode, access.get(entry.path), fs.statSync(path.dirname(draft)));
    drafts.push(draft);
  }
  // Nothing below waits, so no signal handler runs halfway.
  for (const { path: file, before } of swaps.filter((swap) => !swap.after)) {
    expect(file, before);
    fs.unlinkSync(path.join(root, file));
    removeEmptyFolders(root, file);
  }
  for (const [index, { path: file, before }] of swaps.filter((swap) => swap.after).entries()) {
    const place = path.join(root, file);
    expect(file, before);
    if (lstat(place)?.isDirectory()) removeHollow(place);
    for (const folder of parentsOf(file).map((parent) => path.join(root, parent))) {
      if (fs.mkdirSync(folder, { recursive: true })) giveTo(folder, fs.statSync(path.dirname(folder)));
    }
    fs.renameSync(drafts[index] as string, place);
  }
}

export function removeDrafts(root: string, swaps: readonly Swap[]): void {
  for (const folder of new Set([root, ...swaps.flatMap((swap) => realFolders(root, swap.path))])) {
    const drafts = fs.readdirSync(folder).filter((name) => /^\.pawl-draft-\d+$/.test(name));
    for (const name of drafts) fs.unlinkSync(path.join(folder, name));
  }
}

/** Removes the folders above `file` that are empty, except one in which the user stands. */
export function removeEmptyFolders(root: string, file: string): void {
  for (const folder of realFolders(root, file).reverse()) {
    if (isWithin(folder, process.cwd()) || fs.readdirSync(folder).length > 0) return;
    fs.rmdirSync(folder);
  }
}

/** The folders above `file`, as far as they exist and are no links. */
function realFolders(root: string, file: string): string[] {
  const folders = parentsOf(file).map((folder) => path.join(root, folder));
  const end = folders.findIndex((folder) => !lstat(folder)?.isDirectory());
  return end < 0 ? folders : folders.slice(0, end);
}

/** Removes a folder of empty folders, and fails on any file. */
function removeHollow(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeHollow(path.join(folder, entry.name));
  }
  fs.rmdirSync(folder);
}

function inherit(draft: string, mode: string, old: FileAccess | undefined, folder: FileAccess): void {
  giveTo(draft, old ?? folder);
  if (!old || mode === LINK) return;
  const permissions = old.mode & 0o777;
  const executable = permissions & 0o100 ? permissions : permissions | 0o100 | ((permissions & 0o044) >> 2);
  fs.chmodSync(draft, mode === EXECUTABLE ? executable : permissions & 0o666);
}

/** Root, as in a container, must not take the user's files from them. */
function giveTo(file: string, { uid, gid }: FileAccess): void {
  if (process.getuid?.() === 0 && uid !== 0) fs.lchownSync(file, uid, gid);
}
