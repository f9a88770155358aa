// Every state of a repository's files that Pawl has seen, in a git directory that shares nothing with the user's.
import fs from "node:fs";
import path from "node:path";
import { PawlError } from "../core/errors.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { readText, removeAll, writeWhole } from "../os/files.ts";
import { Git, quotePath } from "../os/git.ts";
import { claim, liveClaims, withLock } from "../os/lock.ts";
import { LINK, lstat, parentFolders } from "./disk.ts";
import { type BlobSource, DamagedStore, EMPTY_TREE, ObjectStore } from "./objects.ts";
import { GITLINK, listIndex, listTree, type Repository, trustsModes, worktreeFile } from "./repository.ts";
import { listUserFiles, loadSnapshot, NO_SNAPSHOT, type Omitted, saveSnapshot, takeSnapshot } from "./snapshot.ts";

const GIT_FILES = {
  config: "[core]\nrepositoryformatversion = 0\nbare = true\ncompression = 1\nbigFileThreshold = 32m\n",
  HEAD: "ref: refs/heads/main\n",
};

/** Creates the store, or repairs its fixed files. */
export async function openStore(repository: Repository): Promise<Store> {
  const store = new Store(repository);
  // The lock waits for a prune that is under way, and the claim prevents later ones.
  await withLock(store.lockDir, async () => {
    claim(store.usersDir, "process");
    // Without objects, saved snapshots and caches refer to trees that are gone.
    if (!fs.existsSync(path.join(store.dir, "objects"))) store.dropCaches();
    for (const folder of ["objects", "refs"]) fs.mkdirSync(path.join(store.dir, folder), { recursive: true });
    for (const [name, text] of Object.entries(GIT_FILES)) {
      if (readText(path.join(store.dir, name)) !== text) writeWhole(path.join(store.dir, name), text);
    }
  });
  return store;
}

export class Store extends ObjectStore {
  /** Locked while the user's files are read or written, so that no snapshot sees half a change. */
  readonly lockDir: string;
  /** Has a claim for each process and workspace that uses the store. */
  readonly usersDir: string;
  /** For what only saves time. */
  readonly cacheDir: string;
  /** The latest snapshot, and what it left out. */
  userTree?: TreeId;
  omitted: Omitted = { secrets: [], hidden: new Set() };

  constructor(readonly repository: Repository) {
    super(path.join(repository.stateDir, "store.git"));
    this.lockDir = path.join(repository.stateDir, "store.lock");
    this.usersDir = path.join(repository.stateDir, "store.users");
    this.cacheDir = path.join(repository.stateDir, "cache");
  }

  /** The user's files as they are now, byte for byte. */
  snapshot(): Promise<TreeId> {
    return withLock(this.lockDir, () => this.snapshotWhileLocked());
  }

  async snapshotWhileLocked(last = loadSnapshot(worktreeFile(this.repository, "stamps.json"))): Promise<TreeId> {
    const { root, isGit } = this.repository;
    const omitted: Omitted = { secrets: [], hidden: new Set() };
    try {
      const git = isGit ? Git.user(root) : this.gitIn(root);
      const snapshot = await takeSnapshot(this, root, last, () => listUserFiles(root, git, last, omitted));
      saveSnapshot(worktreeFile(this.repository, "stamps.json"), snapshot);
      [this.userTree, this.omitted] = [snapshot.tree, omitted];
      return snapshot.tree;
    } catch (error) {
      if (!(error instanceof DamagedStore) || last === NO_SNAPSHOT) throw error;
      // A power cut leaves empty object files, which git would never write again.
      for (const file of filesBelow(`${this.dir}/objects`)) if (lstat(file)?.size === 0) removeAll(file);
      removeAll(this.cacheDir);
      return this.snapshotWhileLocked(NO_SNAPSHOT);
    }
  }

  /** Git with the user's ignore rules, looking at `dir`. A plain folder uses the store's git directory. */
  gitIn(dir: string): Git {
    return Git.user(dir, { GIT_DIR: this.repository.gitDir ?? this.dir, GIT_WORK_TREE: dir });
  }

  /** A commit or the user's index, in the form that a snapshot of it would have. */
  async importRevision(revision: string, snapshot?: TreeId): Promise<TreeId> {
    const { root, isGit } = this.repository;
    const commit = isGit && (revision === "index" ? revision : await Git.user(root).commitOf(revision));
    if (!commit && ["HEAD", "index"].includes(revision)) return EMPTY_TREE;
    if (!commit) throw new PawlError(`${revision} is not a commit here.`, "Name a branch, a tag or a commit.");
    return this.write(EMPTY_TREE, await readRevision(this, snapshot ?? (await this.snapshot()), commit));
  }

  /** The files of `snapshot` that are in the user's checkout and not in HEAD. */
  async neverCommitted(snapshot: TreeId, paths?: readonly string[]): Promise<TreeEntry[]> {
    const { root, isGit } = this.repository;
    const files = await this.byPath(snapshot);
    const entries = paths ? paths.flatMap((file) => files.get(file) ?? []) : [...files.values()];
    if (entries.length === 0) return [];
    // It fails before the first commit.
    const head = isGit ? await listTree(Git.user(root), "HEAD").catch(() => undefined) : undefined;
    const missing = entries.filter(({ path: file }) => !head?.has(file) && lstat(path.join(root, file)));
    const inSubmodule = ({ path: file }: TreeEntry): boolean => parentFolders(file).some((folder) => head?.has(folder));
    if (!missing.some(inSubmodule)) return missing;
    const committed = await this.byPath(await this.importRevision("HEAD", snapshot));
    return missing.filter((entry) => !committed.has(entry.path));
  }

  dropCaches(): void {
    for (const folder of [path.join(this.repository.stateDir, "worktrees"), this.cacheDir]) removeAll(folder);
  }

  /** Drops the caches and all trees but `keep`. While anyone else uses the store, it does nothing and returns false. */
  prune(keep: readonly TreeId[]): Promise<boolean> {
    return withLock(this.lockDir, async () => {
      // An interrupted apply still needs its trees.
      const isApplying = filesBelow(`${this.repository.stateDir}/worktrees`).some((file) =>
        /journal\.json$/.test(file),
      );
      if (isApplying || liveClaims(this.usersDir).length > 1) return false;
      this.dropCaches();
      this.results.clear();
      removeAll(path.join(this.dir, "refs/keep"));
      const format = "--batch-check=update refs/keep/%(objectname) %(objectname)";
      const found = await this.git.text(["cat-file", format], { input: [...new Set(keep), ""].join("\n") });
      await this.git.text(["update-ref", "--stdin"], { input: `${found}\n`.match(/^update.*\n/gm) ?? [] });
      await this.git.text(["repack", "-adqn", "--no-write-bitmap-index"]);
      await this.git.text(["prune", "--expire=now"]);
      return true;
    });
  }
}

function filesBelow(dir: string): string[] {
  const names = fs.existsSync(dir) ? fs.readdirSync(dir, { recursive: true, encoding: "utf8" }) : [];
  return names.map((name) => path.join(dir, name)).filter((file) => lstat(file)?.isFile());
}

/**
 * The files of a commit, or of "index", as they would be on disk. Git may store a file in another form (line ends,
 * LFS), so one that git considers unchanged comes from the snapshot. `prefix` is a submodule's folder.
 */
async function readRevision(
  store: Store,
  snapshot: TreeId,
  commit: string,
  prefix = "",
): Promise<Map<string, BlobSource>> {
  const root = path.join(store.repository.root, prefix);
  const git = Git.user(root);
  const [files, index, usesModes] = await Promise.all([store.byPath(snapshot), listIndex(git), trustsModes(git)]);
  if (commit === "index" && [...index.values()].some((entry) => entry.conflicted)) {
    throw new PawlError("The index holds unresolved conflicts.", "Resolve them first.");
  }
  const onDisk = (entry: TreeEntry): TreeEntry | undefined => files.get(prefix + entry.path);
  const all: TreeEntry[] = [...(commit === "index" ? index : await listTree(git, commit)).values()];
  const entries = all.filter((entry) => onDisk(entry) || !index.get(entry.path)?.hidden);

  const differing = entries.filter((entry) => {
    const file = onDisk(entry);
    return file && file.blob !== entry.blob && file.mode !== LINK && !index.get(entry.path)?.hidden;
  });
  const input = differing.map((entry) => `${quotePath(entry.path)}\n`).join("");
  const hashes = input ? (await git.text(["hash-object", "--stdin-paths"], { input })).split("\n") : [];
  const filteredIds = new Map(differing.map((entry, at) => [entry, hashes[at]]));

  const edits = new Map<string, BlobSource>();
  const toRead: TreeEntry[] = [];
  for (const entry of entries) {
    const [file, name, location] = [onDisk(entry), prefix + entry.path, path.join(root, entry.path)];
    if (entry.mode === GITLINK) {
      if (!lstat(path.join(location, ".git"))) continue;
      // A commit that was never fetched cannot be read, so the submodule counts as unchanged.
      const pinned = (await Git.user(location).commitOf(entry.blob)) ?? "index";
      for (const edit of await readRevision(store, snapshot, pinned, `${name}/`)) edits.set(...edit);
    } else if (file && (filteredIds.get(entry) ?? file.blob) === entry.blob) {
      edits.set(name, usesModes ? { ...file, mode: entry.mode } : file);
    } else {
      toRead.push(entry);
    }
  }
  let next = 0;
  for await (const content of git.blobs(toRead.map((entry) => entry.blob))) {
    const entry = toRead[next++] as TreeEntry;
    const isFiltered = filteredIds.has(entry) && filteredIds.get(entry) !== onDisk(entry)?.blob;
    const isCrlf = isFiltered && (await store.read(snapshot, prefix + entry.path))?.includes("\r\n");
    const bytes = isCrlf ? Buffer.from(content.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1") : content;
    edits.set(prefix + entry.path, { mode: entry.mode, content: bytes });
  }
  return edits;
}
