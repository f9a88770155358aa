import type { TreeId } from "../core/trees.ts";
import { readText, writeWhole } from "../os/files.ts";
import { type FileState, holds } from "./disk.ts";
import { type BlobSource, EMPTY_TREE } from "./objects.ts";
import type { Store } from "./store.ts";

/** What a folder held at one moment, so that only files that were touched since need reading. */
export interface Stamps {
  tree: TreeId;
  takenAt: number;
  files: ReadonlyMap<string, string>;
}

/** Files and links by relative path. */
export type FileListing = Map<string, FileState>;

export const NO_STAMPS: Stamps = { tree: EMPTY_TREE, takenAt: 0, files: new Map() };
const VERSION = 1;

/** The listed files that are still as `known` has them. */
export async function untouched(store: Store, dir: string, listing: FileListing, known: Stamps): Promise<Set<string>> {
  const same = new Set<string>();
  for (const [file, state] of listing) {
    if (known.files.get(file) !== state.stamp) continue;
    // A second edit within one tick of the file system's clock leaves the same stamp.
    const tickMs = state.ctimeMs % 1000 === 0 ? 2000 : 50;
    if (state.ctimeMs > known.takenAt - tickMs) {
      const entry = (await store.byPath(known.tree)).get(file);
      if (!entry || !holds(`${dir}/${file}`, state, entry)) continue;
    }
    same.add(file);
  }
  return same;
}

/** Stores the files that `list` finds in `dir` as a tree. */
export async function record(
  store: Store,
  dir: string,
  known: Stamps,
  list: () => Promise<FileListing>,
): Promise<Stamps> {
  const takenAt = Date.now();
  const listing = await list();
  const same = await untouched(store, dir, listing, known);
  const edits = new Map<string, BlobSource>();
  const files = new Map<string, string>();
  for (const file of known.files.keys()) if (!listing.has(file)) edits.set(file, undefined);
  for (const [file, state] of listing) {
    files.set(file, state.stamp);
    if (!same.has(file)) edits.set(file, { file: `${dir}/${file}`, state });
  }
  return { tree: await store.write(known.tree, edits), takenAt, files };
}

export function saveStamps(file: string, stamps: Stamps): void {
  writeWhole(file, JSON.stringify({ version: VERSION, ...stamps, files: [...stamps.files] }));
}

/** Stamps only save time, so unreadable ones count as none. */
export function loadStamps(file: string): Stamps {
  try {
    const { version, tree, takenAt, files } = JSON.parse(readText(file) ?? "{}");
    return version === VERSION ? { tree, takenAt, files: new Map(files) } : NO_STAMPS;
  } catch {
    return NO_STAMPS;
  }
}
