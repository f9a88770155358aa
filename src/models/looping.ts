const MAX_EXAMINED = 32_768;
const FEWEST_REPEATS = 6;
/** How far exact repetition must run. Data, such as a grid of zeros, rightly runs further than words do. */
const SPAN = { words: 2400, data: 12_000 };

/** Whether `text` ends in one passage repeated beyond what any program needs. */
export function isLooping(text: string): boolean {
  const length = Math.min(text.length, MAX_EXAMINED);
  if (length < SPAN.words) return false;
  const fromEnd = (at: number): number => text.charCodeAt(text.length - 1 - at);
  // The Knuth-Morris-Pratt table of the reversed text gives the period of every ending, in linear time.
  const borders = new Int32Array(length);
  for (let at = 1, border = 0; at < length; at++) {
    while (border > 0 && fromEnd(at) !== fromEnd(border)) border = borders[border - 1] ?? 0;
    if (fromEnd(at) === fromEnd(border)) border++;
    borders[at] = border;
    const span = at + 1;
    const period = span - border;
    if (span !== Math.max(SPAN.words, period * FEWEST_REPEATS) && span !== SPAN.data) continue;
    if (span >= period * FEWEST_REPEATS && (span >= SPAN.data || hasWords(text.slice(-period)))) return true;
  }
  return false;
}

function hasWords(passage: string): boolean {
  return new Set(passage.match(/\p{L}{2,}/gu)).size >= 2;
}
