// Tree entries as files on disk. Nothing here follows a symbolic link.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { errorCode, explain, PawlError } from "../core/errors.ts";
import type { TreeEntry } from "../core/trees.ts";
import { removeAll } from "../os/files.ts";

export const LINK = "120000";
export const EXECUTABLE = "100755";
export const PLAIN = "100644";
const CHUNK_BYTES = 1 << 20;

export interface FileState {
  /** A git mode, such as 100644. */
  mode: string;
  size: number;
  ctimeMs: number;
  /** Changes with the file. No program can set ctime, so restoring size and mtime does not hide an edit. */
  stamp: string;
}

export function lstat(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The state of a file or a link, and undefined for anything else. */
export function fileState(stats: fs.Stats): FileState | undefined {
  if (!stats.isFile() && !stats.isSymbolicLink()) return undefined;
  const { ino, size, mtimeMs, ctimeMs } = stats;
  const mode = stats.isSymbolicLink() ? LINK : stats.mode & 0o100 ? EXECUTABLE : PLAIN;
  return { mode, size, ctimeMs, stamp: [ino, size, stats.mode, mtimeMs, ctimeMs].join(" ") };
}

/** The folders above a relative path, outermost first. */
export function parentFolders(file: string): string[] {
  const parents: string[] = [];
  for (let end = file.indexOf("/"); end > 0; end = file.indexOf("/", end + 1)) parents.push(file.slice(0, end));
  return parents;
}

/** Every folder that contains one of these relative paths. */
export function containingFolders(files: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const file of files) {
    if (!folders.has(path.dirname(file))) for (const parent of parentFolders(file)) folders.add(parent);
  }
  return folders;
}

/** A file's bytes, or a link's target. Throws if the file is now shorter than `size`. */
export function* readChunks(file: string, { mode, size }: FileState): Generator<Buffer> {
  let descriptor: number | undefined;
  try {
    if (mode === LINK) return yield fs.readlinkSync(file, "buffer");
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    for (let left = size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      const length = fs.readSync(descriptor, chunk);
      if (length === 0) throw new Error("it changed while it was being read");
      left -= length;
      yield chunk.subarray(0, length);
    }
  } catch (error) {
    throw new PawlError(`${file} could not be read: ${explain(error)}.`, "Try again, or add it to .gitignore.");
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Whether the file has exactly the entry's bytes and mode. */
export function hasContent(file: string, state: FileState | undefined, entry: TreeEntry): boolean {
  return state?.mode === entry.mode && blobId(state.size, readChunks(file, state)) === entry.blob;
}

export function blobId(size: number, content: Iterable<Buffer>): string {
  const hash = createHash("sha1").update(`blob ${size}\0`);
  for (const chunk of content) hash.update(chunk);
  return hash.digest("hex");
}

/** The files that are also the folder of another file. */
export function findClashes(files: readonly string[]): string[] {
  const folders = containingFolders(files);
  return files.filter((file) => folders.has(file));
}

export function sameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.blob === b?.blob && a?.mode === b?.mode;
}

/** Makes a file or link where there is none. */
export function createFile(file: string, mode: string, content: Buffer, flush = false): void {
  if (mode === LINK) fs.symlinkSync(content, file);
  else fs.writeFileSync(file, content, { flag: "wx", mode: mode === EXECUTABLE ? 0o777 : 0o666, flush });
}

/** Makes `folder` a real, usable folder in `dir`. False if a link or a file is in the way. */
export function makeFolder(dir: string, folder: string): boolean {
  for (const step of ["", ...parentFolders(folder), folder]) {
    const place = path.join(dir, step);
    const stats = lstat(place);
    if (!stats) fs.mkdirSync(place);
    else if (!stats.isDirectory()) return false;
    else if ((stats.mode & 0o700) !== 0o700) fs.chmodSync(place, stats.mode | 0o700);
  }
  return true;
}

export async function withTempFolder<Result>(parent: string, use: (dir: string) => Promise<Result>): Promise<Result> {
  const dir = fs.mkdtempSync(path.join(parent, "tmp-"));
  return use(dir).finally(() => removeAll(dir));
}
