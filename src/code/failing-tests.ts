import type { TestResult } from "../core/tests.ts";
import type { Source } from "./code-index.ts";
import { parse } from "./syntax.ts";
import { isTestPath } from "./test-paths.ts";

/** Lines counted from 1, both included. */
export interface Span {
  startLine: number;
  endLine: number;
}

const NEARBY_LINES = 8;

export function testFileOf({ file, trace = [] }: TestResult): string | undefined {
  return file ?? trace.findLast(({ path }) => isTestPath(path))?.path;
}

/** Where a failing test is written: found by its name, else by its trace, else, for a file that did not load, its head. */
export function testSpan(failure: TestResult, source: Source): Span | undefined {
  const line = failure.trace?.findLast(({ path }) => path === source.path)?.line;
  const holds = ({ startLine, endLine }: Span): boolean => line !== undefined && startLine <= line && line <= endLine;
  const named = failure.unloaded ? [] : [...namedFunctions(failure.name, source), ...titledCalls(failure.name, source)];
  const found = named.find(holds) ?? named[0] ?? source.definitions.findLast((d) => d.kind === "function" && holds(d));
  if (found) return found;
  if (line === undefined && !failure.unloaded) return undefined;
  return { startLine: Math.max(1, (line ?? 1) - NEARBY_LINES), endLine: (line ?? NEARBY_LINES) + NEARBY_LINES };
}

export function linesOf(lines: readonly string[], { startLine, endLine }: Span): string {
  return lines.slice(startLine - 1, endLine).join("\n");
}

/** As in `TestCart::test_total[2-3]`, `TestTotal/empty` and `cart::tests::adds`. */
function namedFunctions(name: string, { path, definitions }: Source): Span[] {
  // A script's tests have titles, whose words may also name its helpers.
  if (/\.[cm]?[jt]sx?$/.test(path)) return [];
  const words: string[] = name.replace(/[[(].*/s, "").match(/\w+/g) ?? [];
  const inGroup = ({ parent = "" }): number => Number(words.includes(parent));
  return definitions
    .filter((definition) => definition.kind === "function" && words.includes(definition.name))
    .sort((a, b) => inGroup(b) - inGroup(a) || b.name.length - a.name.length);
}

/** As in `it("adds up", () => {})`. The longest title that ends the name is the test's, and the rest are its groups. */
function titledCalls(name: string, { path, text }: Source): Span[] {
  const titles = [...text.matchAll(/\(\s*(["'`])((?:\\.|(?!\1)[^\\\n]){1,300})\1\s*,/g)]
    .map((match) => ({ at: match.index, title: (match[2] ?? "").replace(/\\(.)/g, "$1") }))
    .filter(({ title }) => name === title || name.endsWith(` ${title}`))
    .sort((a, b) => b.title.length - a.title.length);
  const root = titles.length > 0 ? parse(path, text) : undefined;
  return titles.slice(0, 50).flatMap(({ at }) => {
    const call = root?.descendantForIndex(at, at + 1).parent?.parent;
    return call ? [{ startLine: call.startPosition.row + 1, endLine: call.endPosition.row + 1 }] : [];
  });
}
