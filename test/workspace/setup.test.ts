import { expect, test } from "vitest";
import { findBuildSteps } from "../../src/workspace/builds.ts";
import { install, namesPackage } from "../../src/workspace/install.ts";
import { needs } from "../support/toolchains.ts";
import { contents, edited, project } from "./project.ts";

const json = JSON.stringify;
const report = ({ workspace }, tree) => workspace.setup.report(tree, () => workspace.checkout(tree));

test("the workspace has the branch's history and tags, and no other object, ref or setting", async () => {
  const p = project({ a: "1" });
  p.sh(`git tag -am One v1; git remote add origin https://me:key@example.invalid/x
    git switch -qc other; echo branch > a; git commit -qam Other; git switch -q main
    echo stash > a; git stash -q; echo amended > a; git commit -qam Two`);
  await (await p.workspace()).workspace.dispose();
  p.sh("echo 2 > a; git commit -qa --amend -m Two");
  const before = contents(p.at(".git"));
  const clean = await p.workspace();
  expect((await clean.author("git describe; git log --format=%s; git status -s")).output).toMatch(
    /^v1-1-g\w+\nTwo\nStart\n$/,
  );
  const everything = "git cat-file --batch-all-objects --batch; git for-each-ref; git config -l --local";
  expect((await clean.author(everything)).output).not.toMatch(/branch|stash|amended|other|key/);
  expect(contents(p.at(".git"))).toEqual(before);

  p.sh("echo 3 > a; git commit -qam Three; echo 4 > a");
  const dirty = await p.workspace();
  const { output } = await dirty.author("git log --format=%s; git fsck; git status -s; git show HEAD:a");
  expect(output).toBe("Uncommitted work\nThree\nTwo\nStart\n4\n");
});

test("a shallow clone's history ends where the user's does", async () => {
  const p = project({ a: "1" });
  p.sh('git commit -qm Two --allow-empty; git clone -q --depth 1 "file://$PWD" ../shallow');
  const { author } = await p.workspace("none", {}, p.at("../shallow"));
  expect(await author("git log --format=%s")).toMatchObject({ code: 0, output: "Two\n" });
});

const builds = (name, more) => json({ name, main: "dist/index.js", scripts: { build: "x" }, ...more });
test.each([
  ["a test imports the output", { "package.json": builds("a"), "test/a.js": 'require("../lib/a")' }, [""]],
  ["a test imports the package", { "package.json": builds("a"), "a.test.js": 'import a from "a"', "dist/a": "" }, [""]],
  ["tests import the source", { "package.json": builds("a"), "test/a.js": 'require("../src/a")', "dist/a": "" }, []],
  [
    "the test script builds",
    { "package.json": json({ scripts: { build: "x", pretest: "npm run build" } }), "test/a.js": 'require("../dist")' },
    [],
  ],
  [
    "siblings and installed packages import packages",
    {
      "app/package.json": builds("app", { dependencies: { ui: "*" } }),
      "ui/package.json": builds("ui", { devDependencies: { util: "*" } }),
      "util/package.json": builds("util"),
      "plugin/package.json": builds("plugin"),
      "node_modules/plugin/package.json": "{}",
      "node_modules/@a/tool/package.json": json({ dependencies: { plugin: "*" }, devDependencies: { app: "*" } }),
      "broken/package.json": "{",
      ...Object.fromEntries(["app", "ui", "util", "plugin"].map((name) => [`${name}/dist/a`, ""])),
    },
    ["plugin", "util", "ui"],
  ],
])("builds are found when %s", async (_, files, folders) => {
  const { store, start } = await project({ ".gitignore": "dist\n", ...files }, { git: false }).open();
  expect((await findBuildSteps(store, start)).map(({ cwd }) => cwd)).toEqual(folders);
});

test("`setup` runs once for each version of its inputs, and its outputs never enter a change", async (context) => {
  needs(context, "bwrap --version");
  const p = project({ a: "1", "README.md": "" });
  const setup = "mkdir out; cp a out/a; grep -q [0-9] a";
  const first = await p.workspace("bubblewrap", {}, p.root, { setup });
  const { store, start } = first;
  const trees = [start, await edited(store, start, { a: "2" }), await edited(store, start, { "README.md": "x" })];
  const built = [];
  for (const tree of trees) {
    await first.workspace.checkout(tree);
    built.push((await first.judge("cat out/a")).output);
  }
  expect([built, await first.changed()]).toEqual([["1", "2", "1"], ["README.md"]]);
  const second = await p.workspace("bubblewrap", {}, p.root, { setup });
  expect(await report(second, trees[1])).toMatchObject({ failure: undefined });
  expect([first.events.length, second.events.length]).toEqual([2, 0]);
  const broken = await report(second, await edited(store, start, { a: "x" }));
  expect(broken.failure).toMatchObject({ code: 1, failedBefore: false });
});

test("a `setup` that cannot run is an error", async () => {
  const p = project({ a: "1" });
  const { workspace, start } = await p.workspace("none", {}, p.root, { setup: "no-such-tool", request: "Fix it." });
  await expect(workspace.checkout(start)).rejects.toThrow("no-such-tool");
});

test("a `setup` that writes among the installed packages runs again for each tree", async (context) => {
  needs(context, "bwrap --version");
  const p = project({ a: "1", ".gitignore": "node_modules\n", "node_modules/client/a": "old" });
  const { store, start, workspace, judge } = await p.workspace("bubblewrap", {}, p.root, {
    setup: "cp a node_modules/client",
  });
  for (const tree of [await edited(store, start, { a: "2" }), start]) await workspace.checkout(tree);
  expect([(await judge("cat node_modules/client/a")).output, p.read("node_modules/client/a")]).toEqual(["1", "old"]);
});

test("a borrowed binary does not vouch for changed source", async () => {
  const opened = await project({ ".gitignore": "*.so\n", "a.c": "1", "a.so": "old" }).workspace();
  expect((await report(opened, await edited(opened.store, opened.start, { "a.c": "2" }))).unbuilt).toEqual(["a.c"]);
});

test.each([
  ["Round with the tidy-cents package.", "tidy-cents", true],
  ["Use `Tidy_Cents`", "tidy-cents", true],
  ["Use lodash.", "@types/lodash", true],
  ["Use google/uuid", "github.com/google/uuid", true],
  ["Use google/uuid", "example.invalid/google/uuid", false],
  ["Add cash(), and a slug.", "cash", false],
  ["Add cash(), and a slug.", "slug", false],
  ["Use tidy-cents in src/tidy.js", "tidy", false],
])("%j names %s: %s", (task, name, expected) => expect(namesPackage(task, name)).toBe(expected));

/** What the installer is given when the author writes `after` over `before`. */
async function installs(file, before, after) {
  const { store, start } = await project({ [file]: before }, { git: false }).open();
  const tree = await edited(store, start, { [file]: after, ".npmrc": "registry=elsewhere" });
  const given = {};
  const run = async (input, [{ command }]) => {
    Object.assign(given, {
      command,
      text: String(await store.read(input, file)),
      npmrc: await store.read(input, ".npmrc"),
    });
    return input;
  };
  return { ...(await install(store, { base: start, tree }, (name) => /good/.test(name), run)), ...given };
}

test.each([
  ["package.json", "{}", json({ dependencies: { other: "1" } })],
  ["package.json", "{}", json({ dependencies: { good: "npm:other@1" } })],
  ["package.json", "{}", json({ dependencies: { good: "user/repo" } })],
  ["requirements.txt", "", "good\n--extra-index-url https://example.invalid\n"],
  ["pyproject.toml", "", '[project]\ndependencies = ["good @ https://example.invalid/a.whl"]'],
  ["Cargo.toml", "", '[dependencies]\ngood = { package = "other", version = "1" }'],
  ["Cargo.toml", "", '[dependencies]\nother = { version = "1", features = ["workspace:"] }'],
  ["go.mod", "module a\n", "module a\nrequire (\n\texample.invalid/other v1.0.0\n)\n"],
])("nothing is installed for %s when %j becomes %j", async (...manifest) => {
  const { problem, command } = await installs(...manifest);
  expect([problem.kind, command]).toEqual(["unnamed", undefined]);
});

test("the installer gets the author's dependencies, and none of its other edits", async () => {
  const after = { packageManager: "yarn@1", scripts: { prepare: "x" }, dependencies: { good: "^1", old: "2" } };
  const node = await installs("package.json", json({ name: "a", dependencies: { old: "1" } }), json(after));
  expect([JSON.parse(node.text), node.npmrc]).toEqual([{ name: "a", dependencies: after.dependencies }, undefined]);
  const python = await installs("requirements.txt", "old\r\n", "\ufeffold\r\ngood[x]>=1 # why\r\n");
  expect(python.commands).toEqual(["pip install 'good[x]>=1'"]);
  const cargo = await installs(
    "Cargo.toml",
    '[dev-dependencies]\nold = "1"',
    '[patch.a]\nb = 1\n[dependencies]\ngood = "1"',
  );
  expect(cargo.text.trim()).toBe('[dependencies]\ngood = "1"');
});
