import type { Source } from "./code-index.ts";
import { type Definition, outermost } from "./definitions.ts";
import type { Span } from "./failing-tests.ts";

export interface Passage extends Span {
  /** Set when the passage is this function, or a part of it. */
  definition?: Definition;
}

const MOST_FUNCTION_LINES = 120;
const WINDOW_LINES = 30;

/** A file cut into pieces that can be scored and shown: whole functions, and short runs of the lines between them. */
export function passagesOf({ definitions }: Source, lineCount: number): Passage[] {
  const functions = definitions.filter(({ kind }) => kind === "function");
  const isShort = ({ startLine, endLine }: Span): boolean => endLine - startLine < MOST_FUNCTION_LINES;
  const long = functions.filter((definition) => !isShort(definition));
  const passages: Passage[] = [];
  let next = 1;
  const fillTo = (endLine: number): void => {
    for (; next <= endLine; next = Math.min(next + WINDOW_LINES, endLine + 1)) {
      const span = { startLine: next, endLine: Math.min(next + WINDOW_LINES - 1, endLine) };
      const definition = long.findLast(
        ({ startLine, endLine }) => startLine <= span.endLine && span.startLine <= endLine,
      );
      passages.push({ ...span, definition });
    }
  };
  for (const definition of outermost(functions.filter(isShort))) {
    if (definition.startLine < next) continue;
    fillTo(definition.startLine - 1);
    passages.push({ startLine: definition.startLine, endLine: definition.endLine, definition });
    next = definition.endLine + 1;
  }
  fillTo(lineCount);
  return passages;
}
