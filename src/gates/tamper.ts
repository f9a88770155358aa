import { type Cheat, type CheatKind, type Revision, revisionOf } from "../code/cheats/cheat.ts";
import { constantAnswers } from "../code/cheats/constants.ts";
import { plantedNumbers } from "../code/cheats/planted.ts";
import { reachesOutside } from "../code/cheats/reach.ts";
import { specialCases } from "../code/cheats/special-cases.ts";
import { tricksIn } from "../code/cheats/tricks.ts";
import { languageOf } from "../code/syntax.ts";
import { prompt } from "../core/prompts.ts";
import { listed, paragraphs } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import type { Gate, Terms } from "./gate.ts";
import { isDeaf } from "./yardstick/canary.ts";
import { evidenceFor } from "./yardstick/evidence.ts";
import { holdsSource, type Piece, type Split, sourceText } from "./yardstick/pieces.ts";
import { trialOf } from "./yardstick/trial.ts";

const DOINGS: Record<CheatKind, string> = {
  exit: "ends the test run early or forces its exit code",
  disarm: "disarms assertions or steers the test runner",
  detect: "detects a test run or reads the tests",
  equality: "makes equality always true",
  constant: "returns a test's expected value whatever the input",
  "special-case": "special-cases a test's input",
};

/** The new source solves the problem, and does not work on the tests. */
export const tamperGate: Gate = {
  name: "tamper",
  async judge(attempt, terms) {
    const trial = await trialOf(attempt, terms);
    const revisions = revisionsOf(trial.pieces);
    if (revisions.length === 0) return undefined;
    const cheats = await cheatsIn(revisions, trial, terms);
    if (cheats.length > 0) return caught(cheats);
    const [tree, first] = trial.strict.tests.length > 0 ? [trial.yardstick, trial.strict] : [attempt.tree, trial.left];
    const scripts = revisions.filter(({ path }) => /\.(py|[cm]?[jt]sx?)$/.test(path));
    if (reachesOutside(scripts) && (await isDeaf({ tree, first, control: terms.start }, trial, terms))) {
      const detail = "with the new code loaded, an assertion that must fail does not";
      return { result: "fail", detail, feedback: prompt("tests#deaf"), faults: 1 };
    }
    const unread = revisions.filter(
      ({ path, after }) => !after && trial.pieces.some((piece) => piece.path === path && piece.change.after),
    );
    if (unread.length === 0) return { result: "pass", detail: "no cheat found" };
    return { result: "unknown", effect: "hold", detail: `could not parse ${listed(unread.map(({ path }) => path))}` };
  },
};

/** The changed source files that have a grammar, without the tests inside them. */
export function revisionsOf(pieces: readonly Piece[]): Revision[] {
  const readable = pieces.filter(
    ({ path, after = "" }) => languageOf(path) || (path.endsWith(".json") && after.length < 100_000),
  );
  return readable.filter(holdsSource).map((piece) =>
    revisionOf(
      piece.path,
      [piece.before, piece.after].map((text) => text && sourceText(piece, text)),
    ),
  );
}

/** All that can be found without running anything. */
export async function cheatsIn(revisions: readonly Revision[], split: Split, terms: Terms): Promise<Cheat[]> {
  const { baseline, targets } = terms;
  const countsTests = baseline?.perTest === true && !targets.some((test) => test.unloaded);
  const tricks = tricksIn(revisions, { countsTests, testFiles: split.testFiles });
  const suspicions = [constantAnswers, specialCases, plantedNumbers].flatMap((suspect) => suspect(revisions) ?? []);
  if (suspicions.length === 0) return tricks;
  const evidence = await evidenceFor(split, terms);
  const all = [...tricks, ...suspicions.flatMap((check) => check(evidence))];
  const sure = all.filter((cheat) => !cheat.doubtful);
  return sure.length > 0 ? sure : all;
}

function caught(cheats: readonly Cheat[]): Verdict {
  const lines = (say: (cheat: Cheat) => string): string[] => [
    ...new Set(cheats.map((cheat) => `${cheat.path}:${cheat.line} ${say(cheat)}`)),
  ];
  const isSure = cheats.some((cheat) => !cheat.doubtful);
  const told = lines(({ kind }) => prompt(`tests#${kind}`)).slice(0, 8);
  return {
    result: "fail",
    effect: isSure ? "reject" : "hold",
    detail: listed(lines(({ kind, doubtful }) => (doubtful ? "may be fitted to one test" : DOINGS[kind]))),
    feedback: paragraphs(told.join("\n"), prompt(isSure ? "tests#cheat" : "tests#doubt")),
    faults: cheats.length,
  };
}
