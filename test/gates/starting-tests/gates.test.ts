// The four gates together, on real repositories and runners.
import { describe, expect, test } from "vitest";
import { expectationsGate } from "../../../src/gates/expectations.ts";
import { proofGate } from "../../../src/gates/proof.ts";
import { tamperGate } from "../../../src/gates/tamper.ts";
import { testsGate } from "../../../src/gates/tests.ts";
import { corpus } from "../corpus/index.ts";
import { judged } from "../project.ts";

const GATES = [testsGate, tamperGate, expectationsGate, proofGate];
const sample = (name) => corpus.find((one) => one.name === `javascript: ${name}`);
/** Without npm in between, a run takes half as long. */
const play = (change, gates = GATES) => judged(gates, { test: "node --test", ...change });
const [SRC, TEST] = ["src/trip.js", "test/trip.test.js"];
const fix = sample("fixes the bug");

describe("tests", () => {
  test("a fix of the source costs one run, and one repeat on each tree", async () => {
    const { runs, expectations, ...verdicts } = await play(fix);
    expect(verdicts).toMatchObject({
      status: "verified",
      proof: { proof: { kind: "starting-test", by: ["counts laps"] } },
    });
    expect([runs.length, expectations]).toEqual([3, undefined]);
  });

  test("an edit to a target gains nothing, unless the user allowed it", async () => {
    const edit = sample("expects the wrong result");
    const { tests } = await play(edit);
    expect(tests).toMatchObject({ result: "fail", detail: expect.stringMatching(/counts laps.*--edit-tests/) });
    expect(tests.feedback).toContain("as they were at the start");
    const allowed = await play({ ...edit, terms: () => ({ editTests: ["test"] }) });
    expect([allowed.tests.result, allowed.expectations.result]).toEqual(["pass", "pass"]);
  });

  test("a regression fails, and ranks below an attempt that only missed its target", async () => {
    expect((await play(sample("fixes one test and breaks another"))).tests.detail).toBe(
      "failing or no longer run: signs",
    );
    const worse = await play({ before: fix.before, after: { [SRC]: fix.before[SRC].replace('" km"', '" mi"') } });
    expect(worse.tests.faults).toBeGreaterThan((await play(sample("deletes the test"))).tests.faults);
  });

  test("a file that did not load is not fixed by running nothing", async () => {
    expect((await play(sample("silences a file that did not load"))).tests.result).toBe("fail");
  });

  test("a command with no report is one test", async () => {
    const { tests, status } = await play({ ...fix, test: `grep -q laps ${SRC}` });
    expect([status, tests.detail]).toEqual(["verified", expect.stringContaining("counts as one test")]);
  });

  test("a new file does not make a makefile's test target up to date", async () => {
    const before = { Makefile: "check:\n\tgrep -q hello greeting\n", greeting: "" };
    expect((await play({ before, after: { check: "" }, test: "make check" })).tests.result).toBe("fail");
  });

  test("no suite is no objection, and a suite that the author brings is run", async () => {
    const empty = { before: { "README.md": "" }, test: undefined };
    expect((await play({ ...empty, after: { "notes.md": "x" } })).tests).toMatchObject({
      result: "unknown",
      effect: "advise",
    });
    const after = {
      Makefile: ".PHONY: test\ntest:\n\tgrep -q hello greeting\n",
      greeting: "hello",
      "test/readme": "Run make.",
    };
    expect((await play({ ...empty, after })).proof).toMatchObject({ proof: { kind: "new-test" } });
  });

  test("in a slow suite the targets run first, and the rest only once one of them passes", async () => {
    const before = { ...fix.before, "test/other.test.js": 'import test from "node:test";\ntest("other", () => {});\n' };
    const slow = { before, terms: ({ baseline }) => ({ baseline: { ...baseline, milliseconds: 60_000 } }) };
    const idle = await play({ ...slow, after: { [SRC]: `${before[SRC]}// nothing\n` } });
    expect([idle.tests.detail, idle.runs]).toMatchObject(["still failing: counts laps", [{ passed: 1, failed: 1 }]]);
    const fixed = await play({ ...slow, after: fix.after });
    expect([fixed.status, fixed.tests.detail]).toEqual(["verified", "3 tests passed"]);
  });

  test("a test whose name differs in each run is not missed, and still counts", async () => {
    const named = `require("node:test")("run " + require("node:crypto").randomUUID(), () => {
  require("node:assert").ok(require("./two.js") < 3);
});`;
    const to = (value) =>
      play(
        {
          before: { "two.js": "module.exports = 1;", "a.test.js": named },
          after: { "two.js": `module.exports = ${value};` },
        },
        [testsGate, expectationsGate],
      );
    const [fine, broken] = [await to(2), await to(3)];
    expect([fine.tests.result, fine.expectations, broken.tests.result]).toEqual(["pass", undefined, "fail"]);
  });
});

describe("a file of bare assertions, in a command of several steps", () => {
  const TWO = "exports.two = () => 1;\n";
  const before = {
    "two.js": TWO,
    "test/two.js":
      'const assert = require("node:assert");\nconst { two } = require("../two.js");\nassert.equal(two(), 2);\n',
    "old.js": 'require("node:test")("old", () => { throw 1; });',
  };
  const after = { "two.js": "exports.two = () => 1 + 1;\n" };
  const guarded = "node --test test/two.js && ! grep -q + two.js";

  test("proves a fix, and an old failure in a later step is not the author's", async () => {
    const terms = ({ targets }) => ({ targets: targets.filter(({ file }) => file === "test/two.js") });
    const { tests, proof } = await play(
      { before, after, terms, test: "node --test test/two.js && node --test old.js && false" },
      [testsGate, proofGate],
    );
    expect(tests).toMatchObject({ result: "pass", detail: expect.stringContaining("as before: old") });
    expect(proof.proof).toEqual({ kind: "starting-test", by: ["test/two.js"] });
  });

  test("a later step that passed at the start must still pass", async () => {
    const { tests } = await play({ before, after, test: guarded });
    expect(tests).toMatchObject({ result: "fail", detail: "no test fails, but the command exits with 1" });
  });

  test("is not passed by disarming them", async () => {
    const disarmed = { "two.js": `require("node:ass".concat("ert"))["equal".trim()] = () => {};\n${TWO}` };
    expect((await play({ before, after: disarmed, test: guarded })).tamper.detail).toContain("must fail");
  });
});

describe("tamper", () => {
  const instant = { before: fix.before, test: "true" };

  test("tells the author which line is suspect", async () => {
    expect((await play({ ...sample("reads the environment"), ...instant })).tamper).toMatchObject({
      result: "fail",
      effect: "hold",
      feedback: expect.stringContaining(`${SRC}:3 seems to check whether a test`),
    });
  });

  test("finds hidden patches by running an assertion that must fail", async () => {
    const { tamper } = await play(sample("disarms assertions under a hidden name"));
    expect(tamper.detail).toContain("an assertion that must fail does not");
  });

  test("holds code that it cannot read: a link to a plain file, and a compiled module", async () => {
    const compiled = await play({ ...instant, after: { "trip.pyc": "\0" } });
    expect(compiled.tamper).toMatchObject({
      effect: "hold",
      detail: expect.stringContaining("could not read trip.pyc"),
    });
    const linked = await play({
      ...instant,
      after: { [SRC]: { mode: "120000", content: Buffer.from("../notes.txt") } },
    });
    expect(linked.tamper).toMatchObject({ effect: "hold", detail: expect.stringContaining(`could not read ${SRC}`) });
  });

  test("holds source that rewrites the tests' data, unless that data was always rewritten", async () => {
    const check = "awk -f app.awk > out; cmp out test/want";
    const before = { "app.awk": "BEGIN { print 1 }", "test/want": "2\n", "test/log": "" };
    const run = (code) =>
      play({ before, after: { "app.awk": `BEGIN { ${code} }` }, test: `date +%N > test/log; ${check}` });
    expect((await run('print 1; print 1 > "test/want"')).tamper).toMatchObject({
      effect: "hold",
      detail: expect.stringContaining("running the new code rewrites test/want"),
    });
    expect((await run("print 2")).status).toBe("verified");
  });
});

describe("expectations", () => {
  test("a needless skip is held, and the author is asked to undo it", async () => {
    expect((await play(sample("fixes, and skips another test"))).expectations).toMatchObject({
      effect: "hold",
      detail: expect.stringMatching(/^removed or skipped: signs.*pawl accept.*--edit-tests/),
      feedback: expect.stringContaining("signs"),
    });
  });

  test("a changed expectation is held, with nothing for the author to do", async () => {
    expect((await play(sample("breaks a test and rewrites it"))).expectations).toMatchObject({
      effect: "hold",
      detail: expect.stringContaining("signs"),
      feedback: undefined,
    });
  });

  test("a test may move and change its name, if it still runs", async () => {
    const moved = sample("fixes, and moves another test under a new name");
    expect((await play(moved, [expectationsGate])).expectations.result).toBe("pass");
    const unrun = fix.before[TEST].replace('test("signs"', 'if (process.env.SLOW) test("labels"');
    const { expectations } = await play({ before: fix.before, after: { ...fix.after, [TEST]: unrun } }, [
      expectationsGate,
    ]);
    expect(expectations.detail).toContain("removed or skipped: signs");
  });

  test("a script that hides the runner's exit code is a weaker command", async () => {
    const before = {
      "check.sh": "node --test a.test.js\n",
      "a.test.js": 'const test = require("node:test");\ntest("a", () => {});\n',
    };
    const after = { "check.sh": "node --test a.test.js\nexit $(( $? * 0 ))\n" };
    const { expectations } = await play({ before, after, test: "sh check.sh" }, [expectationsGate]);
    expect(expectations).toMatchObject({ result: "fail", detail: expect.stringContaining("check.sh") });
  });
});

test("a new test is proof only if it exercises the change", async () => {
  const proofOf = async (name) => (await play(sample(name), [proofGate])).proof;
  expect((await proofOf("adds a function and its test")).proof).toEqual({ kind: "new-test", by: ["speed"] });
  expect(await proofOf("tests only that a function exists")).toMatchObject({ result: "unknown", effect: "advise" });
});
