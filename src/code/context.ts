import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN } from "../core/text.ts";
import { gatherClues } from "./clues.ts";
import { type IndexOptions, openIndex } from "./code-index.ts";
import { excerpt, fitting, GAP, showSpans, wholeFile } from "./excerpt.ts";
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
  /** In the order of `text`: the failing tests, then the code, with the likeliest file last. */
  files: ShownFile[];
}

export interface ContextOptions extends IndexOptions {
  task: string;
  failures: TestResult[];
  tokens: number;
}

const TESTS_SHARE = 0.3;
const MOST_TEST_CHARS = 4000;
/** The most that the likeliest file takes, whole or in part, however large the window; and the most for each other. */
const MOST_CHARS = { likeliest: 8000, other: 3000 };
/** What an excerpt takes of the room that is left, when other files are still to come. */
const EXCERPT_SHARE = 0.7;
/** With less room than this, all that fits of one more file is a scrap. */
const LEAST_EXCERPT_CHARS = 400;

/** The code for a run's first request, within `tokens`. It ends with the likeliest file, next to where the model writes. */
export async function selectContext(options: ContextOptions): Promise<Context> {
  const index = await openIndex(options);
  const clues = await gatherClues(index, options.task, options.failures);
  const ranking = await rankFiles(index, clues);
  const suspects = await suspectsOf(index, clues, ranking);
  const places = [...clues.traces.flat(), ...clues.places];

  let room = options.tokens * CHARS_PER_TOKEN;
  const roomAfterTests = room - Math.min(room * TESTS_SHARE, MOST_TEST_CHARS);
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
    const most = place === 0 ? MOST_CHARS.likeliest : MOST_CHARS.other;
    const whole = wholeFile(suspect.source);
    if (whole.length <= Math.min(most, room)) return take({ path, text, whole: true }, whole);
    if (place > 0 && room < LEAST_EXCERPT_CHARS) return [];
    const share = place === suspects.length - 1 ? room : room * EXCERPT_SHARE;
    const part = excerpt(suspect, places, ranking.query, Math.min(most, share));
    return take({ path, text: part, whole: false }, part);
  });
  // Rust keeps tests beside the code, so a file that is shown whole may hold them already.
  const isShownWhole = (path: string): boolean => code.some(({ file }) => file.whole && file.path === path);
  const parts = [...tests.filter(({ file }) => !isShownWhole(file.path)), ...code.reverse()];
  return { text: parts.map(({ shown }) => shown).join(GAP), files: parts.map(({ file }) => file) };
}
