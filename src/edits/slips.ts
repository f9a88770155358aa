// Two slips of models that would damage a file if their text were taken as it is.
import { isBlank } from "./indentation.ts";

const NUMBERED = /^ {0,8}(\d{1,7})(?:\t|→| ?[|│] ?|: ?| |$)/;
const LONGEST_REMARK = 160;
const COMMENT = /^(\/\/|#|\/\*|\{\/\*|<!--|--|\*|;|\(|\[|\.\.\.|…)/;
const ELISION =
  /^\W*(\.\.\.|…)\W*$|\b(rest|remainder) (of|is|un\w+|remains|stays)\b|\b(unchanged|omitted|(same )?as before|(remains?|stays?) the same)\b|\b(existing|previous|remaining|original|other) (code|functions?|methods?|content|implementation|tests|imports)\b/i;

/** `text` without the line numbers that were copied into each of its lines, and the first of those. */
export function unnumbered(text: string): { text: string; first: number } | undefined {
  const lines = text.split("\n");
  const numbers = lines.filter((line) => !isBlank(line)).map((line) => Number(NUMBERED.exec(line)?.[1]));
  const [first] = numbers;
  if (first === undefined || !numbers.every((number, at) => number >= (numbers[at - 1] ?? 0))) return undefined;
  return { text: lines.map((line) => line.replace(NUMBERED, "")).join("\n"), first };
}

/** The remark, such as "// rest unchanged", that stands in `after` for text that `before` had. */
export function elision(before: string, after: string): string | undefined {
  const lost = countLines(before) - (countLines(after) - 1);
  if (lost < 1) return undefined;
  const had = new Set(before.split("\n").map((line) => line.trim()));
  return after
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length <= LONGEST_REMARK && !had.has(line))
    .filter((line) => lost > 1 || /\.\.\.|…|\brest\b/i.test(line))
    .find((line) => (COMMENT.test(line) && ELISION.test(line)) || /\brest\b.*\bunchanged\b/i.test(line));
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
