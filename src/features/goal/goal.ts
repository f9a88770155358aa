// `pawl goal`: plan, run each task, judge the merged whole, and deliver it or keep its good parts.
import path from "node:path";
import type { Budgets } from "../../config/schema.ts";
import type { TaskState } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { headline } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { writeWhole } from "../../os/files.ts";
import { takeBaseline } from "../../run/baseline.ts";
import type { Delivery } from "../../run/deliver.ts";
import type { Job } from "../../run/job.ts";
import { summarise } from "../../run/log/catalog.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import { namedTargets } from "../../run/plan.ts";
import type { Caller, Project } from "../../run/project.ts";
import { callHook, outcomeFromError, type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { snapshot } from "../../run/run.ts";
import { requireApprovedSpec } from "../../run/spec.ts";
import { withTestRunner } from "../../run/workspaces.ts";
import { passesTests } from "../shared/check-tests.ts";
import { committedRuns, rebase, unreadMessages } from "../shared/continue.ts";
import { isWaiting } from "../shared/report.ts";
import { type TaskView, viewTask, viewTasks } from "../shared/view.ts";
import { type Drawing, draw, type GoalPlan, type GoalTask, PLAN_VERSION } from "./plan.ts";
import { planTasks } from "./planner.ts";
import type { TaskResult } from "./schedule.ts";
import { type Dispatch, runLocally, type TaskOptions } from "./task.ts";
import { deliverGoal, judgeWhole } from "./whole.ts";

export interface GoalRequest extends Partial<GoalPlan> {
  goal: string;
  /** Results to keep from an earlier run of this plan, in merge order. */
  earlier?: TaskState[];
  earlierRuns?: TaskOptions["earlierRuns"];
  planOnly: boolean;
  /** Failing tests that the whole must fix. */
  target: string[];
  job: TaskOptions["job"];
  delivery: Omit<Delivery, "task">;
  dispatch?: Dispatch;
}

interface GoalOutcome extends RunOutcome {
  tasks: TaskState[];
  /** The file that holds the plan. */
  plan?: string;
}

export type GoalReport = RunReport & { tasks: TaskView[]; plan?: string; drawing?: Drawing };

const MAX_SECONDS = 2_000_000;
const SCALED = ["turns", "tokens", "seconds", "diff_lines"] as const;

export const planFile = (dir: string): string => path.join(dir, "plan.json");

export async function runGoal(project: Project, caller: Caller, request: GoalRequest): Promise<GoalReport> {
  const { goal, checklist, target } = request;
  let { tasks = [] } = request;
  const headlines = tasks.slice(0, 5).map(({ task }) => headline(task));
  const title = goal || headlines.join("; ");

  const report = await recordRun(project, caller, { kind: "goal", task: title }, async (run): Promise<GoalOutcome> => {
    const design = request.job.spec === undefined ? undefined : requireApprovedSpec(run, request.job.spec);
    run.request = [goal, ...tasks.map(({ task }) => task)].join("\n");
    const plan = planFile(run.dir);
    const save = (): void =>
      writeWhole(plan, `${JSON.stringify({ version: PLAN_VERSION, goal, checklist, tasks }, null, 2)}\n`);
    if (request.tasks) save();
    const start = await snapshot(run);
    run.emit({ type: "tree", role: "start", tree: start });

    // A suite that cannot run, or a mistyped --target, is refused now and not after the last task.
    const job: Job = { ...request.job, task: title, start, target, plan: "never" };
    const baseline = await withTestRunner(run, run, start, async (runner) => takeBaseline(run, runner, job));
    namedTargets(baseline, job);
    if (!request.tasks) {
      tasks = await planTasks(run, job, baseline, design);
      save();
    }
    if (request.planOnly) return { status: "unchanged", reason: "Planned, and nothing was run.", tasks: [], plan };

    const options = { job: request.job, budgets: run.budget.limits, earlierRuns: { ...request.earlierRuns } };
    run.budget.setLimits(scaleBudgets(run, tasks.length));
    const progress = await runTasks(run, request, { start, tasks, options, save });
    const work = { goal, checklist, job, baseline, tasks, ...progress };
    const outcome = await deliverGoal(run, await judgeWhole(run, work), work, { ...request.delivery, task: title });
    // Titles and models' words stay out of the receipt.
    const byId = new Map(
      work.results.map(({ id, status, reason, run, files }) => [id, { id, status, reason, run, files }]),
    );
    return { ...outcome, plan, tasks: tasks.map(({ id }) => byId.get(id) ?? { id, status: "skipped" }) };
  });
  if (!report.plan || !request.planOnly) return { ...report, tasks: viewTasks(report.id, report.tasks) };
  return { ...report, tasks: tasks.map((task) => ({ ...task, status: "skipped" })), drawing: draw(tasks) };
}

/** A limit that the user set covers the whole goal. A default is for one run, so each task brings its own. */
export function scaleBudgets({ config, sources }: RunContext, tasks: number): Budgets {
  const budgets = { ...config.budgets };
  for (const key of SCALED) if (!sources.has(`budgets.${key}`)) budgets[key] *= tasks + 1;
  return { ...budgets, seconds: Math.min(budgets.seconds, MAX_SECONDS) };
}

const mergedTree = (results: TaskResult[], start: TreeId): TreeId =>
  results.findLast(({ step }) => step)?.step?.to ?? start;

/** Runs the tasks that have no result yet, and then any that the user has answered or unblocked meanwhile. */
async function runTasks(
  run: RunContext,
  { earlier = [], dispatch = runLocally }: GoalRequest,
  { start, tasks, options, save }: { start: TreeId; tasks: GoalTask[]; options: TaskOptions; save(): void },
): Promise<{ results: TaskResult[]; tree: TreeId; cutShort?: RunOutcome }> {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const hooks: Promise<void>[] = [];
  let results: TaskResult[] = earlier;
  let cutShort: RunOutcome | undefined;
  const record = ({ id, status, reason, question, run: by, files, fixed, authors, step }: TaskResult): void => {
    const title = headline(byId.get(id)?.task ?? id);
    results.push({ id, title, status, reason, question, run: by, files, fixed, authors, step });
    run.emit({ type: "task", ...(results.at(-1) as TaskState) });
    if (step) run.emit({ type: "tree", role: "attempt", tree: step.to });
  };
  const settle = (result: TaskResult): void => {
    record(result);
    if (!isWaiting(result)) return;
    const view = viewTask(result);
    const event = { ...view, id: result.run ?? run.id, goal: run.id, reason: view.question ?? view.reason ?? "" };
    hooks.push(callHook("on_wait", event, run));
  };

  do {
    for (const result of results.filter(isAnswered)) {
      const task = byId.get(result.id);
      if (task) task.notes = [...new Set([...(task.notes ?? []), ...answerNotes(result)])];
      options.earlierRuns[result.id] = result.run;
    }
    save();
    const kept = results.filter((result) => byId.has(result.id) && result.status !== "skipped" && !isAnswered(result));
    const done = await restore(run, start, byId, kept, options);
    results = [];
    done.forEach(record);
    run.emit({ type: "phase", phase: "tasks" });
    const workload = { tasks, options, tree: mergedTree(done, start), done, settle };
    cutShort = await dispatch(run, workload).then(() => undefined, outcomeFromError);
  } while (!cutShort && !run.budget.refusal && results.some((result) => isAnswered(result) || isNewlyAccepted(result)));
  await Promise.all(hooks);
  return { results, tree: mergedTree(results, start), cutShort };
}

const isAnswered = ({ run }: TaskState): boolean => run !== undefined && unreadMessages(run).length > 0;

function isNewlyAccepted(task: TaskState): boolean {
  const run = isWaiting(task) && task.run ? summarise(task.run) : undefined;
  return run !== undefined && (run.accepted || run.applied);
}

function answerNotes(task: TaskState): string[] {
  const { question } = viewTask(task);
  return unreadMessages(task.run ?? "").map((message) =>
    question ? prompt("goal#answered", { question, message }) : prompt("goal#added", { message }),
  );
}

/**
 * Merges earlier results into the user's files as they are now. A task is left out, and so done again, if it conflicts
 * with them or makes the tests fail.
 */
async function restore(
  run: RunContext,
  start: TreeId,
  tasks: Map<string, GoalTask>,
  earlier: TaskState[],
  { job: { editTests }, earlierRuns }: TaskOptions,
): Promise<TaskResult[]> {
  if (earlier.length === 0) return [];
  const committed = await committedRuns(run.store);
  const states = earlier.map((task) => {
    const isMerged = isWaiting(task) && committed.has(task.run ?? "");
    return isMerged || isNewlyAccepted(task) ? accept(task) : task;
  });
  // Where one task edits the lines of another, only their sum can be recognised in the user's files.
  const steps = earlier.flatMap(({ step }) => step ?? []);
  const sum = { from: steps[0]?.from ?? start, to: steps.at(-1)?.to ?? start };
  const hasAll = (await rebase(run.store, sum, start)) === start;

  async function mergeAll(testEach: boolean): Promise<TaskResult[]> {
    const kept = new Map<string, TaskResult>();
    let from = start;
    for (const state of states) {
      const { id, step, fixed, run: by = "" } = state;
      if (!step) kept.set(id, state);
      if (!step || !tasks.get(id)?.needs.every((need) => kept.get(need)?.step)) continue;
      const isTaken = committed.has(by) || (hasAll && steps.includes(step));
      const to = isTaken ? from : await rebase(run.store, step, from);
      const mustTest = testEach && to !== from && to !== step.to;
      if (!to || (mustTest && !(await passesTests(run, from, to, { targets: fixed, editTests })))) continue;
      kept.set(id, { ...state, step: { from, to } });
      from = to;
    }
    return [...kept.values()];
  }

  let kept = await mergeAll(false);
  const tree = mergedTree(kept, start);
  const wasTested = tree === start || states.some(({ step }) => step?.to === tree);
  const targets = kept.flatMap(({ step, fixed = [] }) => (step ? fixed : []));
  if (!wasTested && !(await passesTests(run, start, tree, { targets, editTests }))) kept = await mergeAll(true);
  for (const state of states) if (!kept.some(({ id }) => id === state.id)) earlierRuns[state.id] = state.run;
  return kept;
}

/** An accepted task gets a step, so that it is merged like any other. */
function accept(task: TaskState): TaskState {
  const { start = "", attempt = start } = summarise(task.run ?? "") ?? {};
  // An author with a question has not finished, so only its claim that nothing needs doing is accepted.
  const step = task.step ?? { from: start, to: task.status === "waiting" ? start : attempt };
  return { ...task, status: "accepted", reason: `You accepted it. ${task.reason}`, step };
}
