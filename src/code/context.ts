import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN } from "../core/text.ts";
import { gatherClues } from "./clues.ts";
import { type IndexOptions, openIndex } from "./code-index.ts";
import { excerpt, fitting, showSpans, wholeFile } from "./excerpt.ts";
import { rankFiles } from "./rank.ts";
import { isTestPath } from "./test-paths.ts";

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

const MOST_FILES = 5;
/** A file that scores under this share of the best is not worth its tokens. */
const LEAST_SHARE = 0.6;
const TESTS_SHARE = 0.3;
const MOST_TEST_CHARS = 4000;
/** The likeliest file is shown whole up to this size, and the others up to half of it. */
const MOST_WHOLE_CHARS = 8000;
const GAP = "\n\n";

/** The code for a run's first request, within `tokens`. It ends with the likeliest file, which a small model heeds most. */
export async function selectContext(
  options: IndexOptions & { task: string; failures: TestResult[]; tokens: number },
): Promise<Context> {
  const index = await openIndex(options);
  const clues = await gatherClues(index, options.task, options.failures);
  const { files: ranked, query } = await rankFiles(index, clues);
  const isFailingTest = (path: string): boolean =>
    isTestPath(path) && clues.tests.some(({ source }) => source.path === path);
  const suspects = ranked
    .filter(({ path }) => !isFailingTest(path))
    .filter(({ score }, at, all) => at < MOST_FILES && score >= LEAST_SHARE * (all[0]?.score ?? 0));

  let room = options.tokens * CHARS_PER_TOKEN;
  let testRoom = Math.min(room * TESTS_SHARE, MOST_TEST_CHARS);
  const tests = clues.tests.flatMap(({ source, spans }) => {
    const text = showSpans(source, fitting(source, spans, testRoom - GAP.length));
    if (!text) return [];
    testRoom -= text.length + GAP.length;
    room -= text.length + GAP.length;
    return [{ path: source.path, text, whole: false, shown: text }];
  });
  const code = suspects.flatMap((source, place) => {
    const whole = wholeFile(source);
    const most = Math.min(room, place === 0 ? MOST_WHOLE_CHARS : MOST_WHOLE_CHARS / 2);
    const isWhole = whole.length <= most;
    const share = place === suspects.length - 1 ? room : room * 0.6;
    const shown = isWhole ? whole : excerpt(source, clues, query, Math.min(most, share));
    if (!shown) return [];
    room -= shown.length + GAP.length;
    return [{ path: source.path, text: isWhole ? source.text : shown, whole: isWhole, shown }];
  });
  // Rust keeps tests beside the code, so a file that is shown whole may hold them already.
  const parts = [
    ...tests.filter(({ path }) => !code.some((file) => file.whole && file.path === path)),
    ...code.reverse(),
  ];
  return { text: parts.map(({ shown }) => shown).join(GAP), files: parts.map(({ shown, ...file }) => file) };
}
