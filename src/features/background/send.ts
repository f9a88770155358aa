// Taking up a run or a goal that has ended or died, as a new run that is linked to it.

import { existsSync } from "node:fs";
import { PawlError } from "../../core/errors.ts";
import type { TaskState } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { readText } from "../../os/files.ts";
import { deliver } from "../../run/deliver.ts";
import type { Job } from "../../run/job.ts";
import { authorsOf } from "../../run/log/authors.ts";
import { namedRun, type RunSummary, runDir, summarise } from "../../run/log/catalog.ts";
import { headline } from "../../run/log/headline.ts";
import { readInvocation } from "../../run/log/invocation.ts";
import { listRuns } from "../../run/log/listing.ts";
import { readLog } from "../../run/log/log.ts";
import { post, unread } from "../../run/log/mailbox.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import type { Caller, Project } from "../../run/project.ts";
import { type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { type RunRequest, solve } from "../../run/run.ts";
import { type GoalRequest, planFile } from "../goal/goal.ts";
import { parseTaskFile } from "../goal/task-file.ts";

/** An ended or dead run, and how to take it up. */
export interface Continuation {
  earlier: RunSummary;
  /** All that the user has said and no model has heard. */
  message: string;
  /** What the earlier run's command was given, and where. */
  input: Record<string, unknown>;
  cwd: string;
}

const KINDS = ["run", "goal", "task"];

/** Hands a message to a live run, and returns its id. For any other, returns what is needed to go on with it. */
export function send(name: string, message: string): Continuation | { id: string } {
  const run = namedRun(name);
  const { id, kind } = run;
  const dir = runDir(id);
  const { input = {}, cwd = run.root } = readInvocation(dir) ?? {};
  if (!KINDS.includes(kind))
    throw new PawlError(`Run ${id} is a ${kind}, which takes no messages.`, "Send to a run, a goal or a task.");
  const unheard = (): string[] =>
    unread(dir, new Set(readLog(dir).flatMap((entry) => (entry.type === "message" ? entry.text : []))));
  const continuation = (earlier: RunSummary, ...more: string[]): Continuation => {
    requireResumable(earlier);
    return { earlier, message: paragraphs(...unheard(), ...more), input, cwd: existsSync(cwd) ? cwd : run.root };
  };
  if (run.status !== "running") return continuation(run, message);

  if (!message) throw new PawlError(`Run ${id} is still going.`, "Give a message to steer it.");
  if (input.temporal) throw new PawlError("No message reaches a goal's workers.", "Stop the goal, then send again.");
  post(dir, message);
  const now = summarise(id);
  return now && now.status !== "running" && unheard().length > 0 ? continuation(now) : { id };
}

function requireResumable({ id, kind, parent, root }: RunSummary): void {
  if (kind === "task")
    throw new PawlError(`Run ${id} was a task of a goal.`, `Send to the goal: pawl send ${parent ?? "<its id>"}`);
  if (!existsSync(root))
    throw new PawlError(`Run ${id} was made in ${root}, which is gone.`, "Move the project back there.");
  const successor = listRuns(false).find((row) => row.continues === id && row.status === "running");
  if (successor) throw new PawlError(`Run ${successor.id} is continuing ${id} already.`, `Send to ${successor.id}.`);
}

/** Goes on from the earlier run's best attempt, laid over the user's files as they are now. */
export function continueRun(
  project: Project,
  caller: Caller,
  request: RunRequest,
  continuation: Continuation,
): Promise<RunReport> {
  const { earlier, message } = continuation;
  const task = earlier.applied ? followUp(continuation) : withMessage(earlier.task, message);
  return recordRun(project, caller, { kind: "run", task }, async (run): Promise<RunOutcome> => {
    run.emit({ type: "phase", phase: "snapshot" });
    const start = await run.store.snapshot();
    const job: Job = { ...request, task, start, target: earlier.applied ? [] : request.target };
    const tree = await draftOf(run, continuation, start);
    run.emit({ type: "tree", role: "attempt", tree });
    // The gates might accept the draft as it is, so the author must act on a message first.
    const draft = { tree, authors: authorsOf(run.id), message: earlier.status === "failed" ? undefined : message };
    return deliver(run, await solve(run, tree === start ? job : { ...job, draft }), { ...request, task });
  });
}

/** The plan with which to go on. Its merged tasks are not done again. */
export function remainingGoal(continuation: Continuation): Pick<GoalRequest, "goal" | "tasks" | "earlier"> {
  const { earlier, message } = continuation;
  const file = planFile(runDir(earlier.id));
  const text = readText(file);
  if (text === undefined) return { goal: withMessage(earlier.task, message) };
  if (earlier.applied) {
    const task = followUp(continuation);
    return { goal: task, tasks: [{ id: "follow-up", task, needs: [] }] };
  }
  const { goal, tasks } = parseTaskFile(text, file);
  const states: TaskState[] = earlier.tasks.filter(({ step }) => step);
  const done = new Set(states.map(({ id }) => id));
  const told = tasks.map((task) => (done.has(task.id) ? task : { ...task, task: withMessage(task.task, message) }));
  if (message && tasks.every(({ id }) => done.has(id)))
    told.push({ id: `follow-up-${tasks.length}`, task: followUp(continuation), needs: [...done] });
  return { goal, tasks: told, earlier: states };
}

async function draftOf({ store, emit }: RunContext, { earlier }: Continuation, now: TreeId): Promise<TreeId> {
  const { id, start, attempt, applied } = earlier;
  if (applied || !start || !attempt) return now;
  const tree = start === now ? attempt : await store.merge(start, now, attempt);
  if (!tree)
    emit({ type: "warning", text: `The change of run ${id} conflicts with your files, so this starts afresh.` });
  return tree ?? now;
}

function withMessage(task: string, message: string): string {
  return message ? paragraphs(task || prompt("author#fix-tests"), prompt("goal#added", { message })) : task;
}

function followUp({ earlier, message }: Continuation): string {
  if (!message) throw new PawlError(`Run ${earlier.id} is done, and was applied.`, "Give a message to follow it up.");
  return prompt("goal#follow-up", { message, task: headline(earlier.task) || prompt("author#fix-tests") });
}
