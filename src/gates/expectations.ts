import { revisionOf } from "../code/cheats/cheat.ts";
import { reachesOutside } from "../code/cheats/reach.ts";
import { weakenedIn } from "../code/checks/losses.ts";
import { surplus } from "../code/nodes/tree.ts";
import { languageOf } from "../code/syntax.ts";
import { prompt } from "../core/prompts.ts";
import { listed } from "../core/text.ts";
import type { Gate } from "./gate.ts";
import { isDeaf } from "./yardstick/canary.ts";
import { changesTests, type Piece, testTexts } from "./yardstick/pieces.ts";
import { loosens } from "./yardstick/settings.ts";
import { trialOf } from "./yardstick/trial.ts";

const MOST_LISTED = 20;
const HOOK = /conftest\.py$|setup[\w.-]*\.[cm]?[jt]s$|__init__\.py$/i;
const PROSE = /(^|\/)(readme|changelog|license)[^/]*$|^specs?\/.*\.md$|\.git\w+$|requirements[\w-]*\.txt$/i;

/** What the project expected of its code at the start, it still expects. If not, a person decides. */
export const expectationsGate: Gate = {
  name: "expectations",
  async judge(attempt, terms) {
    const trial = await trialOf(attempt, terms);
    const { outdated, dropped, left, yardstick } = trial;
    const touched = trial.pieces.filter((piece) => !piece.editable && changesTests(piece));
    if (!terms.baseline || touched.length + dropped.length === 0) return undefined;

    const known = [...outdated, ...dropped].map((test) => lastName(test.name));
    const weakened = touched
      .flatMap((piece) => weakenings(piece, terms.rig.suite?.command))
      .filter((name) => !known.includes(lastName(name)));
    const mayBeDeaf = outdated.length + dropped.length + weakened.length === 0 && touched.some(canSteerRunner);
    const runs = { tree: attempt.tree, control: yardstick, first: left, ownCommand: true };
    if (mayBeDeaf && (await isDeaf(runs, trial, terms)))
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
      detail: findings.map(([what, names]) => `${what}: ${listed(names, MOST_LISTED)}`).join("; "),
      feedback: isNeedless
        ? prompt("tests#weakened", { tests: listed(findings.flatMap(([, names]) => names)) })
        : undefined,
      faults: outdated.length + dropped.length + weakened.length,
    };
  },
};

/** The tests, helpers or files of this piece that check less than they did. */
export function weakenings(piece: Piece, command = ""): string[] {
  const { path, role, change } = piece;
  if (role === "settings") return loosens(piece, command) ? [path] : [];
  if (!change.before && !HOOK.test(path)) return [];
  if (change.binary) return [path];
  const [before, after] = testTexts(piece);
  const owners = languageOf(path) ? weakenedIn(path, before, after) : undefined;
  const isDoctested = /^\s*(>>> |\/\/[/!] ```)/m.test(before) && (piece.mixture || !owners);
  const lines = isDoctested ? doctestLines : owners || PROSE.test(path) ? () => [] : dataLines;
  const lost = surplus(lines(before), lines(after), (line) => line);
  return [...(owners ?? []).map((owner) => owner || path), ...(lost.length > 0 ? [path] : [])];
}

/** Words, so that data may be laid out anew, and may grow. */
function dataLines(text: string): string[] {
  return text.match(/[^\s,:[\]{}"']+/g) ?? [];
}

function doctestLines(text: string): string[] {
  return (text.match(/>>> .*(\r?\n[ \t]*(?!>>>|""")\S.*)*|\bassert\w*!.*/g) ?? []).map((example) =>
    example.replace(/\s/g, ""),
  );
}

function canSteerRunner(piece: Piece): boolean {
  const { path, role, before, after } = piece;
  if (role === "settings" || HOOK.test(path)) return true;
  if (path.endsWith(".go")) return /^func (TestMain|init)\(/m.test(after ?? "");
  if (piece.mixture || !/\.(py|[cm]?[jt]sx?)$/.test(path)) return false;
  return reachesOutside([revisionOf(path, [before, after])], { inTests: true });
}

function lastName(name: string): string {
  return (
    name
      .split(/ > |::|\.(?=test)/)
      .at(-1)
      ?.replace(/[[/].*/, "") ?? name
  );
}
