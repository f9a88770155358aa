// The result of a search, for the receipt and the report.
import type { Task } from "../core/task.ts";
import { clip, listed, printable, redacted } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Proof } from "../core/verdicts.ts";
import type { Evaluation } from "../gates/evaluate.ts";
import type { RunDetails, RunOutcome } from "./log/receipt.ts";
import { outcomeFromError, type RunContext } from "./record.ts";
import type { SearchResult } from "./search.ts";
import type { RunWorkspace } from "./workspaces.ts";

const PROOFS: Record<Proof["kind"], string> = {
  tasks: "each task has its own, and they pass the tests together",
  "starting-test": "a starting test failed and now passes",
  "new-test": "a new test passes, and fails without the change",
  check: "a check failed and now passes",
  "same-behaviour": "the changed code behaves as it did",
  "tests-added": "the new tests pass, and fail when the code is broken",
  "no-code": "only prose and comments changed",
  review: "an independent reviewer approved",
};
const MAX_SUMMARY_CHARS = 4000;

export async function describeResult(
  run: RunContext,
  task: Task,
  { ratchet: { best, unjudged, rounds, lastSummary }, last }: SearchResult,
  { runner, backend }: RunWorkspace,
): Promise<RunOutcome> {
  const why = "why" in last ? last.why : "The remaining objections are not ones that an edit can fix.";
  const ending = last.kind === "error" ? outcomeFromError(last.error) : { status: "failed" as const, reason: why };
  const wasCutOff = ending.status !== "failed";
  // Work that was cut off is kept, unless a change that passed the tests would be lost for it.
  const kept = unjudged && wasCutOff && best?.status === "failed" ? undefined : best;
  const gatesDecide = kept && (kept.status === "verified" || !wasCutOff);
  const { status, reason } = gatesDecide
    ? { status: kept.status, reason: explainVerdict(kept, ending.reason) }
    : ending;
  const independence = kept?.verdicts.findLast((verdict) => verdict.independence)?.independence;
  const { suite, flaky } = runner;
  const question = last.kind === "blocked" ? last.summary : undefined;
  return {
    status,
    reason,
    stuck: (status === "failed" && (last.kind === "stuck" || last.kind === "out-of-rounds")) || undefined,
    ...(await keepTree(run, task.start, kept?.candidate.tree ?? unjudged ?? task.start)),
    rounds,
    taskKind: task.kind,
    gates: kept?.verdicts.map(({ name, result, effect, detail }) => ({ name, result, effect, detail })) ?? [],
    proof: kept?.proof,
    review: independence && { independence },
    tests: suite &&
      task.baseline && {
        command: suite.command,
        cwd: suite.cwd,
        junit: run.config.junit,
        perTest: task.baseline.perTest,
        targets: task.targets.map((test) => test.id),
        flaky: [...flaky],
        editTests: task.editTests,
      },
    sandbox: backend,
    details: collectDetails(kept, kept?.candidate.summary ?? lastSummary, question),
  };
}

/** Makes `end` the tree that `pawl apply` takes, and describes it for the receipt. */
export async function keepTree(
  { store, emit }: RunContext,
  start: TreeId,
  end: TreeId,
): Promise<Pick<RunOutcome, "trees" | "changes">> {
  emit({ type: "tree", role: "attempt", tree: end });
  const changes = await store.changes(start, end);
  return { trees: { start, end }, changes: changes.map(({ before, after, binary, ...counts }) => counts) };
}

function explainVerdict({ status, objections, proof, verdicts }: Evaluation, whyStopped: string): string {
  const nextSteps = verdicts.flatMap(({ nextStep }) => nextStep ?? []);
  if (status === "verified" && proof)
    return [`Proof: ${PROOFS[proof.kind]} (${listed(proof.by, 3)}).`, ...nextSteps].join(" ");
  const objected = objections
    .filter(({ detail }) => detail !== whyStopped)
    .map(({ name, detail }) => `${name}: ${detail.replace(/\.$/, "")}.`);
  if (status === "failed") return [whyStopped, ...objected].join(" ");
  if (objections.length > 0) return objected.join(" ") || whyStopped;
  return "There is no proof: no test shows the change at work, and no review counts as proof.";
}

function collectDetails(kept: Evaluation | undefined, summary: string, question: string | undefined): RunDetails {
  const verdicts = kept?.verdicts ?? [];
  const safe = (text: string): string => clip(redacted(printable(text)), MAX_SUMMARY_CHARS);
  return {
    summary: safe(summary),
    question: question === undefined ? undefined : safe(question),
    differences: verdicts.flatMap(({ differences = [] }) => differences),
    unrun: verdicts.flatMap(({ unrun = [] }) => unrun),
    unchecked: verdicts.flatMap(({ unchecked = [] }) => unchecked),
    findings: verdicts.flatMap(({ name, findings = [] }) =>
      findings.map((finding) => ({ gate: name, ...finding, text: safe(finding.text) })),
    ),
  };
}
