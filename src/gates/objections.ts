import type { Emit } from "../core/events.ts";
import { prompt } from "../core/prompts.ts";
import { clip, listed, plural, redacted } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import { blocks, type Finding, placeOf } from "../review/findings.ts";

const MAX_SHOWN = 8;

/** A reviewer's blocking findings: their places for the receipt, and their words, which may quote code, for the author and the log. */
export function objection(
  findings: readonly Finding[],
  emit: Emit,
): Required<Pick<Verdict, "detail" | "feedback" | "faults">> {
  const blocking = findings.filter(blocks);
  for (const finding of blocking.slice(0, MAX_SHOWN))
    emit({ type: "note", text: `Objection at ${placeOf(finding)}: ${clip(redacted(finding.problem), 300)}` });
  const lines = blocking.slice(0, MAX_SHOWN).map((finding) =>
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
