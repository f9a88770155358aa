// A private copy of the project, in which the author writes and the gates run tests.
import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import type { Site } from "../core/site.ts";
import { listed } from "../core/text.ts";
import type { TreeEdit, TreeId } from "../core/trees.ts";
import { removeAll } from "../os/files.ts";
import { claim } from "../os/lock.ts";
import { realLocation } from "../os/paths.ts";
import { grantedPaths } from "../os/sandbox/host.ts";
import { canLayer, canMount } from "../os/sandbox.ts";
import { Builder, findBuildSteps, type Outputs } from "./builds.ts";
import { Dependencies } from "./dependencies.ts";
import { containingFolders, createFile, makeFolder, PLAIN, sameEntry } from "./disk.ts";
import { Folder } from "./folder.ts";
import { createGitFolder } from "./history.ts";
import { isManifest } from "./install.ts";
import { OverwriteGuard } from "./overwrites.ts";
import { Setup, type SetupOptions } from "./setup.ts";
import { openSites, type Sites } from "./site.ts";
import { loadSnapshot, saveSnapshot } from "./snapshot.ts";

export interface WorkspaceOptions extends SetupOptions {
  /** A folder for this workspace alone, best under `stateDir`. Its files are at `author.dir`, below it. */
  dir: string;
  /** The user's build command. */
  setup?: string;
}

/** The author and the judge use it in turn, never at once. It opens with the start's files, not yet set up. */
export interface Workspace extends Sites {
  setup: Setup;
  /** The author's change: without ignored files, caches, scratch files and builds, and with updated lock files. */
  capture(): Promise<TreeId>;
  /** Makes the folder exactly `tree`, with its builds, the lent dependencies and a fresh .git. */
  checkout(tree: TreeId): Promise<void>;
  dispose(): Promise<void>;
}

export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const { store, start, dir, sandbox, emit } = options;
  const { root } = store.repository;
  const home = path.join(realLocation(path.resolve(dir)), "work");
  const [files, objects, stampsFile] = [`${home}/files`, `${home}/objects`, `${home}/stamps.json`];
  // The last workspace is kept here for reuse, so that the next has few files to write.
  const idle = path.join(store.cacheDir, "idle");
  const grants = grantedPaths(root, [...sandbox.read, ...sandbox.write])
    .filter((place) => place.startsWith(`${root}/`))
    .map((place) => path.relative(root, place));
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  removeAll(home);
  tryMove(idle, home);
  fs.mkdirSync(files, { recursive: true });

  const [entries, git, steps, hasLayers] = await Promise.all([
    store.byPath(start),
    createGitFolder(store, start, objects),
    findBuildSteps(store, start, options.setup),
    canLayer(sandbox.backend),
  ]);
  const mode = hasLayers ? "layer" : canMount(sandbox.backend) ? "mount" : "link";
  const dependencies = new Dependencies(root, entries, grants, mode);
  const lent = [...dependencies.paths].map((file) => `/${file.replace(/[\\*?[]/g, "\\$&")}\n`);
  git["info/exclude"] = `node_modules\n__pycache__\n${lent.join("")}`;
  const gitFolders = containingFolders(Object.keys(git).map((name) => `.git/${name}`));
  const folder = new Folder(store, files, loadSnapshot(stampsFile));
  const guard = new OverwriteGuard(store, start, folder);
  const roots = pythonRoots([...entries.keys()]);
  const sites = await openSites({ ...options, dependencies, dir: files, pythonRoots: roots });

  let current: { tree: TreeId; outputs: Outputs };
  const place = async (tree: TreeId, outputs: Outputs = new Map()): Promise<void> => {
    current = { tree, outputs };
    await sites.checkedOut(tree);
    await folder.checkout(await store.write(tree, outputs), gitFolders);
    dependencies.lend(files);
    for (const name of gitFolders) fs.mkdirSync(`${files}/${name}`, { recursive: true });
    for (const [name, content] of Object.entries(git)) fs.writeFileSync(`${files}/.git/${name}`, content);
  };
  const setup = new Setup(options, { folder, sites, dependencies, place, builder: new Builder(store, steps) });
  await place(start);
  const secrets = store.omitted.secrets.filter((file) => !dependencies.paths.has(file));
  const fix = "To let the tests and the model read one, add it to sandbox.read.";
  if (secrets.length > 0)
    emit?.({ type: "warning", text: `Untracked files with a key stay out: ${listed(secrets)}. ${fix}` });

  const noted = new Set<string>();
  const noteLeftOut = (paths: readonly string[], why: string): void => {
    const news = paths.filter((file) => !noted.has(file) && noted.add(file));
    if (news.length > 0) emit?.({ type: "note", text: `Left out of the change, as ${why}: ${listed(news)}.` });
  };
  const capture = async (): Promise<TreeId> => {
    assertSpace(home);
    const { tree, scratch } = await folder.capture(start, dependencies.paths);
    const edits = new Map<string, TreeEdit>(guard.overwritten);
    noteLeftOut(scratch, "backups, logs or scratch files");
    noteLeftOut([...edits.keys()], "never-committed files that a command overwrote");
    for (const [file, output] of current.outputs) {
      const source = (await store.byPath(current.tree)).get(file);
      if (!source || sameEntry(output, (await store.byPath(tree)).get(file))) edits.set(file, source);
    }
    return setup.withLockFiles(await store.withEdits(tree, edits));
  };

  // An edit to a manifest is installed before the author's next command, which also gets the new lock files.
  const manifests = [...entries.keys()].filter(isManifest);
  let manifestStamps = "";
  const runAsAuthor: Site["run"] = async (command, runOptions) => {
    const edited = manifests
      .map((file) => folder.stamp(file))
      .filter((stamp, at) => stamp !== folder.checkedOut.files.get(manifests[at] ?? ""))
      .join();
    if (edited !== manifestStamps) {
      manifestStamps = edited;
      const tree = await capture();
      for (const file of (await setup.install(tree)).locks.keys()) {
        const content = await store.read(tree, file);
        if (!content || !makeFolder(files, path.dirname(file))) continue;
        removeAll(`${files}/${file}`);
        createFile(`${files}/${file}`, PLAIN, content);
      }
    }
    return guard.run(sites.author, command, runOptions);
  };
  const runAsJudge: Site["run"] = async (command, runOptions) => {
    const result = await sites.judge.run(command, runOptions);
    if (result.code !== 0) assertSpace(home);
    return result;
  };

  const inUse = claim(store.usersDir);
  return {
    ...sites,
    author: { ...sites.author, run: runAsAuthor },
    judge: { ...sites.judge, run: runAsJudge },
    setup,
    capture,
    checkout: (tree) => setup.checkout(tree),
    async dispose() {
      try {
        await sites.close();
        if (!fs.existsSync(home)) return;
        // Granted files and the installer's folder may contain keys.
        if (grants.length > 0) await folder.checkout(start);
        for (const name of [objects, `${home}/installer`]) removeAll(name);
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
