import fs from "node:fs";
import path from "node:path";
import { PawlError } from "../core/errors.ts";
import type { FileChange, TreeEdit, TreeEntry, TreeId, Trees } from "../core/trees.ts";
import { writeWhole } from "../os/files.ts";
import { Git } from "../os/git.ts";
import { claim, liveClaims, withLock } from "../os/lock.ts";
import { EXECUTABLE, removeAll } from "./disk.ts";
import { listProject } from "./listing.ts";
import { mergeTrees } from "./merge.ts";
import { type BlobSource, EMPTY_TREE, writeTree } from "./objects.ts";
import { listTree, parseChanges } from "./plumbing.ts";
import { listingAfter, Recent } from "./recent.ts";
import { type Repository, worktreeFile } from "./repository.ts";
import { revisionEdits } from "./revision.ts";
import { loadStamps, record, saveStamps } from "./stamps.ts";

const CONFIG = "[core]\nrepositoryformatversion = 0\nbare = true\ncompression = 1\nbigFileThreshold = 32m\n";

export async function openStore(repository: Repository): Promise<Store> {
  const store = new Store(repository);
  // The lock waits for a prune that is under way, and the claim holds off later ones.
  await withLock(store.lockDir, async () => {
    claim(store.usersDir, "process");
    if (fs.existsSync(path.join(store.dir, "HEAD"))) return;
    // Whatever is left speaks of trees that are gone.
    for (const folder of [path.join(repository.stateDir, "worktrees"), store.cacheDir]) removeAll(folder);
    for (const folder of ["objects", "refs"]) fs.mkdirSync(path.join(store.dir, folder), { recursive: true });
    writeWhole(path.join(store.dir, "config"), CONFIG);
    writeWhole(path.join(store.dir, "HEAD"), "ref: refs/heads/main\n");
  });
  return store;
}

/** Every state of a repository's files, in a private git directory that shares nothing with the user's. */
export class Store implements Trees {
  readonly dir: string;
  readonly git: Git;
  /** Held while the user's files are read or written, so that no snapshot sees half a change. */
  readonly lockDir: string;
  /** Holds a claim for each process and workspace that uses the store. */
  readonly usersDir: string;
  /** Holds what only saves time. */
  readonly cacheDir: string;
  readonly #recent = new Recent();

  constructor(readonly repository: Repository) {
    const stateDir = repository.stateDir;
    this.dir = path.join(stateDir, "store.git");
    this.lockDir = path.join(stateDir, "store.lock");
    this.usersDir = path.join(stateDir, "store.users");
    this.cacheDir = path.join(stateDir, "cache");
    this.git = Git.bare(this.dir);
  }

  /** The user's files as they are now, byte for byte. */
  snapshot(): Promise<TreeId> {
    const { repository } = this;
    return withLock(this.lockDir, async () => {
      const file = worktreeFile(repository, "stamps.json");
      const stamps = await record(this, repository.root, loadStamps(file), () => listProject(repository, this.dir));
      saveStamps(file, stamps);
      return stamps.tree;
    });
  }

  /** A commit or the user's index, in the form that a snapshot of it would have. */
  async importRevision(revision: string): Promise<TreeId> {
    const { root, isGit } = this.repository;
    const commit = isGit && (revision === "index" ? revision : await Git.user(root).commitOf(revision));
    if (!commit && ["HEAD", "index"].includes(revision)) return EMPTY_TREE;
    if (!commit) throw new PawlError(`${revision} is not a commit here.`, "Name a branch, a tag or a commit.");
    return this.write(EMPTY_TREE, await revisionEdits(this, await this.snapshot(), commit));
  }

  async entries(tree: TreeId): Promise<TreeEntry[]> {
    return [...(await this.byPath(tree)).values()];
  }

  byPath(tree: TreeId): Promise<ReadonlyMap<string, TreeEntry>> {
    return this.#recent.answer(tree, async () => (tree === EMPTY_TREE ? new Map() : listTree(this.git, tree)));
  }

  async read(tree: TreeId, file: string): Promise<Buffer | undefined> {
    const entry = (await this.byPath(tree)).get(file);
    for await (const content of this.readBlobs(entry ? [entry.blob] : [])) return content;
    return undefined;
  }

  readBlobs(blobs: readonly string[]): AsyncIterable<Buffer> {
    return this.#recent.blobs(blobs, () => this.git.blobs(blobs));
  }

  async changes(from: TreeId, to: TreeId): Promise<FileChange[]> {
    if (from === to) return [];
    const args = ["diff-tree", "-r", "-z", "--raw", "--numstat", "--end-of-options", from, to];
    return [...(await this.#recent.answer(`${from} ${to}`, async () => parseChanges(await this.git.records(args))))];
  }

  async diff(from: TreeId, to: TreeId, options: { context?: number; paths?: readonly string[] } = {}): Promise<string> {
    const { context = 3, paths } = options;
    if (from === to || paths?.length === 0) return "";
    const args = ["--literal-pathspecs", "diff-tree", "-r", "-p", `-U${context}`, from, to, "--", ...(paths ?? [])];
    return this.#recent.answer(args.join("\0"), async () => (await this.git.bytes(args)).toString());
  }

  async withEdits(tree: TreeId, edits: ReadonlyMap<string, TreeEdit>): Promise<TreeId> {
    const present = await this.byPath(tree);
    const sources = new Map<string, BlobSource>();
    for (const [file, edit] of edits) {
      const mode = present.get(file)?.mode === EXECUTABLE ? EXECUTABLE : "100644";
      if (edit || present.has(file)) sources.set(file, Buffer.isBuffer(edit) ? { mode, content: edit } : edit);
    }
    return this.write(tree, sources);
  }

  async write(base: TreeId, sources: ReadonlyMap<string, BlobSource>): Promise<TreeId> {
    const preview = this.#recent.preview(sources);
    const tree = await writeTree(this.git, base, preview?.edits ?? sources);
    if (preview && !this.#recent.knows(tree) && (base === EMPTY_TREE || this.#recent.knows(base))) {
      const listing = listingAfter(await this.byPath(base), preview.entries);
      if (listing) await this.#recent.answer(tree, async () => listing);
    }
    return tree;
  }

  /** Both sides' changes to `base`, or undefined if they conflict. */
  merge(base: TreeId, ours: TreeId, theirs: TreeId): Promise<TreeId | undefined> {
    return mergeTrees(this, base, ours, theirs);
  }

  /** Drops the caches and all trees but `keep`. While anyone else uses the store, it does nothing and returns false. */
  prune(keep: readonly TreeId[]): Promise<boolean> {
    return withLock(this.lockDir, async () => {
      const worktrees = path.join(this.repository.stateDir, "worktrees");
      const files = fs.existsSync(worktrees) ? fs.readdirSync(worktrees, { recursive: true, encoding: "utf8" }) : [];
      // An interrupted apply still needs its trees.
      if (liveClaims(this.usersDir).length > 1 || files.some((file) => file.endsWith("journal.json"))) return false;
      for (const folder of [worktrees, this.cacheDir, path.join(this.dir, "refs/keep")]) removeAll(folder);
      this.#recent.clear();
      const input = [...new Set(keep)].map((tree) => `${tree}\n`).join("");
      const found = await this.git.text(["cat-file", "--batch-check=update refs/keep/%(objectname) %(objectname)"], {
        input,
      });
      const updates = found.split("\n").filter((line) => line.startsWith("update"));
      await this.git.text(["update-ref", "--stdin"], { input: updates.map((line) => `${line}\n`).join("") });
      await this.git.text(["repack", "-adqn", "--no-write-bitmap-index"]);
      await this.git.text(["prune", "--expire=now"]);
      return true;
    });
  }
}
