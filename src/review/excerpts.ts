// A diff as a reviewer sees it: each changed line within its function, in parts that fit a window.
import { parsePatch, type StructuredPatch } from "diff";
import { definitions } from "../languages/definitions.ts";

export interface DiffRow {
  mark: " " | "+" | "-";
  /** In the new file. A removed row has the number of the line that follows it. */
  line: number;
  text: string;
}

export interface Excerpt {
  path: string;
  /** What the rows do not show, such as a new mode. */
  notes: string[];
  rows: DiffRow[];
}

/** A changed file's new text. */
export type ReadFile = (path: string) => Promise<string | undefined>;

const LONGEST_FUNCTION = 120;
/** A longer line goes on in the next row, so that none of it is hidden. */
const ROW_PIECES = /.{1,600}/gsu;
/** Room for a row's mark, its newline and its share of the headings. */
const ROW_OVERHEAD = 3;

/** Throws if the diff is malformed. */
export function parseDiff(diff: string): Excerpt[] {
  return parsePatch(diff).flatMap((patch) => {
    const name = patch.newFileName === "/dev/null" ? patch.oldFileName : patch.newFileName;
    return name ? [{ path: name.replace(/^[ab]\//, ""), notes: notesOn(patch), rows: patchRows(patch) }] : [];
  });
}

/** Adds the rest of each function that holds a changed line. */
export async function widen(excerpt: Excerpt, read: ReadFile): Promise<Excerpt> {
  if (!excerpt.rows.some((row) => row.mark === " ")) return excerpt;
  const text = await read(excerpt.path);
  if (text === undefined) return excerpt;
  const lines = text.split(/\r?\n/);
  const changed = new Set(excerpt.rows.filter((row) => row.mark !== " ").map((row) => row.line));
  const shown = new Set(excerpt.rows.filter((row) => row.mark !== "-").map((row) => row.line));
  const rows = [...excerpt.rows];
  for (const { kind, startLine, endLine } of definitions(excerpt.path, text)) {
    if (kind !== "function" || endLine - startLine >= LONGEST_FUNCTION) continue;
    const numbers = Array.from({ length: endLine - startLine + 1 }, (_, at) => startLine + at);
    if (!numbers.some((line) => changed.has(line))) continue;
    for (const line of numbers.filter((line) => !shown.has(line))) {
      shown.add(line);
      rows.push(...rowsFor(" ", line, lines[line - 1] ?? ""));
    }
  }
  return { ...excerpt, rows: rows.sort((a, b) => a.line - b.line) };
}

/** Groups of about `limit` characters at most. A file is split only if it cannot fit in one. */
export function inParts(excerpts: readonly Excerpt[], limit: number): Excerpt[][] {
  const parts: Excerpt[][] = [];
  let room = 0;
  for (const piece of excerpts.flatMap((excerpt) => split(excerpt, limit))) {
    const size = render([piece]).length + 1;
    if (size > room) {
      parts.push([]);
      room = limit;
    }
    parts.at(-1)?.push(piece);
    room -= size;
  }
  return parts;
}

export function render(excerpts: readonly Excerpt[]): string {
  const lines = excerpts.flatMap(({ path, notes, rows }) => [
    `@@ ${path}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`,
    ...rows.flatMap(({ mark, line, text }, at) => {
      const follows = line - (rows[at - 1]?.line ?? 0) <= 1;
      return follows ? [mark + text] : [`@@ line ${line}`, mark + text];
    }),
  ]);
  return lines.join("\n");
}

/** Cuts after the last run of lines that fits, and within a run only if it alone is too long. */
function split(excerpt: Excerpt, limit: number): Excerpt[] {
  const { rows } = excerpt;
  const pieces: Excerpt[] = [];
  let start = 0;
  do {
    let [end, gap, size] = [start, start, excerpt.path.length];
    for (let row = rows[end]; row; row = rows[++end]) {
      if (row.line - (rows[end - 1]?.line ?? 0) > 1) gap = end;
      size += row.text.length + ROW_OVERHEAD;
      if (size > limit && end > start) break;
    }
    if (end < rows.length && gap > start) end = gap;
    pieces.push({ ...excerpt, rows: rows.slice(start, end) });
    start = end;
  } while (start < rows.length);
  return pieces;
}

function patchRows({ hunks }: StructuredPatch): DiffRow[] {
  return hunks.flatMap(({ newStart, lines }) => {
    let next = newStart;
    return lines.flatMap((line) => {
      if (line.startsWith("\\")) return [];
      const mark = line[0] === "+" || line[0] === "-" ? line[0] : " ";
      return rowsFor(mark, mark === "-" ? next : next++, line.slice(1).replace(/\r$/, ""));
    });
  });
}

function rowsFor(mark: DiffRow["mark"], line: number, text: string): DiffRow[] {
  return (text.match(ROW_PIECES) ?? [""]).map((piece) => ({ mark, line, text: piece }));
}

function notesOn({ isCreate, isDelete, isBinary, isRename, oldFileName, newMode }: StructuredPatch): string[] {
  const unusualMode = newMode && !(isCreate && newMode === "100644");
  const notes = [isCreate && "new", isDelete && "deleted", isBinary && "binary", unusualMode && `mode ${newMode}`];
  if (isRename) notes.push(`moved from ${oldFileName?.replace(/^a\//, "")}`);
  return notes.filter((note) => typeof note === "string");
}
