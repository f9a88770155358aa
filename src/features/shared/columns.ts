import { stripVTControlCharacters } from "node:util";

const GAP = "  ";
/** The room that a table leaves for its last column. */
const MIN_LAST = 20;
const ASCII = /^[ -~]*$/;
const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\u{1f300}-\u{3ffff}]/gu;

/** How many of a terminal's columns `text` takes. */
export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  return [
    ...stripVTControlCharacters(text)
      .replace(/\p{Mn}/gu, "")
      .replace(WIDE, ".."),
  ].length;
}

/** The start of a line with no colours, as much as fits in `columns`. */
export function cut(text: string, columns: number): string {
  if (widthOf(text) <= columns) return text;
  const kept = [...text].slice(0, columns);
  while (kept.length > 0 && widthOf(kept.join("")) >= columns) kept.pop();
  return `${kept.join("")}…`;
}

export interface Layout {
  columns?: number;
  /** The columns that are left out, in this order, while the rest do not fit. */
  spare?: number[];
  /** Cuts the last cell short, where the surface would otherwise wrap it. */
  oneLine?: boolean;
  /** Colours a cell once it is padded. */
  dress?(cell: string, row: number, column: number): string;
}

/** A line for each row, with every cell but the last padded to the widest of its column. */
export function table(rows: string[][], layout: Layout = {}): string[] {
  const { columns = Number.POSITIVE_INFINITY, spare = [], oneLine, dress = (cell) => cell } = layout;
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  const last = widths.length - 1;
  const shown = new Set(widths.keys());
  const room = (): number =>
    [...shown].reduce((left, at) => left - (at < last ? (widths[at] ?? 0) + GAP.length : 0), columns);
  for (const at of spare) if (room() < Math.min(MIN_LAST, widths[last] ?? 0)) shown.delete(at);
  const limit = oneLine ? room() : Number.POSITIVE_INFINITY;
  const fit = (cell: string, at: number): string =>
    at === last ? cut(cell, limit) : cell + " ".repeat((widths[at] ?? 0) - widthOf(cell));
  return rows.map((row, index) =>
    [...shown]
      .map((at) => dress(fit(row[at] ?? "", at), index, at))
      .join(GAP)
      .trimEnd(),
  );
}

/** "45s", "12m", "7h" or "3d". */
export function duration(seconds: number): string {
  if (seconds < 100) return `${Math.round(seconds)}s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

/** "12,345". `toLocaleString` would load the locale's data, which takes longer than some commands do. */
export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}
