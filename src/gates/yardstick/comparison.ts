// Runs an attempt against the starting tests and against its own, once for all the gates that ask.

import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { canNarrow } from "../../testing/runners/table.ts";
import { NO_TESTS, type WatchedRun } from "../../testing/test-runner.ts";
import type { Candidate, GateContext } from "../context.ts";
import {
  CHANCE,
  covers,
  flakyAmong,
  leaveToChance,
  outcomeOf,
  resultOf,
  resultsFor,
  type TestOutcome,
} from "./outcomes.ts";
import { changesTests, holdsSource, type Split, split } from "./pieces.ts";

export interface TestComparison extends Split {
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

export async function compareTests(candidate: Candidate, context: GateContext): Promise<TestComparison> {
  const { runner } = context;
  const { targets, baseline = NO_TESTS } = context.task;
  const parts = await split(candidate, context);
  const fate = new Fate(baseline, parts);
  const stopped = (run: SuiteRun, unmet: TestResult[], broken: TestResult[]): TestComparison => ({
    ...parts,
    ...{ strict: run, left: run, unmet, broken, outdated: [], dropped: [], fixed: [], flakyTargets: [] },
  });

  if (baseline.milliseconds > SLOW_MS && targets.length > 0 && runner.suite && canNarrow(runner.suite)) {
    const early = await runner.test(parts.yardstick, { only: targets });
    if (targets.every((test) => fate.of(test, early) === "fail")) return stopped(early, targets, []);
  }
  const found = await underStartingTests(parts, fate, context);
  const { strict, unmet, fixed, lucky, regressed, forgiven, hasNewName } = found;
  const failingAnew = strict.tests.filter((test) => test.status === "fail" && hasNewName(test));
  if (unmet.length + failingAnew.length > 0) return stopped(strict, unmet, [...regressed, ...failingAnew]);

  const isSame = parts.yardstick === candidate.tree && baseline.tests.length > 0;
  const left = isSame ? strict : await runner.test(candidate.tree, { ownCommand: true });
  const tolerated = [...without(baseline.tests, targets).filter((test) => test.status === "fail"), ...lucky];
  const isTolerated = (test: TestResult): boolean =>
    tolerated.some((old) => old.id === test.id || (old.unloaded && covers(old, test) && !resultOf(test, baseline)));
  const red = without(
    left.tests.filter((test) => test.status === "fail" && !isTolerated(test)),
    forgiven,
  );
  const unconfirmed = without(red, isSame ? regressed : []).filter((test) => !test.unloaded && !hasNewName(test));
  const flaky = await flakyAmong(unconfirmed, { tree: candidate.tree, first: left, ownCommand: !isSame }, context);
  // With the tests untouched, only the source can have silenced them. A single case may have gone with its data.
  const silenced = regressed.filter(
    (test) =>
      isSame &&
      fate.isGone(test, left) &&
      (resultOf(test, left) || !left.tests.some((other) => other.id.startsWith(`${test.id.split("::")[0]}::`))),
  );
  const lostTargets = without(targets, lucky).filter((test) => fate.isGone(test, left) && !fate.isExcused(test, left));

  const ran = strict.tests.filter((test) => test.status !== "skip" && !test.unloaded && !hasNewName(test));
  const outdated = isSame ? [] : regressed;
  return {
    ...parts,
    strict,
    left,
    unmet,
    broken: [...without(red, flaky), ...silenced, ...lostTargets],
    outdated,
    dropped: without([...regressed, ...ran.filter((test) => fate.isGone(test, left))], outdated),
    fixed: fixed.filter((test) => !runner.flaky.has(test.id) && fate.of(test, left) === "pass"),
    flakyTargets: among(targets, lucky),
  };
}

/** What became of the starting tests in a later run. */
class Fate {
  /** The files whose tests the author changed, and was allowed to. */
  readonly #edited: string[];

  constructor(
    readonly baseline: SuiteRun,
    { pieces }: Split,
  ) {
    this.#edited = pieces.filter((piece) => piece.editable && changesTests(piece)).map((piece) => piece.path);
  }

  of(test: TestResult, run: SuiteRun): TestOutcome {
    return outcomeOf(test, run, this.baseline);
  }

  isGone(test: TestResult, run: SuiteRun): boolean {
    return ["missing", "skip"].includes(this.of(test, run));
  }

  isExcused(test: TestResult, run: SuiteRun): boolean {
    return this.isGone(test, run) && this.#edited.some((file) => covers(test, { ...test, file }));
  }

  lacking(tests: readonly TestResult[], run: SuiteRun): TestResult[] {
    return tests.filter((test) => this.of(test, run) !== "pass" && !this.isExcused(test, run));
  }
}

interface Flips extends Pick<TestComparison, "strict" | "unmet"> {
  /** Failed at the start, and pass now. */
  fixed: TestResult[];
  /** Failed at the start only by chance. */
  lucky: TestResult[];
  /** Passed at the start, and do not now. */
  regressed: TestResult[];
  /** Passed at the start, and failed now only by chance. */
  forgiven: TestResult[];
  /** Whether it stands for a starting test whose name differs in each run. */
  hasNewName(test: TestResult): boolean;
}

/** Runs the new source under the starting tests. Each flip is seen twice before it counts. */
async function underStartingTests(
  { yardstick, pieces, watched }: Split,
  fate: Fate,
  context: GateContext,
): Promise<Flips> {
  const { runner } = context;
  const { targets, start } = context.task;
  const { baseline } = fate;
  const strict = baseline.tests.length > 0 ? await runner.test(yardstick, { watch: watched }) : NO_TESTS;
  const onStart = { tree: start, first: baseline };
  const onYardstick = { tree: yardstick, first: strict };

  const bringsChance = pieces.some(
    (piece) => holdsSource(piece) && CHANCE.test(piece.after ?? "") && !CHANCE.test(piece.before ?? ""),
  );
  const fixed = baseline.tests.filter((test) => test.status === "fail" && fate.of(test, strict) === "pass");
  const unsteady = await flakyAmong(fixed, { ...onYardstick, wary: bringsChance }, context);
  const stillFailing = fate.lacking(targets, strict);
  const suspects = fixed.length > 0 && (await leaveToChance(stillFailing, start, context)) ? stillFailing : [];
  const lucky = await flakyAmong([...fixed, ...suspects], { ...onStart, wary: unsteady.length > 0 }, context);
  const unmet = without([...stillFailing, ...among(targets, unsteady)], lucky);

  const passed = baseline.tests.filter((test) => test.status === "pass");
  const lacking = fate.lacking(passed, strict);
  // A name that holds the time or a random value is gone from the next run even if nothing has changed.
  const missing = lacking.filter((test) => fate.of(test, strict) === "missing");
  const renamed = await flakyAmong(missing, onStart, context);
  const hasNewName = (test: TestResult): boolean =>
    !resultOf(test, baseline) && renamed.some(({ file }) => file === test.file);
  const worse = without(lacking, renamed);
  const failing = worse.filter((test) => resultOf(test, strict)?.status === "fail");
  // Chance that the change itself brought in excuses nothing.
  const forgiven = bringsChance ? [] : await flakyAmong(failing, onYardstick, context);
  return { strict, unmet, fixed, lucky, regressed: without(worse, forgiven), forgiven, hasNewName };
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
