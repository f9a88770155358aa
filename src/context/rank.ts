import { languageOf } from "../languages/syntax.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { bm25, type Query } from "./bm25.ts";
import type { Clues } from "./clues.ts";
import type { CodeIndex, IndexedSource } from "./code-index.ts";
import {
  bestPassage,
  byPath,
  defining,
  namedAfter,
  pathWords,
  quoted,
  type Scores,
  tested,
  traced,
} from "./signals.ts";

export interface Ranking {
  /** The likeliest files, best first. */
  files: (IndexedSource & { score: number })[];
  /** The clues' terms, weighted by their rarity in this repository. */
  query: Query;
}

/** Scores, and what the best of them is worth. Another ranking joins in as one more of these. */
type Signal = [weight: number, scores: Scores];

const SHORTLIST = 20;
const OTHER_CODE = /\.(rb|php|cs|kts?|swift|scala|exs?|erl|hs|ml|clj|lua|pl|r|jl|dart|zig|sh|sql|vue|svelte|mm?|pyx)$/i;
const ASIDE = /(^|\/)(docs?|examples?|samples?|bench(marks?)?|vendor(ed)?|third[_-]?party)\/|\.d\.ts$|\.pyi$/i;

/** Ranks every file by what the index knows, then reads and parses the best few and ranks those again. */
export async function rankFiles(index: CodeIndex, clues: Clues): Promise<Ranking> {
  const paths = [...index.files.keys()];
  const postings = [...index.files.values()].map((file) => file.postings);
  const { scores, weighted } = bm25(postings, clues.query);
  const broad: Signal[] = [
    [1, byPath(paths, scores)],
    [0.3, pathWords(paths, clues)],
    [0.7, namedAfter(paths, clues, weighted)],
    [0.5, clues.asked],
    [1.2, traced([clues.places])],
    [1.5, traced(clues.traces)],
    [0.7, tested(paths, clues)],
    [0.7, new Map(clues.tests.flatMap(({ source }) => index.importsOf(source)).map((path) => [path, 1]))],
  ];
  const shortlist = [...fuse(paths, broad).keys()];
  const sources = await index.sources(shortlist);
  const close: Signal[] = [
    [0.5, bestPassage(sources, weighted)],
    [0.4, defining(sources, clues)],
    [0.3, quoted(sources, clues)],
  ];
  const totals = fuse(shortlist, [...broad, ...close]);
  const files = sources.map((source) => ({ ...source, score: totals.get(source.path) ?? 0 }));
  return { files: files.sort((a, b) => b.score - a.score), query: weighted };
}

/** The totals of the best paths, best first. */
function fuse(paths: readonly string[], signals: Signal[]): Scores {
  const priors = paths.map(prior);
  const totals = new Float64Array(paths.length);
  for (const [weight, scores] of signals) {
    if (scores.size === 0) continue;
    const weighed = paths.map((path, at) => (scores.get(path) ?? 0) * (priors[at] ?? 0));
    // Scores that are all weak stay weak.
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
  return (languageOf(path) || OTHER_CODE.test(path) ? 1 : 0.3) * (ASIDE.test(path) ? 0.4 : 1);
}
