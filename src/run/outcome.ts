import { listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Proof } from "../core/verdicts.ts";
import type { Terms } from "../gates/gate.ts";
import type { Evaluation } from "../gates/judge.ts";
import type { RunOutcome, TestRecord } from "./log/receipt.ts";
import type { Ratchet } from "./ratchet.ts";
import { outcomeOf } from "./record.ts";
import type { Stop } from "./rounds.ts";
import type { Solution } from "./solve.ts";

const PROOFS: Record<Proof["kind"], string> = {
  "starting-test": "a starting test failed and now passes",
  "new-test": "a new test passes, and fails without the change",
  review: "an independent reviewer approved",
};

/** What the run came to, from its best attempt and why the work stopped. */
export async function conclude(terms: Terms, { best, unjudged, rounds }: Ratchet, stop: Stop): Promise<Solution> {
  const ending = "error" in stop ? outcomeOf(stop.error) : { status: "failed" as const, reason: stop.why };
  const wasCutOff = ending.status !== "failed";
  // Work that was cut off is kept, unless a change that passed the tests would be lost for it.
  const kept = unjudged && wasCutOff && best?.status === "failed" ? undefined : best;
  const end = kept?.tree ?? unjudged ?? terms.start;
  const independence = kept?.verdicts.findLast((verdict) => verdict.independence)?.independence;
  const stands = kept && (kept.status === "verified" || !wasCutOff);
  const { status, reason } = stands ? { status: kept.status, reason: reasonFor(kept, ending.reason) } : ending;
  return {
    status,
    reason,
    stuck: status === "failed" && "why" in stop ? stop.stuck : undefined,
    ...(await keep(terms, terms.start, end)),
    rounds,
    gates: kept?.verdicts.map(({ name, result, detail }) => ({ name, result, detail })) ?? [],
    proof: kept?.proof,
    review: independence && { independence },
    tests: testRecord(terms),
  };
}

/** Makes `end` the run's attempt, and describes it for the receipt. */
export async function keep(
  { trees, emit }: Pick<Terms, "trees" | "emit">,
  start: TreeId,
  end: TreeId,
): Promise<Pick<RunOutcome, "trees" | "changes">> {
  emit({ type: "tree", role: "attempt", tree: end });
  const changes = await trees.changes(start, end);
  return { trees: { start, end }, changes: changes.map(({ path, added, removed }) => ({ path, added, removed })) };
}

function reasonFor({ status, objections, proof, verdicts }: Evaluation, whyStopped: string): string {
  if (status === "verified" && proof) return `Proof: ${PROOFS[proof.kind]} (${listed(proof.by, 3)}).`;
  const objected = objections
    .filter(({ detail }) => detail !== whyStopped)
    .map(({ name, detail }) => `${name}: ${detail.replace(/\.$/, "")}.`);
  if (status === "failed") return [whyStopped, ...objected].join(" ");
  if (objections.length > 0) return objected.join(" ") || whyStopped;
  const review = verdicts.find((verdict) => verdict.name === "review");
  if (!review) return whyStopped;
  return `There is no proof: no test shows the change at work, and the review does not vouch for it (${review.detail}).`;
}

function testRecord({ runner: { suite, flaky }, baseline, targets, config, editTests }: Terms): TestRecord | undefined {
  if (!suite || !baseline) return undefined;
  const { command, cwd } = suite;
  return {
    command,
    cwd,
    junit: config.junit,
    perTest: baseline.perTest,
    targets: targets.map((test) => test.id),
    flaky: [...flaky],
    editTests,
  };
}
