// Runs the tasks of a goal, on this machine or on a worker.
import { resolveLane } from "../../config/lanes.ts";
import type { Budgets, Config } from "../../config/schema.ts";
import { explain } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, headline, listed, paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Draft, Job } from "../../run/job.ts";
import { distinctModels, readAuthors } from "../../run/log/catalog.ts";
import { type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { solve } from "../../run/run.ts";
import { inScope } from "../../tools/scope.ts";
import { passesTests } from "../shared/check-tests.ts";
import { continueJob } from "../shared/continue.ts";
import type { GoalTask } from "./plan.ts";
import { planTasks } from "./planner.ts";
import { inOrder, schedule, type TaskResult } from "./schedule.ts";

/** What the user asked of every task. */
export interface TaskOptions {
  /** Without `plan`, the planner is asked only for the kind of a task that has none. */
  job: Omit<Job, "task" | "start" | "target" | "draft" | "plan"> & Partial<Pick<Job, "plan">>;
  budgets: Budgets;
  /** By task, the earlier run that it goes on from. */
  earlierRuns: Record<string, string | undefined>;
}

/** The tasks of a goal, and how far they have come. */
export interface Workload {
  tasks: GoalTask[];
  options: TaskOptions;
  tree: TreeId;
  done: TaskResult[];
  settle(result: TaskResult): void;
}

/** Runs a workload, here or on other machines. */
export type Dispatch = (run: RunContext, workload: Workload) => Promise<unknown>;

const DEFAULT_JOBS = 4;
const MAX_PARTS = 12;
const MAX_LISTED_TASKS = 12;

export const jobsFor = ({ jobs }: Config, slots: number = DEFAULT_JOBS): number =>
  jobs ?? Math.min(slots, DEFAULT_JOBS);

export const runLocally: Dispatch = async (run, { tasks, options, tree, done, settle }) => {
  const { slots } = await run.model(resolveLane(run.config.lanes, "author")).facts(run.signal);
  const state = { tree, done, jobs: jobsFor(run.config, slots) };
  return schedule(tasks, state, {
    run(task, ...rest) {
      const { id } = task;
      run.emit({ type: "task", id, title: headline(task.task), status: "running" });
      return doTask(run, options, task, ...rest).catch((error) => ({ id, status: "error", reason: explain(error) }));
    },
    merge: (base, ours, theirs) => run.store.merge(base, ours, theirs).catch(() => undefined),
    refusal: () => run.budget.refusal?.message,
    settle,
  });
};

/** Does a task as a child of `run`. One that is stuck is split, once, and then judged whole. */
export async function doTask(
  run: RunContext,
  options: TaskOptions,
  task: GoalTask,
  from: TreeId,
  needed: TaskResult[],
  merged?: TaskResult,
): Promise<TaskResult> {
  const fresh = jobFor(run, options, task, from, needed);
  if (merged?.tree) {
    const { tree, authors = [], fixed } = merged;
    if (await passesTests(run, from, tree, { targets: fixed, editTests: fresh.editTests })) return merged;
    run.emit({ type: "note", text: `"${merged.title}" fails the tests when it is merged, so it is redone.` });
    return runTask(run, options, task, { ...fresh, draft: { tree, authors } });
  }
  const job = await continueJob(run, fresh, options.earlierRuns[task.id], task.notes?.at(-1));
  const first = await runTask(run, options, task, job);
  if (!first.stuck || run.budget.refusal) return first;

  const request = paragraphs(job.task, prompt("goal#split", { reason: clip(first.reason ?? "", 600) }));
  const parts = await planTasks(run, { ...fresh, task: request }).catch(() => []);
  if (parts.length < 2 || parts.length > MAX_PARTS) return first;
  run.emit({ type: "note", text: `"${first.title}" is stuck, and was split into ${parts.length} parts.` });

  const draft: Draft = { tree: from, authors: [] };
  const done = [...needed];
  for (const part of inOrder(parts)) {
    const partJob = jobFor(run, options, { ...part, scope: task.scope }, draft.tree, done);
    const result = await runTask(run, options, part, partJob);
    if (!result.tree)
      return { ...first, reason: `${first.reason} It was split, and a part did not pass (run ${result.run}).` };
    draft.tree = result.tree;
    draft.authors.push(...(result.authors ?? []));
    done.push(result);
  }
  return runTask(run, options, task, { ...fresh, draft });
}

function jobFor(run: RunContext, { job }: TaskOptions, task: GoalTask, start: TreeId, needed: TaskResult[]): Job {
  const { acceptance = [], notes = [], targets = [], scope = [], kind = job.kind } = task;
  const { role, pipeline } = task.role || task.pipeline ? task : job;
  const done = needed.filter(({ step, tree }) => step ?? tree).slice(-MAX_LISTED_TASKS);
  const doneList = done.map(({ title, files = [] }) => `- ${title} (${listed(files)})`).join("\n");
  const points = acceptance.map((point) => `- ${point}`).join("\n");
  return {
    ...{ ...job, start, kind, role, pipeline },
    task: paragraphs(task.task, points && prompt("goal#acceptance", { points }), ...notes),
    background: doneList ? prompt("goal#done-before", { tasks: doneList }) : undefined,
    target: targets,
    plan: job.plan ?? (kind ? "never" : "auto"),
    onlyNamedTargets: (job.plan ?? "never") === "never",
    narrowedScope: narrowScope(run.config.scope, scope),
  };
}

async function runTask(
  parent: RunContext,
  { budgets }: TaskOptions,
  task: GoalTask,
  job: Job,
): Promise<TaskResult & Pick<RunReport, "stuck">> {
  const report = await recordRun(parent, parent, { kind: "task", task: task.task, budgets }, (run) => solve(run, job));
  const { id: run, files, proof, question } = report;
  return {
    id: task.id,
    title: headline(task.task),
    run,
    files,
    question,
    ...classify(report, job),
    fixed: proof?.kind === "starting-test" ? proof.by : [],
    authors: distinctModels([...(job.draft?.authors ?? []), ...readAuthors(run)]),
  };
}

/** What a run means for its goal. The result has a `tree` if later tasks may build on it. */
function classify(report: RunReport, job: Job): Pick<TaskResult, "status" | "reason" | "tree"> & { stuck?: true } {
  const { status, reason, stuck, question, summary, files, tests, trees, gates = [] } = report;
  const hasNothingToFix = status === "failed" && files.length === 0 && !tests?.targets.length;
  if (hasNothingToFix && /\balready\b/i.test(question ?? summary)) {
    return job.target.length > 0
      ? { status: "unchanged", reason: "It was done already: its tests pass.", tree: job.start }
      : { status: "unverified", reason: "The author changed nothing, and says that it is done already." };
  }
  if (question !== undefined && status === "failed")
    return { status: "waiting", reason: "The author needs an answer." };
  const isOpposed = gates.some(({ result, effect }) => result === "fail" && effect !== "advise");
  const mayBuildOn = status === "verified" || (status === "unverified" && !isOpposed);
  return { status, reason, stuck, tree: mayBuildOn ? trees?.end : undefined };
}

/** A plan may narrow the user's scope, and never widen it. */
function narrowScope(allowed: string[], asked: string[]): string[] {
  const within = asked.filter((entry) => inScope(entry, allowed) && inScope(entry.replaceAll("**", "a/b"), allowed));
  return within.length > 0 ? within : allowed;
}
