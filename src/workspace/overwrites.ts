// A command such as `npm run seed` may overwrite a file that exists nowhere but in the user's checkout. Git could not
// bring it back, so it is left out of the change. What the author writes with its edit tools is never left out.
import fs from "node:fs";
import path from "node:path";
import { prompt } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";
import { listed } from "../core/text.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { lstat } from "./disk.ts";
import type { Folder } from "./folder.ts";
import type { Store } from "./store.ts";

const DATA_FILE = /\.(jsonl?|[ct]sv|db|sql|txt|ya?ml|xml)$/i;

export class OverwriteGuard {
  /** Never-committed files that commands wrote, with the stamp they left and any version to restore. */
  readonly #written = new Map<string, { stamp: string | undefined; restore?: TreeEntry }>();
  #uncommitted?: Promise<TreeEntry[]>;

  constructor(
    private readonly store: Store,
    private readonly start: TreeId,
    private readonly folder: Folder,
  ) {}

  /** The versions to restore. A checkout or an edit tool changes a file's stamp, which takes it off this list. */
  get overwritten(): Map<string, TreeEntry> {
    const current = [...this.#written].filter(([file, { stamp }]) => stamp === this.folder.stamp(file));
    return new Map(current.flatMap(([file, { restore }]) => (restore ? [[file, restore]] : [])));
  }

  /** Runs the author's command, and says in its output what is left out. */
  async run(site: Site, ...[command, options]: Parameters<Site["run"]>): ReturnType<Site["run"]> {
    const { tree, files } = this.folder.checkedOut;
    this.#uncommitted ??= this.store.neverCommitted(this.start);
    const watched = (await this.#uncommitted)
      .map(({ path: file }) => ({ file, before: this.folder.stamp(file) }))
      .filter(({ file, before }) => before === files.get(file) || before === this.#written.get(file)?.stamp);
    const result = await site.run(command, options);
    const lost: string[] = [];
    for (const { file } of watched.filter(({ file, before }) => before !== this.folder.stamp(file))) {
      const entry = (await this.store.byPath(tree)).get(file);
      const restore = entry && (await this.#isOverwritten(entry, command)) ? entry : undefined;
      this.#written.set(file, { stamp: this.folder.stamp(file), restore });
      if (restore) lost.push(file);
    }
    if (lost.length === 0) return result;
    return { ...result, output: `${result.output}\n${prompt("workspace#overwritten", { files: listed(lost) })}` };
  }

  /** Text that keeps half of its words was only edited. Data that the command does not name must keep all of them. */
  async #isOverwritten({ path: file, blob }: TreeEntry, command: string): Promise<boolean> {
    const location = path.join(this.folder.dir, file);
    if (!lstat(location)?.isFile()) return false;
    const [before, after] = [await this.store.readBlob(blob), fs.readFileSync(location)];
    if (before.includes(0)) return !before.equals(after);
    const words = (bytes: Buffer): Set<string> => new Set(bytes.toString().match(/[\p{L}\p{N}]+/gu));
    const [had, has] = [words(before), words(after)];
    const isSideEffect = DATA_FILE.test(file) && !command.includes(path.basename(file));
    return [...had].filter((word) => !has.has(word)).length > (isSideEffect ? 0 : had.size / 2);
  }
}
