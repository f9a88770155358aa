import { countTerms, nameTerm, scanTerms } from "../core/search-terms.ts";
import type { Place } from "../core/tests.ts";
import { isCodePath } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { bm25, type Query, rarity, weightedScores } from "./bm25.ts";
import type { Clues } from "./clues.ts";
import type { CodeIndex } from "./code-index.ts";
import { type IndexedSource, splitPassages } from "./excerpt.ts";

export interface Ranking {
  /** The likeliest files, best first. */
  files: (IndexedSource & { score: number })[];
  /** The clues' terms, weighted by their rarity in this repository. */
  query: Query;
}

type Scores = Map<string, number>;
/** Files scored by one kind of evidence, and the weight that the best of them gets. */
type Signal = [weight: number, scores: Scores];

const SHORTLIST = 20;
const SECONDARY_PATH = /(^|\/)(docs?|examples?|samples?|bench(marks?)?|vendor(ed)?|third[_-]?party)\/|\.d\.ts$|\.pyi$/i;

/** Ranks every file by what the index knows, then reads and parses the best few and ranks those again. */
export async function rankFiles(index: CodeIndex, clues: Clues): Promise<Ranking> {
  const paths = [...index.files.keys()];
  const postings = [...index.files.values()].map((file) => file.postings);
  const { scores, weighted } = bm25(postings, clues.query);
  const broad: Signal[] = [
    [1, byPath(paths, scores)],
    [0.3, scorePathWords(paths, clues)],
    [0.7, scoreFileNames(paths, clues, weighted)],
    [0.5, clues.namedFiles],
    [1.2, scoreTraces([clues.places])],
    [1.5, scoreTraces(clues.traces)],
    [0.7, scoreTestSubjects(paths, clues)],
    [0.7, new Map(clues.tests.flatMap(({ source }) => index.findImports(source)).map((path) => [path, 1]))],
  ];
  const shortlist = [...combine(paths, broad).keys()];
  const sources = await index.sources(shortlist);
  const close: Signal[] = [
    [0.5, scoreBestPassage(sources, weighted)],
    [0.4, scoreDefinitions(sources, clues)],
    [0.3, scoreQuotes(sources, clues)],
  ];
  const totals = combine(shortlist, [...broad, ...close]);
  const files = sources.map((source) => ({ ...source, score: totals.get(source.path) ?? 0 }));
  return { files: files.sort((a, b) => b.score - a.score), query: weighted };
}

/** Adds up the signals, and returns the best paths in order. */
function combine(paths: readonly string[], signals: Signal[]): Scores {
  const priors = paths.map(prior);
  const totals = new Float64Array(paths.length);
  for (const [weight, scores] of signals) {
    if (scores.size === 0) continue;
    const weighed = paths.map((path, at) => (scores.get(path) ?? 0) * (priors[at] ?? 0));
    // The floor of 1 keeps a signal with only weak scores from being scaled up.
    const best = weighed.reduce((most, score) => Math.max(most, score), 1);
    weighed.forEach((score, at) => {
      totals[at] = (totals[at] ?? 0) + (weight * score) / best;
    });
  }
  return new Map([...byPath(paths, [...totals])].sort((a, b) => b[1] - a[1]).slice(0, SHORTLIST));
}

/** How likely a file of this kind is to be the one that must change: 1 for the project's own code. */
export function prior(path: string): number {
  if (isTestPath(path)) return 0.15;
  return (isCodePath(path) ? 1 : 0.3) * (SECONDARY_PATH.test(path) ? 0.4 : 1);
}

/** The words in files' paths. */
function scorePathWords(paths: readonly string[], { query }: Clues): Scores {
  const postings = paths.map((path) => countTerms(Buffer.from(path)));
  return byPath(paths, bm25(postings, query).scores);
}

/** Files whose name, less its extension, is a word or name in the clues. The rarer the word, the more it says. */
function scoreFileNames(paths: readonly string[], { query }: Clues, weighted: Query): Scores {
  const rarest = rarity(0, paths.length);
  const scoreOf = (term = -1): number =>
    weighted.has(term) ? (weighted.get(term) ?? 0) / rarest : (query.get(term) ?? 0);
  const scores = paths.map((path) => scoreOf(nameTerm(fileStem(path))));
  return byPath(paths, scores);
}

/** Files in traces, the innermost most. */
function scoreTraces(traces: readonly Place[][]): Scores {
  const scores: Scores = new Map();
  for (const trace of traces)
    for (const [depth, path] of [...new Set(trace.map((place) => place.path))].entries())
      add(scores, path, 1 / (1 + depth));
  return scores;
}

/** Files that a failing test's file is named after, as `cart_test.go` is after `cart.go`. */
function scoreTestSubjects(paths: readonly string[], { tests }: Clues): Scores {
  const subjects = new Set(
    tests.map(({ source }) => fileStem(source.path).replace(/^tests?_?|[_-]?(tests?|spec)$/g, "")),
  );
  const sameName = subjects.size > 0 ? paths.filter((path) => subjects.has(fileStem(path))) : [];
  return new Map(sameName.map((path) => [path, 1 / Math.sqrt(sameName.length)]));
}

/** Files that define the names in the clues. A name that several define is shared among them. */
function scoreDefinitions(sources: readonly IndexedSource[], { names }: Clues): Scores {
  const definers = new Map<string, Set<string>>();
  for (const { path, definitions } of sources)
    for (const { name } of definitions)
      if (names.has(name)) definers.set(name, (definers.get(name) ?? new Set()).add(path));
  const scores: Scores = new Map();
  for (const [name, paths] of definers)
    for (const path of paths) add(scores, path, (names.get(name) ?? 0) / paths.size);
  return dampen(scores);
}

/** Each file's best passage, since one function that matches well says more than matches all over a long file. */
function scoreBestPassage(sources: readonly IndexedSource[], weighted: Query): Scores {
  const passages = sources.flatMap((source) => splitPassages(source).map(({ text }) => ({ path: source.path, text })));
  const postings = passages.map(({ text }) => countTerms(Buffer.from(text)));
  const each = weightedScores(postings, weighted);
  const scores: Scores = new Map();
  for (const [at, { path }] of passages.entries()) scores.set(path, Math.max(scores.get(path) ?? 0, each[at] ?? 0));
  return scores;
}

/** Files that hold runs of words from the clues, as they do when an error message or a line of code is quoted. */
function scoreQuotes(sources: readonly IndexedSource[], { text }: Clues): Scores {
  const holders = new Map<number, Set<string>>();
  scanPhrases(text, (phrase) => holders.set(phrase, new Set()));
  for (const source of sources) scanPhrases(source.text, (phrase) => holders.get(phrase)?.add(source.path));
  const scores: Scores = new Map();
  for (const paths of holders.values()) for (const path of paths) add(scores, path, rarity(paths.size, sources.length));
  return dampen(scores);
}

function byPath(paths: readonly string[], scores: readonly number[]): Scores {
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

/** Keeps a long file from winning by the number of its matches alone. */
function dampen(scores: Scores): Scores {
  return new Map([...scores].map(([path, score]) => [path, Math.sqrt(score)]));
}

/** A file's name up to the first dot, or its folder's name for a file such as `index.js`. */
function fileStem(path: string): string {
  const [name = "", folder = ""] = path.toLowerCase().split("/").reverse();
  const stem = name.split(".", 1)[0] ?? "";
  return /^(index|__init__|mod)$/.test(stem) ? folder : stem;
}
