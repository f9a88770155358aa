// The task runner, on this machine or on a worker.

import { resolveLane } from "../../config/lanes.ts";
import type { Budgets, Config } from "../../config/schema.ts";
import { explain } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, listed, paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Draft, Job } from "../../run/job.ts";
import { authorsOf, distinct } from "../../run/log/authors.ts";
import { headline } from "../../run/log/headline.ts";
import { type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { solve } from "../../run/run.ts";
import { inScope } from "../../tools/scope.ts";
import type { GoalTask } from "./plan.ts";
import { planTasks } from "./planner.ts";
import { inOrder, schedule, type TaskResult } from "./schedule.ts";

/** What the user asked of every task. */
export interface TaskOptions {
  job: Omit<Job, "task" | "start" | "target" | "draft">;
  budgets: Budgets;
}

const MAX_PARTS = 12;
const MAX_RECALLED = 12;

/** Does a task as a child of `run`. One that is stuck is split, once, and then judged whole. */
export async function doTask(
  run: RunContext,
  options: TaskOptions,
  task: GoalTask,
  from: TreeId,
  needed: TaskResult[],
): Promise<TaskResult> {
  const job = jobFor(options, task, from, needed);
  const { stuck, ...first } = await attempt(run, options, task, job);
  if (!stuck || run.budget.refusal) return first;

  const question = paragraphs(job.task, prompt("goal#split", { reason: clip(first.reason ?? "", 600) }));
  const parts = await planTasks(run, { ...job, task: question }).catch(() => []);
  if (parts.length < 2 || parts.length > MAX_PARTS) return first;
  run.emit({ type: "note", text: `${task.id} is stuck, and was split into ${listed(parts.map(({ id }) => id))}.` });

  const draft: Draft = { tree: from, authors: [] };
  const done: TaskResult[] = [];
  for (const part of inOrder(parts)) {
    const bounded = { ...part, scope: task.scope };
    const result = await attempt(run, options, bounded, jobFor(options, bounded, draft.tree, [...needed, ...done]));
    if (!result.tree)
      return {
        ...first,
        reason: `${first.reason} It was split, and part ${part.id} did not pass (run ${result.run}).`,
      };
    draft.tree = result.tree;
    draft.authors.push(...(result.authors ?? []));
    done.push(result);
  }
  const { stuck: _again, ...whole } = await attempt(run, options, task, { ...job, draft });
  return whole;
}

function jobFor(
  { job }: TaskOptions,
  { task, acceptance = [], targets = [] }: GoalTask,
  start: TreeId,
  needed: TaskResult[],
): Job {
  const done = needed.slice(-MAX_RECALLED).map(({ title, files = [] }) => `- ${title} (${listed(files)})`);
  const text = paragraphs(
    task,
    acceptance.length > 0 && prompt("goal#acceptance", { points: acceptance.map((point) => `- ${point}`).join("\n") }),
    done.length > 0 && prompt("goal#done-before", { tasks: done.join("\n") }),
  );
  return { ...job, task: text, start, target: targets };
}

async function attempt(
  parent: RunContext,
  { budgets }: TaskOptions,
  task: GoalTask,
  job: Job,
): Promise<TaskResult & Pick<RunReport, "stuck">> {
  const narrowedScope = narrowed(parent.config.scope, task.scope ?? []);
  const report = await recordRun(parent, parent, { kind: "task", task: task.task, budgets }, (run) =>
    solve(run, { ...job, narrowedScope, onlyNamedTargets: job.plan === "never" }),
  );
  const { id: run, status, reason, files, proof, trees, stuck } = report;
  return {
    ...{ id: task.id, title: headline(task.task), status, reason, run, files, stuck },
    fixed: proof?.kind === "starting-test" ? proof.by : [],
    authors: distinct([...(job.draft?.authors ?? []), ...authorsOf(run)]),
    tree: mayBuildOn(report) ? trees?.end : undefined,
  };
}

/** Verified, or short of that only because nothing vouches for it. */
function mayBuildOn({ status, gates = [] }: RunReport): boolean {
  const isOpposed = gates.some(({ result, effect }) => result === "fail" && effect !== "advise");
  return status === "verified" || (status === "unverified" && !isOpposed);
}

/** A plan may narrow the user's scope, and never widen it. */
function narrowed(allowed: string[], asked: string[]): string[] {
  const within = asked.filter((entry) => inScope(entry, allowed) && inScope(entry.replaceAll("**", "a/b"), allowed));
  return within.length > 0 ? within : allowed;
}

/** The tasks of a goal, ready to be done. */
export interface Workload {
  tasks: GoalTask[];
  options: TaskOptions;
  /** The merged tree so far, and the tasks that it holds. */
  tree: TreeId;
  done: TaskResult[];
  settle(result: TaskResult): void;
}

/** Gets a workload done, here or on other machines. */
export type Dispatch = (run: RunContext, workload: Workload) => Promise<unknown>;

const DEFAULT_JOBS = 4;

export const jobsFor = ({ jobs }: Config, slots: number = DEFAULT_JOBS): number =>
  jobs ?? Math.min(slots, DEFAULT_JOBS);

export const runLocally: Dispatch = async (run, { tasks, options, tree, done, settle }) => {
  const { slots } = await run.model(resolveLane(run.config.lanes, "author")).facts(run.signal);
  return schedule(
    tasks,
    { tree, done, jobs: jobsFor(run.config, slots) },
    {
      run(task, from, needed) {
        const { id } = task;
        run.emit({ type: "task", id, status: "running" });
        const asResult = (error: unknown): TaskResult => ({ id, status: "error", reason: explain(error) });
        return doTask(run, options, task, from, needed).catch(asResult);
      },
      merge: (base, ours, theirs) => run.store.merge(base, ours, theirs).catch(() => undefined),
      refusal: () => run.budget.refusal?.message,
      settle,
    },
  );
};
