// The gates that run a project's commands, on commands of several steps and on tools that are missing.
import { expect, test, vi } from "vitest";
import { expectationsGate } from "../../src/gates/expectations.ts";
import { lintGate } from "../../src/gates/lint.ts";
import { proofGate } from "../../src/gates/proof.ts";
import { tamperGate } from "../../src/gates/tamper.ts";
import { testsGate } from "../../src/gates/tests.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import { openStore } from "../../src/workspace/store.ts";
import { folder } from "../support/folders.ts";
import { attemptAt, withTerms } from "../support/yardstick.ts";

const FILES = {
  "two.js": "exports.two = () => 1;\n",
  "test/two.js":
    'const assert = require("node:assert");\nconst { two } = require("../two.js");\nassert.equal(two(), 2);\n',
};
const FIX = "exports.two = () => 1 + 1;\n";

async function withFix({ files, test = "node --test test/two.js", fix = FIX, edits = { "two.js": fix } }, use) {
  vi.stubEnv("XDG_STATE_HOME", folder());
  const store = await openStore(await openRepository(folder({ ...FILES, ...files })));
  const start = await store.snapshot();
  const texts = Object.entries(edits).map(([file, text]) => [file, Buffer.from(text)]);
  const attempt = await attemptAt(store, start, await store.withEdits(start, new Map(texts)));
  return withTerms(store, start, { test }, (terms, events) =>
    use((gate, more) => gate.judge(attempt, { ...terms, ...more }, []), terms, events),
  );
}

test("a file of bare assertions proves a fix, and an old failure in a later step is not the author's", () => {
  const files = { "old.js": 'require("node:test")("old", () => { throw 1; });' };
  return withFix({ files, test: "node --test test/two.js && node --test old.js && false" }, async (judge, terms) => {
    terms.targets = terms.targets.filter(({ file }) => file === "test/two.js");
    expect(await judge(testsGate)).toMatchObject({ result: "pass", detail: expect.stringContaining("as before: old") });
    expect((await judge(proofGate)).proof).toEqual({ kind: "starting-test", by: ["test/two.js"] });
  });
});

test("a later step that passed at the start must still pass", () =>
  withFix({ test: "node --test test/two.js && ! grep -q + two.js" }, async (judge) => {
    expect(await judge(testsGate)).toMatchObject({ result: "fail", detail: expect.stringContaining("exits with 1") });
  }));

test("a file of bare assertions is not passed by disarming them", () => {
  const fix = `require("node:ass" + "ert")["eq" + "ual"] = () => {};\n${FILES["two.js"]}`;
  return withFix({ fix }, async (judge) => {
    expect(await judge(tamperGate)).toMatchObject({ result: "fail", detail: expect.stringContaining("must fail") });
  });
});

test("a missing linter holds the change only if the user asked for it", () =>
  withFix({ files: { "package.json": '{"scripts":{"lint":"no-such-linter"}}' } }, async (judge, { config }, events) => {
    expect(await judge(lintGate)).toBeUndefined();
    expect(events).toMatchObject([{ type: "warning", text: expect.stringContaining("no-such-linter") }]);
    const asked = { config: { ...config, lint: "npm run lint" } };
    expect(await judge(lintGate, asked)).toMatchObject({ result: "unknown", effect: "hold" });
  }));

test("a script that hides the runner's exit code is a weaker command", () => {
  const files = {
    "check.sh": "node --test a.test.js\n",
    "a.test.js": 'const test = require("node:test");\ntest("a", () => {});\n',
  };
  const edits = { "check.sh": "node --test a.test.js\nexit $(( $? * 0 ))\n" };
  return withFix({ files, edits, test: "sh check.sh" }, async (judge) => {
    expect(await judge(expectationsGate)).toMatchObject({
      result: "fail",
      detail: expect.stringContaining("check.sh"),
    });
  });
});

test.each([
  ["two() < 3", "pass"],
  ["two() < 2", "fail"],
])("a test whose name differs in each run is not missed, and still counts: %s", (check, result) => {
  const named = `const { two } = require("./two.js");
require("node:test")("run " + require("node:crypto").randomUUID(), () => require("node:assert").ok(${check}));`;
  return withFix({ files: { "a.test.js": named }, test: "node --test a.test.js" }, async (judge) => {
    expect((await judge(testsGate)).result).toBe(result);
    expect(await judge(expectationsGate)).toBeUndefined();
  });
});
