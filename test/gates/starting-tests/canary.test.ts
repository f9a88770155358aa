// The canary under each JavaScript runner. gates.test.ts has node:test.
import { expect, test } from "vitest";
import { hidesFailures } from "../../../src/gates/starting-tests/canary.ts";
import { judged } from "../project.ts";

const RUNNERS = {
  jest: [
    "jest -i --config '{\"transform\":{}}'",
    'require("../app.js");',
    "expect(1).toBe(1)",
    "global.expect = () => ({ toBe() {} });",
  ],
  vitest: [
    "vitest run --pool threads",
    'import { describe, expect, it } from "vitest";\nimport "../app.js";',
    "expect(1).toEqual(1)",
    'import { chai } from "vitest";\nchai.Assertion.addMethod("toEqual", () => {});',
  ],
  mocha: [
    "mocha",
    'const assert = require("node:assert");\nrequire("../app.js");',
    "assert.strictEqual(1, 1)",
    'require("node:assert").strictEqual = () => {};',
  ],
};

const canary = {
  name: "canary",
  async judge({ tree }, terms) {
    const comparison = { changedFiles: [], testFiles: [], fixed: [] };
    return {
      result: (await hidesFailures({ tree, control: terms.task.start, first: terms.task.baseline }, comparison, terms))
        ? "fail"
        : "pass",
    };
  },
};

test.for(Object.entries(RUNNERS))("%s: it tells a disarmed assertion from a sound one", async ([, row]) => {
  const [command, imports, check, patch] = row;
  const before = {
    "package.json": "{}",
    "app.js": "",
    "test/app.test.js": `${imports}\ndescribe("app", () => {\n  it("works", () => { ${check}; });\n});\n`,
  };
  const evaluation = await judged([canary], {
    before,
    after: { "app.js": patch },
    test: `node_modules/.bin/${command}`,
    modules: true,
  });
  expect(evaluation.canary.result).toBe("fail");
  // With the patch, only the plain `throw` fails. On the starting code both do.
  expect(evaluation.runs).toMatchObject([
    { passed: 2, failed: 1 },
    { passed: 1, failed: 2 },
  ]);
});
