import { bm25, type Query } from "./bm25.ts";
import type { Clues } from "./clues.ts";
import type { CodeIndex, Source } from "./code-index.ts";
import { importResolver } from "./imports.ts";
import { bestPassage, defining, mentioned, namedAfter, quoted, type Scores, tested, traced } from "./signals.ts";
import { languageOf } from "./syntax.ts";
import { countTerms } from "./terms.ts";
import { isTestPath } from "./test-paths.ts";

export interface Ranking {
  /** The likeliest files, best first. */
  files: (Source & { score: number })[];
  /** The clues' terms, weighted by their rarity in this repository. */
  query: Query;
}

/** Scores, and what the best of them is worth. To fuse another ranking, add it as one of these. */
type Signal = [weight: number, scores: Scores];

const SHORTLIST = 20;
const OTHER_CODE =
  /\.(rb|php|cs|kt|kts|swift|scala|exs?|erl|hs|ml|clj|lua|pl|r|jl|dart|zig|sh|sql|vue|svelte|m|mm|pyx)$/i;
const ASIDE = /(^|\/)(docs?|examples?|samples?|bench(marks?)?|vendor(ed)?|third[_-]?party)\/|\.d\.ts$|\.pyi$/i;

/** Ranks every file by what the index knows, then reads and parses the best few and ranks those again. */
export async function rankFiles(index: CodeIndex, clues: Clues): Promise<Ranking> {
  const paths = [...index.files.keys()];
  const byPath = (scores: number[]): Scores => new Map(paths.map((path, at) => [path, scores[at] ?? 0]));
  const words = bm25(
    [...index.files.values()].map(({ postings }) => postings),
    clues.query,
  );
  const importsOf = importResolver(paths);
  const imported = (sources: Source[]): Scores => new Map(sources.flatMap(importsOf).map((path) => [path, 1]));
  const asked = mentioned(paths, clues.task);
  const broad: Signal[] = [
    [1, byPath(words.scores)],
    [
      0.3,
      byPath(
        bm25(
          paths.map((path) => countTerms(Buffer.from(path))),
          clues.query,
        ).scores,
      ),
    ],
    [0.4, namedAfter(paths, clues.query, words.weighted)],
    [0.4, mentioned(paths, clues.text)],
    [1.5, traced(clues)],
    [0.7, tested(paths, clues)],
    [0.7, imported(clues.tests.map(({ source }) => source))],
  ];
  const shortlist = fuse(paths, broad, asked).slice(0, SHORTLIST);
  const sources = await index.sources(shortlist.map(({ path }) => path));
  const close: Signal[] = [
    [0.5, bestPassage(sources, words.weighted)],
    [0.4, defining(sources, clues)],
    [0.4, quoted(sources, clues)],
  ];
  const ranked = fuse(
    sources.map(({ path }) => path),
    [...broad, ...close],
    asked,
  );
  const files = ranked.flatMap(({ path, score }) =>
    sources.filter((source) => source.path === path).map((source) => ({ ...source, score })),
  );
  return { files, query: words.weighted };
}

function fuse(paths: readonly string[], signals: Signal[], asked: Scores): { path: string; score: number }[] {
  const priors = paths.map((path) => Math.max(prior(path), (asked.get(path) ?? 0) * 0.6));
  const totals = paths.map(() => 0);
  for (const [weight, scores] of signals) {
    const weighed = paths.map((path, at) => (scores.get(path) ?? 0) * (priors[at] ?? 0));
    const best = weighed.reduce((most, score) => Math.max(most, score), 1);
    weighed.forEach((score, at) => {
      totals[at] = (totals[at] ?? 0) + (weight * score) / best;
    });
  }
  return paths
    .map((path, at) => ({ path, score: totals[at] ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}

/** How likely a file of this kind is to be the one that must change. */
function prior(path: string): number {
  if (isTestPath(path)) return 0.15;
  return (languageOf(path) || OTHER_CODE.test(path) ? 1 : 0.3) * (ASIDE.test(path) ? 0.4 : 1);
}
