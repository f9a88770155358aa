// Runs an attempt against the starting tests and against its own, once for all the gates that ask.

import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { canNarrow } from "../../suites/run.ts";
import type { Attempt, Terms } from "../gate.ts";
import { NO_TESTS, type WatchedRun } from "../rig.ts";
import {
  CHANCE,
  covers,
  flakyAmong,
  leaveToChance,
  type Outcome,
  outcomeOf,
  resultOf,
  resultsFor,
} from "./outcomes.ts";
import { changesTests, type Split, split } from "./pieces.ts";

export interface Trial extends Split {
  /** The new source under the starting tests. */
  strict: WatchedRun;
  /** The tree as the author left it. */
  left: SuiteRun;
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
  /** Targets that pass now and then on the starting code too. */
  flakyTargets: TestResult[];
}

/** From this length of a run, the targets are tried first. */
const SLOW_MS = 10_000;

const trials = new WeakMap<Attempt, Promise<Trial>>();

export function trialOf(attempt: Attempt, terms: Terms): Promise<Trial> {
  const trial = trials.get(attempt) ?? tryOut(attempt, terms);
  trials.set(attempt, trial);
  return trial;
}

async function tryOut(attempt: Attempt, terms: Terms): Promise<Trial> {
  const { rig, targets, start, baseline = NO_TESTS } = terms;
  const parts = await split(attempt, terms);
  const { yardstick, pieces } = parts;
  const edited = new Set(pieces.filter((piece) => piece.editable && changesTests(piece)).map((piece) => piece.path));
  const outcome = (test: TestResult, run: SuiteRun): Outcome => outcomeOf(test, run, baseline);
  const isGone = (test: TestResult, run: SuiteRun): boolean => ["missing", "skip"].includes(outcome(test, run));
  const isExcused = (test: TestResult, run: SuiteRun): boolean =>
    isGone(test, run) && [...edited].some((path) => covers(test, { ...test, file: path }));
  const lacking = (tests: TestResult[], run: SuiteRun): TestResult[] =>
    tests.filter((test) => outcome(test, run) !== "pass" && !isExcused(test, run));
  const none = { broken: [], outdated: [], dropped: [], fixed: [], flakyTargets: [] };

  if (baseline.milliseconds > SLOW_MS && targets.length > 0 && rig.suite && canNarrow(rig.suite)) {
    const early = await rig.test(yardstick, { only: targets });
    if (targets.every((test) => outcome(test, early) === "fail"))
      return { ...parts, ...none, strict: early, left: early, unmet: targets };
  }
  const strict = baseline.tests.length > 0 ? await rig.test(yardstick, { watch: parts.watched }) : NO_TESTS;

  // Each flip is seen twice, on both trees, before it counts.
  const wary = pieces.some(({ before = "", after = "" }) => CHANCE.test(after) && !CHANCE.test(before));
  const mended = baseline.tests.filter((test) => test.status === "fail" && outcome(test, strict) === "pass");
  const unsteady = await flakyAmong(mended, { tree: yardstick, first: strict, wary }, terms);
  const stillFailing = lacking(targets, strict);
  const suspects = mended.length > 0 && (await leaveToChance(stillFailing, start, terms)) ? stillFailing : [];
  const lucky = await flakyAmong(
    [...mended, ...suspects],
    { tree: start, first: baseline, wary: unsteady.length > 0 },
    terms,
  );
  const flakyTargets = among(targets, lucky);
  const unmet = without([...stillFailing, ...among(targets, unsteady)], lucky);

  const passed = baseline.tests.filter((test) => test.status === "pass");
  // A name that holds the time or a random value is gone from the next run even if nothing has changed.
  const missing = (tests: TestResult[], run: SuiteRun): TestResult[] =>
    tests.filter((test) => outcome(test, run) === "missing");
  const renamed = await flakyAmong(missing(lacking(passed, strict), strict), { tree: start, first: baseline }, terms);
  const hasNewName = (test: TestResult): boolean =>
    !resultOf(test, baseline) && renamed.some(({ file }) => file === test.file);
  const worse = without(lacking(passed, strict), renamed);
  const failing = worse.filter((test) => resultOf(test, strict)?.status === "fail");
  const regressed = without(worse, await flakyAmong(failing, { tree: yardstick, first: strict }, terms));
  const failingAnew = strict.tests.filter((test) => test.status === "fail" && hasNewName(test));
  if (unmet.length + failingAnew.length > 0)
    return { ...parts, ...none, strict, left: strict, unmet, broken: [...regressed, ...failingAnew] };

  const isSame = yardstick === attempt.tree && baseline.tests.length > 0;
  const left = isSame ? strict : await rig.test(attempt.tree, { ownCommand: true });
  const tolerated = [...without(baseline.tests, targets).filter((test) => test.status === "fail"), ...lucky];
  const isTolerated = (test: TestResult): boolean =>
    tolerated.some((old) => old.id === test.id || (old.unloaded && covers(old, test) && !resultOf(test, baseline)));
  const red = without(
    left.tests.filter((test) => test.status === "fail" && !isTolerated(test)),
    without(worse, regressed),
  );
  const unconfirmed = without(red, isSame ? failing : []).filter((test) => !test.unloaded && !hasNewName(test));
  const reallyRed = without(
    red,
    await flakyAmong(unconfirmed, { tree: attempt.tree, first: left, ownCommand: !isSame }, terms),
  );
  // With the tests untouched, only the source can have silenced them. A single case may have gone with its data.
  const silenced = regressed.filter(
    (test) =>
      isSame &&
      isGone(test, left) &&
      (resultOf(test, left) || !left.tests.some((other) => other.id.startsWith(`${test.id.split("::")[0]}::`))),
  );
  const broken = [
    ...reallyRed,
    ...silenced,
    ...without(targets, lucky).filter((test) => isGone(test, left) && !isExcused(test, left)),
  ];

  const ran = strict.tests.filter((test) => test.status !== "skip" && !test.unloaded && !hasNewName(test));
  const outdated = isSame ? [] : regressed;
  return {
    ...parts,
    strict,
    left,
    unmet,
    broken,
    outdated,
    dropped: without([...regressed, ...ran.filter((test) => isGone(test, left))], outdated),
    fixed: mended.filter((test) => !rig.flaky.has(test.id) && outcome(test, left) === "pass"),
    flakyTargets,
  };
}

/** What a run says of tests that should have passed: their failures, or else the tests themselves, marked as silent. */
export function failuresOf(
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
