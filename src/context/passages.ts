import { type Definition, outermost } from "../languages/definitions.ts";

export interface IndexedSource {
  path: string;
  /** With LF line ends and no BOM. */
  text: string;
  lines: string[];
  definitions: Definition[];
}

/** Lines counted from 1, both included. */
export interface Span {
  startLine: number;
  endLine: number;
}

export interface Passage extends Span {
  text: string;
  /** Set when the passage is this function, or a part of it. */
  definition?: Definition;
}

const MAX_FUNCTION_LINES = 120;
const WINDOW_LINES = 30;
const COMMENT = /^\s*(\/[/*]|\*|# )/;

export function spanText({ lines }: IndexedSource, { startLine, endLine }: Span): string {
  return lines.slice(startLine - 1, endLine).join("\n");
}

export function hasLine({ startLine, endLine }: Span, line: number): boolean {
  return startLine <= line && line <= endLine;
}

/** Splits a file for scoring and showing: each function with its comment, and the other lines in windows. */
export function splitPassages(source: IndexedSource): Passage[] {
  const functions = source.definitions.filter(({ kind }) => kind === "function");
  const isShort = ({ startLine, endLine }: Span): boolean => endLine - startLine < MAX_FUNCTION_LINES;
  const long = functions.filter((definition) => !isShort(definition));
  const passages: Passage[] = [];
  let next = 1;
  const add = (endLine: number, definition?: Definition): void => {
    const text = spanText(source, { startLine: next, endLine });
    if (text.trim()) passages.push({ startLine: next, endLine, text, definition });
    next = endLine + 1;
  };
  const fillTo = (endLine: number): void => {
    while (next <= endLine) {
      const end = Math.min(next + WINDOW_LINES - 1, endLine);
      add(
        end,
        long.findLast((definition) => hasLine(definition, end) || hasLine(definition, next)),
      );
    }
  };
  for (const definition of outermost(functions.filter(isShort))) {
    if (definition.startLine < next) continue;
    let above = definition.startLine - 1;
    while (above >= next && definition.startLine - above <= WINDOW_LINES && COMMENT.test(source.lines[above - 1] ?? ""))
      above--;
    fillTo(above);
    add(definition.endLine, definition);
  }
  fillTo(source.lines.length);
  return passages;
}
