// Text becomes terms: 26-bit hashes of its stemmed words, and of whole names such as `maxLen`, `max_len` and `max-len`.
// This is the inner loop of a first index, so it reads bytes and allocates no strings.

/** A posting is a term, then this many bits of how often it occurs. */
export const COUNT_BITS = 6;
export const MAX_COUNT = 2 ** COUNT_BITS - 1;

const [GAP, JOINER, LOWER, UPPER, DIGIT, FOREIGN] = [0, 1, 2, 3, 4, 5];
const CLASSES = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte > 127 ? FOREIGN : [/[_-]/, /[a-z]/, /[A-Z]/, /\d/].findIndex((set) => set.test(String.fromCharCode(byte))) + 1,
);
const SEED = 0x811c9dc5 | 0;
const [D, E, G, I, N, S, Y] = Buffer.from("deginsy");

/** Calls `emit` for each word in order, and after the last word of a name that has several, for that name. */
export function scanTerms(bytes: Uint8Array, emit: (term: number, isName: boolean) => void): void {
  const classAt = (at: number): number => (at < bytes.length ? (CLASSES[bytes[at] as number] as number) : GAP);
  let name = SEED;
  let words = 0;
  for (let at = 0; at <= bytes.length; ) {
    const first = classAt(at);
    if (first === GAP || first === FOREIGN) {
      if (words > 1) emit(name >>> COUNT_BITS, true);
      name = SEED;
      words = 0;
    }
    const start = at++;
    if (first <= JOINER) continue;
    const rest = first === UPPER && classAt(at) === LOWER ? LOWER : first;
    while (classAt(at) === rest) at++;
    // In `HTTPServer`, the last capital begins the next word.
    if (rest === UPPER && classAt(at) === LOWER) at--;
    if (first !== FOREIGN) {
      name = hash(name, bytes, start, at);
      words++;
    }
    if (first !== DIGIT && at - start > 1)
      emit(hash(SEED, bytes, start, stemEnd(bytes, start, at)) >>> COUNT_BITS, false);
  }
}

/** The one term that stands for a whole name. */
export function nameTerm(name: string): number | undefined {
  let last: number | undefined;
  scanTerms(Buffer.from(name), (term) => {
    last = term;
  });
  return last;
}

let slots = new Uint32Array(0);

/** A posting for each distinct term. */
export function countTerms(bytes: Uint8Array): Uint32Array {
  // Open addressing, several times faster than a Map here. There are always fewer terms than bytes.
  const mask = 2 ** Math.ceil(Math.log2(bytes.length + 2)) - 1;
  if (slots.length <= mask) slots = new Uint32Array(mask + 1);
  const table = slots;
  const used: number[] = [];
  scanTerms(bytes, (term) => {
    let slot = term & mask;
    while (table[slot] !== 0 && (table[slot] as number) >>> COUNT_BITS !== term) slot = (slot + 1) & mask;
    const count = (table[slot] as number) & MAX_COUNT;
    if (count === 0) used.push(slot);
    if (count < MAX_COUNT) table[slot] = (term << COUNT_BITS) | (count + 1);
  });
  const postings = new Uint32Array(used.length);
  used.forEach((slot, at) => {
    postings[at] = table[slot] as number;
    table[slot] = 0;
  });
  return postings;
}

/** FNV-1a, blind to ASCII case. */
function hash(seed: number, bytes: Uint8Array, start: number, end: number): number {
  let value = seed;
  for (let at = start; at < end; at++) value = Math.imul(value ^ ((bytes[at] as number) | 32), 0x01000193);
  return value;
}

/** Where a word ends without its inflection, so that `parse`, `parses`, `parsed` and `parsing` are one. */
function stemEnd(bytes: Uint8Array, start: number, wordEnd: number): number {
  let end = wordEnd;
  if (end - start > 3 && letter(bytes, end - 1) === S && letter(bytes, end - 2) !== S) end--;
  if (end - start > 5 && letter(bytes, end - 1) === G && letter(bytes, end - 2) === N && letter(bytes, end - 3) === I)
    end -= 3;
  else if (end - start > 4 && letter(bytes, end - 1) === D && letter(bytes, end - 2) === E) end -= 2;
  while (end - start > 3) {
    const last = letter(bytes, end - 1);
    if (last !== E && last !== I && last !== Y && last !== letter(bytes, end - 2)) break;
    end--;
  }
  return end;
}

function letter(bytes: Uint8Array, at: number): number {
  return (bytes[at] as number) | 32;
}
