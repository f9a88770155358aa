// A reviewer's findings, and whether the code that a model quotes is code that it was shown. Whitespace is ignored.
import * as z from "zod";
import type { DiffRow, Excerpt } from "./excerpts.ts";

/** Lines of a source, counted from 0, both included. */
interface QuoteSpan {
  first: number;
  last: number;
}

const MAX_MATCHES = 200;
/** What a model adds around a line that it copies: backticks, a line number, a diff mark, an ellipsis. */
const DECORATIONS = [/^`|`$/g, /^\d{1,7}[:|]?/, /^[+-]/, /^(\.\.\.|…)|(\.\.\.|…)$/g];
const ELISION = /^(\/\/|#|\/\*)?(\.\.\.|…)[\w*/.]*$|^@@/;
const LOOKS_LIKE_CODE = /\w\([^)]|[=;{}]|\w\[|&&|\|\||->/;

const stripSpaces = (text: string): string => text.replace(/\s+/g, "");

/** One text that a model read or wrote. A quote cannot be pieced together from two of them. */
export class QuoteSource {
  readonly #text: string;
  readonly #lineEnds: number[] = [];

  constructor(lines: readonly string[]) {
    const stripped = lines.map(stripSpaces);
    for (const line of stripped) this.#lineEnds.push((this.#lineEnds.at(-1) ?? 0) + line.length);
    this.#text = stripped.join("");
  }

  holds(line: string): boolean {
    return this.#findForm(line) !== undefined;
  }

  /** Each place of a quoted line, which may have been several lines here. */
  find(line: string): QuoteSpan[] {
    const form = this.#findForm(line);
    if (form === undefined) return [];
    const lineAt = (offset: number): number => this.#lineEnds.findIndex((end) => end > offset);
    const spans: QuoteSpan[] = [];
    for (let at = this.#text.indexOf(form); at >= 0 && spans.length < MAX_MATCHES; ) {
      spans.push({ first: lineAt(at), last: lineAt(at + form.length - 1) });
      at = this.#text.indexOf(form, at + form.length);
    }
    return spans;
  }

  #findForm(line: string): string | undefined {
    const forms = [stripSpaces(line)];
    for (const decoration of DECORATIONS) forms.push(...forms.map((form) => form.replace(decoration, "")));
    return [...new Set(forms)].find((form) => isDistinctive(form) && this.#text.includes(form));
  }
}

/** The lines of a quote that can be checked. A lone bracket is in every file, and an elision in none. */
export function quotedLines(quote: string): string[] {
  return quote.split("\n").filter((line) => isDistinctive(stripSpaces(line)) && !ELISION.test(stripSpaces(line)));
}

/** The code in a Markdown text: each fenced line, and each inline span that looks like code. */
export function quotesIn(markdown: string): string[] {
  const quotes: string[] = [];
  let opening: string | undefined;
  for (const line of markdown.split("\n")) {
    const [, ticks, rest = ""] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    if (opening && ticks?.startsWith(opening) && !rest.trim()) opening = undefined;
    else if (opening) quotes.push(line);
    else if (ticks && !rest.includes("`")) opening = ticks;
    else quotes.push(...line.split(/`+/).filter((span, at) => at % 2 === 1 && LOOKS_LIKE_CODE.test(span)));
  }
  return quotes.flatMap(quotedLines);
}

function isDistinctive(stripped: string): boolean {
  return stripped.length >= 3 && /[\p{L}\p{N}]/u.test(stripped);
}

const oneOf = <const Words extends readonly [string, ...string[]]>(words: Words): z.ZodType<Words[number]> =>
  z.preprocess((word) => (typeof word === "string" ? word.trim().toLowerCase() : word), z.enum(words));

const claimSchema = z.object({
  severity: oneOf(["high", "medium", "low"]),
  path: z.string().meta({ maxLength: 200 }),
  // Only a hint: the quote says where a finding is.
  line: z.preprocess((line) => Number.parseInt(String(line), 10) || 0, z.number().meta({ type: "integer" })),
  quote: z.string().meta({ maxLength: 200 }),
  problem: z.string().meta({ maxLength: 300 }),
});

/** The reviewer's reply. The prompt's description, the server's constraint and the parser all come from it. */
export const opinionSchema = z.object({
  // First, because a small model that starts with the list fills it with nonsense before it approves.
  verdict: oneOf(["approve", "revise"]),
  findings: z.array(claimSchema).meta({ maxItems: 3 }),
});

export type Opinion = z.output<typeof opinionSchema>;
type ReportedFinding = z.output<typeof claimSchema>;

/** A claim at the place where its quote really is. Its lines are 0 if it quotes the task. */
export interface Finding extends ReportedFinding {
  endLine: number;
}

export const blocks = (claim: ReportedFinding): boolean => claim.severity !== "low";

export const placeOf = ({ path, line }: Finding): string => (line > 0 ? `${path}:${line}` : path);

/** The claims that quote one of the files or the task, and say something of their own about it. */
export function ground(claims: readonly ReportedFinding[], excerpts: readonly Excerpt[], task: string): Finding[] {
  if (claims.length === 0) return [];
  const taskSource = new QuoteSource([task]);
  const material = [taskSource, ...excerpts.map(({ rows }) => toQuoteSource(rows))];
  const findings = claims.flatMap((claim): Finding[] => {
    const lines = quotedLines(claim.quote);
    const ownWords = quotedLines(claim.problem).some((line) => !material.some((source) => source.holds(line)));
    if (lines.length === 0 || !ownWords) return [];
    const named = (excerpt: Excerpt): number => Number(claim.path.endsWith(excerpt.path));
    const files = excerpts.toSorted((a, b) => named(b) - named(a));
    for (const { path, rows } of files) {
      const place = locate(lines, rows, claim.line);
      if (place) return [{ ...claim, path, ...place }];
    }
    const quotesTask = lines.every((line) => taskSource.holds(line));
    return quotesTask ? [{ ...claim, path: files[0]?.path ?? "", line: 0, endLine: 0 }] : [];
  });
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()];
}

/** Where all the quoted lines are in a file: in its new text if they can be, and as near to `hint` as they can be. */
function locate(
  quoted: readonly string[],
  rows: readonly DiffRow[],
  hint: number,
): { line: number; endLine: number } | undefined {
  const sides = ["-", "+"].map((other) => {
    const side = rows.filter((row) => row.mark !== other);
    return { side, source: toQuoteSource(side) };
  });
  const lines: number[] = [];
  // The longest line is the least ambiguous, so the others are looked for near it.
  for (const line of quoted.toSorted((a, b) => b.trim().length - a.trim().length)) {
    const { side, source } = sides.find(({ source }) => source.holds(line)) ?? {};
    const places = source?.find(line).map(({ first, last }) => [side?.[first]?.line ?? 0, side?.[last]?.line ?? 0]);
    const distance = ([first = 0]: number[]): number => Math.abs(first - (lines[0] ?? hint));
    const [nearest] = places?.sort((a, b) => distance(a) - distance(b)) ?? [];
    if (!nearest) return undefined;
    lines.push(...nearest);
  }
  return { line: Math.min(...lines), endLine: Math.max(...lines) };
}

function toQuoteSource(rows: readonly DiffRow[]): QuoteSource {
  return new QuoteSource(rows.map((row) => row.text));
}
