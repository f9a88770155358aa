// What a goal comes to once its tasks have ended.

import { prompt } from "../../core/prompts.ts";
import type { SuiteRun } from "../../core/tests.ts";
import { clip, listed, paragraphs, plural } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { commitMessage } from "../../run/deliver.ts";
import type { Job } from "../../run/job.ts";
import { distinct } from "../../run/log/authors.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import { outcomeOf, type RunContext } from "../../run/record.ts";
import { keepTree } from "../../run/result.ts";
import { solve } from "../../run/run.ts";
import { matchTests, namedIn } from "../../testing/select.ts";
import { createBranch, type Step } from "../../workspace/commit.ts";
import type { GoalTask } from "./plan.ts";
import type { TaskResult } from "./schedule.ts";

export interface Work {
  goal: string;
  job: Job;
  baseline: SuiteRun | undefined;
  tasks: GoalTask[];
  /** Merged ones are in the order of their merging. */
  results: TaskResult[];
  tree: TreeId;
  /** What ended the tasks early, if something did. */
  cutShort: RunOutcome | undefined;
}

const TASK_LIST_CHARS = 3000;

/** The gates' ruling on the merged whole, after any repair; or why there is no whole to judge. */
export async function concludeGoal(run: RunContext, work: Work): Promise<RunOutcome> {
  const { job, results, tasks, tree } = work;
  const { start } = job;
  const unjudged = async (outcome: RunOutcome): Promise<RunOutcome> => ({
    ...outcome,
    ...(await keepTree(run, start, tree)),
  });
  if (results.filter(({ step }) => step).length < tasks.length) return unjudged(shortfall(run, work));
  if (tree === start) return { status: "unchanged", reason: "Your files hold the work of every task already." };

  const list = clip(tasks.map(({ task }) => `- ${task}`).join("\n"), TASK_LIST_CHARS);
  const whole: Job = {
    ...job,
    task: paragraphs(work.goal, prompt("goal#whole", { tasks: list })),
    plan: "never",
    onlyNamedTargets: true,
    target: targetsOf(work),
    draft: { tree, authors: distinct(results.flatMap(({ authors = [] }) => authors)) },
  };
  const judged = await solve(run, whole).catch((error) => unjudged(outcomeOf(error)));
  const unproven = idsOf(results, "unverified");
  if (judged.status !== "verified") return { ...judged, reason: `On the merged whole: ${judged.reason}` };
  if (unproven.length === 0) return judged;
  return { ...judged, status: "unverified", reason: `The whole passes, but there is no proof of ${listed(unproven)}.` };
}

/** Each starting failure that the user, the goal or a task aimed at, or that a task fixed on its way. */
function targetsOf({ goal, job, baseline, tasks, results }: Work): string[] {
  const failures = baseline?.tests.filter(({ status }) => status === "fail") ?? [];
  const fixed = new Set(results.flatMap(({ fixed = [] }) => fixed));
  const tests = [
    ...[...job.target, ...tasks.flatMap(({ targets = [] }) => targets)].flatMap((name) => matchTests(failures, name)),
    ...namedIn(goal, failures),
    ...failures.filter(({ name }) => fixed.has(name)),
  ];
  return [...new Set(tests.map(({ id }) => id))];
}

function shortfall(run: RunContext, { results, tasks, cutShort }: Work): RunOutcome {
  const left = results.filter(({ step }) => !step);
  const tally = `${results.length - left.length} of ${plural(tasks.length, "task")} done.`;
  const halt = cutShort ?? (run.budget.refusal && outcomeOf(run.budget.refusal));
  if (halt) return { status: halt.status, reason: `${tally} ${halt.reason}` };
  const [failed, waiting] = [idsOf(left, "failed", "error", "stopped"), idsOf(left, "unverified")];
  const isHeld = failed.length === 0 && waiting.length > 0;
  const reason = [
    tally,
    failed.length > 0 && `Not done: ${listed(failed)}.`,
    waiting.length > 0 && `Waiting for you: ${listed(waiting)}.`,
  ];
  const status = isHeld ? "unverified" : idsOf(left, "error").length > 0 ? "error" : "failed";
  return { status, reason: reason.filter(Boolean).join(" ") };
}

function idsOf(results: TaskResult[], ...statuses: TaskResult["status"][]): string[] {
  return results.filter(({ status }) => statuses.includes(status)).map(({ id }) => id);
}

/** Puts the merged tasks on a new branch, one commit each. */
export async function keepOnBranch(
  run: RunContext,
  outcome: RunOutcome,
  work: Work,
): Promise<RunOutcome & { branch?: string }> {
  const texts = new Map(work.tasks.map(({ id, task }) => [id, task]));
  const steps: Step[] = work.results.flatMap(({ id, step, status, reason, run: by }) =>
    step ? { ...step, message: commitMessage(texts.get(id) ?? id, `${status}: ${reason}`, by ?? run.id) } : [],
  );
  if (work.tree === work.job.start) return outcome;
  if (outcome.status === "unverified" && outcome.trees) {
    const message = commitMessage("Repair the merged whole", `unverified: ${outcome.reason}`, run.id);
    steps.push({ from: work.tree, to: outcome.trees.end, message });
  }
  const branch = `pawl/${run.id}`;
  const made = await createBranch(run.repository, run.store, branch, steps);
  if ("commit" in made) return { ...outcome, branch };
  return { ...outcome, reason: `${outcome.reason} No branch was made: ${made.reason}` };
}
