import fs from "node:fs";
import path from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { orUndefined } from "../core/errors.ts";
import { writeWhole } from "../os/files.ts";

/** Raise it when the rules for terms, definitions or showable files change. */
const VERSION = "v1";
const MAX_TEMP_FILE_AGE_MS = 3_600_000;

/**
 * A folder of values that can be recomputed. Each is written atomically and never changed, so runs share it without a
 * lock. A value that is damaged, deleted by another run or lost to a full disk is a cache miss.
 */
export class Cache<Value> {
  private readonly folder: string;

  constructor(
    private readonly cacheDir: string,
    kind: string,
  ) {
    this.folder = path.join(cacheDir, `index-${VERSION}`, kind);
  }

  keys(): string[] {
    return list(this.folder).filter((name) => !name.endsWith(".tmp"));
  }

  get(key: string): Value | undefined {
    return orUndefined(() => {
      const bytes = fs.readFileSync(path.join(this.folder, key));
      const body = bytes.subarray(0, -4);
      return crc32(body) === bytes.readUInt32LE(body.length) ? deserialize(body) : undefined;
    });
  }

  set(key: string, value: Value): void {
    const body = serialize(value);
    const check = Buffer.alloc(4);
    check.writeUInt32LE(crc32(body));
    orUndefined(() => writeWhole(path.join(this.folder, key), Buffer.concat([body, check]), { fsync: false }));
  }

  /** Removes these values, temporary files left by killed runs, and the indexes of other versions. */
  discard(keys: readonly string[]): void {
    const isAbandoned = (file: string): boolean =>
      file.endsWith(".tmp") && Date.now() - (orUndefined(() => fs.statSync(file).mtimeMs) ?? 0) > MAX_TEMP_FILE_AGE_MS;
    const versions = list(this.cacheDir).filter((name) => /^index-v\d+$/.test(name) && name !== `index-${VERSION}`);
    const within = (name: string): string => path.join(this.folder, name);
    for (const file of [
      ...keys.map(within),
      ...list(this.folder).map(within).filter(isAbandoned),
      ...versions.map((name) => path.join(this.cacheDir, name)),
    ])
      orUndefined(() => fs.rmSync(file, { recursive: true, force: true }));
  }
}

function list(folder: string): string[] {
  return orUndefined(() => fs.readdirSync(folder)) ?? [];
}
