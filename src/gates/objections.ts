import { prompt } from "../core/prompts.ts";
import { clip, listed, plural } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import { blocks, type Finding, placeOf } from "../panel/findings.ts";

const MOST_SHOWN = 8;

/** A reviewer's blocking findings: their places for the receipt, and their words for the author alone. */
export function objection(findings: readonly Finding[]): Required<Pick<Verdict, "detail" | "feedback" | "faults">> {
  const blocking = findings.filter(blocks);
  const lines = blocking.slice(0, MOST_SHOWN).map((finding) =>
    prompt("review#finding", {
      place: placeOf(finding),
      quote: clip(finding.quote.trim(), 300),
      problem: clip(finding.problem, 600),
    }),
  );
  return {
    detail: `${plural(blocking.length, "finding")} at ${listed([...new Set(blocking.map(placeOf))])}`,
    feedback: prompt("review#feedback", { findings: lines.join("\n") }),
    faults: blocking.length,
  };
}

/** An error gives the server's own words in brackets. They may echo the code in the request, which no receipt holds. */
export function withoutServerWords(reason: string): string {
  return reason.replace(/ \(.*\)/s, "");
}
