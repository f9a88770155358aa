import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { EMPTY_TREE } from "../../src/workspace/objects.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import { Store } from "../../src/workspace/store.ts";
import { writeFiles } from "../support/folders.ts";
import { contents, edited, pathsOf, project, setEnv } from "./project.ts";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const SUBMODULE = `git init -qb main ../lib; cd ../lib; echo one > lib.txt; echo '*.log' > .gitignore; git add -A
  git commit -qm Lib; cd "$OLDPWD"; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Add`;

test("a snapshot holds uncommitted and untracked work, but no ignored file, dependency or key", async () => {
  const p = project({ ".gitignore": "*.log\n", a: "1", gone: "1", "test/key.pem": "fixture" });
  p.write({ a: "2", new: "3", "x.log": "", ".env": "K=1", ".env.example": "K=", "node_modules/m/i.js": "" });
  p.write({ "env/pyvenv.cfg": "", "env/lib/x.py": "" });
  p.sh("rm gone");
  const before = contents(p.at(".git"));
  const { store, start } = await p.open();
  expect(await pathsOf(store, start)).toEqual([".env.example", ".gitignore", "a", "new", "test/key.pem"]);
  expect(String(await store.read(start, "a"))).toBe("2");
  expect(contents(p.at(".git"))).toEqual(before);
});

test("an edit that keeps size and mtime is seen, as is a file that becomes ignored", async () => {
  const p = project({ a: "0" });
  p.write({ later: "" });
  const { store } = await p.open();
  for (const text of "12345") {
    p.write({ a: text, ".git/info/exclude": "later" });
    fs.utimesSync(p.at("a"), 1000, 1000);
    const tree = await store.snapshot();
    expect([String(await store.read(tree, "a")), await pathsOf(store, tree)]).toEqual([text, ["a"]]);
  }
});

test("odd names, modes, links and bytes give the tree that git gives", async () => {
  const names = ['q"uote', "back\\slash", "new\nline", "tab\t", " é 雪", "-rf", ":(top)x", "*", "d/e/f", "empty"];
  const p = project(Object.fromEntries(names.map((name) => [name, name === "empty" ? "" : Buffer.from([0, 255, 13])])));
  p.sh("chmod +x ./-rf; ln -s /nowhere link; git add -A; git commit -qm More");
  const { start } = await p.open();
  expect(start).toBe(p.sh("git rev-parse HEAD^{tree}").trim());
});

test("the user's git set-up changes nothing", async () => {
  const p = project({ "a.txt": "one\r\n$Id$\r\n", ".gitattributes": "* text=auto ident filter=f diff=f\n" });
  const trap = `touch ${p.base}/ran; false`;
  for (const key of ["core.fsmonitor", "diff.external", "filter.f.clean", "filter.f.smudge", "diff.f.textconv"]) {
    p.sh(`git config --global ${key} '${trap}'`);
  }
  p.sh(
    "git config --global core.autocrlf true; git config --global diff.renames copies; git config diff.noprefix true",
  );
  setEnv({ GIT_DIR: "/nowhere", GIT_INDEX_FILE: "/nowhere/index", GIT_EXTERNAL_DIFF: trap });
  const { store, start } = await p.open();
  const moved = await edited(store, start, { "a.txt": null, "b.txt": "one\r\n$Id$\r\n" });
  expect(String(await store.read(start, "a.txt"))).toBe("one\r\n$Id$\r\n");
  expect(await store.changes(start, moved)).toMatchObject([
    { path: "a.txt", movedTo: "b.txt", removed: 0 },
    { path: "b.txt", movedFrom: "a.txt", added: 0 },
  ]);
  expect(await store.diff(start, moved, { paths: ["b.txt"] })).toContain("+++ b/b.txt\n@@ -0,0 +1,2 @@\n+one\r\n");
  expect(fs.existsSync(`${p.base}/ran`)).toBe(false);
});

test("submodules and nested repositories are plain files, in snapshots and in revisions", async () => {
  const p = project({ a: "" });
  p.sh(`${SUBMODULE}; touch lib/x.log`);
  const { store, start } = await p.open();
  expect(await pathsOf(store, start)).toEqual([".gitmodules", "a", "lib/.gitignore", "lib/lib.txt"]);
  p.sh("echo two > lib/lib.txt; git init -q nested; touch nested/n");
  expect(await store.importRevision("HEAD")).toBe(start);
  expect((await store.changes(start, await store.snapshot())).map((c) => c.path)).toEqual(["lib/lib.txt", "nested/n"]);
});

test("a tracked folder that became a link is not followed", async () => {
  const p = project({ "d/a": "1" });
  p.sh("mv d ../elsewhere; ln -s ../elsewhere d");
  const { store, start } = await p.open();
  expect(await store.entries(start)).toMatchObject([{ path: "d", mode: "120000" }]);
});

test("a revision differs from a snapshot only where the user made changes, also with autocrlf", async () => {
  const p = project({ same: "a\nb\n", edited: "a\nb\n", staged: "a\n" });
  p.sh("git config core.autocrlf true; rm same edited staged; git checkout -q .");
  p.write({ edited: "a\r\nc\r\n", staged: "z\r\n" });
  p.sh("git add staged");
  const { store, start } = await p.open();
  const since = async (rev) =>
    (await store.changes(await store.importRevision(rev), start)).map((c) => [c.path, c.added]);
  expect(await since("HEAD")).toEqual([
    ["edited", 1],
    ["staged", 1],
  ]);
  expect(await since("index")).toEqual([["edited", 1]]);
  await expect(store.importRevision("--all")).rejects.toThrow("not a commit");
});

test.each([{ git: false }, { commit: false }])("works with %o", async (options) => {
  const p = project({ a: "1", ".gitignore": "out\n", "out/x": "", ".env": "K=1" }, options);
  const { repository, store, start } = await p.open();
  expect(repository.isGit).toBe(options.git !== false);
  expect(await pathsOf(store, start)).toEqual([".gitignore", "a"]);
  expect(await store.importRevision("HEAD")).toBe(EMPTY_TREE);
  expect(fs.existsSync(p.at(".git"))).toBe(repository.isGit);
});

test("finds the repository from a subdirectory and a linked worktree, and refuses a home", async () => {
  const p = project({ "src/a": "", ".gitignore": "scratch\n", "scratch/b": "" });
  p.sh("git worktree add -q ../linked");
  const main = await openRepository(p.at("src"));
  expect(main).toMatchObject({ root: p.root, subdir: "src" });
  const linked = path.join(p.base, "linked");
  expect(await openRepository(linked)).toMatchObject({ root: linked, subdir: "", stateDir: main.stateDir });
  expect(await openRepository(p.at("scratch"))).toMatchObject({ root: p.at("scratch"), isGit: false });
  for (const dir of [p.home, "/"]) await expect(openRepository(dir)).rejects.toThrow("not a project");
  writeFiles(p.home, { "code/a": "" });
  p.sh("git init -q ~");
  expect(await openRepository(path.join(p.home, "code"))).toMatchObject({ isGit: false });
});

test("edits keep a mode, can empty a tree, and cannot reach .git", async () => {
  const p = project({ run: "1" });
  p.sh("chmod +x run");
  const { store, start } = await p.open();
  expect(await store.entries(await edited(store, start, { run: "2" }))).toMatchObject([{ mode: "100755" }]);
  expect(await edited(store, start, { run: null })).toBe(EMPTY_TREE);
  for (const file of [".git/config", "a/.GIT/x", "../x", "/x"]) {
    await expect(edited(store, start, { [file]: "" })).rejects.toThrow("not a path");
  }
});

test("streams blobs of any size in order", async () => {
  const p = project({ a: "", b: Buffer.alloc(3_000_000, "x\n"), c: "\n" }, { git: false });
  const { store, start } = await p.open();
  const sizes = [];
  for await (const blob of store.readBlobs((await store.entries(start)).map((e) => e.blob))) sizes.push(blob.length);
  expect(sizes).toEqual([0, 3_000_000, 1]);
});

test("a file over the limit is refused by name", async () => {
  const p = project({ huge: "" });
  fs.truncateSync(p.at("huge"), 2 ** 30 + 1);
  await expect(p.open()).rejects.toThrow("huge is larger than 1 GiB");
});

test("merges separate changes and reports conflicts", async () => {
  const { store, start } = await project({ a: "1\n2\n3\n4\n5\n", b: "" }).open();
  const merge = async (ours, theirs) =>
    store.merge(start, await edited(store, start, ours), await edited(store, start, theirs));
  expect(await merge({ a: "x\n2\n3\n4\n5\n", c: "" }, { a: "1\n2\n3\n4\ny\n", b: null })).toBe(
    await edited(store, start, { a: "x\n2\n3\n4\ny\n", b: null, c: "" }),
  );
  expect(await merge({ a: "x" }, { a: "y" })).toBeUndefined();
  expect(await merge({ a: "x" }, { a: null })).toBeUndefined();
  expect(await merge({ c: "" }, { "c/d": "" })).toBeUndefined();
});

test("pruning keeps what it is told to, and waits for live workspaces", async () => {
  const p = project({ a: "1" });
  const { store, start, workspace } = await p.workspace();
  const [kept, dropped] = [await edited(store, start, { a: "2" }), await edited(store, start, { a: "3" })];
  expect(await store.prune([])).toBe(false);
  await workspace.dispose();
  expect(await store.prune([kept, "1".repeat(40)])).toBe(true);
  expect(String(await store.read(kept, "a"))).toBe("2");
  await expect(store.entries(dropped)).rejects.toThrow();
  expect(String(await store.read(await store.snapshot(), "a"))).toBe("1");
});

test("what the store remembers of its own writes is what git reads back", async () => {
  const { repository, store, start } = await project({ "a.b": "1", "a/b": "2", "\uff5e": "3", z: "4" }).open();
  const cases = [{ z: "5", "a/b": null }, { a0: "", "a/a": "6", "\u{1f600}": "7" }, { a: "8" }, { "z/y": "9" }];
  for (const files of cases) {
    const tree = await edited(store, start, files);
    const fresh = new Store(repository);
    expect(await store.entries(tree)).toEqual(await fresh.entries(tree));
    for (const file of Object.keys(files)) expect(await store.read(tree, file)).toEqual(await fresh.read(tree, file));
  }
});

test("a key is left out by its content, also when git is told to ignore the edit", async () => {
  const p = project({ "skipped.js": "token = ''", "assumed.js": "token = ''", "fixture.js": TOKEN });
  p.sh("git update-index --skip-worktree skipped.js; git update-index --assume-unchanged assumed.js");
  p.write({ "skipped.js": TOKEN, "assumed.js": TOKEN, "later.txt": "none yet", "a.js": "const sha256 = 1;" });
  const { store } = await p.open();
  p.write({ "later.txt": `token: ${TOKEN}`, "db.cfg": "postgres://admin:Zq8xk2Lp@db.internal/shop" });
  const tree = await store.snapshot();
  expect(await pathsOf(store, tree)).toEqual(["a.js", "assumed.js", "fixture.js", "skipped.js"]);
  expect(store.omitted.secrets).toEqual(["db.cfg", "later.txt"]);
  expect(await store.diff(await store.importRevision("HEAD"), tree)).not.toContain("token");
});

test("a moved file counts only its changed lines, among other changes", async () => {
  const text = "one\ntwo\nthree\nfour\nfive\n";
  const { store, start } = await project({ a: "1\n", m: text, z: "" }).open();
  const end = await edited(store, start, { a: "2\n", m: null, "d/m": `${text}six\n`, z: "\0" });
  expect(await store.changes(start, end)).toMatchObject([
    { path: "a", added: 1, removed: 1 },
    { path: "m", movedTo: "d/m", added: 0, removed: 0 },
    { path: "d/m", movedFrom: "m", added: 1, removed: 0 },
    { path: "z", binary: true },
  ]);
  expect(await store.diff(start, end)).toContain("rename from m");
});

test("a store whose files were all emptied is repaired", async () => {
  const p = project({ "d/a": "1" });
  const { store, start } = await p.open();
  p.sh(`find '${store.dir}' -type f -exec chmod u+w {} + -exec truncate -s 0 {} +`);
  const again = await p.open();
  expect([again.start, String(await new Store(again.repository).read(start, "d/a"))]).toEqual([start, "1"]);
});
