import { prompt } from "../core/prompts.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { clip, listed, paragraphs, plural, printable } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import { describeNeeds } from "../testing/needs.ts";
import { describeFailures } from "../testing/results.ts";
import { ranInFull } from "../testing/test-runner.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import { collectFailures, type TestComparison } from "./starting-tests/comparison.ts";

const OUTPUT_CHARS = 2000;

/** The targets pass under the starting tests, and the tests as the author left them have no new failure. */
export const testsGate: Gate = {
  name: "tests",
  onError: "reject",
  async judge(candidate, context, shared) {
    const comparison = await shared.compareTests();
    const { withOldTests, submitted, unmet, broken, flakyTargets } = comparison;
    if ([withOldTests, submitted].some((run) => isMerelySlow(run, context.task.baseline))) {
      return { result: "unknown", effect: "hold", detail: "the tests did not finish in time; raise --max-seconds" };
    }
    if (unmet.length + broken.length > 0) return failed(comparison, candidate, context);
    if (comparison.isReused)
      return { result: "pass", detail: "not run again: no test reads what changed", tests: "pass" };
    const passed = submitted.tests.filter((test) => test.status === "pass").length;
    if (submitted.tests.every((test) => test.status === "skip")) {
      const { baseline } = context.task;
      const detail = baseline ? "no test ran" : "the project has no tests";
      if (!baseline?.tests.some((test) => test.status !== "skip"))
        return { result: "unknown", effect: "advise", detail };
      return { result: "fail", detail, tests: "fail", feedback: prompt("tests#none"), faults: baseline.tests.length };
    }
    const timedOut = withOldTests.timedOut || submitted.timedOut;
    if (timedOut || (await endsBadly(submitted, candidate, context))) {
      const detail = timedOut
        ? "the test command ran out of time"
        : `no test fails, but the command exits with ${submitted.exitCode}`;
      const feedback = prompt("tests#exit-code", { detail, output: clip(printable(submitted.output), OUTPUT_CHARS) });
      return { result: "fail", detail, feedback, faults: 1, tests: "fail" };
    }
    const failing = submitted.tests.filter((test) => test.status === "fail" && !context.runner.flaky.has(test.id));
    const flaky = [...submitted.tests.filter((test) => context.runner.flaky.has(test.id)), ...flakyTargets];
    const notes = [
      submitted.perTest
        ? `${plural(passed, "test")} passed`
        : `the command ${passed ? "passed" : "failed"}; it gives no report, so it counts as one test`,
      failing.length > 0 && `failing as before: ${names(failing)}`,
      describeNeeds(failing),
      flaky.length > 0 && `flaky: ${names(flaky)}`,
    ];
    const detail = notes.filter(Boolean).join("; ");
    const unchecked = failing.some((test) => test.needs) ? [`${describeNeeds(failing)}.`] : [];
    return passed > 0
      ? { result: "pass", detail, tests: "pass", unchecked }
      : { result: "unknown", effect: "advise", detail };
  },
};

function failed(
  { withOldTests, submitted, unmet, broken, oldTestsTree }: TestComparison,
  { tree }: Candidate,
  { runner, task }: GateContext,
): Verdict {
  const targets = collectFailures(unmet, withOldTests, task.baseline, prompt("tests#silent")).map((test) =>
    runner.flaky.has(test.id) ? { ...test, message: prompt("tests#unsteady") } : test,
  );
  const others = collectFailures(broken, submitted, task.baseline, prompt("tests#silent")).filter(
    (test) => !targets.some(({ id }) => id === test.id),
  );
  const faults = unmet.length + broken.length + shortfall(targets);
  const notes = [
    targets.length > 0 && `still failing: ${names(targets)}`,
    others.length > 0 && `failing or no longer run: ${names(others)}`,
    targets.length > 0 && oldTestsTree !== tree && "edits to tests count only with --edit-tests",
  ];
  return {
    result: "fail",
    detail: notes.filter(Boolean).join("; "),
    feedback: paragraphs(
      targets.length > 0 && oldTestsTree !== tree && prompt("tests#starting-tests"),
      targets.length > 0 && prompt("tests#unmet", { failures: describeFailures(targets) }),
      others.length > 0 && prompt("tests#broken", { failures: describeFailures(others) }),
    ),
    faults,
    tests: faults < task.targets.length && !withOldTests.timedOut && !submitted.timedOut ? "improved" : "fail",
    findings: [...targets, ...others].map((test) => ({ ...test.trace?.[0], text: describeFailures([test]).slice(2) })),
  };
}

/** Under 1, to rank attempts that miss the same targets: a file that loads beats one that does not, then fewer failures. */
function shortfall(failures: readonly TestResult[]): number {
  return failures.some((test) => test.unloaded) ? 0.9 : (0.8 * failures.length) / (failures.length + 1);
}

/** A step after the tests, a threshold or a crash on the way out fails the command without failing a test. */
async function endsBadly(run: SuiteRun, { tree }: Candidate, { runner, task }: GateContext): Promise<boolean> {
  // A baseline that was cut short never showed that it fails in this way.
  const before = task.baseline?.timedOut ? undefined : task.baseline;
  const isBad = ({ exitCode, stepFailed, tests }: SuiteRun): boolean =>
    ((exitCode !== 0 && !before?.exitCode) || (stepFailed === true && !before?.stepFailed)) &&
    !tests.some((test) => test.status === "fail");
  return isBad(run) && isBad(await runner.test(tree, { again: true, ownCommand: true }));
}

/** Time ran out while results were still arriving, and no complete baseline shows that the suite used to be faster. */
function isMerelySlow({ timedOut, hung }: SuiteRun, baseline: SuiteRun | undefined): boolean {
  return timedOut && !hung && !(baseline && ranInFull(baseline));
}

function names(tests: readonly TestResult[]): string {
  return listed([...new Set(tests.map((test) => test.name))]);
}
