import path from "node:path";
import { PawlError } from "../core/errors.ts";
import { userPath } from "../os/folders.ts";
import { Git } from "../os/git.ts";
import { realLocation } from "../os/paths.ts";
import { foldersOf, lstat, parentsOf, stateOf } from "./disk.ts";
import { isLitterFile, isLitterFolder, LITTER_FOLDERS, looksSecret } from "./litter.ts";
import { isStorable } from "./objects.ts";
import type { Repository } from "./repository.ts";
import type { FileListing } from "./stamps.ts";

const MAX_FILES = 500_000;

/** Git with the user's ignore rules, looking at `dir`. A plain folder borrows the store, which has no index. */
export function ignoringGit(repository: Repository, storeDir: string, dir: string): Git {
  return Git.user(dir, { GIT_DIR: repository.gitDir ?? storeDir, GIT_WORK_TREE: dir });
}

/** The user's files: all that are tracked, and the untracked ones that are neither ignored, litter nor keys. */
export function listProject(repository: Repository, storeDir: string): Promise<FileListing> {
  const { root, isGit } = repository;
  return listWorktree(root, isGit ? Git.user(root) : ignoringGit(repository, storeDir, root));
}

async function listWorktree(root: string, git: Git): Promise<FileListing> {
  const skipped = LITTER_FOLDERS.map((name) => `--exclude=${name}`);
  const records = await git.records(["ls-files", "-zcot", "--exclude-standard", ...skipped]);
  if (records.length > MAX_FILES) {
    throw new PawlError(`${root} has more than ${MAX_FILES} files.`, "Add the folders of data to .gitignore.");
  }
  const paths = (tracked: boolean): string[] =>
    records.filter((line) => line.startsWith("?") !== tracked).map((line) => line.slice(2).replace(/\/$/, ""));
  const tracked = paths(true);
  const trackedFolders = foldersOf(tracked);
  const own = (["state", "cache", "config"] as const).map((kind) => realLocation(userPath(kind)));
  const isForeign = (folder: string): boolean =>
    own.includes(path.join(root, folder)) || (!trackedFolders.has(folder) && isLitterFolder(root, folder));
  const untracked = outside(paths(false), isForeign).filter((file) => !isLitterFile(file) && !looksSecret(file));

  const listing: FileListing = new Map();
  // A tracked folder may have become a link, and what lies behind that is not the project's.
  for (const file of outside([...tracked, ...untracked], (folder) => !lstat(`${root}/${folder}`)?.isDirectory())) {
    const place = `${root}/${file}`;
    const stats = isStorable(file) && lstat(place);
    if (!stats) continue;
    const state = stateOf(stats);
    if (state) listing.set(file, state);
    else if (lstat(`${place}/.git`)) {
      for (const [inner, found] of await listWorktree(place, Git.user(place))) listing.set(`${file}/${inner}`, found);
    }
  }
  return listing;
}

/** The files that lie in no folder for which `test` holds. */
function outside(files: readonly string[], test: (folder: string) => boolean): string[] {
  const barred = new Set([...foldersOf(files)].filter(test));
  return files.filter((file) => barred.size === 0 || !parentsOf(file).some((folder) => barred.has(folder)));
}
