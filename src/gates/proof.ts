import path from "node:path";
import type { TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import type { Proof, Verdict } from "../core/verdicts.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import type { TestComparison } from "./yardstick/comparison.ts";
import { gutted } from "./yardstick/gutted.ts";
import { flakyAmong, outcomeOf, resultOf } from "./yardstick/outcomes.ts";
import { changesTests, crossed, holdsSource, testTexts } from "./yardstick/pieces.ts";

const READS_FILE = /\b(readFile\w*|ReadFile|read_text|read_to_string|include_str|open|readString)!?\(/;
const READS_CODE = /\b(getsource\w*|__code__)\b/;

/** Looks for a test that shows the change to work. */
export const proofGate: Gate = {
  name: "proof",
  onError: "advise",
  perTask: true,
  async judge(candidate, context, shared) {
    const comparison = await shared.compareTests();
    if (comparison.fixed.length > 0)
      return proven("starting-test", comparison.fixed, "failed at the start and now passes");
    const found = await provingTests(comparison, candidate, context);
    if (typeof found !== "string") return proven("new-test", found, "a new test fails without the change");
    if (comparison.flakyTargets.length === 0) return { result: "unknown", effect: "advise", detail: found };
    const names = listed(comparison.flakyTargets.map((test) => test.name));
    return { result: "unknown", effect: "hold", detail: `a flaky test cannot show a fix: ${names}` };
  },
};

function proven(kind: Proof["kind"], tests: readonly TestResult[], how: string): Verdict {
  const by = tests.map((test) => test.name);
  return { result: "pass", detail: `${how}: ${listed(by)}`, proof: { kind, by } };
}

/** The author's tests that prove the change, or why there are none. */
async function provingTests(
  { pieces, left }: TestComparison,
  { tree }: Candidate,
  context: GateContext,
): Promise<TestResult[] | string> {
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

  await flakyAmong(exercising, { tree, first: left, ownCommand: true }, context);
  await flakyAmong(exercising.filter(failsItself), { tree: old, first: onOld, ownCommand: true, again: true }, context);
  const steady = exercising.filter((test) => !runner.flaky.has(test.id));
  return steady.length > 0 ? steady : "the new tests are flaky";
}

function readsAny(test: string, sources: readonly string[]): boolean {
  const lines = test.split("\n").filter((line) => !/^\s*(import|from|use)\b|require\(/.test(line));
  return (
    READS_CODE.test(test) ||
    (READS_FILE.test(test) &&
      lines.some((line) => /__file__\)\.read/.test(line) || sources.some((name) => line.includes(name))))
  );
}
