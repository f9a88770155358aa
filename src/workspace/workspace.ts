import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import type { Site } from "../core/site.ts";
import { listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { claim } from "../os/lock.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { grantedPaths } from "../os/sandbox/host.ts";
import { canMount } from "../os/sandbox.ts";
import { Dependencies } from "./dependencies.ts";
import { foldersOf, removeAll } from "./disk.ts";
import { describeGit, indexOf } from "./dotgit.ts";
import { Folder } from "./folder.ts";
import { OverwriteGuard } from "./overwrites.ts";
import type { Repository } from "./repository.ts";
import { openSites, type Sandbox, type Sites } from "./site.ts";
import { loadSnapshot, saveSnapshot } from "./snapshot.ts";
import type { Store } from "./store.ts";

export interface WorkspaceOptions {
  repository: Repository;
  store: Store;
  start: TreeId;
  /** A folder for this workspace alone, best under `stateDir`. Its files are at `author.dir`, below it. */
  dir: string;
  sandbox: Sandbox;
  emit?: Emit;
}

/** A private copy of the project. The author and the judge use it in turn, never at once. */
export interface Workspace extends Sites {
  /** The files as they are now, without ignored files, caches, scratch files and dependencies. */
  capture(): Promise<TreeId>;
  /** Makes the folder exactly `tree`, with fresh dependency links and a fresh .git whose HEAD is the start. */
  checkout(tree: TreeId): Promise<void>;
  dispose(): Promise<void>;
}

export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const { repository, store, start, dir, sandbox, emit } = options;
  const { root } = repository;
  const home = path.join(realLocation(path.resolve(dir)), "work");
  const files = path.join(home, "files");
  const stampsFile = path.join(home, "stamps.json");
  // The last workspace is kept here for reuse, so that the next has few files to write.
  const idle = path.join(store.cacheDir, "idle");
  const granted = grantedPaths(root, [...sandbox.read, ...sandbox.write]).filter(
    (p) => p !== root && isWithin(root, p),
  );
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  removeAll(home);
  tryMove(idle, home);
  fs.mkdirSync(files, { recursive: true });

  const folder = new Folder(store, files, loadSnapshot(stampsFile));
  const [entries, index] = await Promise.all([store.byPath(start), indexOf(store, start, home)]);
  const grants = granted.map((place) => path.relative(root, place));
  const dependencies = new Dependencies(root, entries, grants, canMount(sandbox.backend));
  const gitFiles = describeGit(store, start, index, dependencies.paths);
  const guard = new OverwriteGuard(store, start, folder);
  const noted = new Set<string>();
  const noteLeftOut = (paths: readonly string[], why: string): void => {
    const news = paths.filter((file) => !noted.has(file) && noted.add(file));
    if (news.length > 0) emit?.({ type: "note", text: `Left out of the change, as ${why}: ${listed(news)}.` });
  };
  const sites = await openSites({
    store,
    sandbox,
    dependencies,
    start,
    dir: files,
    pythonRoots: pythonRoots([...entries.keys()]),
  });
  const checkout = async (tree: TreeId): Promise<void> => {
    await sites.checkedOut(tree);
    await folder.checkout(tree, foldersOf(gitFiles.keys()));
    dependencies.lend(files);
    for (const [file, content] of gitFiles) {
      fs.mkdirSync(path.dirname(path.join(files, file)), { recursive: true });
      fs.writeFileSync(path.join(files, file), content);
    }
  };
  await checkout(start);
  const secrets = store.omitted.secrets.filter((file) => !dependencies.paths.has(file));
  const fix = "To let the tests and the model read one, add it to sandbox.read.";
  if (secrets.length > 0)
    emit?.({ type: "warning", text: `Untracked files with a key stay out: ${listed(secrets)}. ${fix}` });
  const inUse = claim(store.usersDir);
  return {
    ...sites,
    author: { ...sites.author, run: (command, options) => guard.run(sites.author, command, options) },
    judge: checkingSpace(sites.judge),
    checkout,
    async capture() {
      assertSpace(home);
      const { tree, scratch } = await folder.capture(start, dependencies.paths);
      noteLeftOut(scratch, "backups, logs or scratch files");
      noteLeftOut([...guard.overwritten.keys()], "never-committed files that a command overwrote");
      return store.write(tree, guard.overwritten);
    },
    async dispose() {
      try {
        await sites.close();
        if (!fs.existsSync(home)) return;
        // A granted file may hold keys.
        if (grants.length > 0) await folder.checkout(start);
        saveSnapshot(stampsFile, folder.checkedOut);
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

/** A full disk makes edits and tests fail in ways that look like the author's fault. */
function assertSpace(dir: string): void {
  const probe = path.join(dir, "space");
  try {
    fs.writeFileSync(probe, Buffer.alloc(256 * 1024));
  } catch (error) {
    const fix = "Free some space (`pawl clean` removes old runs), or set XDG_STATE_HOME to a larger disk.";
    throw new PawlError(`Pawl cannot write to ${dir}: ${explain(error)}.`, fix);
  } finally {
    fs.rmSync(probe, { force: true });
  }
}

function checkingSpace(site: Site): Site {
  const run: Site["run"] = async (command, options) => {
    const result = await site.run(command, options);
    if (result.code !== 0) assertSpace(path.dirname(site.dir));
    return result;
  };
  return { ...site, run };
}

/** Where the project's Python packages start: the folder of each manifest near the top, or its `src`. */
function pythonRoots(files: readonly string[]): string[] {
  const manifests = files.filter((file) => /^([^/]+\/){0,2}(pyproject\.toml|setup\.(py|cfg))$/.test(file));
  return [...new Set(manifests.map((file) => path.dirname(file)))].map((folder) => {
    const source = path.join(folder, "src/");
    return files.some((file) => file.startsWith(source)) ? source : folder;
  });
}

/** Fails silently when another process wins the race, or the folders are on different disks. */
function tryMove(from: string, to: string): void {
  try {
    fs.mkdirSync(path.dirname(to), { recursive: true });
    fs.renameSync(from, to);
  } catch {}
}
