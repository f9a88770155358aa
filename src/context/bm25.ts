import { COUNT_BITS, MAX_COUNT } from "../core/search-terms.ts";

/** The weight of each search term. */
export type Query = Map<number, number>;

const SATURATION = 1.2;
const LENGTH_PENALTY = 0.75;
const FILTER_MASK = 0xffff;

/** Each document's BM25 score, and the query with each weight multiplied by its term's rarity among the documents. */
export function bm25(documents: readonly Uint32Array[], query: Query): { scores: number[]; weighted: Query } {
  const holders = new Map<number, number>();
  const matches = findMatches(documents, query);
  for (const { postings } of matches)
    for (const posting of postings) holders.set(posting >>> COUNT_BITS, (holders.get(posting >>> COUNT_BITS) ?? 0) + 1);
  const weighted: Query = new Map();
  for (const [term, count] of holders) weighted.set(term, (query.get(term) ?? 0) * rarity(count, documents.length));
  return { scores: scoreMatches(matches, weighted), weighted };
}

/** Scores with weights that already include the rarity of their terms. */
export function weightedScores(documents: readonly Uint32Array[], weighted: Query): number[] {
  return scoreMatches(findMatches(documents, weighted), weighted);
}

export function rarity(holders: number, documents: number): number {
  return Math.log(1 + (documents - holders + 0.5) / (holders + 0.5));
}

interface Matches {
  length: number;
  postings: number[];
}

function findMatches(documents: readonly Uint32Array[], query: Query): Matches[] {
  // Nearly every posting misses, and a typed array tells that much faster than a Map.
  const filter = new Uint8Array(FILTER_MASK + 1);
  for (const term of query.keys()) filter[term & FILTER_MASK] = 1;
  return documents.map((document) => {
    const postings: number[] = [];
    let length = 0;
    for (let at = 0; at < document.length; at++) {
      const posting = document[at] as number;
      length += posting & MAX_COUNT;
      if (filter[(posting >>> COUNT_BITS) & FILTER_MASK] && query.has(posting >>> COUNT_BITS))
        postings.push(posting | 0);
    }
    return { length, postings };
  });
}

function scoreMatches(matches: readonly Matches[], weighted: Query): number[] {
  const meanLength = matches.reduce((sum, { length }) => sum + length, 0) / matches.length;
  return matches.map(({ length, postings }) => {
    const damping = SATURATION * (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / meanLength);
    let score = 0;
    for (const posting of postings) {
      const count = posting & MAX_COUNT;
      score += ((weighted.get(posting >>> COUNT_BITS) ?? 0) * count) / (count + damping);
    }
    return score;
  });
}
