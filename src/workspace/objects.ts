// Trees and blobs in a private, bare git directory.

import fs from "node:fs";
import { explain, PawlError } from "../core/errors.ts";
import type { FileChange, TreeEdit, TreeEntry, TreeId, Trees } from "../core/trees.ts";
import { Git, quotePath } from "../os/git.ts";
import { ProgramFailed } from "../os/process.ts";
import * as disk from "./disk.ts";
import { listTree } from "./repository.ts";

export const EMPTY_TREE: TreeId = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const MAX_FILE_BYTES = 2 ** 30;
const CACHE = { results: 24, blobs: 64, blobBytes: 128 * 1024 };
const DAMAGE = /is empty|corrupt|not a tree|bad object|unable to read|no object|not a valid object/i;

/** What a path is to contain: a stored blob, bytes, a file on disk, or nothing. */
export type BlobSource =
  Exclude<TreeEdit, Buffer> | { mode: string; content: Buffer } | { file: string; state: disk.FileState };

export class DamagedStore extends PawlError {}

/** Whether a tree may contain this path. Some file systems accept several spellings of `.git`. */
export function isStorable(file: string): boolean {
  const visible = file.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "");
  return !/(^|\/)(\.{0,2}|\.git[. ]{0,9}|git~1)(\/|$)|\0/i.test(visible);
}

export class ObjectStore implements Trees {
  readonly git: Git;
  // The gates all read the same few trees and files, and each read from git costs a process. Ids never go stale.
  protected readonly results = new Map<string, Promise<unknown>>();
  readonly #blobs = new Map<string, Buffer>();

  constructor(readonly dir: string) {
    this.git = Git.bare(dir);
  }

  async entries(tree: TreeId): Promise<TreeEntry[]> {
    return [...(await this.byPath(tree)).values()];
  }

  byPath(tree: TreeId): Promise<ReadonlyMap<string, TreeEntry>> {
    return this.#cached(tree, async () => (tree === EMPTY_TREE ? new Map() : listTree(this.git, tree)));
  }

  async read(tree: TreeId, file: string): Promise<Buffer | undefined> {
    const entry = (await this.byPath(tree)).get(file);
    return entry && this.readBlob(entry.blob);
  }

  async readBlob(id: string): Promise<Buffer> {
    for await (const content of this.readBlobs([id])) return content;
    throw new Error(`Git has no object ${id}.`);
  }

  async *readBlobs(ids: readonly string[]): AsyncIterable<Buffer> {
    const cached = ids.flatMap((id) => this.#blobs.get(id) ?? []);
    if (cached.length === ids.length) return yield* cached;
    let next = 0;
    try {
      for await (const content of this.git.blobs(ids)) {
        if (ids.length <= CACHE.blobs) this.#cacheBlob(ids[next++] as string, content);
        yield content;
      }
    } catch (error) {
      this.#rethrow(error);
    }
  }

  async changes(from: TreeId, to: TreeId): Promise<FileChange[]> {
    if (from === to) return [];
    const args = ["diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--end-of-options", from, to];
    return [...(await this.#cached(`${from} ${to}`, async () => parseChanges(await this.git.records(args))))];
  }

  async diff(from: TreeId, to: TreeId, options: { context?: number; paths?: readonly string[] } = {}): Promise<string> {
    const { context = 3, paths } = options;
    if (from === to || paths?.length === 0) return "";
    const command = ["--literal-pathspecs", "diff-tree", "-r", "-p", "-M", `-U${context}`];
    const args = [...command, from, to, "--", ...(paths ?? [])];
    return this.#cached(args.join("\0"), async () => (await this.git.bytes(args)).toString());
  }

  async withEdits(tree: TreeId, edits: ReadonlyMap<string, TreeEdit>): Promise<TreeId> {
    const present = await this.byPath(tree);
    const sources = new Map<string, BlobSource>();
    for (const [file, edit] of edits) {
      const mode = present.get(file)?.mode === disk.EXECUTABLE ? disk.EXECUTABLE : disk.PLAIN;
      if (edit || present.has(file)) sources.set(file, Buffer.isBuffer(edit) ? { mode, content: edit } : edit);
    }
    return this.write(tree, sources);
  }

  /** Stores `base` with these edits. Git gets only a stream of bytes, so no attribute, filter or link affects them. */
  async write(base: TreeId, given: ReadonlyMap<string, BlobSource>): Promise<TreeId> {
    if (given.size === 0) return base;
    const sizes = [...given].map(([file, source]) => checkedSize(file, source));
    const isSmall = given.size <= CACHE.blobs && Math.max(...sizes) <= CACHE.blobBytes;
    const edits = isSmall ? new Map([...given].map(([file, source]) => [file, inMemory(source)])) : given;
    const args = ["fast-import", "--quiet", "--done", "--depth=0"];
    const reply = await this.git.text(args, { input: importScript(base, edits) }).catch(this.#rethrow);
    const tree = reply.match(/^040000 tree (\w+)/)?.[1] ?? EMPTY_TREE;
    if (isSmall && (base === EMPTY_TREE || this.results.has(base))) await this.#cacheWrite(base, edits, tree);
    return tree;
  }

  /** Both sides' changes to `base`, or undefined if they conflict. */
  async merge(base: TreeId, ours: TreeId, theirs: TreeId): Promise<TreeId | undefined> {
    const { tree, conflicts } = await this.mergeFiles(base, ours, theirs);
    return conflicts.length > 0 ? undefined : tree;
  }

  /** A three-way merge in which a file with a conflict stays as in `ours`. `git merge-tree` would need git 2.40. */
  async mergeFiles(base: TreeId, ours: TreeId, theirs: TreeId): Promise<{ tree: TreeId; conflicts: string[] }> {
    const [mine, changes] = await Promise.all([this.byPath(ours), this.changes(base, theirs)]);
    const edits = new Map<string, BlobSource>();
    const conflicts: string[] = [];
    for (const { path: file, before, after } of changes) {
      const present = mine.get(file);
      if (disk.sameEntry(present, after)) continue;
      const isUntouched = disk.sameEntry(present, before);
      const merged = !isUntouched && present && before && after && (await this.#mergeFile(present, before, after));
      if (isUntouched || merged) edits.set(file, merged || after);
      else conflicts.push(file);
    }
    const clashes = disk.findClashes([...new Map([...mine, ...edits])].flatMap(([file, kept]) => (kept ? file : [])));
    if (clashes.length > 0) return { tree: ours, conflicts: [...conflicts, ...clashes] };
    return { tree: await this.write(ours, edits), conflicts };
  }

  async #mergeFile(ours: TreeEntry, base: TreeEntry, theirs: TreeEntry): Promise<BlobSource> {
    const sides = [ours, base, theirs];
    if (sides.some((side) => side.mode === disk.LINK)) return undefined;
    return disk.withTempFolder(this.dir, async (temp) => {
      for (const { blob } of sides) fs.writeFileSync(`${temp}/${blob}`, await this.readBlob(blob));
      const mode = ours.mode === base.mode ? theirs.mode : ours.mode;
      return this.git.bytes(["merge-file", "--stdout", ...sides.map(({ blob }) => `${temp}/${blob}`)]).then(
        (content) => ({ mode, content }),
        // Git fails on a conflict and on binary files.
        (error) => (error instanceof ProgramFailed ? undefined : Promise.reject(error)),
      );
    });
  }

  #cached<Result>(key: string, compute: () => Promise<Result>): Promise<Result> {
    const result = (this.results.get(key) as Promise<Result> | undefined) ?? compute().catch(this.#rethrow);
    this.results.delete(key);
    this.results.set(key, result);
    result.catch(() => this.results.delete(key));
    for (const old of [...this.results.keys()].slice(0, -CACHE.results)) this.results.delete(old);
    return result;
  }

  #cacheBlob(id: string, content: Buffer): void {
    if (this.#blobs.size >= 2 * CACHE.blobs) this.#blobs.clear();
    if (content.length <= CACHE.blobBytes) this.#blobs.set(id, Buffer.from(content));
  }

  /** Caches the blobs and the listing of a tree that was just written, unless a file replaced a folder or the reverse. */
  async #cacheWrite(base: TreeId, edits: ReadonlyMap<string, BlobSource>, tree: TreeId): Promise<void> {
    const before = await this.byPath(base);
    let after = new Map(before);
    for (const [path, source] of edits) {
      if (source && "content" in source) {
        const blob = disk.blobId(source.content.length, [source.content]);
        this.#cacheBlob(blob, source.content);
        after.set(path, { path, mode: source.mode, blob });
      } else if (source && "blob" in source) after.set(path, { ...source, path });
      else if (!after.delete(path)) return;
    }
    if ([...edits.keys()].some((file) => !before.has(file))) {
      if (disk.findClashes([...after.keys()]).length > 0) return;
      const keyed = [...after].map((pair) => ({ pair, bytes: Buffer.from(pair[0]) }));
      after = new Map(keyed.sort((a, b) => a.bytes.compare(b.bytes)).map(({ pair }) => pair));
    }
    await this.#cached(tree, async () => after);
  }

  readonly #rethrow = (error: unknown): never => {
    if (!DAMAGE.test(explain(error))) throw error;
    const fix = `Delete ${this.dir} to start a new one. Changes that were never applied are lost with it.`;
    throw new DamagedStore(`Pawl's store is damaged or incomplete (${explain(error).split("\n")[0]}).`, fix);
  };
}

function checkedSize(file: string, source: BlobSource): number {
  if (!isStorable(file)) throw new PawlError(`${JSON.stringify(file)} is not a path that a project can hold.`);
  const size = source && "state" in source ? source.state.size : 0;
  if (size <= MAX_FILE_BYTES) return size;
  throw new PawlError(`${file} is larger than 1 GiB.`, "Add it to .gitignore, or move it out of the project.");
}

function inMemory(source: BlobSource): BlobSource {
  if (!source || !("file" in source)) return source;
  return { mode: source.state.mode, content: Buffer.concat([...disk.readChunks(source.file, source.state)]) };
}

function* importScript(base: TreeId, edits: ReadonlyMap<string, BlobSource>): Generator<string | Buffer> {
  yield "commit refs/draft\ncommitter Pawl <> 0 +0000\ndata 0\n";
  if (base !== EMPTY_TREE) yield `M 040000 ${base} ""\n`;
  // Deletions go first, as a file may take a folder's place.
  for (const [file, source] of edits) if (!source) yield `D ${quotePath(file)}\n`;
  for (const [file, source] of edits) {
    if (!source) continue;
    if ("blob" in source) {
      yield `M ${source.mode} ${source.blob} ${quotePath(file)}\n`;
    } else if ("content" in source) {
      yield* [`M ${source.mode} inline ${quotePath(file)}\ndata ${source.content.length}\n`, source.content];
    } else {
      yield `M ${source.state.mode} inline ${quotePath(file)}\ndata ${source.state.size}\n`;
      yield* disk.readChunks(source.file, source.state);
    }
  }
  // The reset leaves no ref to write, so any number of imports can run at once.
  yield 'ls ""\n\nreset refs/draft\n\ndone\n';
}

/** `diff-tree -z --raw --numstat` lists modes and ids for all files, and then line counts in the same order. */
function parseChanges(records: readonly string[]): FileChange[] {
  const files: { fields: string[]; from: string; to: string }[] = [];
  let at = 0;
  while (records[at]?.startsWith(":")) {
    const [header = "", from = ""] = [records[at++], records[at++]];
    files.push({ fields: header.slice(1).split(" "), from, to: /R\d+$/.test(header) ? (records[at++] ?? "") : from });
  }
  const entry = (path: string, mode = "", blob = "") => (Number(mode) ? { path, mode, blob } : undefined);
  return files.flatMap(({ fields: [oldMode, newMode, oldBlob, newBlob], from, to }): FileChange[] => {
    const [added, removed] = (records[at] ?? "").split("\t");
    at += from === to ? 1 : 3;
    const counts = { added: Number(added) || 0, removed: Number(removed) || 0, binary: added === "-" };
    const [before, after] = [entry(from, oldMode, oldBlob), entry(to, newMode, newBlob)];
    if (from === to) return [{ path: to, before, after, ...counts }];
    return [
      { path: from, before, ...counts, added: 0, removed: 0, movedTo: to },
      { path: to, after, ...counts, movedFrom: from },
    ];
  });
}
