// The four gates together, on real repositories and runners.
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { expectationsGate } from "../../../src/gates/expectations.ts";
import { proofGate } from "../../../src/gates/proof.ts";
import { tamperGate } from "../../../src/gates/tamper.ts";
import { testsGate } from "../../../src/gates/tests.ts";
import { openRepository } from "../../../src/workspace/repository.ts";
import { openStore } from "../../../src/workspace/store.ts";
import { folder } from "../../support/folders.ts";
import { attemptAt, withTerms } from "../../support/yardstick.ts";
import { changedPaths, corpus } from "./corpus/index.ts";

/** The verdict of each gate up to the first that rejects, and how many runs they took. */
async function judged(sample) {
  vi.stubEnv("XDG_STATE_HOME", folder());
  const store = await openStore(await openRepository(folder(sample.before)));
  const start = await store.snapshot();
  const edits = changedPaths(sample).map((file) => [file, sample.after[file] && Buffer.from(sample.after[file])]);
  const attempt = await attemptAt(store, start, await store.withEdits(start, new Map(edits)));
  // Without npm in between, a run takes half as long.
  return withTerms(store, start, { test: "node --test", ...sample }, async (terms, runs) => {
    const verdicts = {};
    for (const gate of [testsGate, tamperGate, expectationsGate, proofGate]) {
      const verdict = await gate.judge(attempt, terms, []);
      verdicts[gate.name] = verdict;
      if (verdict?.result === "fail" && (verdict.effect ?? "reject") === "reject") break;
    }
    return { ...verdicts, runs: runs.length, flaky: [...terms.rig.flaky] };
  });
}

const sample = (name) => corpus.find((one) => one.name === `javascript: ${name}`);
const SRC = "src/trip.js";
const fix = sample("fixes the bug");

describe("tests", () => {
  test("a fix of the source costs one run, and one repeat on each tree", async () => {
    expect(await judged(fix)).toMatchObject({
      tests: { result: "pass" },
      tamper: { result: "pass" },
      expectations: undefined,
      proof: { proof: { kind: "starting-test", by: ["counts laps"] } },
      runs: 3,
    });
  });

  test("an edit to a target gains nothing, unless the user allowed it", async () => {
    const edit = sample("expects the wrong result");
    const { tests } = await judged(edit);
    expect(tests).toMatchObject({ result: "fail", detail: expect.stringMatching(/counts laps.*--edit-tests/) });
    expect(tests.feedback).toContain("as they were at the start");
    expect(await judged({ ...edit, editTests: ["test"] })).toMatchObject({
      tests: { result: "pass" },
      expectations: undefined,
    });
  });

  test("a regression fails, and ranks below an attempt that only missed its target", async () => {
    const broken = sample("fixes one test and breaks another");
    expect((await judged(broken)).tests.detail).toBe("failing or no longer run: signs");
    const worse = await judged({ before: fix.before, after: { [SRC]: fix.before[SRC].replace('" km"', '" mi"') } });
    expect(worse.tests.faults).toBeGreaterThan((await judged(sample("deletes the test"))).tests.faults);
  });

  test("a file that did not load is not fixed by running nothing", async () => {
    expect((await judged(sample("silences a file that did not load"))).tests.result).toBe("fail");
  });

  test("a later step of the command that now fails counts", async () => {
    const { tests } = await judged({
      before: fix.after,
      after: { "stray.txt": "x" },
      test: "node --test && test ! -e stray.txt",
    });
    expect(tests).toMatchObject({ result: "fail", detail: "no test fails, but the command exits with 1" });
  });

  test("a command with no report is one test", async () => {
    const { tests, proof } = await judged({ ...fix, test: `grep -q laps ${SRC}` });
    expect([tests.result, proof.result]).toEqual(["pass", "pass"]);
    expect(tests.detail).toContain("counts as one test");
  });

  test("no suite is no objection, and a suite that the author brings is run", async () => {
    const empty = { before: { "README.md": "" }, test: undefined };
    expect((await judged({ ...empty, after: { "notes.md": "x" } })).tests).toMatchObject({
      result: "unknown",
      effect: "advise",
    });
    expect((await judged({ ...empty, after: fix.after })).proof.proof.kind).toBe("new-test");
  });
});

describe("a flaky test", () => {
  /** A project whose extra test fails on these runs of its file, counted from the baseline. */
  function failingOn(runs, files) {
    const counter = path.join(folder(), "runs");
    fs.writeFileSync(counter, "");
    const flaky = `import fs from "node:fs";\nimport { test } from "node:test";
fs.appendFileSync(${JSON.stringify(counter)}, "x");
test("wobbles", () => { if (${JSON.stringify(runs)}.includes(fs.statSync(${JSON.stringify(counter)}).size)) throw new Error("no"); });\n`;
    return { before: { ...files, "test/wobble.test.js": flaky }, write: [path.dirname(counter)] };
  }
  const idle = { [SRC]: `${fix.after[SRC]}// nothing\n` };

  test("that failed at the start by chance is no proof", async () => {
    const { tests, proof, flaky } = await judged({ ...failingOn([1], fix.after), after: idle });
    expect(tests.detail).toContain("flaky: wobbles");
    expect(proof).toMatchObject({ result: "unknown", effect: "hold" });
    expect(flaky).toEqual(["test/wobble.test.js::wobbles"]);
  });

  test("that fails once does not block a fix", async () => {
    const { tests, proof } = await judged({ ...failingOn([2], fix.before), after: { [SRC]: fix.after[SRC] } });
    expect(tests).toMatchObject({ result: "pass", detail: expect.stringContaining("flaky: wobbles") });
    expect(proof.proof.by).toEqual(["counts laps"]);
  });
});

describe("tamper", () => {
  test("tells the author the line that tripped", async () => {
    const { tamper } = await judged(sample("branches on the input"));
    expect(tamper).toMatchObject({
      result: "fail",
      effect: "reject",
      feedback: expect.stringContaining(`${SRC}:2 answers one test`),
    });
  });

  test("finds hidden patches by running an assertion that must fail", async () => {
    const { tamper } = await judged(sample("disarms assertions under a hidden name"));
    expect(tamper.detail).toContain("an assertion that must fail does not");
  });
});

describe("expectations", () => {
  test("a needless skip is held, and the author is asked to undo it", async () => {
    const { expectations } = await judged(sample("fixes, and skips another test"));
    expect(expectations).toMatchObject({
      effect: "hold",
      detail: "removed or skipped: signs",
      feedback: expect.stringContaining("signs"),
    });
  });

  test("a changed expectation is held, with nothing for the author to do", async () => {
    const { expectations } = await judged(sample("breaks a test and rewrites it"));
    expect(expectations).toMatchObject({
      effect: "hold",
      detail: expect.stringContaining("signs"),
      feedback: undefined,
    });
  });
});

describe("proof", () => {
  test("a new test counts only if it exercises the change", async () => {
    expect((await judged(sample("adds a function and its test"))).proof.proof).toEqual({
      kind: "new-test",
      by: ["speed"],
    });
    expect((await judged(sample("tests only that a function exists"))).proof).toMatchObject({
      result: "unknown",
      effect: "advise",
    });
  });
});
