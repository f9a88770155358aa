import { widthOf } from "../features/shared/columns.ts";

/** Less room than this beside a label is no use, so the text goes under it. */
const MIN_ROOM = 20;
/** A word. A command to copy counts as one, since a line break would spoil it. */
const WORD = /(?:`[^`]{1,200}`|(?<=^|: )(?:\w+=\S+ )?(?:pawl|git merge|npm install) (?!.*\. ).*|\S)+/g;
/** What stands before a line's text: a bullet, or the last gap between columns. */
const LABEL = /^ *(?:[-*|]|\d+\.) |^(?:.{0,200}[^ .?!])? {2,}(?=\S)/;

/** Breaks long lines between words, each going on under its own text. Fenced code is left as it is. */
export function wrap(text: string, columns: number): string {
  let isCode = false;
  const lines = text.split("\n").map((line) => {
    if (/^\S{0,5}```/.test(line)) isCode = !isCode;
    return isCode || line.includes("\t") || widthOf(line) <= columns ? line : wrapLine(line, columns);
  });
  return lines.join("\n");
}

function wrapLine(line: string, columns: number): string {
  const label = LABEL.exec(line)?.[0] ?? "";
  const words = line.slice(label.length).match(WORD) ?? [];
  const isBeside = columns - widthOf(label) >= Math.max(MIN_ROOM, widthOf(words[0] ?? "")) || widthOf(label) <= 4;
  const indent = isBeside ? widthOf(label) : 4;
  const lines = isBeside || !label.trim() ? [] : [wrap(label.trimEnd(), columns)];
  let used = Number.POSITIVE_INFINITY;
  for (const [at, word] of words.entries()) {
    const width = widthOf(word);
    if (used + 1 + width <= columns) {
      lines.push(`${lines.pop()} ${word}`);
      used += 1 + width;
    } else {
      // A long word is indented less, so that the terminal need not break it.
      const start = at === 0 && isBeside ? label : " ".repeat(Math.max(0, Math.min(indent, columns - width)));
      lines.push(start + word);
      used = widthOf(start) + width;
    }
  }
  return lines.join("\n");
}
