// Reads a task and its failing tests for hints about which code is at fault.
import { scanTerms } from "../core/search-terms.ts";
import type { Place, TestResult } from "../core/tests.ts";
import { clip } from "../core/text.ts";
import { pathSuffixes } from "../languages/language.ts";
import { parse } from "../languages/syntax.ts";
import { languageFamily } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import type { Query } from "./bm25.ts";
import type { CodeIndex } from "./code-index.ts";
import { hasLine, type IndexedSource, type Span, spanText } from "./excerpt.ts";

/** What is known about the fault before any code is chosen. */
export interface Clues {
  /** The files of the failing tests, each with the places of those tests. */
  tests: { source: IndexedSource; spans: Span[] }[];
  /** The failures' traces, innermost place first. */
  traces: Place[][];
  /** The places that the task and the failures' messages point to. */
  places: Place[];
  /** The files that the task names, with a weight of 1 where only one file fits. */
  namedFiles: Map<string, number>;
  /** The task, the failures and the source of the failing tests. */
  text: string;
  query: Query;
  /** The names in `text`: 1 for those written as code, and less for plain words. */
  names: Map<string, number>;
}

const MAX_FAILURES = 12;
const MAX_TASK_CHARS = 40_000;
const MAX_FAILURE_CHARS = 2000;
const SATURATION = 3;
const PLAIN_WORD_WEIGHT = 0.2;
const TEMPLATE_PATH = /(^|\/)(issue_templates?(\/[^/]+|\.md)|bug[-_]report\.md)$/i;
const VERSION_LINE = /^[\s*"-]{0,9}[\w .*()-]{1,40}"?(:|==| )[\s*"]{0,9}(v?\d+\.\d[\w.+-]{0,40}|None)["*,\s]{0,9}$/;
const FRAME_LINE = /^\s*at \S.{0,500}:\d+\)*\s*$/;
const PLACE = /(?<![\w@./-])([\w@./-]{1,400}\.[a-z]{1,4})(?::|#L|"?,? line )(\d{1,7})/gi;
const MIN_REPORT_LINES = 4;
const NEARBY_LINES = 8;
const MAX_SAME_TITLES = 200;
const TITLE = /\(\s{0,200}(["'`])((?:\\.|(?!\1)[^\\\n]){1,300})\1\s{0,200},/g;

export async function gatherClues(index: CodeIndex, fullTask: string, allFailures: TestResult[]): Promise<Clues> {
  const task = clip(fullTask, MAX_TASK_CHARS);
  const failures = allFailures.slice(0, MAX_FAILURES);
  const sources = await index.sources([...new Set(failures.flatMap((failure) => findTestFile(failure) ?? []))]);
  const findSpans = (source: IndexedSource): Span[] =>
    failures.flatMap((failure) => (findTestFile(failure) === source.path && findTestSpan(failure, source)) || []);
  const tests = sources.map((source) => ({ source, spans: findSpans(source) }));
  const shorten = (part = ""): string => clip(part, MAX_FAILURE_CHARS);
  const stripped = await stripBoilerplate(task, index);
  const text = [
    stripped,
    ...failures.flatMap(({ name, message }) => [shorten(name), shorten(message)]),
    ...tests.flatMap(({ source, spans }) => spans.map((span) => shorten(spanText(source, span)))),
  ].join("\n");
  const untraced = failures.flatMap(({ trace, message }) => (trace?.length ? [] : shorten(message)));
  return {
    tests,
    traces: failures.map(({ trace = [] }) => trace),
    places: findPlaces([task, ...untraced].join("\n"), index),
    namedFiles: findNamedFiles(stripped, index),
    text,
    query: buildQuery(text),
    names: weighNames(text),
  };
}

function buildQuery(text: string): Query {
  const query: Query = new Map();
  scanTerms(Buffer.from(text), (term) => query.set(term, (query.get(term) ?? 0) + 1));
  for (const [term, count] of query) query.set(term, (count * (SATURATION + 1)) / (count + SATURATION));
  return query;
}

function weighNames(text: string): Map<string, number> {
  const names = new Map<string, number>();
  for (const { 0: name, index } of text.matchAll(/[A-Za-z_$][\w$]*/g)) {
    const isCode =
      /[.`]/.test(text[index - 1] ?? "") || /[(`]/.test(text[index + name.length] ?? "") || /_|[a-z][A-Z]/.test(name);
    names.set(name, Math.max(names.get(name) ?? 0, isCode ? 1 : PLAIN_WORD_WEIGHT));
  }
  return names;
}

/** Removes what a pasted bug report is padded with: HTML comments, versions, stack frames and the issue template. */
async function stripBoilerplate(task: string, index: CodeIndex): Promise<string> {
  if (task.split("\n").length < MIN_REPORT_LINES) return task;
  const templates = await index.sources([...index.files.keys()].filter((path) => TEMPLATE_PATH.test(path)));
  const boilerplate = new Set(templates.flatMap(({ text }) => text.split("\n").map(normalizeLine)));
  return task
    .replace(/<!--.{0,2000}?-->/gs, "")
    .split("\n")
    .filter((line) => !boilerplate.has(normalizeLine(line)) && !VERSION_LINE.test(line) && !FRAME_LINE.test(line))
    .join("\n");
}

/** The places that a task points to, as in `cart.js:12`. If they are a stack trace, the innermost is first. */
function findPlaces(task: string, index: CodeIndex): Place[] {
  const written = [...task.replaceAll("\\", "/").matchAll(PLACE)];
  const paths = written.map(([, path = ""]) => path);
  const find = pathMatcher(index.files.keys(), paths);
  const places = written.flatMap(([, word = "", line]) => {
    const [path, other] = find(word);
    return path && !other ? [{ path, line: Number(line) }] : [];
  });
  return task.includes("most recent call last") ? places.reverse() : places;
}

/** The files that a task names. Where a name fits several files, they share its weight. */
function findNamedFiles(task: string, index: CodeIndex): Map<string, number> {
  const written = (task.replaceAll("\\", "/").match(/[\p{L}\d_@./-]+/gu) ?? [])
    .filter((word) => word.length < 500 && /\.\w|file$/.test(word))
    .map((word) => word.replace(/\.+$/, ""));
  const find = pathMatcher(index.files.keys(), written);
  const shares = new Map<string, number>();
  for (const word of new Set(written)) {
    const paths = find(word);
    for (const path of paths) shares.set(path, Math.max(shares.get(path) ?? 0, 1 / paths.length));
  }
  return shares;
}

/** Matches each written path, which may come from another machine, to the files with the longest common suffix. */
function pathMatcher(paths: Iterable<string>, written: readonly string[]): (word: string) => string[] {
  const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1).toLowerCase();
  const byName = new Map(written.map((word) => [nameOf(word), [] as string[]]));
  if (byName.size > 0) for (const path of paths) byName.get(nameOf(path))?.push(path);
  return (word) => {
    const sameName = byName.get(nameOf(word)) ?? [];
    for (const tail of pathSuffixes(word.toLowerCase().replace(/^(\.{1,2}\/)+/, ""))) {
      const exact = sameName.filter((path) => path.toLowerCase() === tail);
      if (exact.length > 0) return exact;
      // A file of the same name in another folder is another file.
      if (!tail.includes("/") && /\w\//.test(word)) break;
      const ending = sameName.filter((path) => path.toLowerCase().endsWith(`/${tail}`));
      if (ending.length > 0) return ending;
    }
    return [];
  };
}

function normalizeLine(line: string): string {
  return line.replace(/^\s*(label|description):|[^\p{L}\d]/gu, "").toLowerCase();
}

function findTestFile({ file, trace = [] }: TestResult): string | undefined {
  return file ?? trace.findLast(({ path }) => isTestPath(path))?.path;
}

/** Locates a failing test by its name, or else by its trace. For a file that did not load, gives its first lines. */
function findTestSpan(failure: TestResult, source: IndexedSource): Span | undefined {
  const line = failure.trace?.findLast(({ path }) => path === source.path)?.line;
  const isTraced = (span: Span): boolean => hasLine(span, line ?? 0);
  const findByName = languageFamily(source.path) === "javascript" ? findTitledCalls : findNamedFunctions;
  const named = failure.unloaded ? [] : findByName(failure.name, source);
  const found =
    named.find(isTraced) ??
    named[0] ??
    source.definitions.findLast((definition) => definition.kind === "function" && isTraced(definition));
  if (found) return { startLine: found.startLine, endLine: found.endLine };
  if (line !== undefined) return { startLine: Math.max(1, line - NEARBY_LINES), endLine: line + NEARBY_LINES };
  return failure.unloaded && { startLine: 1, endLine: 2 * NEARBY_LINES };
}

/** As in `TestCart::test_total[2-3]`, `TestTotal/empty` and `cart::tests::adds`. */
function findNamedFunctions(name: string, { definitions }: IndexedSource): Span[] {
  const words: string[] = name.replace(/[[(].*/s, "").match(/[\p{L}\d_]+/gu) ?? [];
  const inGroup = ({ parent = "" }): number => Number(words.includes(parent));
  return definitions
    .filter((definition) => definition.kind === "function" && words.includes(definition.name))
    .sort((a, b) => inGroup(b) - inGroup(a) || b.name.length - a.name.length);
}

/** As in `it("adds up", () => {})`. A test's name ends with its title, after the titles of the groups around it. */
function findTitledCalls(name: string, { path, text }: IndexedSource): Span[] {
  const titles = [...text.matchAll(TITLE)]
    .map((match) => ({ at: match.index, title: (match[2] ?? "").replace(/\\(.)/g, "$1") }))
    .filter(({ title }) => name.includes(title));
  const root = titles.length > 0 ? parse(path, text) : undefined;
  const calls = titles.slice(0, MAX_SAME_TITLES).flatMap(({ at, title }) => {
    const call = root?.descendantForIndex(at, at + 1)?.parent?.parent;
    return call ? [{ title, startLine: call.startPosition.row + 1, endLine: call.endPosition.row + 1 }] : [];
  });
  const matchedLength = (test: Span): number =>
    calls.reduce((sum, call) => sum + (hasLine(call, test.startLine) ? call.title.length : 0), 0);
  return calls
    .filter(({ title }) => ` ${name}`.endsWith(` ${title}`))
    .sort((a, b) => matchedLength(b) - matchedLength(a));
}
