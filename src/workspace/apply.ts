// Writes a change into the user's files. Each file is replaced in one step, and only from its expected state.
import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import { tryJson } from "../core/json.ts";
import { listed } from "../core/text.ts";
import type { FileChange, TreeEntry, TreeId } from "../core/trees.ts";
import { readText, writeWhole } from "../os/files.ts";
import { withLock } from "../os/lock.ts";
import { isWithin } from "../os/paths.ts";
import { createFile, EXECUTABLE, fileState, hasContent, LINK, lstat, parentFolders } from "./disk.ts";
import type { BlobSource } from "./objects.ts";
import { worktreeFile } from "./repository.ts";
import type { Store } from "./store.ts";

type ApplyResult = { applied: true; files: string[] } | { applied: false; reason: string };

/** A file's permissions and owner, which a tree does not record. */
type FileAccess = Pick<fs.Stats, "mode" | "uid" | "gid">;

/** On disk from before the first write until after the last, so that a crash can be rolled back. */
interface Journal {
  version: 1;
  from: TreeId;
  to: TreeId;
  access: [string, FileAccess][];
}

/** Applies all of the change or none of it. `veto` runs under the same lock, and returns a reason not to apply. */
export function applyChange(
  store: Store,
  from: TreeId,
  to: TreeId,
  veto?: () => Promise<string | undefined>,
): Promise<ApplyResult> {
  const { root } = store.repository;
  return withLock(store.lockDir, async () => {
    await rollBack(store);
    const changes = await store.changes(from, to);
    const deleted = deletedPaths(changes);
    const edited = changes.flatMap(({ path, before }) => (isInState(root, path, before, deleted) ? [] : path));
    const differ = `Your files differ from those that the change was made for: ${listed(edited)}.`;
    const reason = (await veto?.()) ?? (edited.length > 0 && differ);
    if (reason) return { applied: false, reason };
    const access = changes.flatMap(({ path: file, before }): Journal["access"] => {
      const stats = before && lstat(path.join(root, file));
      return stats?.isFile() ? [[file, { mode: stats.mode, uid: stats.uid, gid: stats.gid }]] : [];
    });
    try {
      writeWhole(journalFile(store), JSON.stringify({ version: 1, from, to, access } satisfies Journal));
      await writeFiles(store, changes, new Map(access));
    } catch (error) {
      await rollBack(store);
      return { applied: false, reason: `Your files could not be written, and are as they were: ${explain(error)}.` };
    }
    fs.rmSync(journalFile(store));
    return { applied: true, files: changes.map((change) => change.path) };
  });
}

/** `tree` with the user's present version of each file that `changes` touches. */
export function withUserVersions(store: Store, tree: TreeId, changes: readonly FileChange[]): Promise<TreeId> {
  const { root } = store.repository;
  const edits = new Map<string, BlobSource>();
  for (const { path: name, before } of changes) {
    const file = path.join(root, name);
    const stats = realFolders(root, name).length === parentFolders(name).length && lstat(file);
    const state = stats && fileState(stats);
    if (state || before) edits.set(name, state ? { file, state } : undefined);
  }
  return store.write(tree, edits);
}

/** Rolls back an apply that was interrupted. A file that the user has written since is left as it is. */
export async function recover(store: Store): Promise<void> {
  if (fs.existsSync(journalFile(store))) await withLock(store.lockDir, () => rollBack(store));
}

async function rollBack(store: Store): Promise<void> {
  const { root } = store.repository;
  const journal = readJournal(journalFile(store));
  if (!journal) return;
  const undo = await store.changes(journal.to, journal.from);
  for (const folder of new Set([root, ...undo.flatMap((change) => realFolders(root, change.path))])) {
    for (const name of fs.readdirSync(folder)) if (/^\.pawl-draft-\d+$/.test(name)) fs.unlinkSync(`${folder}/${name}`);
  }
  const undoable = (changes: FileChange[]): FileChange[] => {
    const deleted = deletedPaths(changes);
    return changes.filter((change) => isInState(root, change.path, change.before, deleted));
  };
  const written = undoable(undo);
  // If every file was written, the apply succeeded, and only the journal was left to remove.
  if (written.length < undo.length) {
    await writeFiles(store, undoable(written), new Map(journal.access));
    for (const added of deletedPaths(undo)) removeEmptyFolders(root, added);
  }
  fs.rmSync(journalFile(store));
}

function journalFile(store: Store): string {
  return worktreeFile(store.repository, "journal.json");
}

function readJournal(file: string): Journal | undefined {
  const text = readText(file);
  if (text === undefined) return undefined;
  const journal = tryJson<Journal>(text);
  const fix = "Check your files with `git status`, then delete it.";
  if (!journal) throw new PawlError(`${file} is damaged, so a change may be half applied.`, fix);
  if (journal.version !== 1) throw new PawlError(`${file} is from a newer Pawl.`, "Run that version once.");
  return journal;
}

function deletedPaths(changes: readonly FileChange[]): Set<string> {
  return new Set(changes.filter((change) => !change.after).map((change) => change.path));
}

/** Whether `file` is exactly `entry`, or with no entry, whether it is absent once the `deleted` paths are gone. */
function isInState(root: string, file: string, entry?: TreeEntry, deleted = new Set<string>()): boolean {
  const obstacle = parentFolders(file).find((folder) => lstat(path.join(root, folder))?.isDirectory() === false);
  if (obstacle) return !entry && deleted.has(obstacle);
  const location = path.join(root, file);
  const stats = lstat(location);
  if (!stats) return !entry;
  if (entry) return hasContent(location, fileState(stats), entry);
  const willBeGone = (inner: string): boolean => deleted.has(inner) || isInState(root, inner, undefined, deleted);
  return stats.isDirectory() && fs.readdirSync(location).every((name) => willBeGone(`${file}/${name}`));
}

/** Writes every new file under a temporary name first, so that a full disk stops it before anything has changed. */
async function writeFiles(store: Store, changes: FileChange[], access: Map<string, FileAccess>): Promise<void> {
  const { root } = store.repository;
  const entries = changes.flatMap((change) => change.after ?? []);
  const drafts = new Map<string, string>();
  for await (const content of store.readBlobs(entries.map((entry) => entry.blob))) {
    const { path: file, mode } = entries[drafts.size] as TreeEntry;
    const draft = path.join(realFolders(root, file).at(-1) ?? root, `.pawl-draft-${drafts.size}`);
    createFile(draft, mode, content, true);
    copyAccess(draft, mode, access.get(file));
    drafts.set(file, draft);
  }
  // Deletions go first. The loop is synchronous, so no signal handler runs halfway.
  for (const { path: file, before } of changes.toSorted((a, b) => Number(!!a.after) - Number(!!b.after))) {
    const [location, draft] = [path.join(root, file), drafts.get(file)];
    if (!isInState(root, file, before)) throw new Error(`${file} changed while the change was being applied`);
    if (!draft) {
      fs.unlinkSync(location);
      removeEmptyFolders(root, file);
      continue;
    }
    if (lstat(location)?.isDirectory()) removeEmptyTree(location);
    for (const folder of parentFolders(file).map((parent) => path.join(root, parent))) {
      if (fs.mkdirSync(folder, { recursive: true })) copyAccess(folder);
    }
    fs.renameSync(draft, location);
  }
}

/** Removes the empty folders above `file`, except the current directory. */
function removeEmptyFolders(root: string, file: string): void {
  for (const folder of realFolders(root, file).reverse()) {
    if (isWithin(folder, process.cwd()) || fs.readdirSync(folder).length > 0) return;
    fs.rmdirSync(folder);
  }
}

/** The folders above `file`, up to the first that is missing or a link. */
function realFolders(root: string, file: string): string[] {
  const folders = parentFolders(file).map((folder) => path.join(root, folder));
  const end = folders.findIndex((folder) => !lstat(folder)?.isDirectory());
  return end < 0 ? folders : folders.slice(0, end);
}

/** Removes a folder of empty folders, and fails on any file. */
function removeEmptyTree(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyTree(path.join(folder, entry.name));
  }
  fs.rmdirSync(folder);
}

/** Gives a new file the permissions and owner of the `old` one, or else the owner of its folder. */
function copyAccess(file: string, mode?: string, old?: FileAccess): void {
  const { uid, gid } = old ?? fs.statSync(path.dirname(file));
  // Pawl may run as root in a container, and the files must stay the user's.
  if (process.getuid?.() === 0 && uid !== 0) fs.lchownSync(file, uid, gid);
  if (!old || mode === LINK) return;
  const permissions = old.mode & 0o777;
  const executable = permissions & 0o100 ? permissions : permissions | 0o100 | ((permissions & 0o044) >> 2);
  fs.chmodSync(file, mode === EXECUTABLE ? executable : permissions & 0o666);
}
