import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import writeFileAtomic from "write-file-atomic";
import { errorCode, orUndefined } from "../core/errors.ts";
import { decodeUtf8 } from "../core/text.ts";
import { isAlive } from "./lock.ts";

/** A file's text without its BOM, or undefined if there is no such file. */
export function readText(file: string): string | undefined {
  try {
    return decodeUtf8(fs.readFileSync(file));
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** Writes one of Pawl's own files atomically. A cache that can be rebuilt may skip the `fsync`. */
export function writeWhole(file: string, data: string | Uint8Array, { fsync = true } = {}): void {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  // The library's own write ignores a short count, so a full disk would leave a truncated file and no error.
  writeFileAtomic.sync(file, "", { fsync, tmpfileCreated: (draft) => fs.writeFileSync(draft, data) });
}

export function isFolder(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isDirectory();
}

/** A folder's entries, or none if it cannot be read. */
export function listFolder(folder: string): fs.Dirent[] {
  return orUndefined(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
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

/**
 * A new temporary folder whose path leaves room for a Unix socket's name (104 bytes in all). Those that killed
 * processes left behind are removed.
 */
export function makeTempFolder(): string {
  const base = fs.realpathSync(tmpdir().length > 20 && isFolder("/tmp") ? "/tmp" : tmpdir());
  const prefix = `pawl-${process.getuid?.()}-`;
  for (const { name } of listFolder(base)) {
    const pid = name.startsWith(prefix) && Number.parseInt(name.slice(prefix.length), 10);
    const stats = pid && !isAlive(pid) && fs.lstatSync(path.join(base, name), { throwIfNoEntry: false });
    if (stats && stats.uid === process.getuid?.()) removeAll(path.join(base, name));
  }
  return fs.mkdtempSync(path.join(base, `${prefix}${process.pid}-`));
}
