// Ranks entries by their words, their meaning, their files and their evidence.
import { scanTerms } from "../core/search-terms.ts";
import { freshness, type MemoryEntry } from "./entry.ts";

export interface Scored {
  entry: MemoryEntry;
  value: number;
}

export interface Hit extends MemoryEntry {
  /** From 0 to 1. */
  score: number;
  /** Similarity in meaning to the query: 0 for unrelated texts, whichever the model, and 1 for the same. */
  closeness: number;
  /** Whether the code that it is about has changed. */
  faded?: boolean;
}

/** The weight of the word score, when there are vectors too. */
const WORDS_SHARE = 0.15;
/** A search shows possible matches. A request pays for each token, so it gets only likely ones. */
const CLOSE = { possibly: 0.15, likely: 0.35 };

/** One ranking from BM25 scores and, where there are any, cosines. `floor` is the cosine of unrelated texts. */
export function fuse(byWords: Scored[], byVector: Scored[] | undefined, floor = 0): Hit[] {
  const hits = new Map<string, Hit>();
  for (const { entry, value } of byVector ?? []) {
    const closeness = (value - floor) / (1 - floor);
    if (closeness >= CLOSE.possibly) hits.set(entry.id, { ...entry, closeness, score: closeness * (1 - WORDS_SHARE) });
  }
  const best = byWords.reduce((most, { value }) => Math.max(most, value), Number.MIN_VALUE);
  for (const { entry, value } of byWords) {
    const hit = hits.get(entry.id) ?? { ...entry, closeness: 0, score: 0 };
    hits.set(entry.id, { ...hit, score: hit.score + (value / best) * (byVector ? WORDS_SHARE : 1) });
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

/**
 * The entries for a request, best first. Every note of the user's comes before anything else. Other entries must be
 * about one of `paths`, or be relevant to `query`.
 */
export async function chooseEntries(
  entries: MemoryEntry[],
  { query, hits, paths }: { query: string; hits: Hit[]; paths: string[] },
  blobs: Parameters<typeof weigh>[1],
): Promise<Hit[]> {
  const scores = new Map(hits.filter((hit) => isRelevant(query, hit)).map(({ id, score }) => [id, score]));
  const scored = entries.flatMap((entry) => {
    const isAboutPaths = paths.some((path) => Object.hasOwn(entry.files, path));
    const score = (scores.get(entry.id) ?? 0) + Number(isAboutPaths);
    return score > 0 || entry.kind === "note" ? { ...entry, score, closeness: 0 } : [];
  });
  const weighed = await weigh(scored, blobs);
  return [
    ...weighed.filter(({ kind }) => kind === "note"),
    ...weighed.filter((hit) => hit.kind !== "note" && hit.score > 0),
  ];
}

export function isRelevant(query: string, { text, score, closeness }: Hit): boolean {
  return score > 0 && (closeness >= CLOSE.likely || sharesWords(query, text));
}

const bestFirst = (hits: Hit[]): Hit[] =>
  hits.sort((a, b) => b.score - a.score || b.created.localeCompare(a.created) || a.id.localeCompare(b.id));

/** `text` as the full-text index should see it: each identifier whole and in its parts, and each ideograph apart. */
export function splitWords(text: string): string {
  const names = text.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ").match(/[\p{L}\p{M}\p{N}_]+/gu);
  const spelled = (names ?? []).flatMap((name) => {
    const parts = name.split(/_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u).filter(Boolean);
    return parts.length > 1 ? [...parts, parts.join("")] : parts;
  });
  return spelled.join(" ");
}

/** Words that any task and any entry may share without being about the same thing. */
const COMMON = stems(`
  a about after all also always an and any are as at be because been before but by can could did do does each for from
  had has have here how if in into is it its just may more must never new no not now of on once one only or other our
  out please should so some than that the their them then there these they this those to too two up us was we were what
  when where which while who why will with would you your
  again ahead carry continue done fine good ok okay proceed retry stop thank thanks try yes
  add broke bug change check code command error fail failure file fix function get keep lib longer main make need pass
  return review reviewer right run set spec src still test use work wrong
  cjs cpp go java js jsx mjs py rs ts tsx`);

/** Whether `text` shares enough keywords with `query`. A longer query shares more by chance. */
export function sharesWords(query: string, text: string): boolean {
  const [sought, held] = [keywords(query), keywords(text)];
  const needed = Math.min(Math.ceil(Math.sqrt(sought.length) / 4), Math.ceil(held.length / 2), 3);
  return held.filter((term) => sought.includes(term)).length >= Math.max(needed, 1);
}

export function keywords(text: string): number[] {
  return [...stems(text)].filter((term) => !COMMON.has(term));
}

function stems(text: string): Set<number> {
  const terms = new Set<number>();
  scanTerms(Buffer.from(splitWords(text)), (term) => terms.add(term));
  return terms;
}
