import { resolveLane } from "../config/lanes.ts";
import type { Independence, ModelIdentity } from "../core/chat.ts";
import type { Emit } from "../core/events.ts";
import { listed } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import { identify, independence as independenceOf } from "../models/identity.ts";
import { type CalibrationStatus, calibrationOf, weakestCalibration } from "../review/calibration.ts";
import { type Review, review, subjectOf } from "../review/review.ts";
import { type Gate, wholeTask } from "./gate.ts";
import { objection, withoutServerWords } from "./objections.ts";

const STANDING_WORDS: Record<CalibrationStatus, string> = {
  passed: "calibrated",
  failed: "failed calibration",
  stale: "uncalibrated: its receipt is stale",
  uncalibrated: "uncalibrated",
};

/** The reviewer's verdict. It fails closed, and is proof only from a reviewer that may vouch. */
export const reviewGate: Gate = {
  name: "review",
  async judge({ tree, authors, withoutTools }, terms, earlier) {
    const { config, model, trees, start, reviewer: instructions, signal, emit } = terms;
    const lane = resolveLane(config.lanes, "reviewer");
    const reviewer = model(lane);
    const facts = await reviewer.facts(signal).catch(() => signal.throwIfAborted());
    const meant = facts?.identity ?? identify(lane.model);
    const notAsked = (why: string, effect: Verdict["effect"]): Verdict => ({
      result: "unknown",
      effect,
      detail: `${meant.name} was not asked: ${why}`,
      independence: independenceOf(authors, [meant]),
    });
    const testsProveIt = earlier.some(({ proof }) => proof?.kind === "starting-test");
    const known = calibrationOf(meant, instructions);
    if (known === "failed") return notAsked("it failed calibration", "advise");
    // Such a model objects to right and wrong code alike, and then spoils the right code to meet its own objection.
    if (withoutTools && testsProveIt && known !== "passed" && independenceOf(authors, [meant]) === "self")
      return notAsked("a model without tools reviews itself only once calibrated", "advise");
    if (earlier.some(({ name, result }) => name === "fast" && result === "fail")) {
      return notAsked("the fast lane objects", "hold");
    }

    const checks = earlier.find(({ name }) => name === "tests")?.detail;
    const subject = { ...(await subjectOf(trees, start, tree)), task: wholeTask(terms), checks };
    const found = await review(reviewer, subject, { signal, instructions });
    if (found.failure?.kind === "unavailable") emit({ type: "warning", text: found.failure.reason });
    const reviewers = found.models.length > 0 ? found.models : [meant];
    const independence = independenceOf(authors, reviewers);
    const standing = weakestCalibration(reviewers, instructions);
    return {
      ...weigh(found, reviewers, standing, independence === "self" && testsProveIt, independence, emit),
      independence,
    };
  },
};

/** `excused`: it is a self-review of a change that a starting test proves, and need not come to a verdict. */
function weigh(
  found: Review,
  reviewers: ModelIdentity[],
  standing: CalibrationStatus,
  excused: boolean,
  independence: Independence,
  emit: Emit,
): Verdict {
  const by = reviewers.map(({ name }) => name);
  const kind = independence === "self" ? "self-review" : `${independence}, ${STANDING_WORDS[standing]}`;
  const who = `${listed(by)} (${[kind, ...found.caveats].join("; ")})`;

  if (
    excused &&
    found.verdict === "revise" &&
    !found.saidRevise &&
    !found.findings.some((one) => one.severity === "high")
  ) {
    return { result: "unknown", effect: "advise", detail: `no verdict from ${who}: it both approved and objected` };
  }
  // Only a fallback gets here having failed. It is no review, so it cannot stand in for the reviewer that is down.
  if (found.verdict === "unknown" || standing === "failed") {
    const effect = excused ? "advise" : "hold";
    const why = found.failure ? withoutServerWords(found.failure.reason) : "it failed calibration";
    return { result: "unknown", effect, detail: `no verdict from ${who}: ${why}` };
  }
  if (found.verdict === "revise") {
    const { detail, ...repair } = objection(found.findings, emit);
    return { result: "fail", effect: "hold", detail: `${who} objects: ${detail}`, ...repair };
  }
  if (found.unseen.length > 0) {
    return { result: "pass", detail: `approved by ${who}, which could not read ${listed(found.unseen)}` };
  }
  const vouches = independence === "independent" || (independence === "related" && standing === "passed");
  return { result: "pass", detail: `approved by ${who}`, ...(vouches && { proof: { kind: "review", by } }) };
}
