// The gates that ask a model for its opinion of the change.
import { type Lane, optionalLane, resolveLane } from "../config/lanes.ts";
import { reviewerInstructions } from "../config/roles/role.ts";
import { prompt } from "../core/prompts.ts";
import { listed, paragraphs } from "../core/text.ts";
import type { GateVerdict, Verdict } from "../core/verdicts.ts";
import { identify, independence } from "../models/identity.ts";
import { type CalibrationStatus, readCalibration, weakestCalibration } from "../review/calibration.ts";
import { diffSubject, type Review, review, type Subject } from "../review/review.ts";
import { toVerdict } from "../review/verdict.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";

const CALIBRATION_WORDS: Record<CalibrationStatus, string> = {
  passed: "calibrated",
  failed: "failed calibration",
  stale: "uncalibrated: its receipt is stale",
  uncalibrated: "uncalibrated",
};

/** The reviewer. No verdict is never a pass, and an approval is proof only from a calibrated model that is not the author's. */
export const reviewGate: Gate = {
  name: "review",
  onError: "hold",
  async judge(candidate, context, { verdicts }) {
    const { config, repository, signal, emit } = context;
    const lane = resolveLane(config.lanes, "reviewer");
    const model = context.model(lane);
    const instructions = reviewerInstructions(repository.root);
    const facts = await model.facts(signal).catch(() => signal.throwIfAborted());
    const expected = facts?.identity ?? identify(lane.model);
    const notAsked = (why: string, effect: Verdict["effect"]): Verdict => ({
      result: "unknown",
      effect,
      detail: `${expected.name} was not asked: ${why}`,
      independence: independence(candidate.authors, [expected]),
    });
    const testsProveIt = verdicts.some(({ proof }) => proof?.kind === "starting-test");
    const known = readCalibration(expected, instructions);
    if (known === "failed") return notAsked("it failed calibration", "advise");
    // Such a model objects to right and wrong code alike, and then breaks the right code to meet its own objection.
    const isWeakSelfReview = candidate.withoutTools && independence(candidate.authors, [expected]) === "self";
    if (isWeakSelfReview && testsProveIt && known !== "passed")
      return notAsked("a model without tools reviews itself only once calibrated", "advise");
    if (verdicts.some(({ skipsReview }) => skipsReview)) return notAsked("the fast lane objects", "hold");

    const subject = {
      ...(await describeChange(candidate, context)),
      checks: verdicts.find(({ tests }) => tests)?.detail,
      evidence: describeEvidence(candidate, verdicts),
      // A model that cannot call tools would only be confused by the offer.
      mayAskForFiles: facts?.tools !== false && !isWeakSelfReview,
    };
    const found = await review(model, subject, { signal, instructions });
    if (found.failure?.kind === "unavailable") emit({ type: "warning", text: found.failure.reason });
    // A fallback may have answered in the expected model's place.
    const reviewers = found.models.length > 0 ? found.models : [expected];
    const distance = independence(candidate.authors, reviewers);
    const calibration = weakestCalibration(reviewers, instructions);
    const by = reviewers.map(({ name }) => name);
    const label = distance === "self" ? "self-review" : `${distance}, ${CALIBRATION_WORDS[calibration]}`;
    const who = `${listed(by)} (${[label, ...found.caveats].join("; ")})`;
    const verdict = { ...toVerdict(found, who, calibration), independence: distance };

    // A starting test proves the change, so the author's own model need not reach a verdict on it.
    if (distance === "self" && testsProveIt && (verdict.result === "unknown" || contradictsItself(found))) {
      const detail =
        verdict.result === "fail" ? `no verdict from ${who}: it both approved and objected` : verdict.detail;
      return { result: "unknown", effect: "advise", detail, independence: distance };
    }
    if (verdict.result !== "pass") return verdict;
    if (found.unseen.length > 0)
      return { ...verdict, detail: `${verdict.detail}, which could not read ${listed(found.unseen)}` };
    if (distance === "self") return verdict;
    if (calibration === "passed") return { ...verdict, proof: { kind: "review", by } };
    const isNeeded = !verdicts.some(({ proof }) => proof);
    return isNeeded
      ? { ...verdict, detail: `${verdict.detail}; \`pawl calibrate\` can make its approval proof` }
      : verdict;
  },
};

function describeEvidence({ summary }: Candidate, verdicts: readonly GateVerdict[]): string {
  const differences = verdicts.flatMap(({ differences = [] }) => differences);
  const calls = differences.map(({ call, before, after }) => `${call}: ${before} → ${after}`).join("\n");
  const unrun = verdicts.flatMap(({ unrun = [] }) => unrun.map(({ path, line }) => `${path}:${line}`));
  const places = listed(unrun, 30);
  return paragraphs(
    calls && prompt("review#differences", { calls }),
    places && prompt("review#unrun", { places }),
    summary && prompt("review#account", { summary }),
  );
}

function contradictsItself({ verdict, saidRevise, findings }: Review): boolean {
  return verdict === "revise" && !saidRevise && !findings.some(({ severity }) => severity === "high");
}

/** A cheap first opinion on scope and on quality. It can send a change back, and is never proof. */
export const fastGate: Gate = {
  name: "fast",
  onError: "advise",
  async judge(candidate, context) {
    const lane = optionalLane(context.config.lanes, "fast");
    if (!lane) return undefined;
    const { task, signal } = context;
    const subject = await describeChange(candidate, context);
    subject.task ||= prompt("review#fix-tests", { tests: task.targets.map(({ name }) => name).join(", ") });
    const scope = await review(context.model(lane), subject, { signal, instructions: prompt("review#scope") });
    const quality = await review(context.model(lane), subject, { signal });

    const worst = ["revise", "unknown"].flatMap((word) => [scope, quality].filter(({ verdict }) => verdict === word));
    const both = { ...(worst[0] ?? quality), findings: [...scope.findings, ...quality.findings] };
    const verdict = toVerdict(both, lane.model ?? lane.name, weakestCalibration([...scope.models, ...quality.models]));
    const detail = `scope: ${scope.verdict}, quality: ${quality.verdict}; ${verdict.detail}`;
    return { ...verdict, detail, ...(verdict.result === "fail" ? { skipsReview: true } : { effect: "advise" }) };
  },
};

/** A review by another role, such as the security reviewer. It can hold a change, and is never proof. */
export function specialistGate(name: string, lane: Lane, instructions: string): Gate {
  return {
    name,
    onError: "hold",
    async judge(candidate, context) {
      const { signal, repository } = context;
      const subject = await describeChange(candidate, context);
      const found = await review(context.model(lane), subject, { signal, instructions });
      const who = listed(found.models.map((model) => model.name)) || lane.name;
      return toVerdict(found, who, weakestCalibration(found.models, reviewerInstructions(repository.root)));
    },
  };
}

async function describeChange({ tree }: Candidate, { store, task }: GateContext): Promise<Subject> {
  return { ...(await diffSubject(store, task.start, tree)), task: paragraphs(task.text, task.design?.prompt) };
}
