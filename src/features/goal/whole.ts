// Judges and delivers a goal once its tasks have ended.
import { isUtf8 } from "node:buffer";
import { prompt } from "../../core/prompts.ts";
import type { SuiteRun } from "../../core/tests.ts";
import { clip, paragraphs, plural } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Proof } from "../../core/verdicts.ts";
import { type CommitSource, commitToBranch } from "../../run/commits.ts";
import { type Delivery, deliver } from "../../run/deliver.ts";
import type { Job } from "../../run/job.ts";
import { distinctModels } from "../../run/log/catalog.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import { outcomeFromError, type RunContext } from "../../run/record.ts";
import { keepTree } from "../../run/result.ts";
import { solve } from "../../run/run.ts";
import { matchTests, namedIn } from "../../testing/select.ts";
import type { Store } from "../../workspace/store.ts";
import { checkTests } from "../shared/check-tests.ts";
import { isDone, isWaiting } from "../shared/report.ts";
import { viewTask } from "../shared/view.ts";
import { tickItems } from "./checklist.ts";
import type { GoalPlan, GoalTask } from "./plan.ts";
import type { TaskResult } from "./schedule.ts";

export interface GoalWork extends GoalPlan {
  job: Job;
  baseline: SuiteRun | undefined;
  /** Merged tasks are in merge order. */
  results: TaskResult[];
  /** The merged tasks. It has passed the tests. */
  tree: TreeId;
  /** What ended the tasks early, if something did. */
  cutShort?: RunOutcome;
}

const TASK_LIST_CHARS = 3000;

/** The gates' verdict on the merged tasks, after any repair; or how far the goal got, if some are not done. */
export async function judgeWhole(run: RunContext, work: GoalWork): Promise<RunOutcome> {
  const { job, results, tasks, tree } = work;
  if (results.filter(isDone).length < tasks.length) return describeProgress(run, work);
  if (tree === job.start) return { status: "unchanged", reason: "Your files hold the work of every task already." };

  const accepted = results.filter(({ status }) => status === "accepted").length;
  const verified = `${plural(tasks.length - accepted, "task")} verified`;
  const proof: Proof = { kind: "tasks", by: accepted > 0 ? [verified, `${accepted} accepted by you`] : [verified] };
  const target = wholeTargets(work);
  if (accepted > 0) {
    // The other gates would only repeat the objections that the user has overruled.
    const tests = await checkTests(run, job.start, tree, { targets: target, editTests: job.editTests });
    if (tests?.effect !== "advise") return { status: "failed", reason: `On the merged whole: ${tests?.detail}.` };
    const gates = [{ name: tests.name, result: tests.result, effect: tests.effect, detail: tests.detail }];
    return { status: "verified", reason: `The tests pass: ${proof.by.join(", ")}.`, proof, gates };
  }
  const list = clip(tasks.map(({ task }) => `- ${task}`).join("\n"), TASK_LIST_CHARS);
  const whole: Job = {
    ...{ ...job, target, role: undefined, pipeline: undefined, onlyNamedTargets: true },
    task: paragraphs(work.goal, prompt("goal#whole", { tasks: list })),
    draft: { tree, proof, authors: distinctModels(results.flatMap(({ authors = [] }) => authors)) },
  };
  const judged = await solve(run, whole).catch(outcomeFromError);
  return judged.status === "verified" ? judged : { ...judged, reason: `On the merged whole: ${judged.reason}` };
}

/** Each starting failure that the user, the goal or a task aimed at, or that a task fixed on its way. */
function wholeTargets({ goal, job, baseline, tasks, results }: GoalWork): string[] {
  const failures = baseline?.tests.filter(({ status }) => status === "fail") ?? [];
  const fixed = new Set(results.flatMap(({ fixed = [] }) => fixed));
  const tests = [
    ...[...job.target, ...tasks.flatMap(({ targets = [] }) => targets)].flatMap((name) => matchTests(failures, name)),
    ...namedIn(goal, failures),
    ...failures.filter(({ name }) => fixed.has(name)),
  ];
  return [...new Set(tests.map(({ id }) => id))];
}

function describeProgress(run: RunContext, { results, tasks, cutShort }: GoalWork): RunOutcome {
  const count = (...statuses: string[]): number => results.filter(({ status }) => statuses.includes(status)).length;
  const [waiting, failed] = [results.filter(isWaiting).length, count("failed", "error", "stopped")];
  const parts = [
    `${results.filter(isDone).length} of ${plural(tasks.length, "task")} done`,
    waiting > 0 && `${waiting} waiting for you`,
    failed > 0 && `${failed} failed`,
  ];
  const reason = `${parts.filter(Boolean).join(", ")}.`;
  const halt = cutShort ?? (run.budget.refusal && outcomeFromError(run.budget.refusal));
  if (halt) return { status: halt.status, reason: `${reason} ${halt.reason}` };
  if (failed === 0 && waiting > 0) return { status: "unverified", reason };
  return { status: count("error") > 0 ? "error" : "failed", reason };
}

/** Delivers a verified goal. Of any other, puts the merged tasks on a branch. Either way, a task is one commit. */
export async function deliverGoal(
  run: RunContext,
  judged: RunOutcome,
  work: GoalWork,
  delivery: Delivery,
): Promise<RunOutcome> {
  const { start } = work.job;
  const commits: CommitSource[] = commitSources(work.results, work.tasks);
  // A repair that fails the tests is not offered.
  const repaired = ["verified", "unverified"].includes(judged.status) ? judged.trees?.end : undefined;
  const { reason, details } = judged;
  if (repaired && repaired !== work.tree) {
    const task = "Repair the merged tasks";
    commits.push({ from: work.tree, to: repaired, task, summary: details?.summary, reason, run: run.id });
  }
  const ticked = await withTicks(run, commits, work.checklist);
  const end = ticked.at(-1)?.to ?? start;
  const outcome = { ...judged, ...(await keepTree(run, start, end)) };
  if (end === start) return outcome;

  // The ticks cannot be committed to a checklist that is uncommitted itself.
  const committable = work.checklist && (await isCommitted(run.store, start, work.checklist)) ? ticked : commits;
  const { status } = judged;
  if (status === "verified" || status === "unchanged")
    return { ...(await deliver(run, { ...outcome, status: "verified" }, delivery, committable)), status };
  if (committable.every(({ from, to }) => from === to)) return outcome;
  const made = await commitToBranch(run.store, delivery.branch ?? { name: `pawl/${run.id}` }, committable);
  if ("commit" in made) return { ...outcome, ...made };
  return { ...outcome, reason: `${reason} No branch was made: ${made.reason}` };
}

/** A commit for each merged task. */
export function commitSources(results: TaskResult[], tasks: GoalTask[]): (CommitSource & { id: string })[] {
  return results.flatMap((result) => {
    const { id, summary, reason = "", run = id } = viewTask(result);
    const { task = id, issue } = tasks.find((one) => one.id === id) ?? {};
    return result.step ? { ...result.step, id, task, issue, summary, reason, run, isDone: isDone(result) } : [];
  });
}

/** Each commit also ticks its task. That is done last, as ticks on neighbouring lines would conflict in a merge. */
async function withTicks({ store }: RunContext, commits: CommitSource[], checklist?: string): Promise<CommitSource[]> {
  if (!checklist) return commits;
  const ticked: CommitSource[] = [];
  const done: string[] = [];
  for (const commit of commits) {
    if (commit.isDone) done.push(commit.task);
    const bytes = await store.read(commit.to, checklist);
    const edits = new Map([[checklist, bytes && Buffer.from(tickItems(bytes.toString(), done))]]);
    const to = bytes && isUtf8(bytes) ? await store.withEdits(commit.to, edits) : commit.to;
    ticked.push({ ...commit, from: ticked.at(-1)?.to ?? commit.from, to });
  }
  return ticked;
}

export async function isCommitted(store: Store, start: TreeId, file: string): Promise<boolean> {
  const head = await store.importRevision("HEAD").catch(() => undefined);
  return head !== undefined && (await store.changes(head, start)).every(({ path }) => path !== file);
}
