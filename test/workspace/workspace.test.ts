import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { applyChange } from "../../src/workspace/apply.ts";
import { writeFiles } from "../support/folders.ts";
import { contents, edited, project } from "./project.ts";

test("a capture leaves out ignored files and caches, and keeps starting files", async () => {
  const p = project({ ".gitignore": "*.log\n", "Cargo.toml": "", kept: "1" });
  p.write({ ".git/info/exclude": "local\n" });
  writeFiles(p.home, { ".config/git/ignore": "global\n" });
  const { author, changed } = await p.workspace();
  await author(`mkdir __pycache__ .pytest_cache target nested; touch __pycache__/a .pytest_cache/a target/a a.log local global
    echo kept >> .gitignore; echo 2 > kept; touch ':(new)'; git init -q nested; touch nested/a; ln -s /usr node_modules
    mkfifo nested/.gitignore; touch "$(printf 'bad\\377')"`);
  expect(await changed()).toEqual([".gitignore", ":(new)", "kept", "nested/a"]);
});

test("git in the workspace starts clean, and cannot drop the user's work", async () => {
  const p = project({ a: "1" });
  p.write({ a: "2", draft: "3" });
  const { author, changed } = await p.workspace();
  expect(await author("git status --porcelain")).toMatchObject({ code: 0, output: "" });
  expect((await author("echo x > a; git reset -q --hard; git clean -fdxq; cat a draft")).output).toBe("23");
  expect(await changed()).toEqual([]);
});

test("a checkout undoes whatever a command did, and follows none of its links", async () => {
  const p = project({ ".gitignore": "*.log\n", "d/a": "1", b: "2", c: "3", "e/f": "4" });
  writeFiles(p.base, { "outside/a": "mine" });
  const { store, start, workspace, author } = await p.workspace();
  await author(`rm -rf d b .git; ln -s ${p.base}/outside d; ln -s ${p.base}/outside/a b; ln -s ${p.base}/outside .git
    touch x.log; cp -p c old; printf 9 > c; touch -r old c; mkdir -p ro/ro; chmod 0 e/f e ro/ro ro`);
  await workspace.capture();
  await workspace.checkout(await edited(store, start, { "d/a": "5" }));
  expect(contents(workspace.judge.dir)).toEqual({ ...contents(p.root), "d/a": "5" });
  expect(contents(path.join(p.base, "outside"))).toEqual({ a: "mine" });
  expect((await author("git status --porcelain")).output).toBe(" M d/a\n");
});

test("a backdated edit is captured, and the judge gets it with a fresh time", async () => {
  const { workspace, author, changed } = await project({ a: "1" }).workspace();
  await author("printf 2 > a; touch -t 200001010000 a");
  expect(await changed()).toEqual(["a"]);
  await workspace.checkout(await workspace.capture());
  expect(fs.statSync(path.join(workspace.judge.dir, "a")).mtime.getFullYear()).toBeGreaterThan(2000);
});

test("a reused folder shows nothing of the run before, and two at once are apart", async () => {
  const p = project({ a: "1", b: "2" });
  const first = await p.workspace();
  await first.author(`echo x > a; touch left '${first.workspace.author.scratch}/note'`);
  const inode = (run) => fs.statSync(path.join(run.workspace.author.dir, "b")).ino;
  const before = inode(first);
  await first.workspace.dispose();
  const second = await p.workspace();
  const third = await p.workspace();
  await third.author("echo y > a");
  expect(inode(second)).toBe(before);
  expect(contents(second.workspace.author.dir)).toEqual({ a: "1", b: "2" });
  expect(fs.readdirSync(second.workspace.author.scratch)).toEqual([]);
});

test("generated files are lent and never enter a change; keys are lent only when granted", async () => {
  const p = project({ ".gitignore": "_version.py\n.env*\ngenerated\ndist\n", "pkg/a.py": "" });
  p.write({
    "pkg/_version.py": "v",
    "generated/a": "g",
    "generated/.env": "K",
    ".env": "K",
    ".env.test": "T",
    "dist/a": "",
  });
  const { workspace, author, changed } = await p.workspace("none", { read: [".env.test"] });
  const lent = Object.keys(contents(workspace.author.dir)).sort();
  expect(lent).toEqual([".env.test", ".gitignore", "generated/a", "pkg/_version.py", "pkg/a.py"]);
  await author(": > .gitignore");
  expect(await changed()).toEqual([".gitignore"]);
});

test.each([
  ["a plain folder", { git: false }, "true", "."],
  ["a linked worktree", {}, "git worktree add -q ../linked", "../linked"],
  ["a worktree of a bare repository", {}, "git clone -q --bare . ../bare; git -C ../bare worktree add -q ../w", "../w"],
  ["a subdirectory", {}, "true", "src"],
])("from %s, a change is captured and applied", async (_, options, prepare, from) => {
  const p = project({ ".gitignore": "*.log\n", "src/a": "1" }, options);
  p.sh(prepare);
  const { repository, store, start, workspace, author } = await p.workspace("none", {}, p.at(from));
  await author("printf ' 2' >> src/a; touch src/b src/c.log");
  await applyChange(store, start, await workspace.capture());
  expect(contents(path.join(repository.root, "src"))).toEqual({ a: "1 2", b: "" });
  expect(p.read("src/a")).toBe(repository.root === p.root ? "1 2" : "1");
});

test("lends what Yarn's Plug'n'Play loads packages from, but no link that poses as it", async () => {
  const p = project({ ".gitignore": ".yarn\n.pnp.*\n", "package.json": "{}" });
  p.write({ ".pnp.cjs": "1", ".yarn/cache/a.zip": "2", ".yarn/install-state.gz": "3", "../private/cache/a": "key" });
  p.sh("ln -s ../../private/cache .yarn/unplugged");
  const { author, changed } = await p.workspace();
  const { output } = await author(
    "cat .pnp.cjs .yarn/cache/* .yarn/*.gz .yarn/unplugged/* 2>/dev/null; : > .gitignore",
  );
  expect([output, await changed()]).toEqual(["123", [".gitignore"]]);
});

test("backups, logs and scratch files are left out with a note, unless they are test data or in use", async () => {
  const p = project({ "a.js": "1" });
  const { author, changed, events } = await p.workspace();
  await author(`mkdir -p test/fixtures; touch a.js.bak a.js~ nohup.out run.log repro.py test/fixtures/a.log used.log
    echo 'read("used.log")' > a.js`);
  expect(await changed()).toEqual(["a.js", "test/fixtures/a.log", "used.log"]);
  expect(events).toMatchObject([{ text: expect.stringContaining("a.js.bak, a.js~, nohup.out, repro.py, run.log") }]);
});

test("what a command overwrote is left out if it was never committed, and an edit is kept", async () => {
  const p = project({ committed: "1\n", "seed.sh": "echo 0 | tee dev.db committed notes.md; sed -i 2d orders.csv" });
  p.write({ "dev.db": "\0a", "notes.md": "a\nb\n", "orders.csv": "1\n2\n3\n", "wip.js": "a\nb\nc\n" });
  const { workspace, author, changed } = await p.workspace();
  expect((await author("sh seed.sh; sed -i s/b/x/ wip.js")).output).toContain("dev.db, notes.md, orders.csv,");
  expect(await changed()).toEqual(["committed", "wip.js"]);
  writeFiles(workspace.author.dir, { "notes.md": "by an edit tool" });
  expect(await changed()).toEqual(["committed", "notes.md", "wip.js"]);
});
