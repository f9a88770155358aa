import type { Lane } from "../config/lanes.ts";
import { listed } from "../core/text.ts";
import { weakestCalibration } from "../review/calibration.ts";
import { review, subjectOf } from "../review/review.ts";
import { type Gate, wholeTask } from "./gate.ts";
import { objection, withoutServerWords } from "./objections.ts";

/** A review by another role than the reviewer. It can hold a change, and never vouches for one. */
export function specialistGate(name: string, lane: Lane, instructions: string): Gate {
  return {
    name,
    async judge({ tree }, terms) {
      const { model, trees, start, signal } = terms;
      const subject = { ...(await subjectOf(trees, start, tree)), task: wholeTask(terms) };
      const { verdict, findings, failure, models } = await review(model(lane), subject, { signal, instructions });
      const who = listed(models.map((one) => one.name)) || lane.name;
      if (verdict === "unknown" || weakestCalibration(models, terms.reviewer) === "failed") {
        const why = failure ? withoutServerWords(failure.reason) : "it failed calibration";
        return { result: "unknown", effect: "hold", detail: `no verdict from ${who}: ${why}` };
      }
      if (verdict === "approve") return { result: "pass", detail: `approved by ${who}` };
      const { detail, ...repair } = objection(findings, terms.emit);
      return { result: "fail", effect: "hold", detail: `${who} objects: ${detail}`, ...repair };
    },
  };
}
