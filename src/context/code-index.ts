import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { countTerms } from "../core/search-terms.ts";
import { decodeText } from "../core/text.ts";
import type { TreeEntry, TreeId, Trees } from "../core/trees.ts";
import { type Definition, definitions } from "../languages/definitions.ts";
import { findLanguage, languageFamily } from "../languages/table.ts";
import { Cache } from "./cache.ts";
import type { IndexedSource } from "./excerpt.ts";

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

// Which files may be shown to a model that did not ask for them.

const MAX_FILE_BYTES = 1_000_000;
const MAX_MEAN_LINE_BYTES = 300;
const HEADER_BYTES = 600;

const EXCLUDED_PATHS = {
  secret:
    /(^|\/)(\.env[^/]*|\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|dev\.vars)|id_(rsa|dsa|ecdsa|ed25519)[^/]*|kubeconfig|credentials|secrets?)$|(^|\/)\.(ssh|aws|gnupg|kube|docker|secrets|envs?)\/|\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|gpg|tfvars|tfstate)$/,
  secretSettings:
    /(secret|credential|password|service[_-]?account|api[_-]?key).{0,200}\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt)$/,
  lock: /[.-]lock(b|file|\.json|\.ya?ml)?$|(^|\/)(go\.sum|npm-shrinkwrap\.json)$/,
  generated:
    /(^|\/)(node_modules|dist|__pycache__|__generated__|\.yarn|\.?venv|site-packages)\/|[.-]min\.(m?js|css)$|\.(map|snap|log|pb\.(go|cc|h)|(generated|bundle)\.\w+)$|_pb2(_grpc)?\.pyi?$/,
  binary:
    /\.(png|jpe?g|gif|webp|ico|svg|pdf|zip|gz|tgz|bz2|xz|zst|7z|tar|jar|whl|woff2?|ttf|otf|eot|mp[34]|mov|wav|so|dll|dylib|exe|[ao]|class|pyc|wasm|bin|db|sqlite3?|parquet|np[yz]|pkl|pt|onnx|gguf|safetensors|h5|nc)$/,
};
const EXCLUDED_PATH = new RegExp(
  Object.values(EXCLUDED_PATHS)
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const GENERATED_HEADER =
  /^\W{1,8}.{0,80}(@generated|generated\b.{0,200}do not (edit|modify)|do not (edit|modify).{0,80}generated)|^\W{1,8}(this (file|code) (is|was|has been) )?(auto-?|automatically )generated/im;
const PRIVATE_KEY = /PRIVATE KEY( BLOCK)?-----[\s\\nr"'+,]{1,40}[\w+/:, -]{16}/;

function isShowableEntry({ path, mode }: TreeEntry): boolean {
  return mode.startsWith("100") && !EXCLUDED_PATH.test(path);
}

function isShowableContent(bytes: Buffer): boolean {
  if (bytes.length > MAX_FILE_BYTES || bytes.includes(0) || isMinified(bytes)) return false;
  if (bytes.includes("PRIVATE KEY") && PRIVATE_KEY.test(bytes.toString("latin1"))) return false;
  const header = bytes.toString("latin1", 0, HEADER_BYTES);
  return !(/generated/i.test(header) && GENERATED_HEADER.test(header));
}

function isMinified(bytes: Buffer): boolean {
  let at = 0;
  for (let lines = 4; lines * MAX_MEAN_LINE_BYTES < bytes.length; lines++) {
    at = bytes.indexOf(10, at) + 1;
    if (at === 0) return true;
  }
  return false;
}

type ModulesByName = Map<string, { module: string; path: string }[]>;

const MAX_IMPORTS = 400;

/** Returns a function that finds which of `paths` a file imports. It goes by names and reads no build settings. */
function importResolver(paths: Iterable<string>): (file: { path: string; text: string }) => string[] {
  let modules: ModulesByName | undefined;
  return ({ path, text }) => {
    const specifiers = [...new Set(findLanguage(path)?.imports?.(text))].slice(0, MAX_IMPORTS);
    const found = specifiers.flatMap((specifier) => {
      modules ??= indexModules(paths);
      const relative = specifier.startsWith(".");
      const name = posix.join(relative ? posix.dirname(path) : ".", specifier, ".");
      const wanted = findLanguage(name) ? withoutExtension(name) : name;
      return (modules.get(posix.basename(wanted)) ?? []).filter(
        ({ module }) => module === wanted || (!relative && module.endsWith(`/${wanted}`)),
      );
    });
    const imported = new Set(found.map((module) => module.path));
    return [...imported].filter((other) => other !== path && languageFamily(other) === languageFamily(path));
  };
}

/** Groups modules by the last part of their path. */
function indexModules(paths: Iterable<string>): ModulesByName {
  const modules: ModulesByName = new Map();
  for (const path of paths) {
    const language = findLanguage(path);
    if (!language) continue;
    const folder = language.folderModule?.test(posix.basename(path)) ? [posix.dirname(path)] : [];
    for (const module of [withoutExtension(path), ...folder]) {
      const name = posix.basename(module);
      (modules.get(name) ?? modules.set(name, []).get(name))?.push({ module, path });
    }
  }
  return modules;
}

function withoutExtension(path: string): string {
  return path.slice(0, path.lastIndexOf("."));
}
