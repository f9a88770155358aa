// Each signal scores files by one kind of evidence.

import { countTerms, nameTerm, scanTerms } from "../core/search-terms.ts";
import type { Place } from "../core/tests.ts";
import { bm25, type Query, rarity, weightedScores } from "./bm25.ts";
import type { Clues } from "./clues.ts";
import type { IndexedSource } from "./code-index.ts";
import { passagesOf } from "./passages.ts";

export type Scores = Map<string, number>;

/** The words in files' paths. */
export function pathWords(paths: readonly string[], { query }: Clues): Scores {
  const postings = paths.map((path) => countTerms(Buffer.from(path)));
  return byPath(paths, bm25(postings, query).scores);
}

/** Files whose name, less its extension, is a word or name in the clues. The rarer the word, the more it says. */
export function namedAfter(paths: readonly string[], { query }: Clues, weighted: Query): Scores {
  const rarest = rarity(0, paths.length);
  const scoreOf = (term = -1): number =>
    weighted.has(term) ? (weighted.get(term) ?? 0) / rarest : (query.get(term) ?? 0);
  return byPath(
    paths,
    paths.map((path) => scoreOf(nameTerm(stemOf(path)))),
  );
}

/** Files in traces, the innermost most. */
export function traced(traces: readonly Place[][]): Scores {
  const scores: Scores = new Map();
  for (const trace of traces)
    for (const [depth, path] of [...new Set(trace.map((place) => place.path))].entries())
      add(scores, path, 1 / (1 + depth));
  return scores;
}

/** Files that a failing test's file is named after, as `cart_test.go` is after `cart.go`. */
export function tested(paths: readonly string[], { tests }: Clues): Scores {
  const subjects = new Set(
    tests.map(({ source }) => stemOf(source.path).replace(/^tests?_?|[_-]?(tests?|spec)$/g, "")),
  );
  const namesakes = subjects.size > 0 ? paths.filter((path) => subjects.has(stemOf(path))) : [];
  return new Map(namesakes.map((path) => [path, 1 / Math.sqrt(namesakes.length)]));
}

/** Files that define the names in the clues. A name that several define is shared among them. */
export function defining(sources: readonly IndexedSource[], { names }: Clues): Scores {
  const definers = new Map<string, Set<string>>();
  for (const { path, definitions } of sources)
    for (const { name } of definitions)
      if (names.has(name)) definers.set(name, (definers.get(name) ?? new Set()).add(path));
  const scores: Scores = new Map();
  for (const [name, paths] of definers)
    for (const path of paths) add(scores, path, (names.get(name) ?? 0) / paths.size);
  return damped(scores);
}

/** Each file's best passage, since one function that matches well says more than matches all over a long file. */
export function bestPassage(sources: readonly IndexedSource[], weighted: Query): Scores {
  const passages = sources.flatMap((source) => passagesOf(source).map(({ text }) => ({ path: source.path, text })));
  const postings = passages.map(({ text }) => countTerms(Buffer.from(text)));
  const each = weightedScores(postings, weighted);
  const scores: Scores = new Map();
  for (const [at, { path }] of passages.entries()) scores.set(path, Math.max(scores.get(path) ?? 0, each[at] ?? 0));
  return scores;
}

/** Files that hold runs of words from the clues, as they do when an error message or a line of code is quoted. */
export function quoted(sources: readonly IndexedSource[], { text }: Clues): Scores {
  const holders = new Map<number, Set<string>>();
  scanPhrases(text, (phrase) => holders.set(phrase, new Set()));
  for (const source of sources) scanPhrases(source.text, (phrase) => holders.get(phrase)?.add(source.path));
  const scores: Scores = new Map();
  for (const paths of holders.values()) for (const path of paths) add(scores, path, rarity(paths.size, sources.length));
  return damped(scores);
}

export function byPath(paths: readonly string[], scores: readonly number[]): Scores {
  const found: Scores = new Map();
  scores.forEach((score, at) => {
    if (score > 0) found.set(paths[at] as string, score);
  });
  return found;
}

/** Emits a hash of each three words in a row. */
function scanPhrases(text: string, emit: (phrase: number) => void): void {
  let [first, second] = [0, 0];
  scanTerms(Buffer.from(text), (term, isName) => {
    if (isName) return;
    emit((Math.imul(first, 961) + Math.imul(second, 31) + term) | 0);
    first = second;
    second = term;
  });
}

function add(scores: Scores, path: string, score: number): void {
  scores.set(path, (scores.get(path) ?? 0) + score);
}

/** So that a long file does not win by the mere number of its matches. */
function damped(scores: Scores): Scores {
  return new Map([...scores].map(([path, score]) => [path, Math.sqrt(score)]));
}

/** What a file is called: its name up to the first dot, or its folder's if it stands for that. */
function stemOf(path: string): string {
  const [name = "", folder = ""] = path.toLowerCase().split("/").reverse();
  const stem = name.split(".", 1)[0] ?? "";
  return /^(index|__init__|mod)$/.test(stem) ? folder : stem;
}
