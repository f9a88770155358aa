import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN, paragraphs } from "../core/text.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { type Clues, gatherClues } from "./clues.ts";
import { type CodeIndex, type IndexOptions, openIndex } from "./code-index.ts";
import {
  type ChosenFile,
  type ExcerptLimits,
  excerpt,
  fitSpans,
  GAP,
  hasLine,
  type IndexedSource,
  showSpans,
  wholeFile,
} from "./excerpt.ts";
import { prior, type Ranking, rankFiles } from "./rank.ts";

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

const MAX_FILES = 5;
/** A file that scores under this share of the best is not worth its tokens. */
const MIN_SHARE = 0.6;
const MAX_TINY_FILES = 2;
const MAX_NAMED_FILES = 3;
const MAX_IMPORTS = 20;
const MAX_CALLEES = 2;
const TESTS_SHARE = 0.3;
const MAX_TEST_CHARS = 4000;
/** These limits hold however large the model's context window is. */
const LIKELIEST: ExcerptLimits = { chars: 8000, passages: 4, helpers: 3, mayCut: true };
const OTHER: ExcerptLimits = { chars: 3000, passages: 2, helpers: 0, mayCut: false };

/** The code for a run's first request, within `tokens`. It ends with the likeliest file, next to where the model writes. */
export async function selectContext(options: ContextOptions): Promise<Context> {
  const index = await openIndex(options);
  const clues = await gatherClues(index, options.task, options.failures);
  const ranking = await rankFiles(index, clues);
  const files = await chooseFiles(index, clues, ranking);
  const places = [...clues.traces.flat(), ...clues.places];

  let room = options.tokens * CHARS_PER_TOKEN;
  const roomAfterTests = room - Math.min(room * TESTS_SHARE, MAX_TEST_CHARS);
  const take = (file: ShownFile, shown: string): { file: ShownFile; shown: string }[] => {
    if (!shown) return [];
    room -= shown.length + GAP.length;
    return [{ file, shown }];
  };
  const tests = clues.tests.flatMap(({ source, spans }) => {
    const text = showSpans(source, fitSpans(source, spans, room - roomAfterTests));
    return take({ path: source.path, text, whole: false }, text);
  });
  const code = files.flatMap((chosen, place) => {
    const { path, text } = chosen.source;
    const limits = place === 0 ? LIKELIEST : OTHER;
    const chars = Math.min(limits.chars, room);
    const whole = wholeFile(chosen.source);
    if (whole.length <= chars) return take({ path, text, whole: true }, whole);
    const part = excerpt(chosen, places, ranking.query, { ...limits, chars });
    return take({ path, text: part, whole: false }, part);
  });
  // A source file that is shown whole may already contain the failing tests.
  const isShownWhole = (path: string): boolean => code.some(({ file }) => file.whole && file.path === path);
  const parts = [...code, ...tests.filter(({ file }) => !isShownWhole(file.path))];
  return { text: paragraphs(...parts.map(({ shown }) => shown).reverse()), files: parts.map(({ file }) => file) };
}

/** The files worth showing, likeliest first: those that the task names, the best ranked, and what failing code calls. */
async function chooseFiles(index: CodeIndex, clues: Clues, ranking: Ranking): Promise<ChosenFile[]> {
  const isFailingTest = (path: string): boolean =>
    isTestPath(path) && clues.tests.some(({ source }) => source.path === path);
  const ranked = ranking.files.filter(({ path }) => !isFailingTest(path));
  const strong = ranked.filter(({ score }) => score >= MIN_SHARE * (ranked[0]?.score ?? 0));
  const named = [...clues.namedFiles].flatMap(([path, share]) => (share === 1 && !isFailingTest(path) ? path : []));
  // A task that names many files or places is a report with a listing or a trace, not a request to change them all.
  const asked = named.length <= MAX_NAMED_FILES && clues.places.length <= 1 ? await index.sources(named) : [];
  const leading = clues.tests.length > 0 ? strong.slice(0, 1) : [];
  const sources = [...leading, ...asked.filter(({ path }) => !isTestPath(path)), ...strong, ...asked];
  if (!sources.some(({ path }) => isOwnCode(path))) sources.push(...(await codeOfTinyProject(index)));
  const files = sources.map((source) => ({ source, names: clues.names }));
  const callees = strong[0] && clues.tests.length > 0 ? await findCallees(strong[0], index, clues) : [];
  return [...files.slice(0, 1), ...callees, ...files.slice(1)]
    .filter(({ source }, at, all) => all.findIndex((other) => other.source.path === source.path) === at)
    .slice(0, MAX_FILES);
}

/** With so few files there is nothing to choose between, and showing them saves the model a search. */
async function codeOfTinyProject(index: CodeIndex): Promise<IndexedSource[]> {
  const paths = [...index.files.keys()].filter(isOwnCode);
  return paths.length <= MAX_TINY_FILES ? index.sources(paths) : [];
}

function isOwnCode(path: string): boolean {
  return prior(path) === 1;
}

/** A wrong result has no stack trace, so the fault may be in any imported function that the tested ones use. */
async function findCallees(source: IndexedSource, index: CodeIndex, clues: Clues): Promise<ChosenFile[]> {
  const places = clues.traces.flat().filter(({ path }) => path === source.path);
  const reached = source.definitions.filter(
    (definition) =>
      definition.kind === "function" &&
      (clues.names.get(definition.name) === 1 || places.some(({ line }) => hasLine(definition, line))),
  );
  const used = new Set(reached.flatMap(({ start, end }) => source.text.slice(start, end).match(/[\w$]+/g) ?? []));
  for (const { name } of source.definitions) used.delete(name);
  const paths = used.size > 0 ? index.findImports(source).filter((path) => !isTestPath(path)) : [];
  return (await index.sources(paths.slice(0, MAX_IMPORTS)))
    .map((callee) => ({
      source: callee,
      names: new Map(callee.definitions.flatMap(({ name }) => (used.has(name) ? [[name, 1] as const] : []))),
    }))
    .filter(({ names }) => names.size > 0)
    .sort((a, b) => b.names.size - a.names.size)
    .slice(0, MAX_CALLEES);
}
