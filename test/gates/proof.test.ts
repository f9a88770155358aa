// What counts as proof for each kind of task, on a real repository and runner.
import { describe, expect, test } from "vitest";
import { expectationsGate } from "../../src/gates/expectations.ts";
import { proofGate } from "../../src/gates/proof.ts";
import { findRequested, requestedGate } from "../../src/gates/requested.ts";
import { testsGate } from "../../src/gates/tests.ts";
import { untilGate } from "../../src/gates/until.ts";
import { judged } from "./project.ts";

const source =
  "exports.area = (w, h) => {\n  return w * h;\n};\nexports.side = (area) => {\n  return area ** 0.5;\n};\n";
const tests = (...bodies) =>
  `const test = require("node:test");\nconst assert = require("node:assert");\nconst lib = require("./lib.js");\n${bodies
    .map((body, at) => `test("case ${at}", () => { ${body} });\n`)
    .join("")}`;
const AREA = "assert.equal(lib.area(2, 3), 6);";
const before = {
  "lib.js": source,
  "lib.test.js": tests(AREA, "assert.equal(lib.area(0, 3), 0);"),
  "check.sh": "! grep -q 0.5 lib.js\n",
};
const GATES = [testsGate, untilGate, expectationsGate, requestedGate, proofGate];
const judge = (task, after) => judged(GATES, { before, after, test: "node --test", terms: () => task });

const half = `${source}exports.half = (n) => {\n  return n / 2;\n};\n`;
test.for([
  ["change", { "lib.js": half, "new.test.js": tests("assert.equal(lib.half(4), 2);") }, "new-test"],
  ["change", { "lib.js": half, "new.test.js": tests("lib.half(4);") }, /new functions do nothing/],
  ["change", { "README.md": "It has half().\n" }, /no test failed/],
  ["docs", { "README.md": "Areas.\n", "lib.js": `// Areas.\n${source}` }, "no-code"],
  ["docs", { "README.md": "Areas.\n", "lib.js": half }, /more than prose.*lib.js/],
  ["tests", { "new.test.js": tests("assert.equal(lib.side(9), 3);") }, "tests-added"],
  ["tests", { "new.test.js": tests("lib.side(9);") }, /pass even if/],
  ["tests", { "lib.js": half, "new.test.js": tests(AREA) }, /more than tests/],
  ["refactor", { "lib.js": source.replace("w * h", "h * w") }, "same-behaviour"],
  ["refactor", { "lib.js": source.replace("area ** 0.5", "Math.sqrt(area)") }, /do not run all/],
])("a task of kind %s: %#", async ([kind, after, expected]) => {
  const { proof, status } = await judge({ kind }, after);
  if (typeof expected === "string") return expect([status, proof.proof?.kind]).toEqual(["verified", expected]);
  expect(status).toBe("unverified");
  expect(proof).toMatchObject({ detail: expect.stringMatching(expected), askOnce: true, feedback: expect.any(String) });
});

test("prose that nothing reads costs no run of the tests", async () => {
  const { runs, status } = await judge({ kind: "docs" }, { "README.md": "Other areas.\n" });
  expect([status, runs]).toEqual(["verified", []]);
});

describe("a check that must pass", () => {
  const until = { kind: "lint", command: "sh check.sh", cwd: "", failures: [{ message: "failed" }], isRequired: true };
  test.for([
    ["verified", { "lib.js": source.replace("area ** 0.5", "Math.sqrt(area)") }],
    ["failed", { "lib.js": source.replace("w * h", "h * w") }],
    ["unverified", { "check.sh": "true\n" }],
  ])("%s", async ([expected, after]) => {
    const { status, until: verdict } = await judge({ until }, after);
    expect([status, verdict.proof?.kind]).toEqual([expected, expected === "verified" ? "check" : undefined]);
  });
});

describe("where the task asks for tests to change", () => {
  const task = { changesTests: "update the tests" };
  const lib = source.replace("w * h", "w * h + 1");
  const updated = "assert.equal(lib.area(2, 3), 7);";
  test.for([
    ["pass", tests(updated, "assert.equal(lib.area(0, 3), 1);"), /all that they did/],
    ["fail", tests(updated), /removed or skipped: case 1/],
    ["fail", tests(updated, "assert.ok(lib.area);"), /case 1/],
  ])("expectations %s: %#", async ([result, edited, detail]) => {
    const { expectations } = await judge(task, { "lib.js": lib, "lib.test.js": edited });
    expect(expectations).toMatchObject({ result, detail: expect.stringMatching(detail) });
  });
});

test("a function or file that the task asks for holds the change until it is there", async () => {
  const text = "Add half() and third(n). Create docs/use.md.";
  const { requested } = await judge(
    { text },
    { "lib.js": half, "new.test.js": tests("assert.equal(lib.half(4), 2);") },
  );
  expect(requested).toMatchObject({
    effect: "hold",
    detail: expect.stringMatching(/asks for third\(\), docs\/use.md,/),
  });
});

test.for([
  ["Also add `page_count(items, size)`.", ["page_count"]],
  ["Implement a new method Cart.total(), and the helper sum()", ["total", "sum"]],
  ["Add a fallback like zip_longest(), but do not add main(). Add Node.js support.", []],
])("in %j, only the objects of the verb are asked for", ([task, functions]) => {
  expect(findRequested(task)).toEqual({ functions, files: [] });
});
