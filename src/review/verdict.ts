// The one place where a review becomes a verdict.
import { prompt } from "../core/prompts.ts";
import { clip, listed, plural, redacted } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import type { CalibrationStatus } from "./calibration.ts";
import { blocks, placeOf } from "./findings.ts";
import type { Review } from "./review.ts";

const MAX_SHOWN = 8;

/** Anything short of an approval holds the change. A model that failed calibration neither approves nor objects. */
export function toVerdict(review: Review, who: string, calibration: CalibrationStatus): Verdict {
  if (review.verdict === "unknown" || calibration === "failed") {
    // The server's own words, in brackets, may echo the code in the request, which no receipt may hold.
    const why = review.failure?.reason.replace(/ \(.*\)/s, "") ?? "it failed calibration";
    return { result: "unknown", effect: "hold", detail: `no verdict from ${who}: ${why}` };
  }
  const blocking = review.findings.filter(blocks);
  const findings = (blocking.length > 0 ? blocking : review.findings)
    .slice(0, MAX_SHOWN)
    .map(({ path, line, problem }) => ({ path, line: line || undefined, text: clip(redacted(problem), 600) }));
  if (review.verdict === "approve") return { result: "pass", detail: `approved by ${who}`, findings };

  const lines = blocking.slice(0, MAX_SHOWN).map((finding) => {
    const [quote, problem] = [clip(finding.quote.trim(), 300), clip(finding.problem, 600)];
    return prompt("review#finding", { place: placeOf(finding), quote, problem });
  });
  return {
    result: "fail",
    effect: "hold",
    detail: `${who} objects: ${plural(blocking.length, "finding")} at ${listed([...new Set(blocking.map(placeOf))])}`,
    feedback: prompt("review#feedback", { findings: lines.join("\n") }),
    faults: blocking.length,
    findings,
  };
}
