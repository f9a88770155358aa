import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { deflateSync } from "node:zlib";
import type { TreeId } from "../core/trees.ts";
import { realLocation } from "../os/paths.ts";
import type { Store } from "./store.ts";

// A workspace's .git is the author's: Pawl writes it and never reads it.

const AUTHOR = "Pawl <pawl@localhost> 946684800 +0000";

/** A git index of `tree`, made in the folder `scratch`. */
export async function indexOf(store: Store, tree: TreeId, scratch: string): Promise<Buffer> {
  const file = path.join(scratch, "index");
  await store.git.text(["read-tree", tree], { env: { GIT_INDEX_FILE: file } });
  return fs.readFileSync(file);
}

/** The files of a .git that has `start` as its one commit, and ignores what was `lent`. */
export function describeGit(
  store: Store,
  start: TreeId,
  index: Buffer,
  lent: Iterable<string>,
): Map<string, string | Buffer> {
  const text = `tree ${start}\nauthor ${AUTHOR}\ncommitter ${AUTHOR}\n\nStart\n`;
  const object = `commit ${text.length}\0${text}`;
  const commit = createHash("sha1").update(object).digest("hex");
  const excludes = [...lent].map((file) => `/${file.replace(/[\\*?[]/g, "\\$&")}\n`);
  const files = {
    HEAD: "ref: refs/heads/main\n",
    "refs/heads/main": `${commit}\n`,
    [`objects/${commit.slice(0, 2)}/${commit.slice(2)}`]: deflateSync(object),
    index,
    config: "[core]\nrepositoryformatversion = 0\n[user]\nname = Pawl\nemail = pawl@localhost\n",
    "objects/info/alternates": `${realLocation(path.join(store.dir, "objects"))}\n`,
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
    "info/exclude": `node_modules\n__pycache__\n${excludes.join("")}`,
  };
  return new Map(Object.entries(files).map(([name, content]) => [`.git/${name}`, content]));
}
