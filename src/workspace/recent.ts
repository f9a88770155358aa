import type { TreeEntry } from "../core/trees.ts";
import { blobId, foldersOf } from "./disk.ts";
import { type BlobSource, wholeFile } from "./objects.ts";

// Every gate reads the same few files and trees, most of them just written. Each read from git would cost a process.

/** Enough for the trees that one round's gates compare. */
const MAX_ANSWERS = 24;
const MAX_BLOBS = 64;
const LARGEST_BLOB = 128 * 1024;

/** What the store has lately read or written. An id fixes its content, so nothing here can go stale. */
export class Recent {
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #blobs = new Map<string, Buffer>();

  knows(key: string): boolean {
    return this.#answers.has(key);
  }

  answer<T>(key: string, compute: () => Promise<T>): Promise<T> {
    const result = (this.#answers.get(key) as Promise<T> | undefined) ?? compute();
    this.#answers.delete(key);
    this.#answers.set(key, result);
    result.catch(() => this.#answers.delete(key));
    for (const old of [...this.#answers.keys()].slice(0, -MAX_ANSWERS)) this.#answers.delete(old);
    return result;
  }

  async *blobs(ids: readonly string[], read: () => AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    const kept = ids.flatMap((id) => this.#blobs.get(id) ?? []);
    if (kept.length === ids.length) return yield* kept;
    let at = 0;
    for await (const content of read()) {
      if (ids.length <= MAX_BLOBS) this.#keep(ids[at++] as string, content);
      yield content;
    }
  }

  /** If the edits are few and small, reads their files, and tells what each path will hold. */
  preview(edits: ReadonlyMap<string, BlobSource>): Preview | undefined {
    const sizeOf = (source: BlobSource): number => (source && "state" in source ? source.state.size : 0);
    if (edits.size > MAX_BLOBS || [...edits.values()].some((source) => sizeOf(source) > LARGEST_BLOB)) return undefined;
    const preview: Preview = { edits: new Map(), entries: new Map() };
    for (const [path, given] of edits) {
      const source =
        given && "file" in given
          ? { mode: given.state.mode, content: Buffer.concat([...wholeFile(given.file, given.state)]) }
          : given;
      preview.edits.set(path, source);
      if (source && "content" in source) {
        const blob = blobId(source.content.length, [source.content]);
        this.#keep(blob, source.content);
        preview.entries.set(path, { path, mode: source.mode, blob });
      } else {
        preview.entries.set(path, source && { ...source, path });
      }
    }
    return preview;
  }

  clear(): void {
    this.#answers.clear();
    this.#blobs.clear();
  }

  #keep(id: string, content: Buffer): void {
    if (this.#blobs.size >= 2 * MAX_BLOBS) this.#blobs.clear();
    if (content.length <= LARGEST_BLOB) this.#blobs.set(id, Buffer.from(content));
  }
}

interface Preview {
  /** With the very bytes that `entries` name. */
  edits: Map<string, BlobSource>;
  entries: Map<string, TreeEntry | undefined>;
}

/** A tree's listing after these edits, in git's order. Undefined where an edit may displace a folder or a file. */
export function listingAfter(
  before: ReadonlyMap<string, TreeEntry>,
  edits: ReadonlyMap<string, TreeEntry | undefined>,
): Map<string, TreeEntry> | undefined {
  const after = new Map(before);
  for (const [file, entry] of edits) {
    if (entry) after.set(file, entry);
    else if (!after.delete(file)) return undefined;
  }
  if ([...edits.keys()].every((file) => before.has(file))) return after;
  if ([...foldersOf(after.keys())].some((folder) => after.has(folder))) return undefined;
  const sorted = [...after].map((pair) => ({ pair, bytes: Buffer.from(pair[0]) }));
  return new Map(sorted.sort((a, b) => a.bytes.compare(b.bytes)).map(({ pair }) => pair));
}
