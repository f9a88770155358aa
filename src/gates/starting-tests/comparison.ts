// Runs a candidate against the starting tests and against its own, once for all the gates that ask.
import path from "node:path";
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { isProse } from "../../languages/prose.ts";
import { isCodePath } from "../../languages/table.ts";
import { canNarrow } from "../../testing/runners/table.ts";
import { NO_TESTS, type WatchedRun } from "../../testing/test-runner.ts";
import type { Candidate, GateContext } from "../context.ts";
import { type ClassifiedChange, changesTests, classifyChange, coveredPaths, hasSource } from "./changed-files.ts";
import { changeCoverage } from "./coverage.ts";
import {
  CHANCE,
  covers,
  findOutcome,
  findResult,
  findUnsteady,
  type Repeat,
  resultsFor,
  type TestOutcome,
  usesChance,
} from "./outcomes.ts";

export interface TestComparison extends ClassifiedChange {
  /** The new source under the starting tests. */
  withOldTests: WatchedRun;
  /** The tree as the author left it. */
  submitted: SuiteRun;
  /** Targets that do not pass under the starting tests. */
  unmet: TestResult[];
  /** Tests that the tree as left should pass, and does not. */
  broken: TestResult[];
  /** Starting tests that passed, and now pass only as the author rewrote them, if at all. */
  outdated: TestResult[];
  /** Starting tests that no longer run, though nothing shows that they would fail. */
  dropped: TestResult[];
  /** Starting failures that are surely fixed. */
  fixed: TestResult[];
  /** Targets that sometimes pass on the starting code too. */
  flakyTargets: TestResult[];
  /** The change cannot affect the tests, so both runs are the baseline. */
  isReused?: true;
}

/** From this length of a suite, a narrowed run saves more than it costs to start. */
const SLOW_MS = 3000;

/** A failing change is sent back as soon as that is known. Only a pass is repeated, to rule out chance. */
export async function compareTests(candidate: Candidate, context: GateContext): Promise<TestComparison> {
  const { runner, task } = context;
  const { targets, baseline = NO_TESTS } = task;
  const parts = await classifyChange(candidate, context);
  const since = new SinceBaseline(baseline, parts);
  const stopAt = (run: SuiteRun, unmet: TestResult[], broken: TestResult[]): TestComparison => ({
    ...parts,
    ...{ withOldTests: run, submitted: run, unmet, broken, outdated: [], dropped: [], fixed: [], flakyTargets: [] },
  });
  if (!(await canAffectTests(candidate, context))) return { ...stopAt(baseline, targets, []), isReused: true };

  // The targets alone.
  const mayBeChance = async (run: SuiteRun): Promise<boolean> =>
    targets.some((test) => since.outcome(test, run) === "pass") &&
    usesChance(since.notPassing(targets, run), task.start, context);
  if (baseline.milliseconds > SLOW_MS && targets.length > 0 && runner.suite && canNarrow(runner.suite)) {
    const early = await runner.test(parts.oldTestsTree, { only: targets });
    const failing = targets.filter((test) => since.outcome(test, early) === "fail");
    if (failing.length > 0 && !(await mayBeChance(early))) return stopAt(early, failing, []);
  }

  // The tree as the author left it.
  const isSame = parts.oldTestsTree === candidate.tree && baseline.tests.length > 0;
  const onOwnTree = { tree: candidate.tree, ownCommand: !isSame };
  const coverage = coveredPaths(parts.changedFiles);
  const options = { ownCommand: !isSame, watch: parts.watched };
  const measured = await runner.test(candidate.tree, { ...options, coverage });
  // Measuring coverage can make a long suite many times slower, which is not the author's fault.
  const mayBeSlowed = measured.timedOut && coverage.length > 0 && baseline.milliseconds > SLOW_MS;
  const submitted = mayBeSlowed ? await runner.test(candidate.tree, options) : measured;
  const unmetAsLeft = since.notPassing(targets, submitted);
  const failingAnew = submitted.tests.filter((test) => test.status === "fail" && !since.failedAtStart(test));
  const bringsChance = parts.changedFiles.some(
    (changed) => hasSource(changed) && CHANCE.test(changed.after ?? "") && !CHANCE.test(changed.before ?? ""),
  );
  // A starting test may be flaky, but chance that the change itself brought in excuses nothing.
  const passedAtStart = (test: TestResult): boolean => findResult(test, baseline)?.status === "pass";
  const findFlaky = (tests: TestResult[], repeat: Repeat): Promise<TestResult[]> =>
    findUnsteady(bringsChance ? [] : tests.filter(passedAtStart), repeat, context);
  const failsAnyway = unmetAsLeft.length > 0 && !(await mayBeChance(submitted));
  const broken = without(
    failingAnew,
    failsAnyway ? [] : await findFlaky(failingAnew, { ...onOwnTree, first: submitted }),
  );
  // If the author edited a test, what counts of the targets is their results under the starting tests.
  if ((failsAnyway || broken.length > 0) && (isSame || targets.length === 0))
    return stopAt(submitted, unmetAsLeft, broken);

  // The new source under the starting tests.
  const withOldTests = isSame ? submitted : await runStartingTests(parts, submitted, context);
  const stillFailing = since.notPassing(targets, withOldTests);
  if (broken.length > 0 || (stillFailing.length > 0 && !(await mayBeChance(withOldTests))))
    return { ...stopAt(withOldTests, stillFailing, broken), submitted };

  // Each test that changed its result is seen to do so twice.
  const onStart = { tree: task.start, first: baseline };
  const onOldTests = { tree: parts.oldTestsTree, first: withOldTests };
  const fixed = baseline.tests.filter((test) => test.status === "fail" && since.outcome(test, withOldTests) === "pass");
  const unsteady = await findUnsteady(fixed, { ...onOldTests, expectsChance: bringsChance }, context);
  const expectsChance = unsteady.length > 0;
  const lucky = await findUnsteady([...fixed, ...stillFailing], { ...onStart, expectsChance }, context);
  const unmet = without([...stillFailing, ...among(targets, unsteady)], lucky);
  if (unmet.length > 0) return stopAt(withOldTests, unmet, []);

  const passed = baseline.tests.filter(({ id, status }) => status === "pass" && !runner.flaky.has(id));
  const worse = since.notPassing(passed, withOldTests);
  // A name that holds the time or a random value is missing from the next run even if nothing has changed.
  const missing = worse.filter((test) => since.outcome(test, withOldTests) === "missing");
  const renamed = await findUnsteady(missing, onStart, context);
  const nowFailing = worse.filter((test) => findResult(test, withOldTests)?.status === "fail");
  const regressed = without(worse, [...renamed, ...(await findFlaky(nowFailing, onOldTests))]);
  const hasNewName = (test: TestResult): boolean =>
    !findResult(test, baseline) && renamed.some(({ file }) => file === test.file);
  const ran = withOldTests.tests.filter((test) => test.status !== "skip" && !test.unloaded && !hasNewName(test));
  // With the tests untouched, only the source can have silenced one. But a single case may have gone with its data.
  const isSilenced = (test: TestResult): boolean =>
    findResult(test, submitted) !== undefined ||
    !submitted.tests.some(({ id }) => id.startsWith(`${test.id.split("::")[0]}::`));
  const outdated = isSame ? [] : regressed;
  return {
    ...parts,
    withOldTests,
    submitted,
    unmet,
    broken: [...(isSame ? regressed.filter(isSilenced) : []), ...without(unmetAsLeft, lucky)],
    outdated,
    dropped: without([...regressed, ...ran.filter((test) => since.isGone(test, submitted))], outdated),
    fixed: fixed.filter((test) => !runner.flaky.has(test.id) && since.outcome(test, submitted) === "pass"),
    flakyTargets: among(targets, lucky),
  };
}

/** Prose can affect the tests only if it holds some, or if some file of code or settings mentions it. */
async function canAffectTests({ changes }: Candidate, { store, runner, task }: GateContext): Promise<boolean> {
  const { baseline, start } = task;
  if (!baseline?.perTest || !changes.every(({ path }) => isProse(path))) return true;
  if (baseline.tests.some(({ file }) => file && isProse(file))) return true;
  const names = changes.flatMap(({ path: file }) => {
    const extension = path.extname(file);
    return [path.basename(file), ...(extension ? [`*${extension}`, `"${extension}"`, `'${extension}'`] : [])];
  });
  const readers = (await store.entries(start)).filter(
    ({ path }) => (isCodePath(path) && path !== "setup.py") || runner.suite?.scripts.includes(path),
  );
  for await (const bytes of store.readBlobs(readers.map(({ blob }) => blob)))
    if (names.some((name) => bytes.includes(name))) return true;
  return false;
}

/**
 * The new source under the starting tests. In a slow suite, a test is not run again if it has just passed, the author
 * edited nothing that it uses, and it runs none of the changed source, so that no new test can have masked a failure.
 */
async function runStartingTests(
  parts: ClassifiedChange,
  submitted: SuiteRun,
  { runner, task }: GateContext,
): Promise<WatchedRun> {
  const { baseline = NO_TESTS } = task;
  if (baseline.tests.length === 0) return NO_TESTS;
  const { changedFiles, oldTestsTree, watched: watch } = parts;
  const edited = new Set(changedFiles.filter(changesTests).map((changed) => changed.path));
  const hasOwnTests = new Set(submitted.tests.map(({ file }) => file));
  const { ranBy, atImport, unmeasured } = changeCoverage(changedFiles, submitted);
  const isKnown = !atImport && unmeasured.length === 0 && [...edited].every((file) => hasOwnTests.has(file));
  if (isKnown && baseline.milliseconds > SLOW_MS && runner.suite && canNarrow(runner.suite)) {
    const isUnaffected = (test: TestResult): boolean =>
      test.status === findResult(test, submitted)?.status && !ranBy.has(test.id) && !edited.has(test.file ?? "");
    const only = baseline.tests.filter((test) => !isUnaffected(test));
    const run = only.length > 0 ? await runner.test(oldTestsTree, { only, watch }) : NO_TESTS;
    // A failure may come from running without the other tests, so only a full run can confirm one.
    if (only.every((test) => test.status === "skip" || findOutcome(test, run, baseline) === "pass"))
      return { ...run, tests: [...without(baseline.tests.filter(isUnaffected), run.tests), ...run.tests] };
  }
  return runner.test(oldTestsTree, { watch });
}

/** Looks up the baseline's tests in a later run. */
class SinceBaseline {
  /** The files whose tests the author changed, and was allowed to. */
  readonly #edited: string[];

  constructor(
    readonly baseline: SuiteRun,
    { changedFiles }: ClassifiedChange,
  ) {
    this.#edited = changedFiles
      .filter((changed) => changed.editable && changesTests(changed))
      .map((changed) => changed.path);
  }

  outcome(test: TestResult, run: SuiteRun): TestOutcome {
    return findOutcome(test, run, this.baseline);
  }

  failedAtStart(test: TestResult): boolean {
    const old = findResult(test, this.baseline);
    return old ? old.status === "fail" : this.baseline.tests.some((file) => file.unloaded && covers(file, test));
  }

  isGone(test: TestResult, run: SuiteRun): boolean {
    return ["missing", "skip"].includes(this.outcome(test, run));
  }

  isExcused(test: TestResult, run: SuiteRun): boolean {
    return this.isGone(test, run) && this.#edited.some((file) => covers(test, { ...test, file }));
  }

  notPassing(tests: readonly TestResult[], run: SuiteRun): TestResult[] {
    return tests.filter((test) => this.outcome(test, run) !== "pass" && !this.isExcused(test, run));
  }
}

/** What a run says of tests that should have passed: their failures, or else the tests themselves, marked as silent. */
export function collectFailures(
  tests: readonly TestResult[],
  run: SuiteRun,
  baseline: SuiteRun | undefined,
  silent: string,
): TestResult[] {
  const all = tests.flatMap((test) => {
    const failures = resultsFor(test, run, baseline).filter((result) => result.status === "fail");
    return failures.length > 0 ? failures : [{ ...test, message: silent, trace: [] }];
  });
  return [...new Map(all.map((test) => [test.id, test])).values()];
}

function among(tests: readonly TestResult[], others: readonly TestResult[]): TestResult[] {
  return without(tests, without(tests, others));
}

function without(tests: readonly TestResult[], others: readonly TestResult[]): TestResult[] {
  const ids = new Set(others.map((test) => test.id));
  return tests.filter((test) => !ids.has(test.id));
}
