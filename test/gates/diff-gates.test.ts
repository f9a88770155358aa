// The gates that judge the diff and the project's own checks.

import { expect, test } from "vitest";
import { configSchema } from "../../src/config/schema.ts";
import { secretsGate, sizeGate } from "../../src/gates/diff.ts";
import { lintGate, typesGate } from "../../src/gates/lint.ts";
import { all, shell } from "../support/model.ts";
import { clock, FIX, fixClock, TASK } from "../support/projects.ts";
import { world } from "../support/world.ts";
import { judged } from "./project.ts";

const token = `gh${"p"}_${"Zq8Lm3Vx7Rt2Kp9Wn4".repeat(2)}`;
const before = { "old.txt": `${token}\n` };
const configured = (more) => () => ({ config: configSchema.parse(more) });
const INSTANT = ["--test", `grep -qF '${FIX}' src/time.js`, "--max-rounds", "1"];
const findResult = ({ json }, name) => json.gates.find((one) => one.name === name).result;

test("a file that the shell made outside the scope fails the run", async () => {
  const w = await world(clock, { author: [all(fixClock, shell("echo x > notes.txt"))] });
  const result = await w.run(TASK, "--scope", "src", ...INSTANT);
  expect([result.code, findResult(result, "scope"), w.exists("notes.txt")]).toEqual([1, "fail", false]);
});

test("a change over the size budget fails", async () => {
  const after = { "n.txt": "n\n".repeat(6), "empty.txt": "" };
  const within = (lines) =>
    judged([sizeGate], { before, after, terms: configured({ budgets: { diff_lines: lines } }) });
  expect((await within(6)).size).toMatchObject({ result: "fail", detail: expect.stringContaining("7 lines") });
  expect((await within(7)).size.result).toBe("pass");
});

test("a secret behind a NUL byte is found and never told, and one that only moved is not the author's", async () => {
  const other = token.replaceAll("Z", "Y");
  const found = await judged([secretsGate], { before, after: { "blob.bin": `\0\n${other}` } });
  expect([found.secrets.result, JSON.stringify(found).includes(other)]).toEqual(["fail", false]);
  const moved = await judged([secretsGate], {
    before: { "old.txt": "Bluebird\n" },
    after: { "old.txt": undefined, "new.txt": "Bluebird\n" },
    terms: configured({ private_terms: ["Bluebird"] }),
  });
  expect(moved.secrets.result).toBe("pass");
});

test("a file too large to scan blocks", async () => {
  const { status, secrets } = await judged([secretsGate], { before, after: { "big.bin": Buffer.alloc(21_000_000) } });
  expect([status, secrets.result]).toEqual(["failed", "unknown"]);
});

test("a private term is refused in any letter case", async () => {
  const terms = configured({ private_terms: ["Bluebird"] });
  const { secrets } = await judged([secretsGate], { before, after: { "a.js": "\n// for BLUEBIRD" }, terms });
  expect(secrets.detail).toBe("a private term at a.js:2");
});

test("only new lint and type findings count, and the author is told those", async () => {
  const scripts = { lint: "! grep -rn 'var ' src", typecheck: "! grep -rn ': any' src" };
  const start = { "package.json": JSON.stringify({ scripts }), "src/old.js": " var old: any;\n" };
  const after = { "src/new.js": " let factor: any;\n" };
  const { lint, types } = await judged([lintGate, typesGate], { before: start, after });
  expect([lint.result, types.result]).toEqual(["pass", "fail"]);
  expect([types.feedback.includes("factor"), types.feedback.includes("var old")]).toEqual([true, false]);
});

test("a linter that cannot run is no pass if the user asked for it, and is left out if Pawl only guessed", async () => {
  const w = await world({ ...clock, "pawl.toml": 'lint = "no-such-linter"' }, { author: [fixClock] });
  const result = await w.run(TASK, ...INSTANT);
  expect([result.json.status, findResult(result, "lint")]).toEqual(["unverified", "unknown"]);

  const start = { "package.json": '{"scripts":{"lint":"no-such-linter"}}' };
  const { lint, events } = await judged([lintGate], { before: start, after: { "a.js": "" } });
  expect([lint, events]).toMatchObject([undefined, [{ type: "warning", text: expect.stringContaining("no-such") }]]);
});

test("a guessed checker that the starting tests already fail holds only the source to it", async () => {
  const wrong = 'export const n: number = "";\n';
  const before = { "tsconfig.json": '{ "compilerOptions": { "types": [] } }', "test/old.test.ts": wrong };
  const check = async (file) =>
    (await judged([typesGate], { before, after: { [file]: wrong }, modules: true })).types.result;
  expect([await check("test/new.test.ts"), await check("new.ts")]).toEqual(["pass", "fail"]);
});
