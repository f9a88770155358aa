import type { Lane } from "../config/lanes.ts";
import type { Model } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { Declined, explain, Halt } from "../core/errors.ts";
import type { Emit, RunEvent } from "../core/events.ts";
import { version } from "../core/package.ts";
import { birthOf } from "../os/liveness.ts";
import { modelFor } from "./lanes/model.ts";
import { type Listen, listenerAt } from "./listener.ts";
import { Budget } from "./log/budget.ts";
import { newRunId, runDir } from "./log/catalog.ts";
import { type Invocation, saveInvocation } from "./log/invocation.ts";
import { EventLog } from "./log/log.ts";
import { heedStop, unread } from "./log/mailbox.ts";
import { metered } from "./log/meter.ts";
import { type Receipt, type RunOutcome, receiptFile, writeReceipt } from "./log/receipt.ts";
import type { Caller, Project } from "./project.ts";

/** A run in progress. As a `Caller`, its signal is also its deadline, and its events are also logged. */
export interface RunContext extends Project, Caller {
  id: string;
  dir: string;
  budget: Budget;
  listen: Listen;
  /** The lane's model, metered. */
  model(lane: Lane): Model;
}

/** What a caller may know of how the run came about. */
export interface Origin {
  invocation?: Invocation;
  continues?: string;
}

/** A receipt as commands report it, with every field of the JSON contract present. */
export interface RunReport extends Omit<Receipt, "review"> {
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
  { kind, task }: { kind: string; task: string },
  work: (run: RunContext) => Promise<Result>,
): Promise<RunReport & Partial<Result>> {
  const parent = "budget" in caller ? caller : undefined;
  const { invocation, continues }: Origin = "budget" in caller ? {} : caller;
  const id = newRunId();
  const dir = runDir(id);
  const log = new EventLog(dir);
  let [open, isReady] = [true, false];
  const heard = new Set<string>();
  const emit: Emit = (event) => {
    if (!open || (event.type === "ready" && isReady)) return;
    isReady ||= event.type === "ready";
    if (event.type === "message") heard.add(event.text);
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
    birth: birthOf(process.pid),
    parent: parent?.id,
    continues,
    role: invocation?.input.role as string | undefined,
  });

  const stop = new AbortController();
  const watch = heedStop(dir, stop);
  const budget = new Budget(project.config.budgets, AbortSignal.any([caller.signal, stop.signal]), parent?.budget);
  // What is said to a goal is said to each of its tasks.
  const listen = listenerAt(parent ? [dir, parent.dir] : [dir], emit);
  const models = new Map<string, Model>();
  const model = (lane: Lane): Model => {
    const known =
      models.get(lane.name) ??
      metered(modelFor(lane, project, { emit, deadline: budget.deadline }), lane.name, budget, emit);
    models.set(lane.name, known);
    return known;
  };
  const { cwd, confirm } = caller;
  const run = { ...project, id, dir, budget, model, listen, cwd, confirm, emit, signal: budget.signal };
  const outcome = await work(run).catch(outcomeOf);
  clearInterval(watch);
  budget.close();
  if (unread(dir, heard).length > 0) outcome.reason += ` Your message came too late: \`pawl send ${id}\` takes it up.`;

  const facts = { pawl: version(), id, kind, task: sha256(task), ...outcome, usage: budget.spending, log: log.head };
  const [receipt, digest] = writeReceipt(dir, facts);
  emit({ type: "ended", status: receipt.status, reason: receipt.reason, receipt: digest });
  open = false;
  const report = reportOf(receipt);
  const { on_end } = project.config;
  if (on_end && !parent) await (await import("./on-end.ts")).callOnEnd(on_end, report, project.repository.root, caller);
  return report as RunReport & Partial<Result>;
}

export function reportOf(receipt: Receipt): RunReport {
  const files = receipt.changes?.map((change) => change.path) ?? [];
  return {
    applied: false,
    rounds: 0,
    gates: [],
    ...receipt,
    files,
    review: receipt.review ?? {},
    receipt: receiptFile(runDir(receipt.id)),
  };
}

/** How a run ends when `error` cuts it short. */
export function outcomeOf(error: unknown): RunOutcome {
  const reason = explain(error);
  if (error instanceof Halt) return { status: error.kind === "budget" ? "failed" : "stopped", reason };
  return { status: error instanceof Declined ? "failed" : "error", reason };
}
