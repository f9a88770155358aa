import { freshness, type MemoryEntry } from "./entry.ts";
import type { Scored } from "./table.ts";
import { sharesWords } from "./words.ts";

export interface Hit extends MemoryEntry {
  /** From 0 to 1. */
  score: number;
  /** Of its meaning to the query's: 0 for unrelated texts, whichever the model, and 1 for the same. */
  closeness: number;
  /** Whether the code that it is about has changed. */
  faded?: boolean;
}

/** What words count for beside meaning. */
const WORDS_SHARE = 0.15;
/** A search shows what might be meant. A request, which pays for each token, gets only what is likely. */
const CLOSE = { possibly: 0.15, likely: 0.35 };

/** One ranking from BM25 scores and, where there are any, cosines. `floor` is the cosine of unrelated texts. */
export function fuse(worded: Scored[], near: Scored[] | undefined, floor = 0): Hit[] {
  const hits = new Map<string, Hit>();
  for (const { entry, value } of near ?? []) {
    const closeness = (value - floor) / (1 - floor);
    if (closeness >= CLOSE.possibly) hits.set(entry.id, { ...entry, closeness, score: closeness * (1 - WORDS_SHARE) });
  }
  const best = worded.reduce((most, { value }) => Math.max(most, value), Number.MIN_VALUE);
  for (const { entry, value } of worded) {
    const hit = hits.get(entry.id) ?? { ...entry, closeness: 0, score: 0 };
    hits.set(entry.id, { ...hit, score: hit.score + (value / best) * (near ? WORDS_SHARE : 1) });
  }
  return bestFirst([...hits.values()]);
}

/** Ranks again by evidence, and by how the code has changed. `blobs` are read only if an entry is about code. */
export async function weigh(hits: Hit[], blobs: () => Promise<ReadonlyMap<string, string>>): Promise<Hit[]> {
  const now = hits.some(({ files }) => Object.keys(files).length > 0) ? await blobs() : new Map();
  const weighed = hits.map((hit) => {
    const fresh = freshness(hit, now);
    return { ...hit, faded: fresh < 1, score: (hit.score * fresh * (1 + hit.strength)) / 2 };
  });
  return bestFirst(weighed);
}

export function isRelevant(query: string, { text, score, closeness }: Hit): boolean {
  return score > 0 && (closeness >= CLOSE.likely || sharesWords(query, text));
}

const bestFirst = (hits: Hit[]): Hit[] => hits.sort((a, b) => b.score - a.score || a.id.localeCompare(b.id));
