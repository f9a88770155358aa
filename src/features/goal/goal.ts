import path from "node:path";
import type { Budgets } from "../../config/schema.ts";
import type { TaskState } from "../../core/events.ts";
import type { TreeId } from "../../core/trees.ts";
import { writeWhole } from "../../os/files.ts";
import { takeBaseline } from "../../run/baseline.ts";
import { deliver } from "../../run/deliver.ts";
import type { Job } from "../../run/job.ts";
import { headline } from "../../run/log/headline.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import { namedTargets } from "../../run/plan.ts";
import type { Caller, Project } from "../../run/project.ts";
import { outcomeOf, type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { snapshot } from "../../run/run.ts";
import { requireApprovedSpec } from "../../run/spec/approved.ts";
import { withTestRunner } from "../../run/workspaces.ts";
import { type Drawing, draw, type GoalTask, PLAN_VERSION } from "./plan.ts";
import { planTasks } from "./planner.ts";
import type { TaskResult } from "./schedule.ts";
import { type Dispatch, runLocally, type TaskOptions } from "./task.ts";
import { concludeGoal, keepOnBranch } from "./whole.ts";

export interface GoalRequest {
  goal: string;
  /** Without these, the planner is asked. */
  tasks?: GoalTask[];
  /** How the tasks of an earlier run of this plan ended, in order. */
  earlier?: TaskState[];
  planOnly: boolean;
  /** Failing tests that the whole must fix. */
  target: string[];
  job: TaskOptions["job"];
  apply: boolean;
  commit: boolean;
  dispatch?: Dispatch;
}

export interface GoalOutcome extends RunOutcome {
  tasks: Pick<TaskState, "id" | "status" | "reason" | "run" | "files">[];
  /** The file that holds the plan. */
  plan?: string;
  /** The branch that holds the good parts of a goal that was not verified. */
  branch?: string;
}

export type GoalReport = RunReport & GoalOutcome & { drawing?: Drawing };

const MAX_SECONDS = 2_000_000;
const SCALED = ["turns", "tokens", "seconds", "diff_lines"] as const;

export const planFile = (dir: string): string => path.join(dir, "plan.json");

/** `pawl goal`: plan, do each task as a run, judge the merged whole, and apply it or keep its good parts. */
export async function runGoal(project: Project, caller: Caller, request: GoalRequest): Promise<GoalReport> {
  const title =
    request.goal ||
    request.tasks
      ?.map(({ task }) => headline(task))
      .slice(0, 5)
      .join("; ") ||
    "";
  let tasks = request.tasks ?? [];

  const report = await recordRun(project, caller, { kind: "goal", task: title }, async (run): Promise<GoalOutcome> => {
    const design = request.job.spec === undefined ? undefined : requireApprovedSpec(run, request.job.spec);
    const plan = planFile(run.dir);
    const save = (): void =>
      writeWhole(plan, `${JSON.stringify({ version: PLAN_VERSION, goal: request.goal, tasks }, null, 2)}\n`);
    if (request.tasks) save();
    const start = await snapshot(run);
    run.emit({ type: "tree", role: "start", tree: start });
    const results = await replay(run, start, tasks, request.earlier ?? []);
    const merged = (): TreeId => results.findLast(({ step }) => step)?.step?.to ?? start;

    const job: Job = { ...request.job, task: title, start, target: request.target };
    const baseline = await withTestRunner(run, run, start, (runner) => takeBaseline(run, runner, job));
    // A mistyped --target is refused now, not after the last task.
    namedTargets(baseline, job);
    if (!request.tasks) {
      tasks = await planTasks(run, job, design);
      save();
    }
    if (request.planOnly) return { status: "unchanged", reason: "Planned, and nothing was run.", tasks: [], plan };

    const budgets = scaleBudgets(run, tasks.length);
    run.budget.setLimits(budgets);
    const whole = { ...run, config: { ...run.config, budgets } };
    const settle = (result: TaskResult): void => {
      results.push(result);
      announce(run, result);
    };
    run.emit({ type: "phase", phase: "tasks" });
    const options = { job: request.job, budgets: run.config.budgets };
    const workload = { tasks, options, tree: merged(), done: [...results], settle };
    const cutShort = await (request.dispatch ?? runLocally)(whole, workload).then(() => undefined, outcomeOf);

    const work = { goal: request.goal, job, baseline, tasks, results, tree: merged(), cutShort };
    const outcome = await concludeGoal(whole, work);
    const kept =
      outcome.status === "verified"
        ? await deliver(run, outcome, { ...request, task: title })
        : await keepOnBranch(run, outcome, work);
    const byId = new Map(results.map(({ id, status, reason, run, files }) => [id, { id, status, reason, run, files }]));
    return { ...kept, plan, tasks: tasks.map(({ id }) => byId.get(id) ?? { id, status: "skipped" }) };
  });
  if (!report.plan || !request.planOnly) return { tasks: [], ...report };
  return { ...report, tasks: tasks.map((task) => ({ ...task, status: "skipped" })), drawing: draw(tasks) };
}

/** A limit that the user set covers the whole goal. A default is for one run, so each task brings its own. */
export function scaleBudgets({ config, sources }: RunContext, tasks: number): Budgets {
  const budgets = { ...config.budgets };
  for (const key of SCALED) if (!sources.has(`budgets.${key}`)) budgets[key] *= tasks + 1;
  return { ...budgets, seconds: Math.min(budgets.seconds, MAX_SECONDS) };
}

function announce({ emit }: RunContext, { tree, ...state }: TaskResult): void {
  emit({ type: "task", ...state });
  if (state.step) emit({ type: "tree", role: "attempt", tree: state.step.to });
}

/** Takes in the work of an earlier run. A task that no longer fits the user's files is left to be done again. */
async function replay(run: RunContext, start: TreeId, tasks: GoalTask[], earlier: TaskState[]): Promise<TaskResult[]> {
  const needsOf = new Map(tasks.map(({ id, needs }) => [id, needs]));
  const kept = new Map<string, TaskResult>();
  let from = start;
  for (const { step, ...state } of earlier) {
    if (!step || kept.has(state.id) || !needsOf.get(state.id)?.every((need) => kept.has(need))) continue;
    const to: TreeId | undefined = from === step.from ? step.to : await run.store.merge(step.from, from, step.to);
    if (!to) continue;
    const result: TaskResult = { ...state, step: { from, to } };
    kept.set(state.id, result);
    announce(run, result);
    from = to;
  }
  return [...kept.values()];
}
