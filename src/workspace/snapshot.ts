// Reads a folder into a tree. Only files that changed since the last snapshot are read.
import path from "node:path";
import { PawlError } from "../core/errors.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { readText, writeWhole } from "../os/files.ts";
import { Git } from "../os/git.ts";
import { realLocation, userPath } from "../os/paths.ts";
import { containingFolders, type FileState, fileState, hasContent, lstat, parentFolders } from "./disk.ts";
import { CACHE_FOLDERS, hasSecretContent, hasSecretName, isCacheFile, isCacheFolder } from "./exclusions.ts";
import { type BlobSource, EMPTY_TREE, isStorable, type ObjectStore } from "./objects.ts";
import { parseIndexEntry } from "./repository.ts";

/** A folder's tree at one moment, with each file's stamp. */
export interface Snapshot {
  tree: TreeId;
  takenAt: number;
  files: ReadonlyMap<string, string>;
}

/** Files and links by relative path. `content` is stored in place of what is on disk. */
export type FileListing = Map<string, FileState & { content?: Buffer }>;

export const NO_SNAPSHOT: Snapshot = { tree: EMPTY_TREE, takenAt: 0, files: new Map() };
const VERSION = 1;
const MAX_FILES = 500_000;

/** Stores the files that `list` finds in `dir` as a tree. */
export async function takeSnapshot(
  store: ObjectStore,
  dir: string,
  last: Snapshot,
  list: () => Promise<FileListing>,
): Promise<Snapshot> {
  const takenAt = Date.now();
  const [listing] = await Promise.all([list(), store.byPath(last.tree)]);
  const unchanged = await findUnchanged(store, dir, listing, last);
  const edits = new Map<string, BlobSource>();
  for (const file of last.files.keys()) if (!listing.has(file)) edits.set(file, undefined);
  for (const [file, state] of listing) {
    const { mode, content } = state;
    if (!unchanged.has(file)) edits.set(file, content ? { mode, content } : { file: `${dir}/${file}`, state });
  }
  const files = new Map([...listing].map(([file, { stamp }]) => [file, stamp]));
  return { tree: await store.write(last.tree, edits), takenAt, files };
}

/** The listed files that are still as they were in `last`. */
export async function findUnchanged(
  store: ObjectStore,
  dir: string,
  listing: FileListing,
  last: Snapshot,
): Promise<Set<string>> {
  const entries = await store.byPath(last.tree);
  const unchanged = new Set<string>();
  for (const [file, state] of listing) {
    const entry = entries.get(file);
    if (!entry || last.files.get(file) !== state.stamp) continue;
    // A second edit within one tick of the file system's clock leaves the same stamp.
    const tickMs = state.ctimeMs % 1000 === 0 ? 2000 : 50;
    if (state.ctimeMs <= last.takenAt - tickMs || hasContent(`${dir}/${file}`, state, entry)) unchanged.add(file);
  }
  return unchanged;
}

export function saveSnapshot(file: string, snapshot: Snapshot): void {
  writeWhole(file, JSON.stringify({ version: VERSION, ...snapshot, files: [...snapshot.files] }), { fsync: false });
}

/** A saved snapshot only saves time, so an unreadable one counts as none. */
export function loadSnapshot(file: string): Snapshot {
  try {
    const { version, tree, takenAt, files } = JSON.parse(readText(file) ?? "{}");
    return version === VERSION ? { tree, takenAt, files: new Map(files) } : NO_SNAPSHOT;
  } catch {
    return NO_SNAPSHOT;
  }
}

/** What a listing of the user's files leaves out. */
export interface Omitted {
  /** Untracked files that contain a secret. */
  secrets: string[];
  /** Tracked files whose state on disk git ignores. They are listed as the index has them, or not at all. */
  hidden: Set<string>;
}

/**
 * The user's files: all that are tracked, and the untracked ones that are not ignored, caches or secrets.
 * `prefix` is the folder of a nested repository.
 */
export async function listUserFiles(
  top: string,
  git: Git,
  last: Snapshot,
  omitted: Omitted,
  prefix = "",
): Promise<FileListing> {
  const root = path.join(top, prefix);
  const excludes = CACHE_FOLDERS.map((name) => `--exclude=${name}`);
  const records = await git.records(["ls-files", "-zsov", "--exclude-standard", ...excludes]);
  if (records.length > MAX_FILES) {
    throw new PawlError(`${root} has more than ${MAX_FILES} files.`, "Add the folders of data to .gitignore.");
  }
  const index = records.filter((line) => !line.startsWith("?")).map(parseIndexEntry);
  const tracked = new Map(index.map((entry) => [entry.path, entry]));
  for (const entry of index) if (entry.hidden) omitted.hidden.add(prefix + entry.path);
  const trackedFolders = containingFolders(tracked.keys());
  const pawlFolders = (["state", "cache", "config"] as const).map((kind) => realLocation(userPath(kind)));
  const untracked = withoutFolders(
    records.filter((line) => line.startsWith("?")).map((line) => line.slice(2).replace(/\/$/, "")),
    (folder) =>
      pawlFolders.includes(path.join(root, folder)) || (!trackedFolders.has(folder) && isCacheFolder(root, folder)),
  ).filter((file) => !isCacheFile(file) && !hasSecretName(file));

  const listing: FileListing = new Map();
  const masked: TreeEntry[] = [];
  // A tracked folder may have become a link, and what lies behind that is not the project's.
  const isLink = (folder: string): boolean => !lstat(`${root}/${folder}`)?.isDirectory();
  for (const file of withoutFolders([...tracked.keys(), ...untracked], isLink).filter(isStorable)) {
    const [name, location, entry] = [prefix + file, path.join(root, file), tracked.get(file)];
    const stats = lstat(location);
    const state = stats && fileState(stats);
    if (!state) {
      const nested = lstat(`${location}/.git`) && listUserFiles(top, Git.user(location), last, omitted, `${name}/`);
      for (const found of (await nested) ?? []) listing.set(...found);
    } else if (entry) {
      if (entry.hidden && !hasContent(location, state, entry)) masked.push(entry);
      else listing.set(name, state);
    } else {
      // The suffix records that this version of the file has been scanned.
      const stamp = `${state.stamp} scanned`;
      if (last.files.get(name) !== stamp && (await hasSecretContent(location, state))) omitted.secrets.push(name);
      else listing.set(name, { ...state, stamp });
    }
  }
  let next = 0;
  for await (const content of git.blobs(masked.map((entry) => entry.blob))) {
    const { path: file, mode, blob } = masked[next++] as TreeEntry;
    listing.set(prefix + file, { mode, content, size: content.length, ctimeMs: 0, stamp: `${mode} ${blob}` });
  }
  return listing;
}

/** The files that are in no folder for which `isExcluded` is true. */
function withoutFolders(files: readonly string[], isExcluded: (folder: string) => boolean): readonly string[] {
  const excluded = new Set([...containingFolders(files)].filter(isExcluded));
  return excluded.size === 0 ? files : files.filter((file) => !parentFolders(file).some((name) => excluded.has(name)));
}
