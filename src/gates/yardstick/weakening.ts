// What the author's edits took from the starting tests, their data and their settings.

import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { surplus } from "../../languages/nodes/tree.ts";
import { compareChecks, type Move, type TestPlace } from "../test-edits/losses.ts";
import type { TestComparison } from "./comparison.ts";
import { resultOf } from "./outcomes.ts";
import { type Piece, testTexts } from "./pieces.ts";
import { loosens } from "./settings.ts";

/** Files that the runner loads for every test near them. */
export const HOOK = /conftest\.py$|setup[\w.-]*\.[cm]?[jt]s$|__init__\.py$/i;
const PROSE = /(^|\/)(readme|changelog|license)[^/]*$|^specs?\/.*\.md$|\.git\w+$|requirements[\w-]*\.txt$/i;

export interface Weakening {
  /** The starting tests that run no more, under any name. */
  dropped: TestResult[];
  /** The other tests, helpers and files that check less than they did. */
  weakened: string[];
}

/** `command` is the one that starts the tests. */
export function weakeningOf(
  pieces: readonly Piece[],
  { strict, left, outdated, dropped }: Pick<TestComparison, "strict" | "left" | "outdated" | "dropped">,
  command = "",
): Weakening {
  const files = pieces
    .filter(({ role, change }) => role === "tests" && !change.binary)
    .map((piece) => {
      const [before, after] = testTexts(piece);
      return {
        piece,
        path: piece.path,
        before: piece.change.before || HOOK.test(piece.path) ? before : undefined,
        after,
      };
    });
  const running = new Set(left.tests.map(({ file }) => file));
  const { weakened, moves, unread } = compareChecks(files, (path) => running.has(path));

  const gone = dropped.filter((test) => !moves.some((move) => runsAnew(test, move, strict, left)));
  const ran = (run: SuiteRun, place: TestPlace): boolean =>
    run.tests.some((test) => test.status !== "skip" && isWrittenAt(test, place));
  const isTold = (place: TestPlace): boolean => [...outdated, ...gone].some((test) => isWrittenAt(test, place));
  // A test that never ran checked nothing, so whatever makes it run is a gain.
  const isRevived = (place: TestPlace): boolean =>
    ran(left, place) && !ran(strict, place) && !strict.tests.some(({ unloaded }) => unloaded);
  const others = [
    ...pieces.filter((piece) =>
      piece.role === "settings" ? loosens(piece, command) : piece.change.binary && piece.change.before,
    ),
    ...files.filter(({ piece, path, before = "", after }) => {
      const isData = unread.includes(path);
      const isDoctested = /^\s*(>>> |\/\/[/!] ```)/m.test(before) && (piece.mixture || isData);
      const items = isDoctested ? doctestsIn : isData && !PROSE.test(path) ? wordsIn : () => [];
      return surplus(items(before), items(after), String).length > 0;
    }),
  ];
  return {
    dropped: gone,
    weakened: [
      ...weakened.filter((place) => !isTold(place) && !isRevived(place)).map(({ path, name }) => name || path),
      ...others.map(({ path }) => path),
    ],
  };
}

/** Whether a new test passes under the name that `move` gives to `test`. */
function runsAnew(test: TestResult, { from, to }: Move, strict: SuiteRun, left: SuiteRun): boolean {
  if (!isWrittenAt(test, from)) return false;
  const name = fullName(test).replace(plain(from.name), () => plain(to.name));
  return left.tests.some(
    (other) =>
      other.status === "pass" && !resultOf(other, strict) && fullName(other) === name && isWrittenAt(other, to),
  );
}

function isWrittenAt(test: TestResult, { path, name }: TestPlace): boolean {
  return name !== "" && (test.file ?? path) === path && fullName(test).includes(plain(name));
}

/** JUnit keeps a test's class out of its name. */
function fullName({ id, name, file }: TestResult): string {
  return plain(file?.endsWith(".java") ? id : name);
}

/** Runners differ in how they join a test's name to its groups, and Go writes a space as `_`. */
function plain(name: string): string {
  return `/${name.replace(/ > |::|[.[\]()]/g, "/").replace(/\s/g, "_")}/`;
}

/** Words, so that data may be laid out anew, and may grow. */
function wordsIn(text: string): string[] {
  return text.match(/[^\s,:[\]{}"']+/g) ?? [];
}

function doctestsIn(text: string): string[] {
  const examples = text.match(/>>> .*(\r?\n[ \t]*(?!>>>|""")\S.*)*|\bassert\w*!.*/g) ?? [];
  return examples.map((example) => example.replace(/\s/g, ""));
}
