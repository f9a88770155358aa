import { isTestPath } from "../languages/test-paths.ts";
import type { Clues } from "./clues.ts";
import type { CodeIndex, IndexedSource } from "./code-index.ts";
import { holds } from "./passages.ts";
import { prior, type Ranking } from "./rank.ts";

export interface Suspect {
  source: IndexedSource;
  /** The names whose definitions matter here, up to 1 for those that surely do. */
  names: ReadonlyMap<string, number>;
}

const MAX_FILES = 5;
/** A file that scores under this share of the best is not worth its tokens. */
const MIN_SHARE = 0.6;
const MAX_TINY_FILES = 2;
const MAX_ASKED = 3;
const MAX_IMPORTS = 20;
const MAX_CALLEES = 2;

/** The files worth showing, likeliest first: those that the task names, the best ranked, and what failing code calls. */
export async function suspectsOf(index: CodeIndex, clues: Clues, ranking: Ranking): Promise<Suspect[]> {
  const isFailingTest = (path: string): boolean =>
    isTestPath(path) && clues.tests.some(({ source }) => source.path === path);
  const ranked = ranking.files.filter(({ path }) => !isFailingTest(path));
  const strong = ranked.filter(({ score }) => score >= MIN_SHARE * (ranked[0]?.score ?? 0));
  const named = [...clues.asked].flatMap(([path, share]) => (share === 1 && !isFailingTest(path) ? path : []));
  // A task that names many files or places is a report with a listing or a trace, not a request to change them all.
  const asked = named.length <= MAX_ASKED && clues.places.length <= 1 ? await index.sources(named) : [];
  const leading = clues.tests.length > 0 ? strong.slice(0, 1) : [];
  const chosen = [...leading, ...asked.filter(({ path }) => !isTestPath(path)), ...strong, ...asked];
  if (!chosen.some(({ path }) => isCode(path))) chosen.push(...(await codeOfTinyProject(index)));
  const suspects = chosen.map((source) => ({ source, names: clues.names }));
  const callees = strong[0] && clues.tests.length > 0 ? await calleesOf(strong[0], index, clues) : [];
  return [...suspects.slice(0, 1), ...callees, ...suspects.slice(1)]
    .filter(({ source }, at, all) => all.findIndex((other) => other.source.path === source.path) === at)
    .slice(0, MAX_FILES);
}

/** With so few files there is nothing to choose between, and showing them saves the model a search. */
async function codeOfTinyProject(index: CodeIndex): Promise<IndexedSource[]> {
  const paths = [...index.files.keys()].filter(isCode);
  return paths.length <= MAX_TINY_FILES ? index.sources(paths) : [];
}

function isCode(path: string): boolean {
  return prior(path) === 1;
}

/** A wrong result leaves no trace, so the fault may lie in anything that the tested functions take from their imports. */
async function calleesOf(source: IndexedSource, index: CodeIndex, clues: Clues): Promise<Suspect[]> {
  const places = clues.traces.flat().filter(({ path }) => path === source.path);
  const reached = source.definitions.filter(
    (definition) =>
      definition.kind === "function" &&
      (clues.names.get(definition.name) === 1 || places.some(({ line }) => holds(definition, line))),
  );
  const used = new Set(reached.flatMap(({ start, end }) => source.text.slice(start, end).match(/[\w$]+/g) ?? []));
  for (const { name } of source.definitions) used.delete(name);
  const paths = used.size > 0 ? index.importsOf(source).filter((path) => !isTestPath(path)) : [];
  return (await index.sources(paths.slice(0, MAX_IMPORTS)))
    .map((callee) => ({
      source: callee,
      names: new Map(callee.definitions.flatMap(({ name }) => (used.has(name) ? [[name, 1] as const] : []))),
    }))
    .filter(({ names }) => names.size > 0)
    .sort((a, b) => b.names.size - a.names.size)
    .slice(0, MAX_CALLEES);
}
