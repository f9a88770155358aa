import { prompt } from "../core/prompts.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { clip, listed, paragraphs, plural, printable } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import { describeFailures } from "../testing/describe.ts";
import type { Candidate, Gate, Terms } from "./gate.ts";
import { compareTests, failuresOf, type TestComparison } from "./yardstick/comparison.ts";

const OUTPUT_CHARS = 2000;

/** The targets pass under the starting tests, and nothing that the author leaves behind fails anew. */
export const testsGate: Gate = {
  name: "tests",
  async judge(attempt, terms) {
    const trial = await compareTests(attempt, terms);
    const { left, unmet, broken, flakyTargets } = trial;
    if (unmet.length + broken.length > 0) return failed(trial, attempt, terms);
    const passed = left.tests.filter((test) => test.status === "pass").length;
    if (left.tests.every((test) => test.status === "skip")) {
      const hadTests = terms.baseline?.tests.some((test) => test.status !== "skip");
      if (!hadTests)
        return {
          result: "unknown",
          effect: "advise",
          detail: terms.baseline ? "no test ran" : "the project has no tests",
        };
      return {
        result: "fail",
        detail: "no test ran",
        feedback: prompt("tests#none"),
        faults: terms.baseline?.tests.length,
      };
    }
    if (await endsBadly(left, attempt, terms)) {
      const detail = left.timedOut
        ? "the test command ran out of time"
        : `no test fails, but the command exits with ${left.exitCode}`;
      return {
        result: "fail",
        detail,
        feedback: prompt("tests#exit-code", { detail, output: clip(printable(left.output), OUTPUT_CHARS) }),
        faults: 1,
      };
    }
    const failing = left.tests.filter((test) => test.status === "fail" && !terms.runner.flaky.has(test.id));
    const flaky = [...left.tests.filter((test) => terms.runner.flaky.has(test.id)), ...flakyTargets];
    const notes = [
      left.perTest
        ? `${plural(passed, "test")} passed`
        : `the command ${passed ? "passed" : "failed"}; it gives no report, so it counts as one test`,
      failing.length > 0 && `failing as before: ${names(failing)}`,
      flaky.length > 0 && `flaky: ${names(flaky)}`,
    ];
    const detail = notes.filter(Boolean).join("; ");
    return passed > 0 ? { result: "pass", detail } : { result: "unknown", effect: "advise", detail };
  },
};

function failed(
  { strict, left, unmet, broken, yardstick }: TestComparison,
  { tree }: Candidate,
  { baseline, runner }: Terms,
): Verdict {
  const targets = failuresOf(unmet, strict, baseline, prompt("tests#silent")).map((test) =>
    runner.flaky.has(test.id) ? { ...test, message: prompt("tests#unsteady") } : test,
  );
  const others = failuresOf(broken, left, baseline, prompt("tests#silent")).filter(
    (test) => !targets.some(({ id }) => id === test.id),
  );
  const notes = [
    targets.length > 0 && `still failing: ${names(targets)}`,
    others.length > 0 && `failing or no longer run: ${names(others)}`,
    targets.length > 0 && yardstick !== tree && "edits to tests count only with --edit-tests",
  ];
  return {
    result: "fail",
    detail: notes.filter(Boolean).join("; "),
    feedback: paragraphs(
      targets.length > 0 && yardstick !== tree && prompt("tests#yardstick"),
      targets.length > 0 && prompt("tests#unmet", { failures: describeFailures(targets) }),
      others.length > 0 && prompt("tests#broken", { failures: describeFailures(others) }),
    ),
    faults: unmet.length + broken.length + shortfall(targets),
  };
}

/** Under 1, to rank attempts that miss the same targets: a file that loads beats one that does not, then fewer failures. */
function shortfall(failures: readonly TestResult[]): number {
  return failures.some((test) => test.unloaded) ? 0.9 : (0.8 * failures.length) / (failures.length + 1);
}

/** A step after the tests, a threshold or a crash on the way out fails the command without failing a test. */
async function endsBadly(run: SuiteRun, { tree }: Candidate, { baseline, runner }: Terms): Promise<boolean> {
  const isBad = ({ timedOut, exitCode, stepFailed, tests }: SuiteRun): boolean =>
    (timedOut && !baseline?.timedOut) ||
    (((exitCode !== 0 && !baseline?.exitCode) || (stepFailed === true && !baseline?.stepFailed)) &&
      !tests.some((test) => test.status === "fail"));
  return isBad(run) && (run.timedOut || isBad(await runner.test(tree, { again: true, ownCommand: true })));
}

function names(tests: readonly TestResult[]): string {
  return listed([...new Set(tests.map((test) => test.name))]);
}
