import type { Lane } from "../config/lanes.ts";
import type { Model } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { explain, Halt } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { version } from "../core/package.ts";
import { connect } from "../models/connect.ts";
import { Budget } from "../runs/budget.ts";
import { newRunId, runDir } from "../runs/catalog.ts";
import { birthOf } from "../runs/liveness.ts";
import { EventLog } from "../runs/log.ts";
import { metered } from "../runs/meter.ts";
import { type Outcome, type Receipt, receiptFile, writeReceipt } from "../runs/receipt.ts";
import type { Caller, Project } from "./project.ts";

/** A run in progress. As a `Caller`, its signal is also its deadline, and its events are also logged. */
export interface Run extends Project, Caller {
  id: string;
  dir: string;
  budget: Budget;
  /** What the user has said to this run since it was last asked. */
  inbox?(): string[];
  /** The lane's model, metered. */
  model(lane: Lane): Model;
}

/** A receipt as commands report it, with every field of the JSON contract present. */
export interface Report extends Omit<Receipt, "review"> {
  files: string[];
  review: Partial<NonNullable<Receipt["review"]>>;
  /** The receipt's path. */
  receipt: string;
}

/**
 * Does `work` as a run: under a budget, with a log, and with a receipt however it ends. The caller may be another
 * run, whose budget then covers this one too.
 */
export async function record<Result extends Outcome>(
  project: Project,
  caller: Caller | Run,
  { kind, task }: { kind: string; task: string },
  work: (run: Run) => Promise<Result>,
): Promise<Report & Partial<Result>> {
  const parent = "budget" in caller ? caller : undefined;
  const id = newRunId();
  const dir = runDir(id);
  const log = new EventLog(dir);
  let open = true;
  const emit: Emit = (event) => {
    if (!open) return;
    log.append(event);
    if (!parent) caller.emit(event);
  };
  emit({
    type: "started",
    id,
    kind,
    task,
    root: project.repository.root,
    pid: process.pid,
    birth: birthOf(process.pid),
    parent: parent?.id,
  });

  const budget = new Budget(project.config.budgets, caller.signal, parent?.budget);
  const models = new Map<string, Model>();
  const model = (lane: Lane): Model => {
    const known =
      models.get(lane.name) ?? metered(connect(lane, { emit, deadline: budget.deadline }), lane.name, budget, emit);
    models.set(lane.name, known);
    return known;
  };
  const { cwd, confirm } = caller;
  const outcome = await work({ ...project, id, dir, budget, model, cwd, confirm, emit, signal: budget.signal }).catch(
    outcomeOf,
  );
  budget.close();

  const facts = { pawl: version(), id, kind, task: sha256(task), ...outcome, usage: budget.spending, log: log.head };
  const [receipt, digest] = writeReceipt(dir, facts);
  emit({ type: "ended", status: receipt.status, reason: receipt.reason, receipt: digest });
  open = false;
  return reportOf(receipt) as Report & Partial<Result>;
}

export function reportOf(receipt: Receipt): Report {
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
export function outcomeOf(error: unknown): Outcome {
  const halted = error instanceof Halt && (error.kind === "budget" ? "failed" : "stopped");
  return { status: halted || "error", reason: explain(error) };
}
