// Laying out text for a terminal.

const GAP = "  ";
const MIN_LAST_COLUMN = 20;
/** Latin letters and Pawl's own symbols, each of which is one column wide. */
const NARROW = /^[ -~\u00a0-\u00ac\u00ae-\u00ff…✓✗└←⠀-⣿]*$/;

/** How many terminal columns `text` takes. string-width is loaded only when needed, as it adds 20 ms to start-up. */
export function displayWidth(text: string): number {
  return NARROW.test(text) ? text.length : require("string-width").default(text);
}

/** Shortens an uncoloured line to fit `columns`. */
export function truncate(text: string, columns: number): string {
  if (displayWidth(text) <= columns) return text;
  const kept = [...text].slice(0, columns);
  while (kept.length > 0 && displayWidth(kept.join("")) >= columns) kept.pop();
  return `${kept.join("")}…`;
}

export interface TableLayout {
  columns?: number;
  /** Columns to drop, in this order, until the rest fit. */
  optional?: number[];
  /** Truncates the last cell instead of letting it wrap. */
  oneLine?: boolean;
  /** Colours a cell after it is padded. */
  style?(cell: string, row: number, column: number): string;
}

/** One line per row, with every cell but the last padded to its column's width. */
export function table(rows: string[][], layout: TableLayout = {}): string[] {
  const { columns = Number.POSITIVE_INFINITY, optional = [], oneLine, style = (cell) => cell } = layout;
  const widths: number[] = [];
  for (const row of rows)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, displayWidth(cell));
  const last = widths.length - 1;
  const shown = new Set(widths.keys());
  const room = (): number =>
    [...shown].reduce((left, at) => left - (at < last ? (widths[at] ?? 0) + GAP.length : 0), columns);
  for (const at of optional) if (room() < Math.min(MIN_LAST_COLUMN, widths[last] ?? 0)) shown.delete(at);
  const limit = oneLine ? room() : Number.POSITIVE_INFINITY;
  const fit = (cell: string, at: number): string =>
    at === last ? truncate(cell, limit) : cell + " ".repeat((widths[at] ?? 0) - displayWidth(cell));
  const cells = (row: string[], index: number): string[] =>
    [...shown].map((at) => style(fit(row[at] ?? "", at), index, at));
  return rows.map((row, index) => cells(row, index).join(GAP).trimEnd());
}

/** "45s", "12m", "7h" or "3d". */
export function duration(seconds: number): string {
  if (seconds < 100) return `${Math.round(seconds)}s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

/** "12,345". `toLocaleString` would load locale data, which takes longer than some commands do. */
export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}
