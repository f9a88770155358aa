import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { sha256 } from "../core/digest.ts";
import { explain, PawlError } from "../core/errors.ts";
import { userPath } from "../os/folders.ts";
import { Git } from "../os/git.ts";
import { isWithin, realLocation } from "../os/paths.ts";

export interface Repository {
  root: string;
  /** Where Pawl was started, relative to the root; "" at the top. */
  subdir: string;
  isGit: boolean;
  /** The git directory that all worktrees share. */
  gitDir?: string;
  /** Pawl's own files on this repository, shared by its worktrees. */
  stateDir: string;
}

/** The git worktree around `cwd`, or else `cwd` as a plain folder. */
export async function openRepository(cwd: string): Promise<Repository> {
  const here = fs.realpathSync(cwd);
  const home = realLocation(homedir());
  const found = await findWorktree(here);
  // A repository of dotfiles does not own the projects below it.
  if (found && (found.root === here || !isWithin(found.root, home))) {
    return { ...found, subdir: path.relative(found.root, here), isGit: true, stateDir: stateDirFor(found.gitDir) };
  }
  if (isWithin(here, home)) {
    throw new PawlError(`${here} is not a project: it holds all your files.`, "Run Pawl in a project's folder.");
  }
  return { root: here, subdir: "", isGit: false, stateDir: stateDirFor(path.join(here, ".git")) };
}

/** One of Pawl's files on this worktree alone. */
export function worktreeFile({ stateDir, root }: Repository, name: string): string {
  return path.join(stateDir, "worktrees", sha256(root).slice(0, 16), name);
}

async function findWorktree(cwd: string): Promise<{ root: string; gitDir: string } | undefined> {
  const git = Git.user(cwd);
  try {
    const [up = "", ...common] = (await git.text(["rev-parse", "--show-cdup", "--git-common-dir"])).split("\n");
    if (common.length === 0) throw new PawlError(`${cwd} is inside a git directory.`, "Run Pawl in a checkout.");
    // No snapshot would hold a folder that the repository ignores.
    if (up && (await git.text(["check-ignore", "."], { allow: [1] }))) return undefined;
    return { root: path.resolve(cwd, up), gitDir: fs.realpathSync(path.resolve(cwd, common.join("\n"))) };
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
