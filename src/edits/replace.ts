// Finds the one place where an edit applies. All text here is normalised: see encoding.ts.
import { lineAt } from "../core/text.ts";
import { indentOf, indentUnit, isBlank, reindenter } from "./indentation.ts";
import { stripLineNumbers } from "./mistakes.ts";

export type Replaced =
  { kind: "done"; text: string } | { kind: "ambiguous"; lines: number[] } | { kind: "already" | "no-match" };

type Matcher = (text: string, oldText: string, newText: string) => Replaced | undefined;

const MAX_MATCHES = 5;
const same = (text: string): string => text;
/** Replaces typographic quotes, dashes and spaces with ASCII, one for one, so that offsets stay valid. */
const toAscii = (text: string): string =>
  text
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[‐-―−]/g, "-")
    .replace(/[\u00A0\u2002-\u200A\u202F]/g, " ");

/** From strict to lenient. The first matcher that finds anything decides. */
const MATCHERS: Matcher[] = [
  bySubstring(same),
  byLines((line) => line.trimEnd()),
  byLines((line) => line.trim()),
  withAsciiMarks(byLines((line) => toAscii(line).trim())),
  withAsciiMarks(bySubstring(toAscii)),
];

export function replace(text: string, oldText: string, newText: string): Replaced {
  const attempt = (from: string, to: string): Replaced | undefined => {
    for (const match of from === "" ? [] : MATCHERS) {
      const result = match(text, from, to);
      if (result) return result;
    }
    return undefined;
  };
  const [strippedOld, strippedNew] = [stripLineNumbers(oldText), stripLineNumbers(newText)];
  const numberedAsInFile =
    !strippedOld && strippedNew?.first === lineAt(text, text.indexOf(oldText)) && /\n./.test(newText);
  const result =
    attempt(oldText, numberedAsInFile ? strippedNew.text : newText) ??
    (strippedOld && attempt(strippedOld.text, strippedNew?.text ?? newText));
  if (result) return result.kind === "done" && result.text === text ? { kind: "already" } : result;
  return { kind: /\w/.test(newText) && attempt(newText, newText)?.kind === "done" ? "already" : "no-match" };
}

/** Replaces the first match from the line that contains `anchor` on. Undefined if there is no such line or match. */
export function replaceAfter(anchor = "", text: string, oldText: string, newText: string): Replaced | undefined {
  const lines = text.split("\n");
  const exact = lines.findIndex((line) => line.trim() === anchor.trim());
  const start = exact >= 0 ? exact : lines.findIndex((line) => line.includes(anchor.trim()));
  if (isBlank(anchor) || start < 0) return undefined;
  const found = replace(lines.slice(start).join("\n"), oldText, newText);
  const end =
    found.kind === "ambiguous" ? start + (found.lines[0] ?? 0) + oldText.trimEnd().split("\n").length : Infinity;
  const result = end === Infinity ? found : replace(lines.slice(start, end).join("\n"), oldText, newText);
  if (result.kind !== "done") return undefined;
  return { kind: "done", text: [...lines.slice(0, start), result.text, ...lines.slice(end)].join("\n") };
}

function bySubstring(key: (text: string) => string): Matcher {
  return (text, oldText, newText) => {
    const [at, ...others] = findOffsets(key(text), key(oldText));
    if (at === undefined) return undefined;
    // An insertion that is sent twice still matches, because its new text contains its old text.
    const inner = newText.length > oldText.length ? newText.indexOf(oldText) : -1;
    const isThere = inner >= 0 && at >= inner && text.startsWith(newText, at - inner);
    if (isThere && others.length === 0) return { kind: "already" };
    if (others.length > 0) return { kind: "ambiguous", lines: [at, ...others].map((offset) => lineAt(text, offset)) };
    if (lacksIndent(text, at, oldText, newText)) return undefined;
    return { kind: "done", text: text.slice(0, at) + newText + text.slice(at + oldText.length) };
  };
}

/** A line with too little indentation still matches exactly, but the lines that replace it would be misindented. */
function lacksIndent(text: string, at: number, oldText: string, newText: string): boolean {
  const margin = text.slice(text.lastIndexOf("\n", at) + 1, at);
  const [line = "", ...more] = oldText.trimEnd().split("\n");
  const [rest = ""] = text.slice(at + line.length).split("\n", 1);
  if (margin === "" || !isBlank(margin) || isBlank(line) || more.length > 0 || !isBlank(rest)) return false;
  const [first = "", second = ""] = newText.split("\n", 2);
  if (indentOf(line) !== "" || (newText === "" && oldText.endsWith("\n"))) return true;
  const opensBlock = /[:{]$/.test(first) && !isBlank(second) && indentOf(second).length <= margin.length;
  return opensBlock || /^\w/.test(second);
}

function byLines(key: (line: string) => string): Matcher {
  return (text, oldText, newText) => {
    const [oldLines, newLines] = trimBlankEnds(oldText.split("\n"), newText === "" ? [] : newText.split("\n"));
    if (oldLines.length === 0) return undefined;
    const lines = text.split("\n");
    const keyed = (some: string[]): string => `\n${some.map(key).join("\n")}\n`;
    const haystack = keyed(lines);
    const found = findOffsets(haystack, keyed(oldLines)).map((offset) => lineAt(haystack, offset));
    if (found.length > 1) return { kind: "ambiguous", lines: found };
    if (found[0] === undefined) return undefined;
    const start = found[0] - 1;
    const fitted = reindentLike(newLines, oldLines, lines.slice(start, start + oldLines.length), lines);
    if (!fitted) return undefined;
    const edited = [...lines.slice(0, start), ...fitted, ...lines.slice(start + oldLines.length)];
    return { kind: "done", text: edited.join("\n") };
  };
}

/** Reindents the model's new lines the way its old lines differ from the file's. Undefined if their nesting differs. */
function reindentLike(newLines: string[], oldLines: string[], matched: string[], file: string[]): string[] | undefined {
  const known = new Map<string, string>();
  const original = new Map<string, string>();
  for (const [at, line] of oldLines.entries()) {
    const actual = matched[at] ?? "";
    if (!original.has(line)) original.set(line, actual);
    if (isBlank(line)) continue;
    if ((known.get(indentOf(line)) ?? indentOf(actual)) !== indentOf(actual)) return undefined;
    known.set(indentOf(line), indentOf(actual));
  }
  const unmoved = [...known].every(([own, actual]) => own === actual);
  const move = unmoved
    ? same
    : reindenter(known, indentUnit(oldLines) ?? indentUnit(newLines), indentUnit(matched) ?? indentUnit(file));
  return newLines.map((line) => original.get(line) ?? move(line));
}

/** If the file has ASCII where the model wrote typographic marks, the new text gets ASCII too. */
function withAsciiMarks(match: Matcher): Matcher {
  return (text, oldText, newText) => {
    const fileIsAscii = toAscii(oldText) !== oldText && text.includes(toAscii(oldText).trim());
    return match(text, oldText, fileIsAscii ? toAscii(newText) : newText);
  };
}

/** Drops the blank lines around the old lines, and as many from around the new ones. */
function trimBlankEnds(oldLines: string[], newLines: string[]): [string[], string[]] {
  const blankEnds = (lines: string[]): [number, number] => {
    const first = lines.findIndex((line) => !isBlank(line));
    return first < 0 ? [0, lines.length] : [first, lines.length - 1 - lines.findLastIndex((line) => !isBlank(line))];
  };
  const [[before, after], [ownBefore, ownAfter]] = [blankEnds(oldLines), blankEnds(newLines)];
  return [
    oldLines.slice(before, oldLines.length - after),
    newLines.slice(Math.min(before, ownBefore), newLines.length - Math.min(after, ownAfter)),
  ];
}

function findOffsets(haystack: string, needle: string): number[] {
  const found: number[] = [];
  for (let at = haystack.indexOf(needle); at >= 0 && found.length < MAX_MATCHES; at = haystack.indexOf(needle, at + 1))
    found.push(at);
  return found;
}

/** The lines of `text` that share most words with `oldText`. They go in an error message, and are never edited. */
export function closestLines(text: string, oldText: string): { line: number; lines: string } {
  const words = (line: string): string[] => line.match(/\w+|\S/g) ?? [];
  const oldWords = new Set(words(oldText));
  const lines = text.split("\n");
  const scores = lines.map((line) => {
    const own = new Set(words(line));
    return [...own].filter((word) => oldWords.has(word)).length ** 2 / (own.size || 1);
  });
  const size = oldText.trim().split("\n").length;
  let [best, bestScore, score] = [0, 0, 0];
  for (const [at, own] of scores.entries()) {
    score += own - (scores[at - size] ?? 0);
    if (score > bestScore) [best, bestScore] = [at - size + 1, score];
  }
  const start = Math.max(0, best - 1);
  return { line: start + 1, lines: lines.slice(start, start + size + 2).join("\n") };
}
