import { isUtf8 } from "node:buffer";
import { stripVTControlCharacters } from "node:util";

/** Code averages a little over three characters a token, so this errs towards too many. */
export const CHARS_PER_TOKEN = 3;
const HEADLINE_CHARS = 100;

export function estimateTokens(text: string): number {
  return Math.ceil(text.length / CHARS_PER_TOKEN);
}

/** UTF-8 without its BOM. Line ends are kept, for text that is written back. */
export function decodeUtf8(bytes: Uint8Array | undefined): string {
  return new TextDecoder().decode(bytes);
}

/** A file as a model reads it: without a BOM, and with LF line ends. */
export function decodeText(bytes: Uint8Array | undefined): string {
  return decodeUtf8(bytes).replaceAll("\r\n", "\n");
}

/** For what a user wrote. Throws on a byte that is not UTF-8, as a guess would silently change a name. */
export function decodeStrictly(bytes: Uint8Array): string {
  const text = decodeText(bytes).replaceAll("\r", "\n");
  if (isUtf8(bytes) && !bytes.includes(0)) return text;
  throw new Error(`line ${lineAt(text, text.search(/[\0\ufffd]/))} is not UTF-8 text`);
}

/** The line, counted from 1, on which `offset` lies. */
export function lineAt(text: string, offset: number): number {
  return text.slice(0, Math.max(0, offset)).split("\n").length;
}

/** The head and tail of `text`, about `limit` characters in all, with the size of the gap between them. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const ends = `${text.slice(0, half)}\n[… ${text.length - 2 * half} characters …]\n${text.slice(text.length - half)}`;
  // A cut through a surrogate pair is invalid in JSON, and some servers refuse it.
  return ends.replace(/\p{Surrogate}/gu, "");
}

/** Text that cannot steer a terminal. Newlines and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** `text` in a Markdown fence that nothing in it can close. */
export function fence(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const ticks = "`".repeat(longest + 1);
  return `${ticks}${language}\n${text.replace(/\n$/, "")}\n${ticks}`;
}

/** One word for a POSIX shell. */
export function shellQuote(word: string): string {
  return /^[\w./:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** "a, b, c and 4 more". */
export function listed(items: readonly string[], most = 5): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

/** Joins the parts that are there with blank lines. */
export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** `text` with the tail of each word that could be a key left out. For what a model says that is shown or logged. */
export function redacted(text: string): string {
  const isOpaque = (word: string): boolean => (word.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 2;
  return text.replace(/[\w+=-]{20,}/g, (word) => (isOpaque(word) ? `${word.slice(0, 7)}…` : word));
}

/** The items of `after` that have no counterpart in `before`, counting repeats. */
export function surplus<Item>(
  after: readonly Item[],
  before: readonly Item[],
  key: (item: Item) => string = String,
): Item[] {
  const spare = new Map<string, number>();
  const count = (name: string, by: number): number => spare.set(name, (spare.get(name) ?? 0) + by).get(name) ?? 0;
  for (const item of before) count(key(item), 1);
  return after.filter((item) => count(key(item), -1) < 0);
}

/** The start of a task, on one line. */
export function headline(task: string): string {
  const words = task.slice(0, 400).trim().replace(/\s+/g, " ");
  if (words.length <= HEADLINE_CHARS) return words;
  return `${words.slice(0, HEADLINE_CHARS - 1).replace(/\p{Surrogate}$/u, "")}…`;
}
