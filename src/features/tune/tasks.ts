import type { Job } from "../../run/job.ts";
import { readableRuns, runDir } from "../../run/log/catalog.ts";
import { readLog } from "../../run/log/log.ts";
import { readReceipt, receiptFault, type TestRecord } from "../../run/log/receipt.ts";

/** A verified run, as a task that is known to have an answer. */
export interface PastTask {
  id: string;
  startedAt: number;
  job: Job;
  tests?: TestRecord;
}

/** The verified runs of a checkout, newest first, each task once. Every other one is held out for promotion. */
export function pastTasks(root: string): { open: PastTask[]; heldOut: PastTask[] } {
  const runs = readableRuns((start) => start.root === root && ["run", "task"].includes(start.kind));
  const verified = [...runs].filter((run) => run.status === "verified");
  const tasks = new Map<string, PastTask>();
  // Counted from the oldest, so that a new run moves no other to the other half.
  for (const { id, task, start, startedAt } of verified.reverse()) {
    const key = JSON.stringify([start, task]);
    if (!start || tasks.has(key) || receiptFault(runDir(id))) continue;
    const tests = readReceipt(runDir(id))?.tests;
    const wasPlanned = readLog(runDir(id)).some((entry) => entry.type === "phase" && entry.phase === "plan");
    const job: Job = {
      task,
      start,
      plan: wasPlanned ? "always" : "never",
      target: tests?.targets ?? [],
      editTests: tests?.editTests ?? [],
      requireIndependentReview: false,
    };
    tasks.set(key, { id, startedAt, job, tests });
  }
  const half = (parity: number): PastTask[] => [...tasks.values()].filter((_, at) => at % 2 === parity).reverse();
  return { open: half(0), heldOut: half(1) };
}
