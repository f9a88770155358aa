import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { errorCode } from "../core/errors.ts";
import type { TreeEntry } from "../core/trees.ts";

// Tree entries as files on disk. Nothing here follows a symbolic link.

export const LINK = "120000";
export const EXECUTABLE = "100755";
const PLAIN = "100644";
const CHUNK_BYTES = 1 << 20;

export function lstat(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Git's mode for a file or a link, and undefined for anything else. */
export function modeOf(stats: fs.Stats): string | undefined {
  if (stats.isSymbolicLink()) return LINK;
  if (stats.isFile()) return stats.mode & 0o100 ? EXECUTABLE : PLAIN;
  return undefined;
}

/** The folders above a relative path, outermost first. */
export function parentsOf(file: string): string[] {
  const parents: string[] = [];
  for (let end = file.indexOf("/"); end > 0; end = file.indexOf("/", end + 1)) parents.push(file.slice(0, end));
  return parents;
}

export function foldersOf(files: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const file of files) {
    if (!folders.has(path.dirname(file))) for (const parent of parentsOf(file)) folders.add(parent);
  }
  return folders;
}

/** Up to `stats.size` bytes of a file, or a link's target. */
export function* contentOf(file: string, stats: fs.Stats): Generator<Buffer> {
  if (stats.isSymbolicLink()) return yield fs.readlinkSync(file, "buffer");
  const descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    for (let left = stats.size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      const length = fs.readSync(descriptor, chunk);
      if (length === 0) return;
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Whether the file has exactly the entry's bytes and mode. */
export function holds(file: string, stats: fs.Stats, entry: TreeEntry): boolean {
  if (modeOf(stats) !== entry.mode) return false;
  const hash = createHash("sha1").update(`blob ${stats.size}\0`);
  for (const chunk of contentOf(file, stats)) hash.update(chunk);
  return hash.digest("hex") === entry.blob;
}

export function sameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.blob === b?.blob && a?.mode === b?.mode;
}

/** Makes a file or link where there is none. */
export function create(file: string, mode: string, content: Buffer, flush = false): void {
  if (mode === LINK) fs.symlinkSync(content, file);
  else fs.writeFileSync(file, content, { flag: "wx", mode: mode === EXECUTABLE ? 0o777 : 0o666, flush });
}

/** Makes `folder` a real, usable folder in `dir`. False if a link or a file is in the way. */
export function makeFolder(dir: string, folder: string): boolean {
  for (const step of ["", ...parentsOf(folder), folder]) {
    const place = path.join(dir, step);
    const stats = lstat(place);
    if (!stats) fs.mkdirSync(place);
    else if (!stats.isDirectory()) return false;
    else if ((stats.mode & 0o700) !== 0o700) fs.chmodSync(place, stats.mode | 0o700);
  }
  return true;
}

/** `rm -rf`, also of folders that were made read-only. */
export function removeAll(target: string | Buffer): void {
  const stats = fs.lstatSync(target, { throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    if ((stats.mode & 0o700) !== 0o700) fs.chmodSync(target, 0o700);
    const prefix = Buffer.concat([Buffer.from(target), Buffer.from("/")]);
    for (const name of fs.readdirSync(target, "buffer")) removeAll(Buffer.concat([prefix, name]));
    fs.rmdirSync(target);
  } else if (stats) {
    fs.unlinkSync(target);
  }
}
