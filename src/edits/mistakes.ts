// Detects mistakes of models that would damage a file if their text were saved as it is.
import { syntaxErrors } from "../languages/syntax.ts";
import { isBlank } from "./indentation.ts";

const NUMBERED = /^ {0,8}(\d{1,7})(?:\t|→| ?[|│] ?|: ?| |$)/;
const MAX_REMARK_CHARS = 160;
const COMMENT = /^(\/\/|#|\/\*|\{\/\*|<!--|--|\*|;|\(|\[|\.\.\.|…)/;
const PLACEHOLDER =
  /^\W*(\.\.\.|…)\W*$|\[… (\d+ characters|to see more)|\b(rest|remainder) (of|is|un\w+|remains|stays)\b|\b(unchanged|omitted|(same )?as before|(remains?|stays?) the same)\b|\b(existing|previous|remaining|original|other) (code|functions?|methods?|content|implementation|tests|imports)\b/i;
const JSON_WITH_COMMENTS = /\.jsonc$|(^|\/)([jt]sconfig[^/]*|\.eslintrc|\.?devcontainer|\.vscode\/[^/]*)\.json$/i;
/** How much of a file must be shown, and how much lost, for a write to count as made from an excerpt. */
const EXCERPT = { shownChars: 200, lostChars: 500 };

/** If every line starts with a line number: the text without them, and the first number. */
export function stripLineNumbers(text: string): { text: string; first: number } | undefined {
  const lines = text.split("\n");
  const numbers = lines.filter((line) => !isBlank(line)).map((line) => Number(NUMBERED.exec(line)?.[1]));
  const [first] = numbers;
  if (first === undefined || !numbers.every((number, at) => number >= (numbers[at - 1] ?? 0))) return undefined;
  return { text: lines.map((line) => line.replace(NUMBERED, "")).join("\n"), first };
}

/** Finds a remark in `after`, such as "// rest unchanged", that takes the place of text in `before`. */
export function findPlaceholder(before: string, after: string): string | undefined {
  const lost = countLines(before) - (countLines(after) - 1);
  if (lost < 1) return undefined;
  const had = new Set(before.split("\n").map((line) => line.trim()));
  return after
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length <= MAX_REMARK_CHARS && !had.has(line))
    .filter((line) => lost > 1 || /\.\.\.|…|\brest\b/i.test(line))
    .find((line) => (COMMENT.test(line) && PLACEHOLDER.test(line)) || /\brest\b.*\bunchanged\b/i.test(line));
}

export function countLines(text: string): number {
  return text.split("\n").filter((line) => !isBlank(line)).length;
}

/** The share of `before`'s lines that `after` still has. */
export function shareKept(before: string, after: string): number {
  const has = new Set(after.split("\n").map((line) => line.trim()));
  const lines = before.split("\n").filter((line) => !isBlank(line));
  return lines.length === 0 ? 1 : lines.filter((line) => has.has(line.trim())).length / lines.length;
}

/**
 * Whether `after` was written from a partial view of `before`, and deletes most of what the view left out.
 * Overwriting a file that was never looked at is taken as deliberate.
 */
export function dropsUnseenText(before: string, after: string, shown: readonly string[], wasRead = false): boolean {
  const distinctLines = (text: string): Set<string> => new Set(text.split("\n").map((line) => line.trim()));
  const [old, kept, seen] = [[...distinctLines(before)], distinctLines(after), distinctLines(shown.join("\n"))];
  const unseen = old.filter((line) => !seen.has(line));
  const [unseenChars, lostChars] = [unseen.join("").length, unseen.filter((line) => !kept.has(line)).join("").length];
  const isExcerpt = old.join("").length - unseenChars > EXCERPT.shownChars && lostChars > EXCERPT.lostChars;
  return lostChars > unseenChars / 2 && (wasRead || isExcerpt);
}

/** The line of a syntax error that `after` has and `before` had not. Parsers reject some valid files. */
export async function findAddedSyntaxError(path: string, before: string, after: string): Promise<number | undefined> {
  const now = await errorLines(path, after);
  if (now.length === 0) return undefined;
  const earlier = before.trim() === "" ? [] : await errorLines(path, before);
  if (now.length <= earlier.length) return undefined;
  const [oldLines, newLines] = [before.split("\n"), after.split("\n")];
  const known = new Set(earlier.map((line) => oldLines[line - 1]));
  return now.find((line) => !known.has(newLines[line - 1])) ?? now[0];
}

async function errorLines(path: string, text: string): Promise<number[]> {
  if (/\.(jsonc?|ipynb)$/i.test(path)) {
    const lines: number[] = [];
    const lenient = JSON_WITH_COMMENTS.test(path);
    const { visit } = await import("jsonc-parser");
    const onError = (_code: number, _offset: number, _length: number, row: number): number => lines.push(row + 1);
    visit(text, { onError }, { disallowComments: !lenient, allowTrailingComma: lenient });
    return lines;
  }
  if (/\.ya?ml$/i.test(path)) {
    const documents = (await import("yaml")).parseAllDocuments(text);
    return documents.flatMap(({ errors }) => errors.map(({ linePos }) => linePos?.[0].line ?? 1));
  }
  if (!/\.toml$/i.test(path)) return syntaxErrors(path, text).map(({ line }) => line);
  const { parse, TomlError } = await import("smol-toml");
  try {
    parse(text, { integersAsBigInt: true });
    return [];
  } catch (error) {
    return [error instanceof TomlError ? error.line : 1];
  }
}
