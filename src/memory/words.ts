import { scanTerms } from "../core/search-terms.ts";

/** `text` as the full-text index should see it: each identifier whole and in its parts, and each ideograph apart. */
export function wordsOf(text: string): string {
  const names = text.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ").match(/[\p{L}\p{M}\p{N}_]+/gu);
  const spelled = (names ?? []).flatMap((name) => {
    const parts = name.split(/_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u).filter(Boolean);
    return parts.length > 1 ? [...parts, parts.join("")] : parts;
  });
  return spelled.join(" ");
}

/** Words that any task and any entry may share without being about the same thing. */
const COMMON = termsOf(`
  a about after all also always an and any are as at be because been before but by can could did do does each for from
  had has have here how if in into is it its just may more must never new no not now of on once one only or other our
  out please should so some than that the their them then there these they this those to too two up us was we were what
  when where which while who why will with would you your
  add broke bug change check code command error fail failure file fix function get keep lib longer main make need pass
  return review reviewer right run set spec src still test use work wrong
  cjs cpp go java js jsx mjs py rs ts tsx`);

/** Whether `text` shares enough telling words with `query`. A longer query shares more by chance. */
export function sharesWords(query: string, text: string): boolean {
  const [sought = [], held = []] = [query, text].map((one) => [...termsOf(one)].filter((term) => !COMMON.has(term)));
  const needed = Math.min(Math.ceil(Math.sqrt(sought.length) / 4), Math.ceil(held.length / 2), 3);
  return held.filter((term) => sought.includes(term)).length >= Math.max(needed, 1);
}

function termsOf(text: string): Set<number> {
  const terms = new Set<number>();
  scanTerms(Buffer.from(wordsOf(text)), (term) => terms.add(term));
  return terms;
}
