import type { Lane } from "../config/lanes.ts";
import type { Role } from "../config/roles/role.ts";
import type { Budgets } from "../config/schema.ts";
import type { Model } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { Declined, explain, Halt } from "../core/errors.ts";
import type { Emit, RunEvent } from "../core/events.ts";
import { version } from "../core/package.ts";
import { clip } from "../core/text.ts";
import { readStartTime } from "../os/lock.ts";
import { runProcess } from "../os/process.ts";
import { modelFor } from "./lanes/model.ts";
import { Budget, metered } from "./log/budget.ts";
import { newRunId, runDir } from "./log/catalog.ts";
import { type Invocation, saveInvocation } from "./log/invocation.ts";
import { EventLog } from "./log/log.ts";
import { openInbox, unread, watchForStop } from "./log/mailbox.ts";
import {
  type Receipt,
  type RunDetails,
  type RunOutcome,
  readDetails,
  receiptFile,
  writeDetails,
  writeReceipt,
} from "./log/receipt.ts";
import { transcribed } from "./log/transcript.ts";
import type { Caller, Project } from "./project.ts";

/** The services of a run in progress. Its signal also aborts at its deadline, and its events are also logged. */
export interface RunContext extends Project, Caller {
  id: string;
  dir: string;
  /** What the user asked for, in their own words. A goal's tasks have the goal's. */
  request: string;
  budget: Budget;
  /** Opens an inbox for one conversation. It gives all that the user has said to the run, and then what is new. */
  listen(): () => string[];
  /** The lane's model, with each request logged and charged to `budget`. */
  model(lane: Lane, budget?: Budget): Model;
}

/** What a caller may know of how the run was started. */
export interface Origin {
  invocation?: Invocation;
  continues?: string;
}

/** A receipt as commands report it, with every field of the JSON contract present. */
export interface RunReport extends Omit<Receipt, "review">, RunDetails {
  files: string[];
  review: Partial<NonNullable<Receipt["review"]>>;
  /** The receipt's path. */
  receipt: string;
}

/** The events of a child that its parent's log holds too. */
const PASSED_UP: RunEvent["type"][] = ["ready", "message"];

/**
 * Does `work` as a run: under a budget, with a log, and with a receipt however it ends. The caller may be another
 * run, whose budget then covers this one too.
 */
export async function recordRun<Result extends RunOutcome>(
  project: Project,
  caller: (Caller & Origin) | RunContext,
  { kind, task, budgets = project.config.budgets }: { kind: string; task: string; budgets?: Budgets },
  work: (run: RunContext) => Promise<Result>,
): Promise<RunReport & Partial<Result>> {
  const parent = "budget" in caller ? caller : undefined;
  const { invocation, continues }: Origin = "budget" in caller ? {} : caller;
  const id = newRunId();
  const dir = runDir(id);
  const log = new EventLog(dir);
  let [open, isReady] = [true, false];
  const received = new Set<string>();
  const emit: Emit = (event) => {
    if (!open || (event.type === "ready" && isReady)) return;
    isReady ||= event.type === "ready";
    if (event.type === "message") received.add(event.text);
    log.append(event);
    if (!parent || PASSED_UP.includes(event.type)) caller.emit(event);
  };
  if (invocation) saveInvocation(dir, invocation, caller.cwd);
  emit({
    type: "started",
    id,
    kind,
    task,
    root: project.repository.root,
    pid: process.pid,
    birth: readStartTime(process.pid),
    parent: parent?.id,
    continues,
    role: invocation?.input.role as string | undefined,
  });

  const stop = new AbortController();
  const watch = watchForStop(dir, stop);
  const budget = new Budget(budgets, AbortSignal.any([caller.signal, stop.signal]), parent?.budget);
  // What is said to a goal is said to each of its tasks.
  const listen = listenTo(parent ? [dir, parent.dir] : [dir], emit);
  const models = new Map<string, Model>();
  const model = (lane: Lane, charged: Budget = budget): Model => {
    const connected = models.get(lane.name) ?? modelFor(lane, project, { emit, deadline: budget.deadline });
    models.set(lane.name, connected);
    return metered(transcribed(connected, lane, dir), lane.name, charged, emit);
  };
  const { cwd, confirm } = caller;
  const request = parent?.request ?? task;
  const run = { ...project, id, dir, request, budget, model, listen, cwd, confirm, emit, signal: budget.signal };
  const { details, ...outcome } = await work(run).catch(outcomeFromError);
  clearInterval(watch);
  budget.close();
  if (unread(dir, received).length > 0)
    outcome.reason += ` Your message came too late: \`pawl send ${id}\` continues the run with it.`;

  const facts = { pawl: version(), id, kind, task: sha256(task), ...outcome, usage: budget.spending, log: log.head };
  if (details) writeDetails(dir, details);
  const [receipt, digest] = writeReceipt(dir, facts);
  emit({ type: "ended", status: receipt.status, reason: receipt.reason, receipt: digest });
  open = false;
  const report = buildReport(receipt);
  if (!parent) {
    // A goal has called `on_wait` for each of its tasks already.
    const isWaiting = report.question || report.undelivered || (report.status === "unverified" && kind !== "goal");
    if (isWaiting) await callHook("on_wait", report, { ...project, ...caller });
    await callHook("on_end", report, { ...project, ...caller });
  }
  return report as RunReport & Partial<Result>;
}

export function buildReport(receipt: Receipt): RunReport {
  const files = receipt.changes?.map((change) => change.path) ?? [];
  return {
    applied: false,
    rounds: 0,
    gates: [],
    ...receipt,
    ...readDetails(runDir(receipt.id)),
    files,
    review: receipt.review ?? {},
    receipt: receiptFile(runDir(receipt.id)),
  };
}

/** How a run ends when `error` cuts it short. */
export function outcomeFromError(error: unknown): RunOutcome {
  const reason = explain(error);
  if (error instanceof Halt) return { status: error.kind === "budget" ? "failed" : "stopped", reason };
  return { status: error instanceof Declined ? "failed" : "error", reason };
}

/** Does `work` under a role's own budgets as well as the run's. */
export async function withRoleBudget<Result>(
  run: RunContext,
  { budgets: own = {} }: Role,
  work: (run: RunContext) => Promise<Result>,
): Promise<Result> {
  if (Object.keys(own).length === 0) return work(run);
  const limits = { ...run.budget.limits };
  for (const [key, max] of Object.entries(own) as [keyof Budgets, number][]) limits[key] = Math.min(max, limits[key]);
  const budget = new Budget(limits, run.signal, run.budget);
  const model = (lane: Lane, charged: Budget = budget): Model => run.model(lane, charged);
  return work({ ...run, budget, model, signal: budget.signal }).finally(() => budget.close());
}

/** Reads the inboxes of the runs in `dirs`, and logs each message once. */
function listenTo(dirs: string[], emit: Emit): RunContext["listen"] {
  const inboxes = dirs.map(openInbox);
  const said: string[] = [];
  return () => {
    let told = 0;
    return () => {
      for (const text of inboxes.flatMap((read) => read())) {
        said.push(text);
        emit({ type: "message", text });
      }
      const news = said.slice(told);
      told = said.length;
      return news;
    };
  };
}

/** Calls the user's command, if there is one. It cannot change the outcome, and what the run said reaches it only as data. */
export async function callHook(
  name: "on_end" | "on_wait",
  report: { id: string; status: string; reason: string },
  { config, repository: { root }, emit }: Project & Caller,
): Promise<void> {
  const command = config[name];
  if (!command) return;
  const facts = { PAWL_RUN_ID: report.id, PAWL_RUN_STATUS: report.status, PAWL_RUN_ROOT: root };
  const env = { ...process.env, ...facts, PAWL_RUN_REASON: clip(report.reason, 2000).replaceAll("\0", "") };
  const options = { cwd: root, env, input: JSON.stringify(report), timeoutMs: 30_000 };
  const fault = await runProcess("/bin/sh", ["-c", command], options).then(
    ({ code, output, timedOut }) =>
      timedOut ? "it took over 30 s" : code !== 0 && `exit ${code}. ${clip(output, 400)}`,
    explain,
  );
  if (fault) emit({ type: "warning", text: `Your ${name} command failed: ${fault.trim()}` });
}
