import fs from "node:fs";
import path from "node:path";
import type { TreeId } from "../core/trees.ts";
import { claim } from "../os/lock.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { canMount } from "../os/sandbox.ts";
import { Dependencies } from "./dependencies.ts";
import { foldersOf, removeAll } from "./disk.ts";
import { describeGit, indexOf } from "./dotgit.ts";
import { grantedPaths } from "./exposure.ts";
import { Folder } from "./folder.ts";
import type { Repository } from "./repository.ts";
import { openSites, type Sandbox, type Sites } from "./site.ts";
import { loadStamps, saveStamps } from "./stamps.ts";
import type { Store } from "./store.ts";

export interface WorkspaceOptions {
  repository: Repository;
  store: Store;
  start: TreeId;
  /** A folder for this workspace alone, best under `stateDir`. Its files are at `author.dir`, below it. */
  dir: string;
  sandbox: Sandbox;
}

/** A private copy of the project. The author and the judge use it in turn, never at once. */
export interface Workspace extends Sites {
  /** The files as they are now, less ignored files, litter and dependencies. */
  capture(): Promise<TreeId>;
  /** Makes the folder exactly `tree`, with fresh dependency links and a fresh .git whose HEAD is the start. */
  checkout(tree: TreeId): Promise<void>;
  dispose(): Promise<void>;
}

export async function openWorkspace({ repository, store, start, dir, sandbox }: WorkspaceOptions): Promise<Workspace> {
  const { root } = repository;
  const home = path.join(realLocation(path.resolve(dir)), "work");
  const files = path.join(home, "files");
  const stampsFile = path.join(home, "stamps.json");
  // The last workspace to be disposed of waits here, so that the next has few files to write and warm builds.
  const idle = path.join(store.cacheDir, "idle");
  const granted = grantedPaths(root, [...sandbox.read, ...sandbox.write]).filter(
    (p) => p !== root && isWithin(root, p),
  );
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  removeAll(home);
  tryMove(idle, home);
  fs.mkdirSync(files, { recursive: true });

  const folder = new Folder(store, files, loadStamps(stampsFile));
  const [entries, index] = await Promise.all([store.byPath(start), indexOf(store, start, home)]);
  const grants = granted.map((place) => path.relative(root, place));
  const dependencies = new Dependencies(root, entries, grants, canMount(sandbox.backend));
  const gitFiles = describeGit(store, start, index, dependencies.paths);
  const checkout = async (tree: TreeId): Promise<void> => {
    await folder.checkout(tree, foldersOf(gitFiles.keys()));
    dependencies.lend(files);
    for (const [file, content] of gitFiles) {
      fs.mkdirSync(path.dirname(path.join(files, file)), { recursive: true });
      fs.writeFileSync(path.join(files, file), content);
    }
  };
  await checkout(start);
  const sites = openSites({ store, sandbox, dependencies, dir: files, pythonRoots: pythonRoots([...entries.keys()]) });
  const inUse = claim(store.usersDir);
  return {
    ...sites,
    checkout,
    capture: () => folder.capture(start, dependencies.paths),
    async dispose() {
      try {
        if (!fs.existsSync(home)) return;
        // A granted file may hold keys.
        if (grants.length > 0) await folder.checkout(start);
        saveStamps(stampsFile, folder.placed);
        tryMove(home, idle);
      } catch {
        // Keeping the folder only saves time, and a full disk must not fail the run for it.
      } finally {
        removeAll(home);
        if (fs.existsSync(dir) && fs.readdirSync(dir).length === 0) fs.rmdirSync(dir);
        fs.rmSync(inUse, { force: true });
      }
    },
  };
}

/** Where the project's Python packages start: the folder of each manifest near the top, or its `src`. */
function pythonRoots(files: readonly string[]): string[] {
  const manifests = files.filter((file) => /^([^/]+\/){0,2}(pyproject\.toml|setup\.(py|cfg))$/.test(file));
  return [...new Set(manifests.map((file) => path.dirname(file)))].map((folder) => {
    const source = path.join(folder, "src/");
    return files.some((file) => file.startsWith(source)) ? source : folder;
  });
}

/** Of several who try at once, one wins. The others, and a move between disks, do without. */
function tryMove(from: string, to: string): void {
  try {
    fs.renameSync(from, to);
  } catch {}
}
