// Turns a change into commits in the user's repository.
import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { Git, porcelain } from "../os/git.ts";
import { withLock } from "../os/lock.ts";
import { findClashes, LINK, parentFolders, sameEntry, withTempFolder } from "./disk.ts";
import { checkoutProblem, GITLINK, listIndex, listTree, trustsModes } from "./repository.ts";
import type { Store } from "./store.ts";

export type Committed = { commit: string } | { reason: string };

export interface Step {
  from: TreeId;
  to: TreeId;
  message: string;
}

/** Entries of the user's repository by path. Undefined is a file that is not there. */
type Entries = Map<string, TreeEntry | undefined>;

/** Commits an applied change on the current branch. The rest of the user's index stays as it is. */
export function commitChange(store: Store, step: Step): Promise<Committed> {
  return withUserGit(store, async (git, head) => {
    const problem = checkoutProblem(store.repository);
    if (problem) throw new PawlError(problem);
    const { commit, before, after } = await buildCommit(store, git, head, step);
    const index = await listIndex(git);
    const staged = [...before].filter(([file, entry]) => !sameEntry(entry, index.get(file)));
    if (staged.length > 0) throw uncommitted(staged.map(([file]) => file));
    // The index goes first: a crash in between leaves the change staged, rather than its reverse.
    await stage(git, commit, after);
    try {
      await git.text(["update-ref", "-m", `pawl: ${step.message.split("\n")[0]}`, "HEAD", commit, head ?? ""]);
    } catch (error) {
      await stage(git, commit, before);
      throw error;
    }
    return commit;
  });
}

export interface Branch {
  name: string;
  /** The commit to start from, if not HEAD. */
  base?: string;
  /** The branch may exist already if this is its tip. */
  replaces?: string;
}

/** Makes a branch with one commit a step. Files, index and HEAD stay as they are. */
export function createBranch(store: Store, { name, base, replaces }: Branch, steps: Step[]): Promise<Committed> {
  return withUserGit(store, async (git, current) => {
    const head = base ?? current;
    let tip = head;
    for (const step of steps) if (step.from !== step.to) tip = (await buildCommit(store, git, tip, step)).commit;
    if (!tip || tip === head) throw new PawlError("There is no change to commit.");
    const force = replaces && replaces === (await git.commitOf(`refs/heads/${name}`)) ? ["--force"] : [];
    await (await porcelain(store.repository.root)).raw("branch", "--no-track", ...force, "--", name, tip);
    return tip;
  });
}

/** Runs `work` under the store's lock, and turns a failure into a reason. */
async function withUserGit(
  store: Store,
  work: (git: Git, head: string | undefined) => Promise<string>,
): Promise<Committed> {
  if (!store.repository.isGit) return { reason: "This folder is not a git repository." };
  const git = Git.user(store.repository.root);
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
  const { root } = store.repository;
  const changes = await store.changes(from, to);
  if (changes.length === 0) throw new PawlError("There is no change to commit.");
  const committed = parent ? await listTree(git, parent) : new Map<string, TreeEntry>();
  const usesModes = await trustsModes(git);
  const before: Entries = new Map(changes.map((change) => [change.path, committed.get(change.path)]));
  const after: Entries = new Map();
  for (const change of changes) {
    const file = change.path;
    const old = committed.get(file);
    const isRepository = (folder: string): boolean =>
      committed.get(folder)?.mode === GITLINK || fs.existsSync(path.join(root, folder, ".git"));
    if (parentFolders(file).some(isRepository))
      throw new PawlError(`${file} belongs to a submodule or nested repository.`);
    const verbatim = old !== undefined && old.blob === change.before?.blob;
    const startBlob = change.before && (verbatim ? old.blob : await hashObject(store, git, change.before));
    if (startBlob !== old?.blob || (usesModes && old?.mode !== change.before?.mode)) throw uncommitted([file]);
    if (!change.after) {
      after.set(file, undefined);
      continue;
    }
    const blob = verbatim
      ? await hashObject(store, git, change.after, "-w", "--no-filters")
      : await writeFiltered(store, git, change.after);
    const mode = old && change.before?.mode === change.after.mode ? old.mode : change.after.mode;
    after.set(file, { path: file, mode, blob });
  }
  // A clash means that the user deleted a file or folder of that name, and has not committed the deletion.
  const clashes = findClashes([...new Map([...committed, ...after]).values()].flatMap((entry) => entry?.path ?? []));
  if (clashes.length > 0) throw uncommitted(clashes);

  const commit = await withTempFolder(store.dir, async (temp) => {
    const draft = Git.user(root, { GIT_INDEX_FILE: path.join(temp, "index") });
    await draft.text(["read-tree", parent ?? "--empty"]);
    await stage(draft, parent ?? (await draft.text(["write-tree"])), after);
    const tree = await draft.text(["write-tree"]);
    fs.writeFileSync(`${temp}/message`, `${message.trim()}\n`);
    return (await porcelain(root)).raw("commit-tree", ...(parent ? ["-p", parent] : []), "-F", `${temp}/message`, tree);
  });
  return { commit, before, after };
}

/** The id that the user's git gives these bytes at this path, after its line-end rules and filters. */
async function hashObject(store: Store, git: Git, entry: TreeEntry, ...flags: string[]): Promise<string> {
  const asFile = entry.mode === LINK || flags.includes("--no-filters") ? [] : [`--path=${entry.path}`];
  return git.text(["hash-object", "--stdin", ...flags, ...asFile], { input: await store.readBlob(entry.blob) });
}

/** Writes the blob through filters such as LFS and git-crypt, provided that they give the judged bytes back. */
async function writeFiltered(store: Store, git: Git, entry: TreeEntry): Promise<string> {
  const blob = await hashObject(store, git, entry, "-w");
  if (blob === entry.blob || entry.mode === LINK) return blob;
  const restored = await git.bytes(["cat-file", "--filters", `--path=${entry.path}`, blob]);
  const withLf = (bytes: Buffer): string => bytes.toString("latin1").replaceAll("\r\n", "\n");
  if (withLf(await store.readBlob(entry.blob)) === withLf(restored)) return blob;
  throw new PawlError(`A git filter would commit other bytes for ${entry.path} than were judged.`);
}

/** Updates the index. `anyId` is any object id of this repository: a deletion needs as many zeros. */
async function stage(git: Git, anyId: string, entries: Entries): Promise<void> {
  const lines = [...entries].map(
    ([file, entry]) => `${entry?.mode ?? 0} ${entry?.blob ?? "0".repeat(anyId.length)}\t${file}\0`,
  );
  await git.text(["update-index", "-z", "--index-info"], { input: lines.join("") });
}

function uncommitted(files: readonly string[]): PawlError {
  return new PawlError(`Your own uncommitted work is in ${listed(files)}.`);
}
