// `pawl send`: steers a live run, or continues an ended one as a new run that is linked to it.
import { existsSync } from "node:fs";
import { PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { paragraphs } from "../../core/text.ts";
import { readText } from "../../os/files.ts";
import { deliver } from "../../run/deliver.ts";
import { listRuns, namedRun, type RunSummary, runDir, summarise } from "../../run/log/catalog.ts";
import { readInvocation } from "../../run/log/invocation.ts";
import { post } from "../../run/log/mailbox.ts";
import { learnFromReply } from "../../run/memory.ts";
import type { Caller, Project } from "../../run/project.ts";
import { type RunReport, recordRun } from "../../run/record.ts";
import { type RunRequest, snapshot, solve } from "../../run/run.ts";
import { type GoalRequest, planFile } from "../goal/goal.ts";
import { parseTaskFile } from "../goal/task-file.ts";
import { committedRuns, continueJob, findTask, latestRun, rebase, unreadMessages } from "../shared/continue.ts";
import { isDone, isWaiting } from "../shared/report.ts";

/** An ended or dead run, and what is needed to continue it. */
export interface Continuation {
  earlier: RunSummary;
  /** What the user has said and no model has read. */
  message: string;
  /** One task has been answered, so the goal's other failures are left as they are. */
  isForOneTask?: boolean;
  /** What the earlier run's command was given, and where. */
  input: Record<string, unknown>;
  cwd: string;
}

/** Posts a message to a live run, and returns its id. For any other, returns what is needed to continue it. */
export async function send(name: string, message: string): Promise<Continuation | { id: string }> {
  const named = namedRun(name);
  if (!["run", "goal", "task"].includes(named.kind))
    throw new PawlError(`Run ${named.id} is a ${named.kind}, which takes no messages.`, "Send to a run or a goal.");
  if (message && named.status !== "running") await learnFromReply(named, message);
  if (named.kind === "task" && named.status !== "running") return answerTask(named, message);
  const run = named.kind === "goal" ? latestRun(named) : named;
  const { id } = run;
  if (run.status !== "running") return continuation(run, message);

  if (!message) throw new PawlError(`Run ${id} is still going.`, "Give a message to steer it.");
  if (readInvocation(runDir(id))?.input.temporal)
    throw new PawlError("No message reaches a goal's workers.", "Stop the goal, then send again.");
  post(runDir(id), message);
  const now = namedRun(id);
  return now.status === "running" || now.parent || unreadMessages(id).length === 0 ? { id } : continuation(now, "");
}

/** The answer waits in the task's inbox. A live goal reads it when its other tasks have ended. */
function answerTask(named: RunSummary, message: string): Continuation | { id: string } {
  const { goal, run } = findTask(named);
  if (!message) throw new PawlError("A task needs a message.", `To go on without one: pawl send ${goal.id}`);
  post(runDir(run.id), message);
  const now = namedRun(goal.id);
  return now.status === "running" ? { id: goal.id } : { ...continuation(now, ""), isForOneTask: true };
}

function continuation(earlier: RunSummary, message: string): Continuation {
  const { id, root } = earlier;
  if (!existsSync(root))
    throw new PawlError(`Run ${id} was made in ${root}, which is gone.`, "Move the project back there.");
  const successor = listRuns(false).find((row) => row.continues === id && row.status === "running");
  if (successor) throw new PawlError(`Run ${successor.id} is continuing ${id} already.`, `Send to ${successor.id}.`);
  const { input = {}, cwd = root } = readInvocation(runDir(id)) ?? {};
  return { earlier, message: paragraphs(...unreadMessages(id), message), input, cwd: existsSync(cwd) ? cwd : root };
}

/** Goes on from the earlier run's change. If that is in the user's files already, the message is the new task. */
export async function continueRun(
  project: Project,
  caller: Caller,
  request: RunRequest,
  { earlier, message }: Continuation,
): Promise<RunReport> {
  const isTaken = await isInFiles(project, earlier);
  if (isTaken && !message)
    throw new PawlError(`The change of run ${earlier.id} is in your files already.`, "Give a message to follow it up.");
  const task = isTaken ? message : withMessage(earlier.task, message);
  // What "done" meant for the earlier task does not hold for a new one.
  const asked = isTaken ? { ...request, task, target: [], kind: undefined, until: undefined } : { ...request, task };
  return recordRun(project, caller, { kind: "run", task }, async (run) => {
    const job = await continueJob(run, { ...asked, start: await snapshot(run) }, earlier.id, message);
    if (job.draft) run.emit({ type: "tree", role: "attempt", tree: job.draft.tree });
    return deliver(run, await solve(run, job), asked);
  });
}

async function isInFiles({ store }: Project, { id, applied, start, attempt }: RunSummary): Promise<boolean> {
  if (applied || !start || !attempt || start === attempt) return applied;
  const now = await store.snapshot();
  return (await committedRuns(store)).has(id) || (await rebase(store, { from: start, to: attempt }, now)) === now;
}

/** The plan to continue with, and the results to keep. A message goes to every task that is not merged. */
export function remainingGoal(continuation: Continuation): Partial<GoalRequest> & { goal: string } {
  const { earlier, message, isForOneTask } = continuation;
  const file = planFile(runDir(earlier.id));
  const text = readText(file);
  if (text === undefined) return { goal: withMessage(earlier.task, message) };
  const plan = parseTaskFile(text, file);
  // A goal that ended before its tasks began still has the results of the one before it.
  let source = earlier;
  while (source.tasks.length === 0 && source.continues && existsSync(runDir(source.continues)))
    source = namedRun(source.continues);
  const states = source.tasks.filter(({ status }) => status !== "running");

  const isFinished = states.filter(isDone).length === plan.tasks.length;
  if (isFinished && message) {
    const id = `follow-up-${plan.tasks.length}`;
    const tasks = [...plan.tasks, { id, task: message, needs: [], after: plan.tasks.map((task) => task.id) }];
    return { ...plan, tasks, earlier: states, earlierRuns: earlier.applied ? { [id]: earlier.id } : {} };
  }
  const isAccepted = ({ run }: { run?: string }): boolean => Boolean(run && summarise(run)?.accepted);
  const kept = states.filter(
    (task) => isForOneTask || task.step || (isWaiting(task) && (!message || isAccepted(task))),
  );
  const tasks = plan.tasks.map((task) => {
    if (!message || kept.some(({ id }) => id === task.id)) return task;
    return { ...task, notes: [...(task.notes ?? []), prompt("goal#added", { message })] };
  });
  const retried = states.filter((task) => !kept.includes(task));
  return { ...plan, tasks, earlier: kept, earlierRuns: Object.fromEntries(retried.map(({ id, run }) => [id, run])) };
}

function withMessage(task: string, message: string): string {
  return message ? paragraphs(task || prompt("author#fix-tests"), prompt("goal#added", { message })) : task;
}
