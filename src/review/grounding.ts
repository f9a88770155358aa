// Whether the code that a model quotes is code that it was shown. Whitespace never matters.

/** Lines of a source, counted from 0, both included. */
export interface QuoteSpan {
  first: number;
  last: number;
}

const MAX_MATCHES = 200;
/** What a model adds around a line that it copies: backticks, a line number, a diff mark, an ellipsis. */
const TRIMMINGS = [/^`|`$/g, /^\d{1,7}[:|]?/, /^[+-]/, /^(\.\.\.|…)|(\.\.\.|…)$/g];
const ELISION = /^(\/\/|#|\/\*)?(\.\.\.|…)[\w*/.]*$|^@@/;
const LOOKS_LIKE_CODE = /\w\([^)]|[=;{}]|\w\[|&&|\|\||->/;

const squeeze = (text: string): string => text.replace(/\s+/g, "");

/** One text that a model read or wrote. A quote cannot be pieced together from two of them. */
export class QuoteSource {
  readonly #text: string;
  readonly #lineEnds: number[] = [];

  constructor(lines: readonly string[]) {
    const squeezed = lines.map(squeeze);
    for (const line of squeezed) this.#lineEnds.push((this.#lineEnds.at(-1) ?? 0) + line.length);
    this.#text = squeezed.join("");
  }

  holds(line: string): boolean {
    return this.#formOf(line) !== undefined;
  }

  /** Each place of a quoted line, which may have been several lines here. */
  find(line: string): QuoteSpan[] {
    const form = this.#formOf(line);
    if (form === undefined) return [];
    const lineAt = (offset: number): number => this.#lineEnds.findIndex((end) => end > offset);
    const spans: QuoteSpan[] = [];
    for (let at = this.#text.indexOf(form); at >= 0 && spans.length < MAX_MATCHES; ) {
      spans.push({ first: lineAt(at), last: lineAt(at + form.length - 1) });
      at = this.#text.indexOf(form, at + form.length);
    }
    return spans;
  }

  #formOf(line: string): string | undefined {
    const forms = [squeeze(line)];
    for (const trimming of TRIMMINGS) forms.push(...forms.map((form) => form.replace(trimming, "")));
    return [...new Set(forms)].find((form) => isTelling(form) && this.#text.includes(form));
  }
}

/** The lines of a quote that can be checked. A lone bracket is in every file, and an elision in none. */
export function quotedLines(quote: string): string[] {
  return quote.split("\n").filter((line) => isTelling(squeeze(line)) && !ELISION.test(squeeze(line)));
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

function isTelling(squeezed: string): boolean {
  return squeezed.length >= 3 && /[\p{L}\p{N}]/u.test(squeezed);
}
