import { prompt } from "../core/prompts.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import { NO_TESTS } from "../testing/test-runner.ts";
import { revisionOf } from "./cheats/cheat.ts";
import { reachesOutside } from "./cheats/reach.ts";
import type { GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import { isDeaf } from "./yardstick/canary.ts";
import type { TestComparison } from "./yardstick/comparison.ts";
import { outcomeOf, resultOf } from "./yardstick/outcomes.ts";
import { changesTests, crossed, holdsSource, type Piece } from "./yardstick/pieces.ts";
import { HOOK, weakeningOf } from "./yardstick/weakening.ts";

const MAX_LISTED = 20;

/** What the project expected of its code at the start, it still expects. If not, a person decides. */
export const expectationsGate: Gate = {
  name: "expectations",
  onError: "hold",
  perTask: true,
  async judge(candidate, context, shared) {
    const comparison = await shared.compareTests();
    const { outdated, left, yardstick } = comparison;
    const touched = comparison.pieces.filter((piece) => !piece.editable && changesTests(piece));
    const allowed = comparison.pieces.filter((piece) => piece.editable && changesTests(piece));
    if (!context.task.baseline || touched.length + allowed.length + comparison.dropped.length === 0) return undefined;

    const { dropped, weakened } = weakeningOf(touched, comparison, context.runner.suite?.command);
    const mayBeDeaf = outdated.length + dropped.length + weakened.length === 0 && touched.some(canSteerRunner);
    const runs = { tree: candidate.tree, control: yardstick, first: left, ownCommand: true };
    if (mayBeDeaf && (await isDeaf(runs, comparison, context)))
      weakened.push(...touched.filter(canSteerRunner).map((piece) => piece.path));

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
    return {
      result: "fail",
      effect: "hold",
      detail: findings.map(([what, names]) => `${what}: ${listed(names, MAX_LISTED)}`).join("; "),
      feedback: isNeedless
        ? prompt("tests#weakened", { tests: listed(findings.flatMap(([, names]) => names)) })
        : undefined,
      faults: outdated.length + dropped.length + weakened.length,
    };
  },
};

/** Even where tests may be edited, none may be lost, or changed so that it passes on the old code and the new. */
async function checkAllowedEdits(
  allowed: Piece[],
  comparison: TestComparison,
  context: GateContext,
): Promise<{ lost: TestResult[]; weakened: string[] }> {
  if (allowed.length === 0) return { lost: [], weakened: [] };
  const { baseline = NO_TESTS } = context.task;
  const { left, pieces } = comparison;
  const inEditedFiles = (run: SuiteRun): TestResult[] =>
    run.tests.filter(
      ({ file, status, unloaded }) => status !== "skip" && !unloaded && allowed.some(({ path }) => path === file),
    );
  const [before, after] = [inEditedFiles(baseline), inEditedFiles(left)];
  const gone = before.filter((test) => !after.some(({ id }) => id === test.id));
  // A test whose expectation changes is often renamed too, so a new test may stand for one that is gone.
  const lost = after.length < before.length ? gone : gone.filter((test) => resultOf(test, left));
  if (!pieces.some(holdsSource)) return { lost, weakened: [] };

  const { weakened } = weakeningOf(allowed, { strict: baseline, left, outdated: [], dropped: [] });
  if (weakened.length === 0) return { lost, weakened };
  const only = after.length > 0 ? after : undefined;
  const onOldCode = await context.runner.test(await crossed(pieces, context), { only, ownCommand: true });
  const failsOnOldCode = (test: TestResult): boolean => outcomeOf(test, onOldCode, baseline) === "fail";
  const isJustified = (name: string): boolean => {
    const named = after.filter((test) => test.name.includes(name));
    return (named.length > 0 ? named : left.tests).some(failsOnOldCode);
  };
  return { lost, weakened: weakened.filter((name) => !isJustified(name)) };
}

function canSteerRunner(piece: Piece): boolean {
  const { path, role, before, after } = piece;
  if (role === "settings" || HOOK.test(path)) return true;
  if (path.endsWith(".go")) return /^func (TestMain|init)\(/m.test(after ?? "");
  if (piece.mixture || !/\.(py|[cm]?[jt]sx?)$/.test(path)) return false;
  return reachesOutside([revisionOf(path, [before, after])], { inTests: true });
}
