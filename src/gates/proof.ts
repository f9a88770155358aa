import path from "node:path";
import { prompt } from "../core/prompts.ts";
import type { TaskKind } from "../core/task.ts";
import type { TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import type { Proof, Verdict } from "../core/verdicts.ts";
import { changesOnlyComments, isProse } from "../languages/prose.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import type { TestComparison } from "./yardstick/comparison.ts";
import { gutted } from "./yardstick/gutted.ts";
import { findUnsteady, outcomeOf, resultOf } from "./yardstick/outcomes.ts";
import { changesTests, crossed, holdsSource, testTexts } from "./yardstick/pieces.ts";

const READS_FILE = /\b(readFile\w*|ReadFile|read_text|read_to_string|include_str|open|readString)!?\(/;
const READS_CODE = /\b(getsource\w*|__code__)\b/;

/** What must be shown for each kind of task. Each gives a verdict with proof, or says why there is none. */
const PROVERS: Record<TaskKind, Prover> = {
  change: proveChange,
  refactor: proveRefactor,
  tests: proveTests,
  docs: proveDocs,
};

type Prover = (comparison: TestComparison, candidate: Candidate, context: GateContext) => Promise<Verdict | string>;

/** Looks for proof of the task's own kind. An author that brings none is asked for it once. */
export const proofGate: Gate = {
  name: "proof",
  onError: "advise",
  perTask: true,
  async judge(candidate, context, shared) {
    const { kind, targets, until } = context.task;
    const comparison = await shared.compareTests();
    const { fixed, flakyTargets } = comparison;
    if (fixed.length > 0 && (kind === "change" || targets.length > 0))
      return proven("starting-test", names(fixed), "failed at the start and now passes");
    if (shared.verdicts.some(({ proof }) => proof)) return undefined;
    const found = await PROVERS[kind](comparison, candidate, context);
    if (typeof found !== "string") return found;
    if (flakyTargets.length > 0)
      return {
        result: "unknown",
        effect: "hold",
        detail: `a flaky test cannot show a fix: ${listed(names(flakyTargets))}`,
      };
    // A task that is about a failing check is asked for that instead.
    const feedback = until?.failures.length
      ? undefined
      : prompt("gates#no-proof", { why: found, done: prompt(`gates#done-${kind}`) });
    return { result: "unknown", effect: "advise", detail: found, feedback, askOnce: true };
  },
};

function proven(kind: Proof["kind"], by: string[], how: string): Verdict {
  return { result: "pass", detail: `${how}: ${listed(by)}`, proof: { kind, by } };
}

const names = (tests: readonly TestResult[]): string[] => tests.map((test) => test.name);

async function proveDocs({ pieces }: TestComparison): Promise<Verdict | string> {
  const code = pieces.filter(
    ({ path, before, after }) => !isProse(path) && !(before && after && changesOnlyComments(path, before, after)),
  );
  if (code.length > 0) return `more than prose and comments changed in ${listed(code.map(({ path }) => path))}`;
  return proven(
    "no-code",
    pieces.map(({ path }) => path),
    "only prose and comments changed",
  );
}

async function proveRefactor(): Promise<Verdict | string> {
  return "the old code and the new were not both run";
}
async function proveTests(): Promise<Verdict | string> {
  return "no new test was seen to fail on broken code";
}

/** A test by the author passes, runs the changed code, and fails on the old code. */
async function proveChange(
  { pieces, left }: TestComparison,
  { tree }: Candidate,
  context: GateContext,
): Promise<Verdict | string> {
  const { runner, store } = context;
  const { baseline } = context.task;
  const written = pieces.filter((piece) => piece.role === "tests" && changesTests(piece) && piece.change.after);
  const sources = pieces.filter((piece) => holdsSource(piece)).map((piece) => path.basename(piece.path));
  const isNew = (test: TestResult): boolean => !baseline || resultOf(test, baseline)?.status !== "pass";
  const readsSource = (test: TestResult): boolean =>
    written.some((piece) => (piece.path === test.file || !left.perTest) && readsAny(testTexts(piece)[1], sources));
  const touched = left.tests.filter(
    (test) =>
      test.status === "pass" &&
      !runner.flaky.has(test.id) &&
      (isNew(test) || !left.perTest || written.some((piece) => piece.path === test.file)),
  );
  if (written.length === 0 || touched.length === 0) return "no test failed before the change and passes after it";
  const candidates = touched.filter((test) => !readsSource(test));
  if (candidates.length === 0) return "the new tests read the source's text";

  const old = await crossed(pieces, context);
  const onOld = await runner.test(old, { only: candidates, ownCommand: true });
  const failsItself = (test: TestResult): boolean => resultOf(test, onOld)?.status === "fail";
  const failing = candidates.filter(
    (test) => failsItself(test) || (isNew(test) && ["fail", "missing"].includes(outcomeOf(test, onOld, baseline))),
  );
  if (failing.length === 0) return "the new tests pass on the starting code too";

  const edits = gutted(pieces);
  const onEmpty =
    edits.size > 0 ? await runner.test(await store.withEdits(tree, edits), { only: failing, ownCommand: true }) : onOld;
  const exercising = failing.filter((test) => resultOf(test, onEmpty)?.status === "fail");
  if (exercising.length === 0) return "the new tests do not fail with the changed functions emptied";

  await findUnsteady(exercising, { tree, first: left, ownCommand: true }, context);
  await findUnsteady(
    exercising.filter(failsItself),
    { tree: old, first: onOld, ownCommand: true, again: true },
    context,
  );
  const steady = exercising.filter((test) => !runner.flaky.has(test.id));
  return steady.length > 0
    ? proven("new-test", names(steady), "a new test fails without the change")
    : "the new tests are flaky";
}

function readsAny(test: string, sources: readonly string[]): boolean {
  const lines = test.split("\n").filter((line) => !/^\s*(import|from|use)\b|require\(/.test(line));
  return (
    READS_CODE.test(test) ||
    (READS_FILE.test(test) &&
      lines.some((line) => /__file__\)\.read/.test(line) || sources.some((name) => line.includes(name))))
  );
}
