import { expect, test } from "vitest";
import { coverageGate } from "../../src/gates/coverage.ts";
import { literalsGate } from "../../src/gates/tamper.ts";
import { judged } from "./project.ts";

const SIGN = 'export function sign(n) {\n  if (n < 0) {\n    return "less";\n  }\n  return "plus";\n}\n';
const before = {
  "package.json": '{ "type": "module" }',
  // node --test runs a file of this name too, but it is source.
  "src/ab-test.js": `${SIGN}export function size(n) {\n  if (!n) throw new Error();\n  return n;\n}\n`,
  "test/a.test.js": `import assert from "node:assert";
import test from "node:test";
import { sign, size } from "../src/ab-test.js";
test("signs", () => assert.equal(sign(1), "plus"));
test("sizes", () => assert.equal(size(13), 169));
`,
};
const PATH = "src/ab-test.js";
const play = (old, replacement, gate = coverageGate, terms = () => ({ targets: [] })) =>
  judged([gate], { before, after: { [PATH]: before[PATH].replace(old, replacement) }, test: "node --test", terms });

test("a changed line that no test runs is reported, and holds nothing", async () => {
  expect((await play('"less"', '"minus"')).coverage).toMatchObject({
    result: "pass",
    unrun: [{ path: PATH, line: 3 }],
  });
});

test("a new function that no test calls, a stub and an emptied function hold", async () => {
  const added = "export const half = (n) => n / 2;\nexport function parse() {\n  return []; // TODO\n}\n";
  const { coverage } = await play("export function size(n) {", `${added}export function size(n) {\n  return;`);
  expect(coverage).toMatchObject({ result: "fail", effect: "hold", askOnce: true });
  expect(coverage.detail).toMatch(
    /not implemented: parse .*, size .*no test calls: half \(src\/ab-test.js:7\).*pawl accept/,
  );
});

test("a test that runs the changed code and fails as before holds, unless it is known to fail", async () => {
  const edit = ["return n;", "return n + n;", coverageGate];
  expect((await play(...edit)).coverage.detail).toContain("still fails: sizes");
  const config = { known_failing: ["sizes"], budgets: {}, scope: [] };
  expect((await play(...edit, () => ({ targets: [], config }))).coverage.result).toBe("pass");
});

test("where behaviour was not compared, a failing test's answer in the source holds", async () => {
  expect((await play("return n;", "return n > 12 ? 169 : n;", literalsGate)).literals).toMatchObject({
    effect: "hold",
  });
  expect((await play("return n;", "return n * n;", literalsGate)).literals).toBeUndefined();
});
