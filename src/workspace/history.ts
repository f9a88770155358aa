// The workspace's .git. It has the history of the user's branch and tags, and none of their other branches, stashes,
// remotes, hooks or settings. It belongs to the author: Pawl writes it at each checkout and never reads it.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { deflateSync } from "node:zlib";
import type { TreeId } from "../core/trees.ts";
import { listFolder, readText, removeAll, writeWhole } from "../os/files.ts";
import { Git, quotePath } from "../os/git.ts";
import { withLock } from "../os/lock.ts";
import { lstat } from "./disk.ts";
import { type Repository, worktreeFile } from "./repository.ts";
import type { Store } from "./store.ts";

interface History {
  head: string;
  tree: TreeId;
  /** The lines of a packed-refs file. */
  tags: string[];
}

const MAX_HISTORY_BYTES = 2 ** 30;
const MAX_PACKS = 40;
/** Copies objects as they are compressed already. The last flag keeps a partial clone from fetching. */
const PACK = [
  "pack-objects",
  "-q",
  "--revs",
  "--window=0",
  "--delta-base-offset",
  "--non-empty",
  "--missing=allow-any",
];

/**
 * Fills the folder `objects`, and returns the files of a .git that uses it. If `start` differs from the user's HEAD it
 * becomes one more commit, so that `git reset --hard` in the workspace cannot drop uncommitted work.
 */
export async function createGitFolder(
  store: Store,
  start: TreeId,
  objects: string,
): Promise<Record<string, string | Buffer>> {
  const { gitDir, head } = store.repository;
  removeAll(objects);
  fs.mkdirSync(path.join(objects, "pack"), { recursive: true });
  const index = path.join(objects, "index");
  const [history] = await Promise.all([
    // It fails before the first commit.
    copyHistory(store.repository, objects).catch(() => undefined),
    store.git.text(["read-tree", start], { env: { GIT_INDEX_FILE: index } }),
  ]);
  const files: Record<string, string | Buffer> = {};
  let commit = history?.head;
  if (history?.tree !== start) {
    const input = `${start}\n${history ? `^${history.tree}\n` : ""}`;
    await store.git.text([...PACK, `${objects}/pack/pack`], { input, env: writingTo(objects, store.dir) });
    const by = `Pawl <pawl@localhost> ${Math.floor(Date.now() / 1000)} +0000`;
    const text = `tree ${start}\n${commit ? `parent ${commit}\n` : ""}author ${by}\ncommitter ${by}\n\nUncommitted work\n`;
    const object = `commit ${text.length}\0${text}`;
    commit = createHash("sha1").update(object).digest("hex");
    files[`objects/${commit.slice(0, 2)}/${commit.slice(2)}`] = deflateSync(object);
  }
  const shallow = history && readText(`${gitDir}/shallow`);
  const branch = head?.text?.match(/^ref: (refs\/heads\/[^.].*)/)?.[1] ?? "refs/heads/main";
  return {
    ...files,
    ...(shallow && { shallow }),
    HEAD: `ref: ${branch}\n`,
    [branch]: `${commit}\n`,
    "packed-refs": history?.tags.join("") ?? "",
    index: fs.readFileSync(index),
    config: "[core]\nrepositoryformatversion = 0\n[user]\nname = Pawl\nemail = pawl@localhost\n",
    "objects/info/alternates": `${objects}\n`,
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
  };
}

/** Links packs of all that HEAD and the tags reach into `objects`. The packs are cached, and grow with new commits. */
async function copyHistory(repository: Repository, objects: string): Promise<History | undefined> {
  const { root, gitDir } = repository;
  const packs = listFolder(`${gitDir}/objects/pack`);
  const size = packs.reduce((sum, { name }) => sum + (lstat(`${gitDir}/objects/pack/${name}`)?.size ?? 0), 0);
  if (!gitDir || size > MAX_HISTORY_BYTES) return undefined;
  const git = Git.user(root);
  const args = ["rev-parse", "HEAD", "HEAD^{tree}", "--tags", "--symbolic-full-name", "--tags"];
  const [head = "", tree = "", ...rest] = (await git.text(args)).split("\n");
  // The store's ids are SHA-1.
  if (head.length !== 40) return undefined;
  const [ids, names] = [rest.slice(0, rest.length / 2), rest.slice(rest.length / 2)];
  const lines = (revisions: string[], prefix = ""): string => revisions.map((id) => `${prefix}${id}\n`).join("");
  const tips = [head, ...ids];

  const cache = worktreeFile(repository, "history");
  await withLock(`${cache}.lock`, async () => {
    let packed: string[] = readText(`${cache}/tips`)?.match(/\w{40}/g) ?? [];
    if (lines(packed) !== lines(tips)) {
      // After an amend or a switch, the cache has commits that this branch does not.
      const input = lines(packed) + lines(tips, "^");
      const isStale = packed.length === 0 || (await git.text(["rev-list", "-1", "--stdin"], { input }).catch(String));
      if (isStale || listFolder(`${cache}/pack`).length > 2 * MAX_PACKS) {
        removeAll(cache);
        packed = [];
      }
      fs.mkdirSync(`${cache}/pack`, { recursive: true });
      const env = writingTo(cache, gitDir);
      await git.text([...PACK, `${cache}/pack/pack`], { input: lines(tips) + lines(packed, "^"), env });
      writeWhole(`${cache}/tips`, lines(tips));
    }
    for (const { name } of listFolder(`${cache}/pack`)) fs.linkSync(`${cache}/pack/${name}`, `${objects}/pack/${name}`);
  });
  return { head, tree, tags: ids.map((id, at) => `${id} ${names[at]}\n`) };
}

/** Makes git read the objects of `gitDir`, and write nothing there, not even a temporary file. */
function writingTo(objects: string, gitDir: string): NodeJS.ProcessEnv {
  return { GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: quotePath(`${gitDir}/objects`) };
}
