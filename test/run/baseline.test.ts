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
