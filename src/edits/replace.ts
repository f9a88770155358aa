// Finds the one place that an edit means. All text here is plain: see bytes.ts.
import { lineAt } from "../core/text.ts";
import { indentOf, indentUnit, isBlank, reindenter } from "./indentation.ts";
import { unnumbered } from "./slips.ts";

export type Replaced =
  { kind: "done"; text: string } | { kind: "ambiguous"; lines: number[] } | { kind: "already" | "no-match" };

type Step = (text: string, old: string, fresh: string) => Replaced | undefined;

const MAX_MATCHES = 5;
const same = (text: string): string => text;
/** One character for one, so that offsets hold. */
const fold = (text: string): string =>
  text
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[‐-―−]/g, "-")
    .replace(/[\u00A0\u2002-\u200A\u202F]/g, " ");

/** From strict to lenient. The first step that finds anything decides. */
const STEPS: Step[] = [
  anywhere(same),
  byLines((line) => line.trimEnd()),
  byLines((line) => line.trim()),
  folded(byLines((line) => fold(line).trim())),
  folded(anywhere(fold)),
];

export function replace(text: string, old: string, fresh: string): Replaced {
  const attempt = (from: string, to: string): Replaced | undefined => {
    for (const step of from === "" ? [] : STEPS) {
      const result = step(text, from, to);
      if (result) return result;
    }
    return undefined;
  };
  const [bareOld, bareFresh] = [unnumbered(old), unnumbered(fresh)];
  const numberedAsInFile = !bareOld && bareFresh?.first === lineAt(text, text.indexOf(old)) && /\n./.test(fresh);
  const result =
    attempt(old, numberedAsInFile ? bareFresh.text : fresh) ??
    (bareOld && attempt(bareOld.text, bareFresh?.text ?? fresh));
  if (result) return result.kind === "done" && result.text === text ? { kind: "already" } : result;
  return { kind: /\w/.test(fresh) && attempt(fresh, fresh)?.kind === "done" ? "already" : "no-match" };
}

function anywhere(key: (text: string) => string): Step {
  return (text, old, fresh) => {
    const [at, ...others] = offsets(key(text), key(old));
    if (at === undefined) return undefined;
    // An insertion that is sent twice still finds its old text, inside its new.
    const inner = fresh.length > old.length ? fresh.indexOf(old) : -1;
    const isThere = inner >= 0 && at >= inner && text.startsWith(fresh, at - inner);
    if (isThere && others.length === 0) return { kind: "already" };
    if (others.length > 0) return { kind: "ambiguous", lines: [at, ...others].map((offset) => lineAt(text, offset)) };
    if (lostItsIndent(text, at, old, fresh)) return undefined;
    return { kind: "done", text: text.slice(0, at) + fresh + text.slice(at + old.length) };
  };
}

/** One line matches exactly under any shallower indentation, but the lines that replace it would then be misplaced. */
function lostItsIndent(text: string, at: number, old: string, fresh: string): boolean {
  const margin = text.slice(text.lastIndexOf("\n", at) + 1, at);
  const [line = "", ...more] = old.trimEnd().split("\n");
  const [rest = ""] = text.slice(at + line.length).split("\n", 1);
  if (margin === "" || !isBlank(margin) || isBlank(line) || more.length > 0 || !isBlank(rest)) return false;
  const [first = "", second = ""] = fresh.split("\n", 2);
  if (indentOf(line) !== "" || (fresh === "" && old.endsWith("\n"))) return true;
  const opensBlock = /[:{]$/.test(first) && !isBlank(second) && indentOf(second).length <= margin.length;
  return opensBlock || /^\w/.test(second);
}

function byLines(key: (line: string) => string): Step {
  return (text, old, fresh) => {
    const [wanted, written] = withoutBlankEnds(old.split("\n"), fresh === "" ? [] : fresh.split("\n"));
    if (wanted.length === 0) return undefined;
    const lines = text.split("\n");
    const keyed = (some: string[]): string => `\n${some.map(key).join("\n")}\n`;
    const haystack = keyed(lines);
    const found = offsets(haystack, keyed(wanted)).map((offset) => lineAt(haystack, offset));
    if (found.length > 1) return { kind: "ambiguous", lines: found };
    if (found[0] === undefined) return undefined;
    const start = found[0] - 1;
    const fitted = fit(written, wanted, lines.slice(start, start + wanted.length), lines);
    if (!fitted) return undefined;
    return {
      kind: "done",
      text: [...lines.slice(0, start), ...fitted, ...lines.slice(start + wanted.length)].join("\n"),
    };
  };
}

/** `written` under the indentation that `real` has where the model put `wanted`, unless their nesting differs. */
function fit(written: string[], wanted: string[], real: string[], file: string[]): string[] | undefined {
  const known = new Map<string, string>();
  const original = new Map<string, string>();
  for (const [at, line] of wanted.entries()) {
    const actual = real[at] ?? "";
    if (!original.has(line)) original.set(line, actual);
    if (isBlank(line)) continue;
    if ((known.get(indentOf(line)) ?? indentOf(actual)) !== indentOf(actual)) return undefined;
    known.set(indentOf(line), indentOf(actual));
  }
  const unmoved = [...known].every(([own, actual]) => own === actual);
  const move = unmoved
    ? same
    : reindenter(known, indentUnit(wanted) ?? indentUnit(written), indentUnit(real) ?? indentUnit(file));
  return written.map((line) => original.get(line) ?? move(line));
}

/** Typographic marks that only the model has must not reach the code. */
function folded(step: Step): Step {
  return (text, old, fresh) =>
    step(text, old, fold(old) !== old && text.includes(fold(old).trim()) ? fold(fresh) : fresh);
}

/** Drops the blank lines around `old`, and as many from around `fresh`. */
function withoutBlankEnds(old: string[], fresh: string[]): [string[], string[]] {
  const blankEnds = (lines: string[]): [number, number] => {
    const first = lines.findIndex((line) => !isBlank(line));
    return first < 0 ? [0, lines.length] : [first, lines.length - 1 - lines.findLastIndex((line) => !isBlank(line))];
  };
  const [[before, after], [ownBefore, ownAfter]] = [blankEnds(old), blankEnds(fresh)];
  return [
    old.slice(before, old.length - after),
    fresh.slice(Math.min(before, ownBefore), fresh.length - Math.min(after, ownAfter)),
  ];
}

function offsets(haystack: string, needle: string): number[] {
  const found: number[] = [];
  for (let at = haystack.indexOf(needle); at >= 0 && found.length < MAX_MATCHES; at = haystack.indexOf(needle, at + 1))
    found.push(at);
  return found;
}

/** The stretch of `text` that shares most words with `old`. It words an error, and never places an edit. */
export function closest(text: string, old: string): { line: number; lines: string } {
  const words = (line: string): string[] => line.match(/\w+|\S/g) ?? [];
  const wanted = new Set(words(old));
  const lines = text.split("\n");
  const scores = lines.map((line) => {
    const own = new Set(words(line));
    return [...own].filter((word) => wanted.has(word)).length ** 2 / (own.size || 1);
  });
  const size = old.trim().split("\n").length;
  let [best, bestScore, score] = [0, 0, 0];
  for (const [at, own] of scores.entries()) {
    score += own - (scores[at - size] ?? 0);
    if (score > bestScore) [best, bestScore] = [at - size + 1, score];
  }
  const start = Math.max(0, best - 1);
  return { line: start + 1, lines: lines.slice(start, start + size + 2).join("\n") };
}
