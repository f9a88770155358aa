import { expect, test } from "vitest";
import { nearWorld } from "../../cli/support.ts";
import { call } from "../../support/model.ts";
import { bareClock, nodeTests, WITHOUT_NPM } from "../../support/projects.ts";

const byName = ({ json }) => Object.fromEntries(json.checks.map((check) => [check.name, check]));
const reads = () => call("read", { path: "notes.txt" });

test("a healthy set-up passes, with its tests counted and a tool call made", async () => {
  const w = await nearWorld(bareClock, { author: reads, reviewer: reads });
  const result = await w.pawl("doctor");
  expect(result.code).toBe(0);
  expect(byName(result)).toMatchObject({
    tests: { detail: "`npm test`: 1 passed, 1 failed." },
    "author:tools": { result: "ok" },
    "review:independence": { result: "ok" },
  });
});

test("a malformed config fails one check, and the others still run", async () => {
  const w = await nearWorld({ ...bareClock, "pawl.toml": "test = " });
  const result = await w.pawl("doctor", "--connect-only");
  expect([result.code, w.model.requests.length]).toEqual([1, 0]);
  expect(byName(result)).toMatchObject({
    config: { result: "fail" },
    tests: { result: "ok" },
    "author:model": { result: "ok" },
  });
  for (const check of result.json.checks) if (check.result !== "ok") expect(check.fix).toBeTruthy();
});

test("tests that need the network are noticed, and the grant cures them", async () => {
  const w = await nearWorld({ "package.json": bareClock["package.json"], ...WITHOUT_NPM });
  const connects = `return new Promise((done, fail) => get("${w.model.url}/models", (reply) => done(reply.resume())).on("error", fail));`;
  w.write({ "test/net.test.js": nodeTests('import { get } from "node:http";', { "reaches the server": connects }) });
  expect(byName(await w.pawl("doctor")).tests.fix).toContain("network = true");
  w.configure("[sandbox]\nnetwork = true");
  expect(byName(await w.pawl("doctor")).tests.result).toBe("ok");
});

test("init writes configs that load, and never overwrites one", async () => {
  const w = await nearWorld(bareClock);
  expect((await w.pawl("init")).json.files.map((file) => file.written)).toEqual([true, true]);
  expect(w.read("pawl.toml")).toContain('\ntest = "npm test"');
  expect(byName(await w.pawl("doctor", "--connect-only")).config.result).toBe("ok");
  w.write({ "pawl.toml": "# mine\n" });
  await w.pawl("init");
  expect(w.read("pawl.toml")).toBe("# mine\n");
});
