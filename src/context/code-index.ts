import { randomUUID } from "node:crypto";
import { countTerms } from "../core/search-terms.ts";
import { decodeText } from "../core/text.ts";
import type { TreeEntry, TreeId, Trees } from "../core/trees.ts";
import { type Definition, definitions } from "../languages/definitions.ts";
import { findLanguage } from "../languages/table.ts";
import { Cache } from "./cache.ts";
import { importResolver } from "./imports.ts";
import type { IndexedSource } from "./passages.ts";
import { isShowableContent, isShowableEntry } from "./showable.ts";

interface IndexedFile extends TreeEntry {
  postings: Uint32Array;
}

export interface CodeIndex {
  /** The files that may be shown, by path. */
  files: ReadonlyMap<string, IndexedFile>;
  /** Reads and parses these, with at most one process. Paths that are not among `files` are left out. */
  sources(paths: readonly string[]): Promise<IndexedSource[]>;
  /** The paths among `files` that a source imports. */
  findImports(source: IndexedSource): string[];
}

export interface IndexOptions {
  trees: Pick<Trees, "entries" | "readBlobs">;
  tree: TreeId;
  /** Must be for this repository alone, since entries that its tree no longer needs are deleted. */
  cacheDir: string;
  signal: AbortSignal;
}

/** Postings by blob id; null for a blob that may not be shown. */
type Postings = Map<string, Uint32Array | null>;
/** The postings of many blobs, concatenated. A size of -1 stands for null. */
type Segment = { blobs: string[]; sizes: Int32Array; postings: Uint32Array };

/** Below these sizes, computing again is quicker than reading the cache. */
const MIN_CACHED_FILES = 32;
const MIN_CACHED_CHARS = 4000;
const MAX_SEGMENTS = 16;
const MAX_PARSED_BLOBS = 2000;

/** Counts the terms of every file. Parsing costs far more, so a file is parsed only when it is asked for. */
export async function openIndex(options: IndexOptions): Promise<CodeIndex> {
  const entries = (await options.trees.entries(options.tree)).filter(isShowableEntry);
  const blobs = new Set(entries.map(({ blob }) => blob));
  const contents = new Map<string, Buffer>();
  const postings: Postings = blobs.size < MIN_CACHED_FILES ? new Map() : await cachedPostings(blobs, options);
  for await (const [blob, bytes] of readMissing([...blobs], postings, options)) {
    postings.set(blob, indexTerms(bytes));
    if (postings.get(blob)) contents.set(blob, bytes);
  }
  const files = new Map<string, IndexedFile>();
  for (const { path, mode, blob } of entries) {
    const found = postings.get(blob);
    if (found) files.set(path, { path, mode, blob, postings: found });
  }

  const parsed = new Cache<Definition[]>(options.cacheDir, "definitions");
  async function sources(paths: readonly string[]): Promise<IndexedSource[]> {
    const wanted = paths.flatMap((path) => files.get(path) ?? []);
    const ids = wanted.map(({ blob }) => blob);
    for await (const [blob, bytes] of readMissing(ids, contents, options)) contents.set(blob, bytes);
    return wanted.map(({ path, blob }) => {
      const text = decodeText(contents.get(blob));
      const lines = text.replace(/\n$/, "").split("\n");
      return { path, text, lines, definitions: cachedDefinitions(parsed, blob, path, text) };
    });
  }
  return { files, sources, findImports: importResolver(files.keys()) };
}

async function cachedPostings(blobs: ReadonlySet<string>, options: IndexOptions): Promise<Postings> {
  const cache = new Cache<Segment>(options.cacheDir, "terms");
  const keys = cache.keys();
  const postings: Postings = new Map();
  let stored = 0;
  for (const key of keys) stored += unpack(cache.get(key), postings);
  const fresh: string[] = [];
  for await (const [blob, bytes] of readMissing([...blobs], postings, options)) {
    postings.set(blob, indexTerms(bytes));
    fresh.push(blob);
  }
  const compact = keys.length >= MAX_SEGMENTS || stored + fresh.length >= 2 * blobs.size;
  if (!compact && fresh.length === 0) return postings;
  cache.set(randomUUID(), pack(compact ? [...blobs] : fresh, postings));
  cache.discard(compact ? keys : []);
  return postings;
}

function cachedDefinitions(cache: Cache<Definition[]>, blob: string, path: string, text: string): Definition[] {
  const language = findLanguage(path)?.name;
  if (!language || text.length < MIN_CACHED_CHARS) return definitions(path, text);
  const key = `${blob}.${language}`;
  const known = cache.get(key);
  if (known) return known;
  const keys = cache.keys();
  if (keys.length >= MAX_PARSED_BLOBS) cache.discard(keys);
  const found = definitions(path, text);
  // An empty result may mean that the grammar did not load, so it is not cached.
  if (found.length > 0) cache.set(key, found);
  return found;
}

/** Reads the blobs that are not in `known`. */
async function* readMissing(
  blobs: readonly string[],
  known: ReadonlyMap<string, unknown>,
  { trees, signal }: IndexOptions,
): AsyncIterable<[string, Buffer]> {
  signal.throwIfAborted();
  const missing = blobs.filter((blob) => !known.has(blob));
  if (missing.length === 0) return;
  let at = 0;
  for await (const bytes of trees.readBlobs(missing)) {
    signal.throwIfAborted();
    yield [missing[at++] as string, bytes];
  }
}

function indexTerms(bytes: Buffer): Uint32Array | null {
  return isShowableContent(bytes) ? countTerms(bytes) : null;
}

function pack(blobs: string[], from: Postings): Segment {
  const sizes = Int32Array.from(blobs, (blob) => from.get(blob)?.length ?? -1);
  const postings = new Uint32Array(sizes.reduce((sum, size) => sum + Math.max(size, 0), 0));
  let offset = 0;
  for (const blob of blobs) {
    const own = from.get(blob) ?? [];
    postings.set(own, offset);
    offset += own.length;
  }
  return { blobs, sizes, postings };
}

/** Returns how many blobs the segment holds. */
function unpack(segment: Segment | undefined, into: Postings): number {
  let offset = 0;
  segment?.blobs.forEach((blob, at) => {
    const size = segment.sizes[at] as number;
    into.set(blob, size < 0 ? null : segment.postings.subarray(offset, offset + size));
    offset += Math.max(size, 0);
  });
  return segment?.blobs.length ?? 0;
}
