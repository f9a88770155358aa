import { optionalLane } from "../config/lanes.ts";
import { prompt } from "../core/prompts.ts";
import { weakestCalibration } from "../review/calibration.ts";
import { review, subjectOf } from "../review/review.ts";
import type { Gate } from "./gate.ts";
import { objection, withoutServerWords } from "./objections.ts";

/** A cheap first opinion on scope and on quality. It can send a change back, and never vouches for one. */
export const fastGate: Gate = {
  name: "fast",
  async judge({ tree }, { config, model, trees, start, task, targets, signal, emit }) {
    const lane = optionalLane(config.lanes, "fast");
    if (!lane) return undefined;
    const subject = {
      ...(await subjectOf(trees, start, tree)),
      task: task || prompt("review#fix-tests", { tests: targets.map(({ name }) => name).join(", ") }),
    };
    const fast = model(lane);
    const scope = await review(fast, subject, { signal, instructions: prompt("review#scope") });
    const quality = await review(fast, subject, { signal });

    const both = [scope, quality];
    const verdicts = `scope: ${scope.verdict}, quality: ${quality.verdict}`;
    if (weakestCalibration(both.flatMap(({ models }) => models)) === "failed") {
      return { result: "unknown", effect: "advise", detail: `${verdicts}; set aside, as the model failed calibration` };
    }
    if (both.some(({ verdict }) => verdict === "revise")) {
      const { detail, ...repair } = objection(
        both.flatMap(({ findings }) => findings),
        emit,
      );
      return { result: "fail", effect: "hold", detail: `${verdicts}; ${detail}`, ...repair };
    }
    const failure = scope.failure ?? quality.failure;
    if (failure)
      return { result: "unknown", effect: "advise", detail: `${verdicts}; ${withoutServerWords(failure.reason)}` };
    return { result: "pass", detail: verdicts };
  },
};
