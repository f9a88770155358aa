import type { TestResult } from "../core/tests.ts";
import { parse } from "../languages/syntax.ts";
import { isTestPath } from "../languages/test-paths.ts";
import type { IndexedSource } from "./code-index.ts";
import { holds, type Span } from "./passages.ts";

const NEARBY_LINES = 8;
const MAX_NAMESAKES = 200;
const SCRIPT = /\.[cm]?[jt]sx?$/;
const TITLE = /\(\s{0,200}(["'`])((?:\\.|(?!\1)[^\\\n]){1,300})\1\s{0,200},/g;

export function testFileOf({ file, trace = [] }: TestResult): string | undefined {
  return file ?? trace.findLast(({ path }) => isTestPath(path))?.path;
}

/** Where a failing test is written: found by its name, else by its trace, else, if its file did not load, the head. */
export function testSpan(failure: TestResult, source: IndexedSource): Span | undefined {
  const line = failure.trace?.findLast(({ path }) => path === source.path)?.line;
  const isTraced = (span: Span): boolean => holds(span, line ?? 0);
  const named = failure.unloaded ? [] : (SCRIPT.test(source.path) ? titledCalls : namedFunctions)(failure.name, source);
  const found =
    named.find(isTraced) ??
    named[0] ??
    source.definitions.findLast((definition) => definition.kind === "function" && isTraced(definition));
  if (found) return { startLine: found.startLine, endLine: found.endLine };
  if (line !== undefined) return { startLine: Math.max(1, line - NEARBY_LINES), endLine: line + NEARBY_LINES };
  return failure.unloaded && { startLine: 1, endLine: 2 * NEARBY_LINES };
}

/** As in `TestCart::test_total[2-3]`, `TestTotal/empty` and `cart::tests::adds`. */
function namedFunctions(name: string, { definitions }: IndexedSource): Span[] {
  const words: string[] = name.replace(/[[(].*/s, "").match(/[\p{L}\d_]+/gu) ?? [];
  const inGroup = ({ parent = "" }): number => Number(words.includes(parent));
  return definitions
    .filter((definition) => definition.kind === "function" && words.includes(definition.name))
    .sort((a, b) => inGroup(b) - inGroup(a) || b.name.length - a.name.length);
}

/** As in `it("adds up", () => {})`. A test's name ends with its title, after the titles of the groups around it. */
function titledCalls(name: string, { path, text }: IndexedSource): Span[] {
  const titles = [...text.matchAll(TITLE)]
    .map((match) => ({ at: match.index, title: (match[2] ?? "").replace(/\\(.)/g, "$1") }))
    .filter(({ title }) => name.includes(title));
  const root = titles.length > 0 ? parse(path, text) : undefined;
  const calls = titles.slice(0, MAX_NAMESAKES).flatMap(({ at, title }) => {
    const call = root?.descendantForIndex(at, at + 1)?.parent?.parent;
    return call ? [{ title, startLine: call.startPosition.row + 1, endLine: call.endPosition.row + 1 }] : [];
  });
  const explained = (test: Span): number =>
    calls.reduce((sum, call) => sum + (holds(call, test.startLine) ? call.title.length : 0), 0);
  return calls.filter(({ title }) => ` ${name}`.endsWith(` ${title}`)).sort((a, b) => explained(b) - explained(a));
}
