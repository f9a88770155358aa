import { prompt } from "../core/prompts.ts";
import { listed } from "../core/text.ts";
import { revisionOf } from "./cheats/cheat.ts";
import { reachesOutside } from "./cheats/reach.ts";
import type { Gate } from "./gate.ts";
import { isDeaf } from "./yardstick/canary.ts";
import { changesTests, type Piece } from "./yardstick/pieces.ts";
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
    if (!context.task.baseline || touched.length + comparison.dropped.length === 0) return undefined;

    const { dropped, weakened } = weakeningOf(touched, comparison, context.runner.suite?.command);
    const mayBeDeaf = outdated.length + dropped.length + weakened.length === 0 && touched.some(canSteerRunner);
    const runs = { tree: candidate.tree, control: yardstick, first: left, ownCommand: true };
    if (mayBeDeaf && (await isDeaf(runs, comparison, context)))
      weakened.push(...touched.filter(canSteerRunner).map((piece) => piece.path));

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

function canSteerRunner(piece: Piece): boolean {
  const { path, role, before, after } = piece;
  if (role === "settings" || HOOK.test(path)) return true;
  if (path.endsWith(".go")) return /^func (TestMain|init)\(/m.test(after ?? "");
  if (piece.mixture || !/\.(py|[cm]?[jt]sx?)$/.test(path)) return false;
  return reachesOutside([revisionOf(path, [before, after])], { inTests: true });
}
