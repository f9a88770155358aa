import type { TestResult } from "../core/tests.ts";
import { clip } from "../core/text.ts";
import type { Query } from "./bm25.ts";
import type { CodeIndex, Source } from "./code-index.ts";
import { linesOf, type Span, testFileOf, testSpan } from "./failing-tests.ts";
import { scanTerms } from "./terms.ts";

/** All that is known of a fault before any code is chosen. */
export interface Clues {
  task: string;
  failures: TestResult[];
  /** The files of the failing tests, each with the places of those tests. */
  tests: { source: Source; spans: Span[] }[];
  /** The task, the failures and the source of the failing tests. */
  text: string;
  query: Query;
  /** The names in `text` that are written as code, or that it merely uses, with how sure it is that they are meant. */
  names: Map<string, number>;
}

const HEADLINE_REPEATS = 3;
const SATURATION = 3;
const MOST_FAILURES = 12;
const MOST_TASK_CHARS = 40_000;
const MOST_FAILURE_CHARS = 2000;

export async function gatherClues(index: CodeIndex, fullTask: string, allFailures: TestResult[]): Promise<Clues> {
  const task = clip(fullTask, MOST_TASK_CHARS);
  const failures = allFailures.slice(0, MOST_FAILURES);
  const sources = await index.sources([...new Set(failures.flatMap((failure) => testFileOf(failure) ?? []))]);
  const tests = sources.map((source) => ({
    source,
    spans: failures.flatMap((failure) => (testFileOf(failure) === source.path && testSpan(failure, source)) || []),
  }));
  const evidence = [
    ...failures.map(({ name, message = "" }) => `${name}\n${message}`),
    ...tests.flatMap(({ source, spans }) => spans.map((span) => linesOf(source.text.split("\n"), span))),
  ];
  const text = [task, ...evidence.map((part) => clip(part, MOST_FAILURE_CHARS))].join("\n");
  const headline = task.trimStart().split("\n", 1)[0] ?? "";
  return { task, failures, tests, text, query: queryOf(text, headline), names: namesIn(text, headline) };
}

function queryOf(text: string, headline: string): Query {
  const query: Query = new Map();
  scanTerms(Buffer.from(text), (term) => query.set(term, (query.get(term) ?? 0) + 1));
  scanTerms(Buffer.from(headline), (term) => query.set(term, (query.get(term) ?? 0) + HEADLINE_REPEATS));
  for (const [term, count] of query) query.set(term, (count * (SATURATION + 1)) / (count + SATURATION));
  return query;
}

function namesIn(text: string, headline: string): Map<string, number> {
  const names = new Map<string, number>();
  for (const { 0: name, index } of text.matchAll(/[A-Za-z_$][\w$]*/g)) {
    const isCode =
      /_|[a-z][A-Z]/.test(name) || /[.`]/.test(text[index - 1] ?? "") || /[(`]/.test(text[index + name.length] ?? "");
    const weight = (isCode ? 1 : 0.2) * (index < headline.length ? 2 : 1);
    names.set(name, Math.max(names.get(name) ?? 0, weight));
  }
  return names;
}
