import { plural } from "../core/text.ts";
import { QuoteSource, quotesIn } from "../review/grounding.ts";
import type { Gate } from "./gate.ts";

const MAX_QUOTES = 500;

/** Advises when the author's summary quotes code that it never read or wrote. */
export const quotesGate: Gate = {
  name: "quotes",
  async judge({ summary, sources }) {
    const quotes = quotesIn(summary).slice(0, MAX_QUOTES);
    if (quotes.length === 0) return { result: "pass", effect: "advise", detail: "the summary quotes no code" };
    const known = sources.map((text) => new QuoteSource([text]));
    const invented = quotes.filter((quote) => !known.some((source) => source.holds(quote))).length;
    return {
      result: invented > 0 ? "fail" : "pass",
      effect: "advise",
      detail: `${quotes.length - invented} of ${plural(quotes.length, "quote")} in the summary found in what the author read or wrote`,
    };
  },
};
