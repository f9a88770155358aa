// Each signal scores files by one kind of evidence. Only the ratios between its scores matter.
import { posix } from "node:path";
import { type Query, rarity, weightedScores } from "./bm25.ts";
import type { Clues } from "./clues.ts";
import type { Source } from "./code-index.ts";
import { linesOf } from "./failing-tests.ts";
import { tails } from "./imports.ts";
import { passagesOf } from "./passages.ts";
import { countTerms, nameTerm, scanTerms } from "./terms.ts";

export type Scores = Map<string, number>;

/** Files whose path, or the end of it, is written out. A name that several files have is shared among them. */
export function mentioned(paths: readonly string[], text: string): Scores {
  const written = (text.replaceAll("\\", "/").match(/[\p{L}\d_@./-]+/gu) ?? [])
    .filter((word) => word.length < 500 && /[./]\w|file$/.test(word))
    .map((word) => word.replace(/\.+$/, "").toLowerCase());
  const byName = new Map(written.map((word) => [posix.basename(word), [] as string[]]));
  for (const path of paths) byName.get(path.slice(path.lastIndexOf("/") + 1).toLowerCase())?.push(path);
  const scores: Scores = new Map();
  for (const word of new Set(written)) {
    const namesakes = byName.get(posix.basename(word)) ?? [];
    for (const tail of tails(word)) {
      const matches = namesakes.filter((path) => `/${path.toLowerCase()}`.endsWith(`/${tail}`));
      // Another folder's file of the same name is weak evidence.
      const sureness = tail === word || tail.includes("/") ? 1 : 0.3;
      for (const path of matches) scores.set(path, Math.max(scores.get(path) ?? 0, sureness / matches.length));
      if (matches.length > 0) break;
    }
  }
  return scores;
}

/** Files whose name, less its extension, is a word or name in the clues. */
export function namedAfter(paths: readonly string[], query: Query, weighted: Query): Scores {
  const scores: Scores = new Map();
  const commonest = Math.log(paths.length + 1);
  for (const path of paths) {
    const term = nameTerm(stemOf(path)) ?? -1;
    const weight = query.get(term);
    if (weight) scores.set(path, weighted.get(term) ?? weight * commonest);
  }
  return scores;
}

/** Files in the failures' traces, the innermost most. */
export function traced({ failures }: Clues): Scores {
  const scores: Scores = new Map();
  for (const { trace = [] } of failures)
    [...new Set(trace.map(({ path }) => path))].forEach((path, depth) => {
      scores.set(path, (scores.get(path) ?? 0) + 1 / (1 + depth / 2));
    });
  return scores;
}

/** Files that a failing test's file is named after, as `cart_test.go` is after `cart.go`. */
export function tested(paths: readonly string[], { tests }: Clues): Scores {
  const subjects = new Set(
    tests.map(({ source }) =>
      stemOf(source.path)
        .replace(/^tests?_?|[_-]?(tests?|spec)$/gi, "")
        .toLowerCase(),
    ),
  );
  return shared(subjects.size > 0 ? paths.filter((path) => subjects.has(stemOf(path).toLowerCase())) : []);
}

/** Files that define the names in the clues. A name that several define is shared among them. */
export function defining(sources: readonly Source[], { names }: Clues): Scores {
  const definers = new Map<string, Set<string>>();
  for (const { path, definitions } of sources)
    for (const { name } of definitions)
      if (names.has(name)) definers.set(name, (definers.get(name) ?? new Set()).add(path));
  const scores: Scores = new Map();
  for (const [name, paths] of definers)
    for (const path of paths) scores.set(path, (scores.get(path) ?? 0) + (names.get(name) ?? 0) / paths.size);
  for (const [path, score] of scores) scores.set(path, Math.sqrt(score));
  return scores;
}

/** Each file's best passage, since one function that matches well says more than matches all over a long file. */
export function bestPassage(sources: readonly Source[], weighted: Query): Scores {
  const passages = sources.flatMap((source) => {
    const lines = source.text.split("\n");
    return passagesOf(source, lines.length).map((span) => ({ path: source.path, text: linesOf(lines, span) }));
  });
  const each = weightedScores(
    passages.map(({ text }) => countTerms(Buffer.from(text))),
    weighted,
  );
  const scores: Scores = new Map();
  passages.forEach(({ path }, at) => {
    scores.set(path, Math.max(scores.get(path) ?? 0, each[at] ?? 0));
  });
  return scores;
}

/** Files that hold runs of words from the clues, as they do when an error message or a line of code is quoted. */
export function quoted(sources: readonly Source[], { text }: Clues): Scores {
  const holders = new Map<number, Set<string>>();
  scanPhrases(text, (phrase) => holders.set(phrase, new Set()));
  for (const source of sources) scanPhrases(source.text, (phrase) => holders.get(phrase)?.add(source.path));
  const scores: Scores = new Map();
  for (const paths of holders.values())
    for (const path of paths) scores.set(path, (scores.get(path) ?? 0) + rarity(paths.size, sources.length));
  for (const [path, score] of scores) scores.set(path, Math.sqrt(score));
  return scores;
}

function scanPhrases(text: string, emit: (phrase: number) => void): void {
  let [first, second] = [0, 0];
  scanTerms(Buffer.from(text), (term, isName) => {
    if (isName) return;
    emit((Math.imul(first, 961) + Math.imul(second, 31) + term) | 0);
    first = second;
    second = term;
  });
}

function shared(paths: readonly string[]): Scores {
  return new Map(paths.map((path) => [path, 1 / paths.length]));
}

/** What a file is called: its name up to the first dot, or its folder's if it stands for that. */
function stemOf(path: string): string {
  const [name = "", folder = ""] = path.split("/").reverse();
  const stem = name.split(".", 1)[0] ?? "";
  return /^(index|__init__|mod)$/.test(stem) ? folder : stem;
}
