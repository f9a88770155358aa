// Which of a change's lines the tests ran.
import { diffArrays } from "diff";
import type { Place, SuiteRun } from "../../core/tests.ts";
import { type Definition, definitions, outermost } from "../../languages/definitions.ts";
import { withSyntax } from "../../languages/syntax.ts";
import { findLanguage } from "../../languages/table.ts";
import { range } from "../../testing/coverage.ts";
import { type ChangedFile, changedCode, sourceText } from "./changed-files.ts";

export interface ChangeCoverage {
  /** The ids of the tests that ran a changed line, or may have. */
  ranBy: Set<string>;
  /** Those of them that certainly did. */
  certainlyRanBy: Set<string>;
  /** Changed code took effect as its file loaded, as a constant does, so any test may depend on it. */
  atImport: boolean;
  unrun: Place[];
  /** Functions that the change wrote whole and that nothing called. */
  unrunFunctions: (NamedPlace & { statements: number })[];
  unmeasured: { path: string; reason: string }[];
}

export type NamedPlace = Place & { name: string };
type LineRange = Pick<Definition, "startLine" | "endLine">;

/** Blank, a comment, or only brackets. */
export const NO_CODE = /^[\s(){}[\];,]*(\/[/*].*|[*#]( .*)?|\*\/)?\s*$/;
/** Tests seldom call these, and that is no sign of unfinished work. */
const SELDOM_TESTED_NAME = /^(main|init|toString|String|Error|__\w+__)$/;
const SELDOM_TESTED_PATH =
  /(^|\/)(docs?|examples?|samples?|demos?|bench(marks?)?|scripts?|tools|migrations)\/|\.config\.\w+$/i;
const MAX_DIFF_MILLISECONDS = 2000;

/** `run` must have recorded `coveredPaths(changedFiles)`. */
export function changeCoverage(changedFiles: readonly ChangedFile[], run: SuiteRun): ChangeCoverage {
  const result: ChangeCoverage = {
    ...{ ranBy: new Set(), certainlyRanBy: new Set(), atImport: false },
    ...{ unrun: [], unrunFunctions: [], unmeasured: [] },
  };
  const oldCode = changedFiles.map(({ before = "" }) => withoutSpaces(before)).join("\n");
  for (const edited of changedCode(changedFiles)) {
    const { path, before = "", after = "" } = edited;
    const file = run.coverage?.[path];
    if (!file?.measured) {
      const reason = findLanguage(path)?.statement ? "no test ran" : "Pawl has no coverage for its language";
      result.unmeasured.push({ path, reason: file?.reason ?? reason });
      continue;
    }
    const source = sourceText(edited, after);
    const { added, besideRemoved } = changedLines(sourceText(edited, before), source);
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
        result.unrunFunctions.push({ path, line: one.startLine, name: one.name, statements: own.length });
    }
  }
  return result;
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

export function bodyText({ body }: Definition, source: string): string {
  return body ? source.slice(body.start, body.end) : "";
}

function hasLine({ startLine, endLine }: LineRange, line: number): boolean {
  return startLine <= line && line <= endLine;
}

function withoutSpaces(text: string): string {
  return text.replace(/\s+/g, "");
}
