import { expect, test } from "vitest";
import { clock, fixClock, nodeTests } from "../support/projects.ts";
import { world } from "../support/world.ts";

test("a test that needs an ignored file is no target, and is an error if nothing else is to be done", async () => {
  const built = nodeTests('import "../dist/time.js";', { "the build loads": "assert.ok(true);" });
  const w = await world(
    { ...clock, ".gitignore": "dist\n", "dist/time.js": "", "test/built.test.js": built },
    { author: [fixClock] },
  );
  const named = await w.pawl("run", "--target", "built.test.js");
  expect([named.code, w.model.requests.length]).toEqual([2, 0]);
  expect(named.json.reason).toMatch(/built.test.js needs the ignored path dist\/time.js.*read = \["dist\/time.js"]/s);
  const { json } = await w.pawl("run", "--plan", "never");
  expect([json.status, json.unchecked.join()]).toEqual(["verified", expect.stringContaining("dist/time.js")]);
  expect((await w.pawl("run")).code).toBe(2);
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

// Another test may fill a toolchain's cache meanwhile, which rightly prevents the reuse.
test("a slow suite's baseline is reused until something that its tests can see changes", { retry: 2 }, async () => {
  const slow = nodeTests("", { slow: "return new Promise((done) => setTimeout(done, 2000));" });
  const w = await world({
    ...clock,
    ".gitignore": "node_modules",
    "node_modules/a/a.js": "",
    "test/slow.test.js": slow,
  });
  const isReused = async () => (await w.pawl("run", "--plan", "never", "--max-rounds", "1")).stderr.includes("reused");
  expect([await isReused(), await isReused()]).toEqual([false, true]);
  w.write({ "node_modules/a/a.js": "// patched" });
  expect(await isReused()).toBe(false);
});
