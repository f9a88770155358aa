// Which of a change's lines the tests ran.
import { diffArrays } from "diff";
import { prompt } from "../core/prompts.ts";
import type { Place, SuiteRun } from "../core/tests.ts";
import { listed, paragraphs, plural } from "../core/text.ts";
import { type Definition, definitions, outermost } from "../languages/definitions.ts";
import { changesOnlyComments } from "../languages/prose.ts";
import { withSyntax } from "../languages/syntax.ts";
import { findLanguage } from "../languages/table.ts";
import { range } from "../testing/coverage.ts";
import { matchTests } from "../testing/select.ts";
import type { Gate } from "./gate.ts";
import { holdsSource, type Piece, sourceText } from "./yardstick/pieces.ts";

export interface ChangeCoverage {
  /** The ids of the tests that ran a changed line, or may have. */
  ranBy: Set<string>;
  /** Those of them that certainly did. */
  certainlyRanBy: Set<string>;
  /** Changed code took effect as its file loaded, as a constant does, so any test may depend on it. */
  atImport: boolean;
  unrun: Place[];
  /** Functions that the change wrote whole and that nothing called. */
  unrunFunctions: NamedPlace[];
  unmeasured: { path: string; reason: string }[];
}

type NamedPlace = Place & { name: string };
type LineRange = Pick<Definition, "startLine" | "endLine">;

/** Blank, a comment, or only brackets. */
const NO_CODE = /^[\s(){}[\];,]*(\/[/*].*|[*#]( .*)?|\*\/)?\s*$/;
/** Tests seldom call these, and that is no sign of unfinished work. */
const SELDOM_TESTED_NAME = /^(main|init|toString|String|Error|__\w+__)$/;
const SELDOM_TESTED_PATH =
  /(^|\/)(docs?|examples?|samples?|demos?|bench(marks?)?|scripts?|tools|migrations)\/|\.config\.\w+$/i;
const UNFINISHED = /\b(TODO|FIXME)\b|\b(todo|unimplemented)!/;
const NOT_IMPLEMENTED = /not.?(yet )?implemented/i;
/** A statement that does no work. */
const IDLE = /^[\s{]*(pass\b|\.\.\.|raise |throw |panic\(|todo!|unimplemented!|return\b(?![^/#]*[\w)\]][(.[]))/;
const MAX_DIFF_MILLISECONDS = 2000;

/** Holds a change that has an untested function or a stub, or that leaves a test of the changed code failing. */
export const coverageGate: Gate = {
  name: "coverage",
  onError: "advise",
  perTask: true,
  async judge(_, { config, runner }, shared) {
    const { pieces, left } = await shared.compareTests();
    if (changedCode(pieces).length === 0) return undefined;
    const { unrun, unrunFunctions, unmeasured, certainlyRanBy } = changeCoverage(pieces, left);
    const excused = new Set(config.known_failing.flatMap((pattern) => matchTests(left.tests, pattern)));
    const failing = left.tests.filter(
      (test) =>
        test.status === "fail" && certainlyRanBy.has(test.id) && !runner.flaky.has(test.id) && !excused.has(test),
    );
    const show = (places: NamedPlace[]): string[] => places.map(({ name, path, line }) => `${name} (${path}:${line})`);
    const problems = [
      { key: "stub", what: "not implemented", names: show(changedCode(pieces).flatMap(findStubs)) },
      { key: "unrun", what: "no test calls", names: show(unrunFunctions) },
      { key: "still-failing", what: "runs the changed code and still fails", names: failing.map(({ name }) => name) },
    ].filter(({ names }) => names.length > 0);
    const unchecked = unmeasured.map(({ path, reason }) => `Which lines of ${path} ran is not known: ${reason}.`);

    if (problems.length > 0) {
      const found = problems.map(({ what, names }) => `${what}: ${listed(names)}`).join("; ");
      return {
        result: "fail",
        effect: "hold",
        detail: `${found}; if that is intended, take the change with \`pawl accept\``,
        feedback: paragraphs(...problems.map(({ key, names }) => prompt(`coverage#${key}`, { names: listed(names) }))),
        askOnce: true,
        unrun,
        unchecked,
      };
    }
    if (unmeasured.length === changedCode(pieces).length)
      return { result: "unknown", effect: "advise", detail: `not measured: ${unmeasured[0]?.reason}`, unchecked };
    const ran = unrun.length > 0 ? `no test ran ${plural(unrun.length, "changed line")}` : "every changed line ran";
    const others = unmeasured.length > 0 ? `, but ${plural(unmeasured.length, "file")} could not be measured` : "";
    return { result: "pass", detail: ran + others, unrun, unchecked };
  },
};

/** The files for which a run of the tests should record coverage. */
export function coveredPaths(pieces: readonly Piece[]): string[] {
  return changedCode(pieces).flatMap(({ path }) => (findLanguage(path)?.statement ? path : []));
}

/** `run` must have recorded `coveredPaths(pieces)`. */
export function changeCoverage(pieces: readonly Piece[], run: SuiteRun): ChangeCoverage {
  const result: ChangeCoverage = {
    ...{ ranBy: new Set(), certainlyRanBy: new Set(), atImport: false },
    ...{ unrun: [], unrunFunctions: [], unmeasured: [] },
  };
  const oldCode = pieces.map(({ before = "" }) => withoutSpaces(before)).join("\n");
  for (const piece of changedCode(pieces)) {
    const { path, before = "", after = "" } = piece;
    const file = run.coverage?.[path];
    if (!file?.measured) {
      const reason = findLanguage(path)?.statement ? "no test ran" : "Pawl has no coverage for its language";
      result.unmeasured.push({ path, reason: file?.reason ?? reason });
      continue;
    }
    const source = sourceText(piece, after);
    const { added, besideRemoved } = changedLines(sourceText(piece, before), source);
    const functions = outermost(definitions(path, source)).filter(({ kind }) => kind === "function");
    const statements = findStatements(path, source);
    const isInStatement = (line: number): boolean => statements.some((one) => hasLine(one, line));

    // Where a signature changed, or a line is gone, the whole function stands for the change.
    const touched = [...added, ...besideRemoved];
    const indirect = [...besideRemoved, ...added.filter((line) => !isInStatement(line))];
    const wholly = functions.filter((one) => indirect.some((line) => hasLine(one, line)));
    const changed = new Set([...touched, ...wholly.flatMap(({ startLine, endLine }) => range(startLine, endLine))]);
    for (const { tests, exact } of file.runs.filter(({ lines }) => lines.some((line) => changed.has(line))))
      for (const id of tests) for (const ids of [result.ranBy, ...(exact ? [result.certainlyRanBy] : [])]) ids.add(id);

    const ran = new Set([...file.atImport, ...file.runs.flatMap(({ lines }) => lines)]);
    const wasRun = ({ startLine, endLine }: LineRange): boolean =>
      range(startLine, endLine).some((line) => ran.has(line));
    const isOutsideFunctions = (line: number): boolean => !functions.some((one) => hasLine(one, line));
    result.atImport ||=
      touched.some(isOutsideFunctions) || file.atImport.some((line) => changed.has(line) && isInStatement(line));

    for (const line of added) {
      const statement = statements.findLast((one) => hasLine(one, line));
      if (statement && !wasRun(statement)) result.unrun.push({ path, line });
    }
    for (const one of SELDOM_TESTED_PATH.test(path) ? [] : functions) {
      const own = statements.filter(({ startLine }) => hasLine(one, startLine));
      const isWritten = own.length > 0 && own.every(({ startLine }) => added.includes(startLine));
      // A small edit to an old one-liner, or a function that only moved, is not new code.
      const isOld =
        (own.length === 1 && before.includes(one.name)) || oldCode.includes(withoutSpaces(bodyText(one, source)));
      if (isWritten && !isOld && !own.some(wasRun) && !SELDOM_TESTED_NAME.test(one.name))
        result.unrunFunctions.push({ path, line: one.startLine, name: one.name });
    }
  }
  return result;
}

/** The changed source files that still exist, apart from those where only comments changed. */
function changedCode(pieces: readonly Piece[]): Piece[] {
  return pieces.filter((piece) => {
    const { path, before = "", after } = piece;
    if (after === undefined || !holdsSource(piece) || !findLanguage(path) || /\.(d\.\w*ts|pyi)$/.test(path))
      return false;
    return !changesOnlyComments(path, sourceText(piece, before), sourceText(piece, after));
  });
}

/** Line numbers in `after`, without comments and blank lines. */
function changedLines(before: string, after: string): { added: number[]; besideRemoved: number[] } {
  const [old = [], now = []] = [before, after].map((text) => text.split("\n").map((line) => line.trimEnd()));
  const everything = [{ added: true, removed: false, value: now }];
  const hunks = diffArrays(old, now, { timeout: MAX_DIFF_MILLISECONDS }) ?? everything;
  const [added, besideRemoved]: [number[], number[]] = [[], []];
  const hasCode = (text: string): boolean => !NO_CODE.test(text);
  let line = 1;
  for (const [at, { value, ...hunk }] of hunks.entries()) {
    if (hunk.added) for (const [index, text] of value.entries()) if (hasCode(text)) added.push(line + index);
    const isReplaced = hunks[at + 1]?.added && hunks[at + 1]?.value.some(hasCode);
    if (hunk.removed && value.some(hasCode) && !isReplaced) besideRemoved.push(line - 1, line);
    if (!hunk.removed) line += value.length;
  }
  return { added, besideRemoved };
}

/** A statement comes before those inside it. */
function findStatements(path: string, text: string): LineRange[] {
  const { statement, isDocstring } = findLanguage(path) ?? {};
  const found = withSyntax(path, text, (root) =>
    root
      .descendantsOfType(root.tree.language.types.filter((type) => statement?.test(type)))
      .filter((node) => !isDocstring?.(node) && !/^(\.\.\.|["']use \w+["'];?|\w+: [^=]+)$/.test(node.text))
      .filter((node) => node.parent?.type !== "ambient_declaration")
      .map((node) => ({ startLine: node.startPosition.row + 1, endLine: node.endPosition.row + 1 })),
  );
  return found ?? [];
}

/** New functions that say they are unfinished, and do no more than return a literal or throw. */
function findStubs(piece: Piece): NamedPlace[] {
  const source = sourceText(piece, piece.after ?? "");
  const stubs = definitions(piece.path, source).filter((one) => {
    const text = source.slice(one.start, one.end);
    // In a class, "not implemented" is how an abstract method is written.
    const isMarked = UNFINISHED.test(text) || (!one.parent && NOT_IMPLEMENTED.test(text));
    const code = bodyText(one, source)
      .replace(/""".*?"""/s, "")
      .split("\n")
      .filter((line) => !NO_CODE.test(line));
    const isIdle = code.length <= 1 && code.every((line) => IDLE.test(line));
    return one.kind === "function" && isMarked && isIdle && !piece.before?.includes(text);
  });
  return stubs.map(({ name, startLine }) => ({ path: piece.path, line: startLine, name }));
}

function bodyText({ body }: Definition, source: string): string {
  return body ? source.slice(body.start, body.end) : "";
}

function hasLine({ startLine, endLine }: LineRange, line: number): boolean {
  return startLine <= line && line <= endLine;
}

function withoutSpaces(text: string): string {
  return text.replace(/\s+/g, "");
}
