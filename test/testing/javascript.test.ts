import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { manifest, runIn, siteWith } from "./support.ts";

const SCRIPTS = {
  vitest: "vitest --globals --bail 1 -u",
  jest: "NODE_OPTIONS=--no-warnings jest --bail -u -i --transform={}",
  mocha: "mocha --bail --reporter dot",
};

describe.each(Object.entries(SCRIPTS))("%s", (runner, script) => {
  const load = (name, from) =>
    runner === "vitest" ? `import ${name} from "${from}";` : `const ${name} = require("${from}");`;
  const project = (files) =>
    siteWith({ "package.json": manifest({ test: "npm run unit", unit: script }), ...files }, { modules: true });
  const command = `PATH=$PATH:node_modules/.bin; ${script}`;

  test("reports each test, and goes on past failures and files that do not load", async () => {
    const site = project({
      "src/boom.js": `${runner === "vitest" ? "export default" : "module.exports ="} () => {\n  throw new Error("boom");\n};`,
      "test/a.test.js": load("missing", "./missing.js"),
      "test/b.test.js": `${load("assert", "node:assert")} ${load("boom", "../src/boom.js")}
describe("group", () => {
  it("sums", () => ${runner === "mocha" ? "assert.strictEqual(1 + 16, 38)" : "expect(1 + 16).toBe(38)"});
  it("same", () => {});
  it("same", () => boom());
  it.skip("later", () => {});
});
describe("hooked", () => { beforeEach(() => boom()); it("needs it", () => {}); });
it("snaps", () => globalThis.expect?.(1).toMatchSnapshot());`,
    });
    // npm costs more than a runner does, and treats them all alike.
    const run = await runIn(site, runner === "mocha" ? {} : { command });
    expect(run.suite.runners).toEqual([runner]);
    expect(run.statuses).toEqual({
      "test/a.test.js": "unloaded",
      "test/b.test.js::group > sums": "fail",
      "test/b.test.js::group > same": "pass",
      "test/b.test.js::group > same #2": "fail",
      "test/b.test.js::group > later": "skip",
      "test/b.test.js::hooked > needs it": "fail",
      "test/b.test.js::snaps": runner === "mocha" ? "pass" : "fail",
    });
    expect(fs.existsSync(`${site.dir}/test/__snapshots__`)).toBe(false);
    expect(run.test("test/a.test.js").message).toContain("missing.js");
    const { message, trace } = run.test("test/b.test.js::group > sums");
    expect(message).toMatch(/17.*38|38.*17/s);
    expect(message).not.toMatch(/node_modules|case-/);
    expect(trace).toEqual([{ path: "test/b.test.js", line: 3 }]);
    expect(run.test("test/b.test.js::group > same #2").trace[0]).toEqual({ path: "src/boom.js", line: 2 });
  });

  test("narrows, and fails a test that leaves the process", async () => {
    const site = project({
      "test/a.test.js": 'it("other", () => {});',
      "test/b.test.js": 'it("first", () => {}); it("exits", () => process.exit(0));',
    });
    const run = await runIn(site, { command, only: [{ name: "exits", file: "test/b.test.js" }] });
    expect(run.statuses).toEqual({ "test/b.test.js::first": "pass", "test/b.test.js::exits": "fail" });
  });
});

test("tsc keeps the state of `vitest --typecheck` outside the read-only packages, and any other where it is told", async () => {
  const site = siteWith({ "tsc.js": 'require("node:fs").writeFileSync(process.argv[3], "");' });
  const keep = (state) => runIn(site, { command: `node tsc.js --tsBuildInfoFile ${state}` });
  expect((await keep("/nowhere/node_modules/vitest/dist/state")).exitCode).toBe(0);
  await keep("state");
  expect(fs.existsSync(`${site.dir}/state`)).toBe(true);
});
