import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN, paragraphs } from "../core/text.ts";
import { gatherClues } from "./clues.ts";
import { type IndexOptions, openIndex } from "./code-index.ts";
import { type Allowance, excerpt, fitting, GAP, showSpans, wholeFile } from "./excerpt.ts";
import { rankFiles } from "./rank.ts";
import { suspectsOf } from "./suspects.ts";

export interface ShownFile {
  path: string;
  /** The file's text if it is shown whole, else its outline and passages as the model sees them. */
  text: string;
  whole: boolean;
}

export interface Context {
  text: string;
  /** The likeliest file first, and the failing tests last. */
  files: ShownFile[];
}

export interface ContextOptions extends IndexOptions {
  task: string;
  failures: TestResult[];
  tokens: number;
}

const TESTS_SHARE = 0.3;
const MAX_TEST_CHARS = 4000;
/** However large the window, the likeliest file takes no more than this, and each of the others less. */
const LIKELIEST: Allowance = { chars: 8000, passages: 4, helpers: 3, cuts: true };
const OTHER: Allowance = { chars: 3000, passages: 2, helpers: 0, cuts: false };

/** The code for a run's first request, within `tokens`. It ends with the likeliest file, next to where the model writes. */
export async function selectContext(options: ContextOptions): Promise<Context> {
  const index = await openIndex(options);
  const clues = await gatherClues(index, options.task, options.failures);
  const ranking = await rankFiles(index, clues);
  const suspects = await suspectsOf(index, clues, ranking);
  const places = [...clues.traces.flat(), ...clues.places];

  let room = options.tokens * CHARS_PER_TOKEN;
  const roomAfterTests = room - Math.min(room * TESTS_SHARE, MAX_TEST_CHARS);
  const take = (file: ShownFile, shown: string): { file: ShownFile; shown: string }[] => {
    if (!shown) return [];
    room -= shown.length + GAP.length;
    return [{ file, shown }];
  };
  const tests = clues.tests.flatMap(({ source, spans }) => {
    const text = showSpans(source, fitting(source, spans, room - roomAfterTests));
    return take({ path: source.path, text, whole: false }, text);
  });
  const code = suspects.flatMap((suspect, place) => {
    const { path, text } = suspect.source;
    const allowance = place === 0 ? LIKELIEST : OTHER;
    const chars = Math.min(allowance.chars, room);
    const whole = wholeFile(suspect.source);
    if (whole.length <= chars) return take({ path, text, whole: true }, whole);
    const part = excerpt(suspect, places, ranking.query, { ...allowance, chars });
    return take({ path, text: part, whole: false }, part);
  });
  // Rust keeps tests beside the code, so a file that is shown whole may hold them already.
  const isShownWhole = (path: string): boolean => code.some(({ file }) => file.whole && file.path === path);
  const parts = [...code, ...tests.filter(({ file }) => !isShownWhole(file.path))];
  return { text: paragraphs(...parts.map(({ shown }) => shown).reverse()), files: parts.map(({ file }) => file) };
}
