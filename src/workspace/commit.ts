import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { Git, porcelain } from "../os/git.ts";
import { withLock } from "../os/lock.ts";
import { foldersOf, LINK, parentsOf, removeAll, sameEntry } from "./disk.ts";
import { GITLINK, listIndex, listTree, trustsModes } from "./plumbing.ts";
import type { Repository } from "./repository.ts";
import type { Store } from "./store.ts";

export type Committed = { commit: string } | { reason: string };

export interface Step {
  from: TreeId;
  to: TreeId;
  message: string;
}

/** Entries of the user's repository by path. Undefined is a file that is not there. */
type Entries = Map<string, TreeEntry | undefined>;

const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

/** Commits an applied change on the current branch. The rest of the user's index stays as it is. */
export function commitChange(
  repository: Repository,
  store: Store,
  from: TreeId,
  to: TreeId,
  message: string,
): Promise<Committed> {
  return attempt(repository, store, async (git, head) => {
    const gitDir = await git.text(["rev-parse", "--absolute-git-dir"]);
    if (UNFINISHED.some((name) => fs.existsSync(path.join(gitDir, name)))) {
      throw new PawlError("A merge or rebase is under way.");
    }
    const { commit, before, after } = await buildCommit(store, git, head, { from, to, message });
    const index = await listIndex(git);
    const staged = [...before].filter(([file, entry]) => !sameEntry(entry, index.get(file)));
    if (staged.length > 0) throw uncommitted(staged.map(([file]) => file));
    // The index goes first: a crash in between leaves the change staged, rather than its reverse.
    await stage(git, commit, after);
    try {
      await git.text(["update-ref", "-m", `pawl: ${message.split("\n")[0]}`, "HEAD", commit, head ?? ""]);
    } catch (error) {
      await stage(git, commit, before);
      throw error;
    }
    return commit;
  });
}

/** Makes the new branch `name`, with one commit a step on top of HEAD. Files, index and HEAD stay as they are. */
export function createBranch(
  repository: Repository,
  store: Store,
  name: string,
  steps: readonly Step[],
): Promise<Committed> {
  return attempt(repository, store, async (git, head) => {
    let tip = head;
    for (const step of steps) if (step.from !== step.to) tip = (await buildCommit(store, git, tip, step)).commit;
    if (!tip || tip === head) throw new PawlError("There is no change to commit.");
    // The empty old value refuses a branch that exists.
    await git.text(["update-ref", "-m", "pawl: created", `refs/heads/${name}`, tip, ""]);
    return tip;
  });
}

async function attempt(
  repository: Repository,
  store: Store,
  work: (git: Git, head: string | undefined) => Promise<string>,
): Promise<Committed> {
  if (!repository.isGit) return { reason: "This folder is not a git repository." };
  const git = Git.user(repository.root);
  try {
    return { commit: await withLock(store.lockDir, async () => work(git, await git.commitOf("HEAD"))) };
  } catch (error) {
    return { reason: explain(error) };
  }
}

/** A commit of one step, to which no ref points yet. */
async function buildCommit(
  store: Store,
  git: Git,
  parent: string | undefined,
  { from, to, message }: Step,
): Promise<{ commit: string; before: Entries; after: Entries }> {
  const changes = await store.changes(from, to);
  if (changes.length === 0) throw new PawlError("There is no change to commit.");
  const committed = parent ? await listTree(git, parent) : new Map<string, TreeEntry>();
  const modesCount = await trustsModes(git);
  const before: Entries = new Map(changes.map((change) => [change.path, committed.get(change.path)]));
  const after: Entries = new Map();
  for (const change of changes) {
    const file = change.path;
    const old = committed.get(file);
    const isRepository = (folder: string): boolean =>
      committed.get(folder)?.mode === GITLINK || fs.existsSync(path.join(store.repository.root, folder, ".git"));
    if (parentsOf(file).some(isRepository)) throw new PawlError(`${file} belongs to a submodule or nested repository.`);
    const verbatim = old !== undefined && old.blob === change.before?.blob;
    const startsAs = change.before && (verbatim ? old.blob : await asStored(store, git, change.before, []));
    if (startsAs !== old?.blob || (modesCount && old?.mode !== change.before?.mode)) throw uncommitted([file]);
    if (!change.after) {
      after.set(file, undefined);
      continue;
    }
    const blob = await (verbatim ? copyBlob(store, git, change.after) : convertBlob(store, git, change.after));
    const mode = old && change.before?.mode === change.after.mode ? old.mode : change.after.mode;
    after.set(file, { path: file, mode, blob });
  }
  // A file and a folder of one name: the user has deleted one of them, and has not committed that.
  const kept = [...committed.keys(), ...after.keys()].filter((file) => !after.has(file) || after.get(file));
  const folders = foldersOf(kept);
  const clashes = kept.filter((file) => folders.has(file));
  if (clashes.length > 0) throw uncommitted(clashes);

  const scratch = fs.mkdtempSync(path.join(store.dir, "commit-"));
  try {
    const draft = Git.user(store.repository.root, { GIT_INDEX_FILE: path.join(scratch, "index") });
    await draft.text(["read-tree", parent ?? "--empty"]);
    await stage(draft, parent ?? (await draft.text(["write-tree"])), after);
    const tree = await draft.text(["write-tree"]);
    const messageFile = path.join(scratch, "message");
    fs.writeFileSync(messageFile, `${message.trim()}\n`);
    const parents = parent ? ["-p", parent] : [];
    const commit = await (await porcelain(store.repository.root)).raw(
      "commit-tree",
      ...parents,
      "-F",
      messageFile,
      tree,
    );
    return { commit, before, after };
  } finally {
    removeAll(scratch);
  }
}

/** The id that the user's git gives these bytes at this path, after its line-end rules and filters. */
async function asStored(store: Store, git: Git, entry: TreeEntry, flags: readonly string[]): Promise<string> {
  const input = await store.git.bytes(["cat-file", "blob", entry.blob]);
  const asFile = entry.mode === LINK || flags.includes("--no-filters") ? [] : [`--path=${entry.path}`];
  return git.text(["hash-object", "--stdin", ...flags, ...asFile], { input });
}

function copyBlob(store: Store, git: Git, entry: TreeEntry): Promise<string> {
  return asStored(store, git, entry, ["-w", "--no-filters"]);
}

/** Filters such as LFS and git-crypt must run, but only one that gives the judged bytes back may. */
async function convertBlob(store: Store, git: Git, entry: TreeEntry): Promise<string> {
  const blob = await asStored(store, git, entry, ["-w"]);
  if (blob === entry.blob || entry.mode === LINK) return blob;
  const versions = await Promise.all([
    store.git.bytes(["cat-file", "blob", entry.blob]),
    git.bytes(["cat-file", "--filters", `--path=${entry.path}`, blob]),
  ]);
  const [judged, restored] = versions.map((bytes) => bytes.toString("latin1").replaceAll("\r\n", "\n"));
  if (judged !== restored)
    throw new PawlError(`A git filter would commit other bytes for ${entry.path} than were judged.`);
  return blob;
}

/** `anyId` gives the length of the repository's ids. */
async function stage(git: Git, anyId: string, entries: Entries): Promise<void> {
  const lines = [...entries].map(
    ([file, entry]) => `${entry?.mode ?? 0} ${entry?.blob ?? "0".repeat(anyId.length)}\t${file}\0`,
  );
  await git.text(["update-index", "-z", "--index-info"], { input: lines.join("") });
}

function uncommitted(files: readonly string[]): PawlError {
  return new PawlError(`Your own uncommitted work is in ${listed(files)}.`);
}
