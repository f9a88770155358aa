// Taking up a run or a goal that has ended or died, as a new run that is linked to it.
import { PawlError } from "../../core/errors.ts";
import type { Emit, TaskState } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { readText } from "../../os/files.ts";
import { deliver } from "../../run/deliver.ts";
import type { Job } from "../../run/job.ts";
import { authorsOf } from "../../run/log/authors.ts";
import { runDir } from "../../run/log/catalog.ts";
import { headline } from "../../run/log/headline.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import type { Caller, Project } from "../../run/project.ts";
import { type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import type { RunRequest } from "../../run/run.ts";
import { solve } from "../../run/run.ts";
import { type GoalRequest, planFile } from "../goal/goal.ts";
import { parseTaskFile } from "../goal/task-file.ts";
import type { Sequel } from "./send.ts";

/** Goes on from the earlier run's best attempt, laid over the user's files as they are now. */
export function continueRun(project: Project, caller: Caller, request: RunRequest, sequel: Sequel): Promise<RunReport> {
  const { earlier, message } = sequel;
  const task = earlier.applied ? followUp(sequel) : withMessage(earlier.task, message);
  return recordRun(project, caller, { kind: "run", task }, async (run): Promise<RunOutcome> => {
    run.emit({ type: "phase", phase: "snapshot" });
    const start = await run.store.snapshot();
    const job: Job = { ...request, task, start, target: earlier.applied ? [] : request.target };
    const tree = await draftOf(run, sequel, start);
    if (tree === start) return deliver(run, await solve(run, job), { ...request, task });

    run.emit({ type: "tree", role: "start", tree: start });
    run.emit({ type: "tree", role: "attempt", tree });
    // The gates might accept the draft as it is, so a message is first acted on as a step of its own.
    const step = message && earlier.status !== "failed" ? await stepFrom(run, { ...job, start: tree }) : undefined;
    const end = step?.trees?.end ?? tree;
    if (step && step.status !== "verified" && step.status !== "unverified")
      return { ...step, trees: { start, end }, changes: await changesOf(run, start, end) };
    const outcome = await solve(run, { ...job, draft: { tree: end, authors: authorsOf(run.id) } });
    return deliver(run, outcome, { ...request, task });
  });
}

/** The plan with which to go on. Its merged tasks are not done again. */
export function goalAfter(sequel: Sequel): Pick<GoalRequest, "goal" | "tasks" | "earlier"> {
  const { earlier, message } = sequel;
  const file = planFile(runDir(earlier.id));
  const text = readText(file);
  if (text === undefined) return { goal: withMessage(earlier.task, message) };
  if (earlier.applied) {
    const task = followUp(sequel);
    return { goal: task, tasks: [{ id: "follow-up", task, needs: [] }] };
  }
  const { goal, tasks } = parseTaskFile(text, file);
  const states: TaskState[] = earlier.tasks.filter(({ step }) => step);
  const done = new Set(states.map(({ id }) => id));
  const told = tasks.map((task) => (done.has(task.id) ? task : { ...task, task: withMessage(task.task, message) }));
  if (message && tasks.every(({ id }) => done.has(id)))
    told.push({ id: `follow-up-${tasks.length}`, task: followUp(sequel), needs: [...done] });
  return { goal, tasks: told, earlier: states };
}

async function draftOf({ store, emit }: RunContext, { earlier }: Sequel, now: TreeId): Promise<TreeId> {
  const { id, start, attempt, applied } = earlier;
  if (applied || !start || !attempt) return now;
  const tree = start === now ? attempt : await store.merge(start, now, attempt);
  if (!tree)
    emit({ type: "warning", text: `The change of run ${id} conflicts with your files, so this starts afresh.` });
  return tree ?? now;
}

/** The log keeps the user's files as the run's start, so that a crash loses neither part of the work. */
function stepFrom(run: RunContext, job: Job): Promise<RunOutcome> {
  const emit: Emit = (event) => {
    if (event.type !== "tree" || event.role !== "start") run.emit(event);
  };
  return solve({ ...run, emit }, job);
}

async function changesOf({ store }: RunContext, start: TreeId, end: TreeId): Promise<RunOutcome["changes"]> {
  return (await store.changes(start, end)).map(({ path, added, removed }) => ({ path, added, removed }));
}

function withMessage(task: string, message: string): string {
  return message ? paragraphs(task || prompt("author#fix-tests"), prompt("goal#added", { message })) : task;
}

function followUp({ earlier, message }: Sequel): string {
  if (!message) throw new PawlError(`Run ${earlier.id} is done, and was applied.`, "Give a message to follow it up.");
  return prompt("goal#follow-up", { message, task: headline(earlier.task) || prompt("author#fix-tests") });
}
