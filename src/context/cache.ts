import fs from "node:fs";
import path from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { writeWhole } from "../os/files.ts";

/** Raise it when terms, definitions or what is showable change. */
const VERSION = "v1";
const DRAFT_MILLISECONDS = 3_600_000;

/**
 * A folder of values that can all be made again. Each is written whole and never changed, so runs share it with no
 * lock. A value that is damaged, that another run removed, or that a full disk refused is only a miss.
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
    return attempt(() => {
      const bytes = fs.readFileSync(path.join(this.folder, key));
      const body = bytes.subarray(0, -4);
      return crc32(body) === bytes.readUInt32LE(body.length) ? deserialize(body) : undefined;
    });
  }

  set(key: string, value: Value): void {
    const body = serialize(value);
    const check = Buffer.alloc(4);
    check.writeUInt32LE(crc32(body));
    attempt(() => writeWhole(path.join(this.folder, key), Buffer.concat([body, check])));
  }

  /** Removes these values, the drafts of runs that were killed, and the indexes of other versions. */
  discard(keys: readonly string[]): void {
    const isAbandoned = (file: string): boolean =>
      file.endsWith(".tmp") && Date.now() - (attempt(() => fs.statSync(file).mtimeMs) ?? 0) > DRAFT_MILLISECONDS;
    const versions = list(this.cacheDir).filter((name) => /^index-v\d+$/.test(name) && name !== `index-${VERSION}`);
    const within = (name: string): string => path.join(this.folder, name);
    for (const file of [
      ...keys.map(within),
      ...list(this.folder).map(within).filter(isAbandoned),
      ...versions.map((name) => path.join(this.cacheDir, name)),
    ])
      attempt(() => fs.rmSync(file, { recursive: true, force: true }));
  }
}

function list(folder: string): string[] {
  return attempt(() => fs.readdirSync(folder)) ?? [];
}

function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
