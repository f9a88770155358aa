import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { create, foldersOf, removeAll, sameEntry, stateOf } from "./disk.ts";
import { ignoringGit } from "./listing.ts";
import { isLitterFile, isLitterFolder } from "./litter.ts";
import { isStorable } from "./objects.ts";
import { type FileListing, record, type Stamps, untouched } from "./stamps.ts";
import type { Store } from "./store.ts";

/** A folder in which untrusted commands have run, read as a tree or reset to one. No command may be running. */
export class Folder {
  #seen: Stamps;

  constructor(
    private readonly store: Store,
    readonly dir: string,
    /** The last checkout. A capture leaves it alone, so the next checkout rewrites every file that was touched. */
    public placed: Stamps,
  ) {
    this.#seen = placed;
  }

  /** The files of `start` and of the last checkout always count; those at `lent` paths never do. */
  async capture(start: TreeId, lent: ReadonlySet<string>): Promise<TreeId> {
    const { store, dir } = this;
    const tracked = new Set([...(await store.byPath(start)).keys(), ...this.placed.files.keys()]);
    const folders = foldersOf(tracked);
    this.#seen = await record(store, dir, this.#seen, async () => {
      const listing = walk(dir, (file, stats) => {
        if ((stats.isDirectory() ? folders : tracked).has(file)) return true;
        if (lent.has(file) || !isStorable(file)) return false;
        return !(stats.isDirectory() ? isLitterFolder(dir, file) : isLitterFile(file));
      });
      const added = [...listing.keys()].filter((file) => !tracked.has(file));
      for (const file of await this.#ignored(added)) listing.delete(file);
      return listing;
    });
    return this.#seen.tree;
  }

  /** Leaves exactly the files of `tree`. The `spared` folders are only emptied, which is quicker. */
  async checkout(tree: TreeId, spared: Iterable<string> = []): Promise<void> {
    const { store, dir, placed } = this;
    const [wanted, had] = await Promise.all([store.byPath(tree), store.byPath(placed.tree)]);
    const folders = new Set([...foldersOf(wanted.keys()), ...spared]);
    const listing = walk(dir, (file, stats) => {
      const stays = stats.isDirectory()
        ? folders.has(file)
        : wanted.has(file) && sameEntry(wanted.get(file), had.get(file));
      if (!stays) removeAll(`${dir}/${file}`);
      return stays;
    });
    const same = await untouched(store, dir, listing, placed);
    const files = new Map<string, string>();
    for (const [file, { stamp }] of listing) {
      if (same.has(file)) files.set(file, stamp);
      else fs.unlinkSync(`${dir}/${file}`);
    }
    const missing = [...wanted.values()].filter((entry) => !same.has(entry.path));
    // Folders come before any link does, or on a disk that ignores case a link could stand in for one.
    for (const folder of foldersOf(missing.map((entry) => entry.path))) {
      fs.mkdirSync(`${dir}/${folder}`, { recursive: true });
    }
    let next = 0;
    for await (const content of store.readBlobs(missing.map((entry) => entry.blob))) {
      const { path: file, mode } = missing[next++] as TreeEntry;
      create(`${dir}/${file}`, mode, content);
      files.set(file, stateOf(fs.lstatSync(`${dir}/${file}`))?.stamp ?? "");
    }
    this.placed = this.#seen = { tree, takenAt: Date.now(), files };
  }

  async #ignored(files: readonly string[]): Promise<string[]> {
    if (files.length === 0) return [];
    const git = ignoringGit(this.store.repository, this.store.dir, this.dir);
    // The prefix keeps a leading colon from being read as pathspec magic.
    const input = files.map((file) => `./${file}\0`).join("");
    const ignored = await git.records(["check-ignore", "--no-index", "--stdin", "-z"], { input, allow: [1] });
    return ignored.map((file) => path.normalize(file));
  }
}

/**
 * The files and links that `accept` takes, in the folders that it takes. On the way it gives back permissions that a
 * command took, and removes what no tree can hold: pipes, sockets, and names that are not UTF-8.
 */
function walk(dir: string, accept: (file: string, stats: fs.Stats) => boolean): FileListing {
  const listing: FileListing = new Map();
  const pending = [""];
  fs.chmodSync(dir, 0o755);
  for (const prefix of pending) {
    for (const name of fs.readdirSync(`${dir}/${prefix}`, "buffer")) {
      const file = prefix + name.toString();
      const stats = isUtf8(name) ? accessible(`${dir}/${file}`) : undefined;
      const state = stats && stateOf(stats);
      if (!stats || !(state || stats.isDirectory())) {
        removeAll(Buffer.concat([Buffer.from(`${dir}/${prefix}`), name]));
      } else if (accept(file, stats)) {
        if (state) listing.set(file, state);
        else pending.push(`${file}/`);
      }
    }
  }
  return listing;
}

function accessible(file: string): fs.Stats {
  const stats = fs.lstatSync(file);
  const needed = stats.isDirectory() ? 0o700 : 0o400;
  if (stats.isSymbolicLink() || (stats.mode & needed) === needed) return stats;
  fs.chmodSync(file, stats.mode | needed);
  return fs.lstatSync(file);
}
