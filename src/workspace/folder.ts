// The workspace's folder, read as a tree or reset to one. Untrusted commands have run in it, so no link is followed.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { removeAll } from "../os/files.ts";
import { containingFolders, createFile, fileState, lstat, readChunks, sameEntry } from "./disk.ts";
import { isCacheFile, isCacheFolder, isScratchFile } from "./exclusions.ts";
import { type BlobSource, isStorable } from "./objects.ts";
import { type FileListing, findUnchanged, type Snapshot, takeSnapshot } from "./snapshot.ts";
import type { Store } from "./store.ts";

/** No command may be running while a method is. */
export class Folder {
  #latest: Snapshot;

  constructor(
    private readonly store: Store,
    readonly dir: string,
    /** A capture leaves this alone, so the next checkout rewrites every file that was touched. */
    public checkedOut: Snapshot,
  ) {
    this.#latest = checkedOut;
  }

  /** The files of `start` and of the last checkout always count, and those at `lent` paths never do. */
  async capture(start: TreeId, lent: ReadonlySet<string>): Promise<{ tree: TreeId; scratch: string[] }> {
    const { store, dir } = this;
    const tracked = new Set([...(await store.byPath(start)).keys(), ...this.checkedOut.files.keys()]);
    const folders = containingFolders(tracked);
    let scratch: string[] = [];
    this.#latest = await takeSnapshot(store, dir, this.#latest, async () => {
      const listing = walk(dir, (file, stats) => {
        if ((stats.isDirectory() ? folders : tracked).has(file)) return true;
        if (lent.has(file) || !isStorable(file)) return false;
        return !(stats.isDirectory() ? isCacheFolder(dir, file) : isCacheFile(file));
      });
      const added = [...listing.keys()].filter((file) => !tracked.has(file));
      for (const file of await this.#ignored(added)) listing.delete(file);
      const candidates = added.filter((file) => listing.has(file) && isScratchFile(file));
      scratch = this.#unused(candidates, listing);
      for (const file of scratch) listing.delete(file);
      return listing;
    });
    return { tree: this.#latest.tree, scratch };
  }

  /** Leaves exactly the files of `tree`. The `keptFolders` are only emptied, which is quicker. */
  async checkout(tree: TreeId, keptFolders: Iterable<string> = []): Promise<void> {
    const { store, dir, checkedOut } = this;
    const [wanted, had] = await Promise.all([store.byPath(tree), store.byPath(checkedOut.tree)]);
    const folders = new Set([...containingFolders(wanted.keys()), ...keptFolders]);
    const listing = walk(dir, (file, stats) => {
      const stays = stats.isDirectory()
        ? folders.has(file)
        : wanted.has(file) && sameEntry(wanted.get(file), had.get(file));
      if (!stays) removeAll(`${dir}/${file}`);
      return stays;
    });
    const unchanged = await findUnchanged(store, dir, listing, checkedOut);
    const files = new Map<string, string>();
    for (const [file, { stamp }] of listing) {
      if (unchanged.has(file)) files.set(file, stamp);
      else fs.unlinkSync(`${dir}/${file}`);
    }
    const missing = [...wanted.values()].filter((entry) => !unchanged.has(entry.path));
    // Folders come first: on a disk that ignores case, a link could otherwise take a folder's place.
    for (const folder of containingFolders(missing.map((entry) => entry.path))) {
      fs.mkdirSync(`${dir}/${folder}`, { recursive: true });
    }
    let next = 0;
    for await (const content of store.readBlobs(missing.map((entry) => entry.blob))) {
      const { path: file, mode } = missing[next++] as TreeEntry;
      createFile(`${dir}/${file}`, mode, content);
      files.set(file, fileState(fs.lstatSync(`${dir}/${file}`))?.stamp ?? "");
    }
    this.checkedOut = this.#latest = { tree, takenAt: Date.now(), files };
  }

  stamp(file: string): string | undefined {
    const stats = lstat(`${this.dir}/${file}`);
    return stats && fileState(stats)?.stamp;
  }

  /** Returns a function that gives the files written since this call, ignored ones included. */
  watchWrites(): () => Map<string, BlobSource> {
    const list = (): FileListing => walk(this.dir, (file) => isStorable(file) && !file.endsWith("__pycache__"));
    const before = list();
    return () => {
      const written = [...list()].filter(([file, { stamp }]) => stamp !== before.get(file)?.stamp);
      return new Map(written.map(([file, state]) => [file, { file: `${this.dir}/${file}`, state }]));
    };
  }

  async #ignored(files: readonly string[]): Promise<string[]> {
    if (files.length === 0) return [];
    // The prefix keeps a leading colon from being read as pathspec magic.
    const input = files.map((file) => `./${file}\0`).join("");
    const args = ["check-ignore", "--no-index", "--stdin", "-z"];
    return (await this.store.gitIn(this.dir).records(args, { input, allow: [1] })).map(path.normalize);
  }

  /** The `candidates` that no other changed file names. One that is named is a fixture or a module after all. */
  #unused(candidates: string[], listing: FileListing): string[] {
    if (candidates.length === 0) return [];
    const texts = [...listing]
      .filter(([file, { stamp }]) => stamp !== this.checkedOut.files.get(file) && !candidates.includes(file))
      .map(([file, state]) => Buffer.concat([...readChunks(`${this.dir}/${file}`, state)]));
    const names = (file: string): string[] => [
      path.basename(file),
      `import ${path.parse(file).name}`,
      `from ${path.parse(file).name} `,
    ];
    return candidates.filter((file) => !names(file).some((name) => texts.some((text) => text.includes(name))));
  }
}

/**
 * The files and links that `accept` takes, in the folders that it takes. It also restores permissions that a command
 * removed, and deletes what no tree can contain: pipes, sockets, and names that are not UTF-8.
 */
function walk(dir: string, accept: (file: string, stats: fs.Stats) => boolean): FileListing {
  const listing: FileListing = new Map();
  const pending = [""];
  fs.chmodSync(dir, 0o755);
  for (const prefix of pending) {
    for (const name of fs.readdirSync(`${dir}/${prefix}`, "buffer")) {
      const file = prefix + name.toString();
      const stats = isUtf8(name) ? makeReadable(`${dir}/${file}`) : undefined;
      const state = stats && fileState(stats);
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

function makeReadable(file: string): fs.Stats {
  const stats = fs.lstatSync(file);
  const needed = stats.isDirectory() ? 0o700 : 0o400;
  if (stats.isSymbolicLink() || (stats.mode & needed) === needed) return stats;
  fs.chmodSync(file, stats.mode | needed);
  return fs.lstatSync(file);
}
