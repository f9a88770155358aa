// Every state of the user's files is a git tree. Paths are relative to the repository's root, with forward slashes.

export type TreeId = string;

export interface TreeEntry {
  path: string;
  /** 100644, 100755, or 120000 for a symbolic link. */
  mode: string;
  blob: string;
}

/** A move is a deletion with `movedTo` and an addition with `movedFrom`. Only the lines that it changes count. */
export interface FileChange {
  path: string;
  before?: TreeEntry;
  after?: TreeEntry;
  /** Counts of lines; both are 0 for a binary file. */
  added: number;
  removed: number;
  binary: boolean;
  movedFrom?: string;
  movedTo?: string;
}

/** New bytes for a path, an entry of another tree to put there, or undefined to delete it. */
export type TreeEdit = Buffer | TreeEntry | undefined;

export interface Trees {
  entries(tree: TreeId): Promise<TreeEntry[]>;
  read(tree: TreeId, path: string): Promise<Buffer | undefined>;
  /** Streams many blobs in order, through one process. */
  readBlobs(blobs: readonly string[]): AsyncIterable<Buffer>;
  changes(from: TreeId, to: TreeId): Promise<FileChange[]>;
  /** A unified diff with git's `a/` and `b/` prefixes. */
  diff(from: TreeId, to: TreeId, options?: { context?: number; paths?: readonly string[] }): Promise<string>;
  withEdits(tree: TreeId, edits: ReadonlyMap<string, TreeEdit>): Promise<TreeId>;
}
