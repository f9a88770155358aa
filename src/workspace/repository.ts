// The user's repository: where it is, and what its git says.
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { sha256 } from "../core/digest.ts";
import { explain, PawlError } from "../core/errors.ts";
import type { TreeEntry } from "../core/trees.ts";
import { readText } from "../os/files.ts";
import { Git } from "../os/git.ts";
import { isWithin, realLocation, userPath } from "../os/paths.ts";

export interface Repository {
  root: string;
  /** Where Pawl was started, relative to the root; "" at the top. */
  subdir: string;
  isGit: boolean;
  /** The git directory that all worktrees share. */
  gitDir?: string;
  /** This worktree's HEAD file, and what it held when the repository was opened. */
  head?: { file: string; text: string | undefined };
  /** Pawl's own files on this repository, shared by its worktrees. */
  stateDir: string;
}

interface IndexEntry extends TreeEntry {
  /** Git ignores the file on disk: it is marked skip-worktree or assume-unchanged, or a sparse checkout omits it. */
  hidden: boolean;
  conflicted: boolean;
}

/** The mode of a submodule. */
export const GITLINK = "160000";
const IN_PROGRESS = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

/** The git worktree around `cwd`, or else `cwd` as a plain folder. */
export async function openRepository(cwd: string): Promise<Repository> {
  const here = fs.realpathSync(cwd);
  const home = realLocation(homedir());
  const found = await findWorktree(here);
  // A repository of dotfiles in the home folder does not include the projects below it.
  if (found && (found.root === here || !isWithin(found.root, home))) {
    return { ...found, subdir: path.relative(found.root, here), isGit: true, stateDir: stateDirFor(found.gitDir) };
  }
  if (isWithin(here, home)) {
    throw new PawlError(`${here} is not a project: it holds all your files.`, "Run Pawl in a project's folder.");
  }
  return { root: here, subdir: "", isGit: false, stateDir: stateDirFor(path.join(here, ".git")) };
}

/** The path of a state file that belongs to this worktree only. */
export function worktreeFile({ stateDir, root }: Repository, name: string): string {
  return path.join(stateDir, "worktrees", sha256(root).slice(0, 16), name);
}

async function findWorktree(cwd: string): Promise<Required<Pick<Repository, "root" | "gitDir" | "head">> | undefined> {
  const git = Git.user(cwd);
  try {
    const paths = await git.text(["rev-parse", "--show-cdup", "--git-common-dir", "--git-path", "HEAD"]);
    const [up = "", common = "", head] = paths.split("\n");
    if (!head) throw new PawlError(`${cwd} is inside a git directory.`, "Run Pawl in a checkout.");
    // No snapshot would hold a folder that the repository ignores.
    if (up && (await git.text(["check-ignore", "."], { allow: [1] }))) return undefined;
    const [gitDir, file] = [fs.realpathSync(path.resolve(cwd, common)), path.resolve(cwd, head)];
    return { root: path.resolve(cwd, up), gitDir, head: { file, text: readText(file) } };
  } catch (error) {
    if (explain(error).includes("not a git repository (or any")) return undefined;
    throw error;
  }
}

/** A plain folder keeps its key after `git init`. */
function stateDirFor(gitDir: string): string {
  const name = path.basename(gitDir.replace(/\/\.git$/, "")).replace(/[^\w-]+/g, "-");
  return userPath("state", "repos", `${name.slice(0, 40)}-${sha256(gitDir).slice(0, 12)}`);
}

/** Why the checkout is no place for a change now: git is in the middle of an operation, or on another branch. */
export function checkoutProblem({ head }: Repository): string | undefined {
  if (!head) return undefined;
  const isBusy = IN_PROGRESS.some((name) => fs.existsSync(path.join(head.file, "..", name)));
  if (isBusy) return "A merge or rebase is under way.";
  return readText(head.file) === head.text ? undefined : "You switched branches during the run.";
}

export async function listTree(git: Git, tree: string): Promise<Map<string, TreeEntry>> {
  const entries = new Map<string, TreeEntry>();
  for (const line of await git.records(["ls-tree", "-rz", "--full-tree", "--end-of-options", tree])) {
    const tab = line.indexOf("\t");
    const path = line.slice(tab + 1);
    entries.set(path, { path, mode: line.slice(0, 6), blob: line.slice(line.indexOf(" ", 7) + 1, tab) });
  }
  return entries;
}

export async function listIndex(git: Git): Promise<Map<string, IndexEntry>> {
  const entries = (await git.records(["ls-files", "-zsv"])).map(parseIndexEntry);
  return new Map(entries.map((entry) => [entry.path, entry]));
}

/** One record of `git ls-files -zsv`. */
export function parseIndexEntry(line: string): IndexEntry {
  const tab = line.indexOf("\t");
  const [tag = "", mode = "", blob = "", stage] = line.slice(0, tab).split(" ");
  return { path: line.slice(tab + 1), mode, blob, hidden: /[Ssh]/.test(tag), conflicted: stage !== "0" };
}

/** Whether the user's git takes the executable bit from the disk. */
export async function trustsModes(git: Git): Promise<boolean> {
  return (await git.text(["config", "--bool", "core.fileMode"], { allow: [1] })) !== "false";
}
