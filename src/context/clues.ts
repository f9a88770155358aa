import { scanTerms } from "../core/search-terms.ts";
import type { Place, TestResult } from "../core/tests.ts";
import { clip } from "../core/text.ts";
import type { Query } from "./bm25.ts";
import type { CodeIndex, IndexedSource } from "./code-index.ts";
import { testFileOf, testSpan } from "./failing-tests.ts";
import { linesOf, type Span } from "./passages.ts";
import { essenceOf, filesIn, placesIn } from "./task-text.ts";

/** All that is known of a fault before any code is chosen. */
export interface Clues {
  /** The files of the failing tests, each with the places of those tests. */
  tests: { source: IndexedSource; spans: Span[] }[];
  /** The failures' traces, innermost place first. */
  traces: Place[][];
  /** The places that the task and the failures' messages point to. */
  places: Place[];
  /** The files that the task names: 1 where it is plain which file is meant. */
  asked: Map<string, number>;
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
const PLAIN_WORD = 0.2;

export async function gatherClues(index: CodeIndex, fullTask: string, allFailures: TestResult[]): Promise<Clues> {
  const task = clip(fullTask, MAX_TASK_CHARS);
  const failures = allFailures.slice(0, MAX_FAILURES);
  const sources = await index.sources([...new Set(failures.flatMap((failure) => testFileOf(failure) ?? []))]);
  const tests = sources.map((source) => ({
    source,
    spans: failures.flatMap((failure) => (testFileOf(failure) === source.path && testSpan(failure, source)) || []),
  }));
  const brief = (part = ""): string => clip(part, MAX_FAILURE_CHARS);
  const essence = await essenceOf(task, index);
  const text = [
    essence,
    ...failures.flatMap(({ name, message }) => [brief(name), brief(message)]),
    ...tests.flatMap(({ source, spans }) => spans.map((span) => brief(linesOf(source, span)))),
  ].join("\n");
  const untraced = failures.flatMap(({ trace, message }) => (trace?.length ? [] : brief(message)));
  return {
    tests,
    traces: failures.map(({ trace = [] }) => trace),
    places: placesIn([task, ...untraced].join("\n"), index),
    asked: filesIn(essence, index),
    text,
    query: queryOf(text),
    names: namesIn(text),
  };
}

function queryOf(text: string): Query {
  const query: Query = new Map();
  scanTerms(Buffer.from(text), (term) => query.set(term, (query.get(term) ?? 0) + 1));
  for (const [term, count] of query) query.set(term, (count * (SATURATION + 1)) / (count + SATURATION));
  return query;
}

function namesIn(text: string): Map<string, number> {
  const names = new Map<string, number>();
  for (const { 0: name, index } of text.matchAll(/[A-Za-z_$][\w$]*/g)) {
    const isCode =
      /[.`]/.test(text[index - 1] ?? "") || /[(`]/.test(text[index + name.length] ?? "") || /_|[a-z][A-Z]/.test(name);
    names.set(name, Math.max(names.get(name) ?? 0, isCode ? 1 : PLAIN_WORD));
  }
  return names;
}
