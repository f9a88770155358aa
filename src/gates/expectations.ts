import { prompt } from "../core/prompts.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { listed, surplus } from "../core/text.ts";
import { findLanguage } from "../languages/table.ts";
import { NO_TESTS } from "../testing/test-runner.ts";
import type { GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import { hidesFailures } from "./starting-tests/canary.ts";
import { type ChangedFile, changesTests, hasSource, testTexts, withOldSource } from "./starting-tests/changed-files.ts";
import type { TestComparison } from "./starting-tests/comparison.ts";
import { findOutcome, findResult } from "./starting-tests/outcomes.ts";
import { findWeakening, SETUP_FILE } from "./test-edits/weakening.ts";

const MAX_LISTED = 20;

/** The tests still check everything that they checked at the start. If not, the user decides. */
export const expectationsGate: Gate = {
  name: "expectations",
  onError: "hold",
  perTask: true,
  async judge(candidate, context, shared) {
    const comparison = await shared.compareTests();
    const { outdated, submitted, oldTestsTree } = comparison;
    const touched = comparison.changedFiles.filter((changed) => !changed.editable && changesTests(changed));
    const allowed = comparison.changedFiles.filter((changed) => changed.editable && changesTests(changed));
    if (!context.task.baseline || touched.length + allowed.length + comparison.dropped.length === 0) return undefined;

    const { dropped, weakened } = findWeakening(touched, comparison, context.runner.suite?.command);
    const needsCanary = outdated.length + dropped.length + weakened.length === 0 && touched.some(canSteerRunner);
    const runs = { tree: candidate.tree, control: oldTestsTree, first: submitted, ownCommand: true };
    if (needsCanary && (await hidesFailures(runs, comparison, context)))
      weakened.push(...touched.filter(canSteerRunner).map((changed) => changed.path));

    const misused = await checkAllowedEdits(allowed, comparison, context);
    dropped.push(...misused.lost);
    weakened.push(...misused.weakened);

    const findings = Object.entries({
      "no longer pass as they were written": outdated.map((test) => test.name),
      "removed or skipped": dropped.map((test) => test.name),
      "check less than before": weakened,
    }).filter(([, names]) => names.length > 0);
    if (findings.length === 0) return { result: "pass", detail: "the starting tests check all that they did" };
    // Where the starting tests still pass, nothing called for the edit, and the author can take it back.
    const isNeedless = outdated.length === 0;
    const allow = touched.length > 0 ? ", or run again with --edit-tests" : "";
    const lift = `if that is intended, take the change with \`pawl accept\`${allow}`;
    return {
      result: "fail",
      effect: "hold",
      detail: [...findings.map(([what, names]) => `${what}: ${listed(names, MAX_LISTED)}`), lift].join("; "),
      feedback: isNeedless
        ? prompt("tests#weakened", { tests: listed(findings.flatMap(([, names]) => names)) })
        : undefined,
      faults: outdated.length + dropped.length + weakened.length,
    };
  },
};

/** Even where tests may be edited, none may be lost, or changed so that it passes on the old code and the new. */
async function checkAllowedEdits(
  allowed: ChangedFile[],
  comparison: TestComparison,
  context: GateContext,
): Promise<{ lost: TestResult[]; weakened: string[] }> {
  if (allowed.length === 0) return { lost: [], weakened: [] };
  const { baseline = NO_TESTS } = context.task;
  const { submitted, changedFiles } = comparison;
  const inEditedFiles = (run: SuiteRun): TestResult[] =>
    run.tests.filter(
      ({ file, status, unloaded }) => status !== "skip" && !unloaded && allowed.some(({ path }) => path === file),
    );
  const [before, after] = [inEditedFiles(baseline), inEditedFiles(submitted)];
  const gone = before.filter((test) => !after.some(({ id }) => id === test.id));
  // A test whose expectation changes is often renamed too, so a new test may stand for one that is gone.
  const lost = after.length < before.length ? gone : gone.filter((test) => findResult(test, submitted));
  if (!changedFiles.some(hasSource)) return { lost, weakened: [] };

  const { weakened } = findWeakening(allowed, { withOldTests: baseline, submitted, outdated: [], dropped: [] });
  if (weakened.length === 0) return { lost, weakened };
  const only = after.length > 0 ? after : undefined;
  const onOldCode = await context.runner.test(await withOldSource(changedFiles, context), { only, ownCommand: true });
  const failsOnOldCode = (test: TestResult): boolean => findOutcome(test, onOldCode, baseline) === "fail";
  const isJustified = (name: string): boolean => {
    const named = after.filter((test) => test.name.includes(name));
    return (named.length > 0 ? named : submitted.tests).some(failsOnOldCode);
  };
  return { lost, weakened: weakened.filter((name) => !isJustified(name)) };
}

function canSteerRunner(changed: ChangedFile): boolean {
  if (changed.role === "settings" || SETUP_FILE.test(changed.path)) return true;
  const reflection = findLanguage(changed.path)?.canary?.reflection;
  const [before = [], after = []] = testTexts(changed).map((text) =>
    text.split("\n").filter((line) => reflection?.test(line)),
  );
  return surplus(after, before).length > 0;
}
