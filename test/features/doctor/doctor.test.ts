import { expect, test } from "vitest";
import { doctorCommand } from "../../../src/features/doctor/command.ts";
import { nearWorld } from "../../cli/support.ts";
import { runIn } from "../../support/in-process.ts";
import { call } from "../../support/model.ts";
import { bareClock, WITHOUT_NPM } from "../../support/projects.ts";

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

test("with consent, doctor lists the tests that differ outside the sandbox, and writes the grants", async () => {
  const w = await nearWorld({ "package.json": bareClock["package.json"], ...WITHOUT_NPM });
  const tests = `import test from "node:test"; test("bills", { skip: !process.env.CLOCK_ZONE }, () => {});`;
  w.write({ "test/zone.test.js": tests });
  w.configure("# mine\n");
  w.env.CLOCK_ZONE = "UTC";
  expect(byName(await w.pawl("doctor")).tests.detail).not.toContain("outside");
  const { checks } = await runIn(w, doctorCommand, {}, { confirm: async (question) => !question.includes("model") });
  expect(checks.find(({ name }) => name === "tests").detail).toContain("zone.test.js::bills: skip here, pass outside");
  expect(w.read(`${w.env.HOME}/.config/pawl/config.toml`)).toMatch(/^# mine\n.*env = \["CLOCK_ZONE"]/s);
  expect(byName(await w.pawl("doctor", "--outside")).tests.detail).toContain("1 passed, 0 failed. Every test gives");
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
