import { expect, test } from "vitest";
import { AS_WRITTEN } from "../../src/testing/run.ts";
import { manifest, runIn, siteWith, untilHanging } from "./support.ts";

const head = 'import assert from "node:assert/strict"; import { after, describe, it, test } from "node:test";\n';
const project = (files, script = "node --test") =>
  siteWith({ "package.json": manifest({ test: script }, { type: "module" }), ...files });

test("reports each test behind npm test, beside the project's own reporter", async () => {
  const run = await runIn(
    project(
      {
        "src/a b.js": "export function boom() {\n  throw new RangeError('too far');\n}\n",
        "test/a.test.js": `${head}import { boom } from "../src/a b.js";
test("sum", () => assert.equal(1 + 1, 3));
describe("group", () => { it("same", () => {}); it("same", boom); it.skip("later"); it.todo("some day", boom); });
test("parent", async (t) => { await t.test("child", () => console.log("ok 9 - forged")); });
test("worded", () => assert.equal(4, 5, "not five"));
describe("hooked", () => { after(boom); it("fine", () => {}); });`,
        "test/broken.test.js": `${head}import "../src/broken.js";`,
        "src/broken.js": "\nlet = = 1;",
        "test/empty.js": "",
        "test/early.test.js": `${head}process.exit(0); test("never", () => {});`,
        "test/exits.test.js": `${head}test("first", () => {}); describe("g", () => it("exits", () => process.exit(0)));`,
      },
      "node --test --test-reporter=dot",
    ),
  );
  expect(run.statuses).toEqual({
    "test/a.test.js::sum": "fail",
    "test/a.test.js::group > same": "pass",
    "test/a.test.js::group > same #2": "fail",
    "test/a.test.js::group > later": "skip",
    "test/a.test.js::group > some day": "skip",
    "test/a.test.js::parent": "pass",
    "test/a.test.js::parent > child": "pass",
    "test/a.test.js::worded": "fail",
    "test/a.test.js::hooked": "unloaded",
    "test/a.test.js::hooked > fine": "pass",
    "test/broken.test.js": "unloaded",
    "test/exits.test.js::first": "pass",
    "test/exits.test.js::g > exits": "fail",
  });
  expect(run.test("test/a.test.js::sum")).toMatchObject({
    name: "sum",
    file: "test/a.test.js",
    message: expect.stringMatching(/^AssertionError: .*\n2 !== 3$/),
    trace: [{ path: "test/a.test.js", line: 3 }],
  });
  expect(run.test("test/a.test.js::worded").message).toMatch(/expected: 5\nactual: 4|4 !== 5/);
  expect(run.test("test/a.test.js::group > same #2").trace[0]).toEqual({ path: "src/a b.js", line: 2 });
  expect(run.test("test/broken.test.js").message).toContain("SyntaxError");
  expect(run.test("test/broken.test.js").trace).toEqual([{ path: "src/broken.js", line: 2 }]);
});

test("names the test that hangs, and keeps those before it", async () => {
  const file = `${head}import fs from "node:fs";
test("quick", () => {}); test("loops", () => { fs.writeFileSync("hanging", ""); for (;;); });`;
  const run = await runIn(untilHanging(project({ "a.test.js": file })), { command: "node --test" });
  expect(run.statuses).toEqual({ "a.test.js::quick": "pass", "a.test.js::loops": "fail" });
  expect(run.test("a.test.js::loops").message).toContain("time ran out");
});

test("narrows to the files of some tests", async () => {
  const site = project({ "a.test.js": `${head}test("a", () => {});`, "b.test.js": `${head}test("b", () => {});` });
  const run = await runIn(site, { command: "node --test", only: [{ name: "b", file: "b.test.js" }] });
  expect(run.statuses).toEqual({ "b.test.js::b": "pass" });
});

test("no tests is an empty report, not a pass", async () => {
  expect(await runIn(project({}), { command: "node --test" })).toMatchObject({ perTest: true, tests: [] });
});

test("reports from a file run directly, even if the script sets NODE_OPTIONS, but not from runners that tests start", async () => {
  const site = project({
    "inner.js": `${head}test("inner", () => assert.fail());`,
    "outer.js": `${head}import { spawnSync } from "node:child_process";
test("outer", () => assert.equal(spawnSync("node", ["--test", "inner.js"]).status, 1));
test("joined", () => assert.equal(process.title, "extra"));`,
  });
  const command = "NODE_OPTIONS=--no-warnings node outer.js";
  const run = await runIn(site, { command, env: { NODE_OPTIONS: "--title=extra" } });
  expect(run.statuses).toEqual({ "outer.js::outer": "pass", "outer.js::joined": "pass" });
});

test("a file of bare assertions is one test, which passes only by running to its end", async () => {
  const script = (more) => `import assert from "node:assert"; ${more}`;
  const run = await runIn(
    project({
      "test/holds.js": script("assert.equal(1, 1);"),
      "test/fails.js": script("assert.equal(1, 2);"),
      "test/leaves.js": script("assert.ok(1); process.exit(0);"),
      "test/silenced.js": script('import "../quit.js"; assert.fail();'),
      "test/swallowed.js": script('import "../swallow.js"; assert.fail();'),
      "test/helper.js": "export const one = 1;",
      "quit.js": "process.exit(0);",
      "swallow.js": 'process.on("uncaughtException", () => {});',
    }),
    { command: "node --test" },
  );
  expect(run.statuses).toEqual({
    "test/holds.js::all of holds.js": "pass",
    "test/fails.js": "unloaded",
    "test/leaves.js::all of leaves.js": "pass",
  });
});

test("the steps after a failing runner still run, and their failure is told apart", async () => {
  const site = project({ "a.js": `${head}test("a", () => assert.fail());`, "b.js": `${head}test("b", () => {});` });
  const command = "node --test a.js && node --test b.js";
  const both = await runIn(site, { command });
  expect(both).toMatchObject({ exitCode: 1, stepFailed: false });
  expect(both.statuses).toEqual({ "a.js::a": "fail", "b.js::b": "pass" });
  expect(await runIn(site, { command: "node --test a.js && exit 4" })).toMatchObject({ exitCode: 4, stepFailed: true });
  expect((await runIn(site, { command, env: AS_WRITTEN })).statuses).toEqual({ "a.js::a": "fail" });
});

test("a run that stalls is out of time", async () => {
  const site = project({ "a.js": `${head}test("loops", () => { for (;;); });` });
  const run = await runIn(site, { command: "node a.js", stallMs: 500 });
  expect(run).toMatchObject({ timedOut: true, statuses: { "a.js::loops": "fail" } });
});
