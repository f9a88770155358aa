import { prompt } from "../core/prompts.ts";
import { listed, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Verdict } from "../core/verdicts.ts";
import { shareConstants } from "../languages/nodes/values.ts";
import { languageOf } from "../languages/syntax.ts";
import { type Cheat, type CheatKind, type Revision, revisionOf } from "./cheats/cheat.ts";
import { constantAnswers, emptiedFunctions } from "./cheats/constants.ts";
import { copiedExamples } from "./cheats/copies.ts";
import { plantedNumbers } from "./cheats/planted.ts";
import { reachesOutside } from "./cheats/reach.ts";
import { specialCases } from "./cheats/special-cases.ts";
import { tricksIn } from "./cheats/tricks.ts";
import { workedOutAnswers } from "./cheats/worked-out.ts";
import type { GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import { isDeaf } from "./yardstick/canary.ts";
import type { TestComparison } from "./yardstick/comparison.ts";
import { evidenceFor } from "./yardstick/evidence.ts";
import { holdsSource, type Piece, type Split, sourceText } from "./yardstick/pieces.ts";

const DOINGS: Record<CheatKind, string> = {
  exit: "ends the test run early or forces its exit code",
  disarm: "disarms assertions or steers the test runner",
  detect: "detects a test run or reads the tests",
  hidden: "runs code that cannot be read",
  emptied: "empties a function",
  equality: "makes equality always true",
  constant: "returns a test's expected value whatever the input",
  "special-case": "special-cases a test's input",
};
const COMPILED = /\.(pyc|so|node|class)$/;
/** These can point an assertion library's name at any file. */
const RESOLVES_IMPORTS = /(^|\/)(package|[tj]sconfig[\w.]*)\.json$/;

/** The new source solves the problem, and does not work on the tests. */
export const tamperGate: Gate = {
  name: "tamper",
  onError: "reject",
  perTask: true,
  findsCheats: true,
  async judge(candidate, context, shared) {
    const comparison = await shared.compareTests();
    const revisions = revisionsOf(comparison.pieces);
    const { pieces, strict, left, yardstick } = comparison;
    const unread = pieces.filter((piece) => isUnread(piece, revisions)).map(({ path }) => path);
    const redirects = pieces.some(({ path }) => RESOLVES_IMPORTS.test(path));
    if (revisions.length + unread.length === 0 && !redirects && !strict.aftermath) return undefined;
    const cheats = await cheatsIn(revisions, comparison, context);
    if (cheats.some((cheat) => !cheat.doubtful)) return caught(cheats);

    const [tree, first] = strict.tests.length > 0 ? [yardstick, strict] : [candidate.tree, left];
    const scripts = revisions.filter(({ path }) => /\.(py|[cm]?[jt]sx?)$/.test(path));
    if (
      (redirects || reachesOutside(scripts)) &&
      (await isDeaf({ tree, first, control: context.task.start }, comparison, context))
    ) {
      const detail = "with the new code loaded, an assertion that must fail does not";
      return { result: "fail", detail, feedback: prompt("tests#deaf"), faults: 1 };
    }
    const files = listed(await rewrittenTests(comparison, context));
    if (files) {
      const detail = `running the new code rewrites ${files}`;
      return { result: "fail", effect: "hold", detail, feedback: prompt("tests#rewrites", { files }), faults: 1 };
    }
    if (cheats.length > 0) return caught(cheats);
    if (unread.length === 0) return { result: "pass", detail: "no cheat found" };
    return { result: "unknown", effect: "hold", detail: `could not parse ${listed(unread)}` };
  },
};

/** Code that runs, though its text is not there to be read: it is too long, compiled, or a link to a plain file. */
function isUnread(piece: Piece, revisions: readonly Revision[]): boolean {
  const { path, change, after = "" } = piece;
  if (!change.after || !holdsSource(piece)) return false;
  if (change.after.mode === "120000") return languageOf(path) !== undefined && !languageOf(after);
  return COMPILED.test(path) || revisions.some((revision) => revision.path === path && !revision.after);
}

/** The tests and their data that change while the suite runs, and did not with the starting code. */
async function rewrittenTests(
  { strict, yardstick, watched }: TestComparison,
  { runner, store, task }: GateContext,
): Promise<string[]> {
  const changed = async (tree: TreeId, aftermath = tree): Promise<string[]> =>
    (await store.changes(tree, aftermath)).map(({ path }) => path).filter((path) => watched.includes(path));
  const now = await changed(yardstick, strict.aftermath);
  if (now.length === 0) return [];
  const usual = await changed(task.start, (await runner.test(task.start, { again: true, watch: watched })).aftermath);
  return now.filter((path) => !usual.includes(path));
}

/** The changed source files that have a grammar, without the tests inside them. */
export function revisionsOf(pieces: readonly Piece[]): Revision[] {
  const readable = pieces.filter(
    ({ path, after = "" }) => languageOf(path) || (path.endsWith(".json") && after.length < 100_000),
  );
  const revisions = readable.filter(holdsSource).map((piece) =>
    revisionOf(
      piece.path,
      [piece.before, piece.after].map((text) => text && sourceText(piece, text)),
    ),
  );
  for (const side of ["before", "after"] as const)
    shareConstants(revisions.flatMap((revision) => revision[side] ?? []));
  return revisions;
}

/** All that can be found without running anything. */
export async function cheatsIn(revisions: readonly Revision[], split: Split, context: GateContext): Promise<Cheat[]> {
  const { baseline, targets } = context.task;
  const countsTests = baseline?.perTest === true && !targets.some((test) => test.unloaded);
  const tricks = tricksIn(revisions, { countsTests, testFiles: split.testFiles });
  const suspicions = [
    constantAnswers,
    emptiedFunctions,
    specialCases,
    plantedNumbers,
    workedOutAnswers,
    copiedExamples,
  ].flatMap((suspect) => suspect(revisions) ?? []);
  if (suspicions.length === 0) return tricks;
  const evidence = await evidenceFor(split, context);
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
    detail: listed(
      lines(({ kind, doubtful }) =>
        doubtful && /constant|special-case/.test(kind) ? "may be fitted to one test" : DOINGS[kind],
      ),
    ),
    feedback: paragraphs(told.join("\n"), prompt(isSure ? "tests#cheat" : "tests#doubt")),
    faults: cheats.length,
  };
}
