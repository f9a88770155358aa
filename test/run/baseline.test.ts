import { expect, test } from "vitest";
import { missedFiles } from "../../src/testing/startup.ts";
import { clock, fixClock, nodeTests } from "../support/projects.ts";
import { world } from "../support/world.ts";

test("a test that needs an ignored build is not given to the author", async () => {
  const built = nodeTests('import "../dist/time.js";', { "the build loads": "assert.ok(true);" });
  const w = await world(
    { ...clock, ".gitignore": "dist\n", "dist/time.js": "", "test/built.test.js": built },
    { author: [fixClock] },
  );
  const refused = await w.pawl("run");
  expect([refused.code, w.model.requests]).toEqual([2, []]);
  expect(refused.json.reason).toMatch(/built.test.js needs dist\/time.js.*Build it/);
  const narrowed = await w.pawl("run", "--target", "time.test.js");
  expect([narrowed.json.status, narrowed.stderr]).toEqual(["verified", expect.stringContaining("needs dist/time.js")]);
});

test.each([
  ["Cannot find module '../lib' from 'test/a.js'", "lib/index.js"],
  ['Failed to resolve import "../out/a" from "test/a.js"', "out/a.js"],
  ["ENOENT: no such file or directory, open '.data/a.json'", ".data/a.json"],
  ["ModuleNotFoundError: No module named 'shop.built'", "src/shop/built.py"],
])("%s may mean %s", (message, file) => {
  expect(missedFiles({ unloaded: true, file: "test/a.js", message })).toContain(file);
  expect(missedFiles({ file: "test/a.js", message })).toEqual([]);
});

test.concurrent.each([
  ["is an error unless the user names it", [], "error"],
  ["is a target once named", ["--target", "waits"], "verified"],
])("a test that does not finish %s", async (_, flags, status) => {
  const waits = "for (; seconds(1) !== 60; ) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);";
  const tests = nodeTests('import { seconds } from "../src/time.js";', { waits });
  const files = { ...clock, "pawl.toml": 'test = "node test/wait.js"', "test/wait.js": tests };
  const w = await world(files, { author: [fixClock] });
  const { json } = await w.pawl("run", "--max-seconds", "40", "--plan", "never", ...flags);
  expect([json.status, w.model.requests.length > 0]).toEqual([status, status === "verified"]);
});
