import { explain, PawlError } from "../core/errors.ts";
import type { TreeEdit, TreeId } from "../core/trees.ts";
import { type Git, quotePath } from "../os/git.ts";
import { contentOf, type FileState } from "./disk.ts";

export const EMPTY_TREE: TreeId = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const MAX_FILE_BYTES = 2 ** 30;

/** What a path is to hold: a blob that is stored already, bytes, a file on disk, or nothing. */
export type BlobSource =
  Exclude<TreeEdit, Buffer> | { mode: string; content: Buffer } | { file: string; state: FileState };

/** Whether a tree may hold this path. Some file systems take several spellings for `.git`. */
export function isStorable(file: string): boolean {
  const visible = file.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "");
  return !/(^|\/)(\.{0,2}|\.git[. ]{0,9}|git~1)(\/|$)|\0/i.test(visible);
}

/**
 * Stores `base` with these edits, through one process. Git gets only a stream of bytes and never sees a folder,
 * so no attribute, filter, nested repository or link can have a say.
 */
export async function writeTree(git: Git, base: TreeId, edits: ReadonlyMap<string, BlobSource>): Promise<TreeId> {
  if (edits.size === 0) return base;
  for (const [file, source] of edits) {
    if (!isStorable(file)) throw new PawlError(`${JSON.stringify(file)} is not a path that a project can hold.`);
    if (source && "file" in source && source.state.size > MAX_FILE_BYTES) {
      throw new PawlError(`${file} is larger than 1 GiB.`, "Add it to .gitignore, or move it out of the project.");
    }
  }
  const reply = await git.text(["fast-import", "--quiet", "--done", "--depth=0"], { input: commands(base, edits) });
  return reply.match(/^040000 tree (\w+)/)?.[1] ?? EMPTY_TREE;
}

function* commands(base: TreeId, edits: ReadonlyMap<string, BlobSource>): Generator<string | Buffer> {
  yield "commit refs/draft\ncommitter Pawl <> 0 +0000\ndata 0\n";
  if (base !== EMPTY_TREE) yield `M 040000 ${base} ""\n`;
  // Deletions go first, as a file may take a folder's place.
  for (const [file, source] of edits) if (!source) yield `D ${quotePath(file)}\n`;
  for (const [file, source] of edits) {
    if (!source) continue;
    if ("blob" in source) {
      yield `M ${source.mode} ${source.blob} ${quotePath(file)}\n`;
    } else if ("content" in source) {
      yield `M ${source.mode} inline ${quotePath(file)}\ndata ${source.content.length}\n`;
      yield source.content;
    } else {
      yield `M ${source.state.mode} inline ${quotePath(file)}\ndata ${source.state.size}\n`;
      yield* wholeFile(source.file, source.state);
    }
  }
  // The reset leaves no ref to write, so any number of these can run at once.
  yield 'ls ""\n\nreset refs/draft\n\ndone\n';
}

export function* wholeFile(file: string, state: FileState): Generator<Buffer> {
  try {
    let length = 0;
    for (const chunk of contentOf(file, state)) {
      length += chunk.length;
      yield chunk;
    }
    if (length !== state.size) throw new Error("it changed while it was being read");
  } catch (error) {
    throw new PawlError(`${file} could not be read: ${explain(error)}.`, "Try again, or add it to .gitignore.");
  }
}
