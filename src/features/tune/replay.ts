// Finds the user's verified runs, and replays them under two sets of settings.

import type { Budgets } from "../../config/schema.ts";
import { PawlError } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import type { Job } from "../../run/job.ts";
import { readableRuns, runDir } from "../../run/log/catalog.ts";
import { readLog } from "../../run/log/log.ts";
import { readReceipt, receiptFault, type TestRecord } from "../../run/log/receipt.ts";
import type { Replay } from "../../run/memory/learn.ts";
import type { Caller, Project } from "../../run/project.ts";
import { type RunContext, recordRun } from "../../run/record.ts";
import { solve } from "../../run/run.ts";
import type { Replayed, ReplayPair } from "./evidence.ts";

/** A verified run, as a task that is known to have an answer. */
interface PastTask {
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

const MAX_SECONDS = 2_000_000;

/** The replays are children of one run, so that none is ever taken for the user's latest change. */
export async function replayAll(
  caller: Caller,
  current: Project,
  candidate: Project,
  tasks: PastTask[],
): Promise<{ id: string; pairs: ReplayPair[] }> {
  const summed = (Object.keys(current.config.budgets) as (keyof Budgets)[]).map((key) => [
    key,
    (current.config.budgets[key] + candidate.config.budgets[key]) * (tasks.length + 1),
  ]);
  const budgets: Budgets = Object.fromEntries(summed);
  budgets.seconds = Math.min(budgets.seconds, MAX_SECONDS);
  const whole = { ...current, config: { ...current.config, budgets } };
  const runs = tasks.map(({ id }) => id);
  const pairs: ReplayPair[] = [];
  const report = await recordRun(whole, caller, { kind: "tune", task: "" }, async (run) => {
    for (const [at, task] of tasks.entries()) {
      run.emit({ type: "note", text: `Replaying run ${task.id} (${at + 1} of ${tasks.length}).` });
      const sides = { current, candidate };
      // Whichever goes second may find the server's cache warm, so they take turns.
      const order = at % 2 ? (["candidate", "current"] as const) : (["current", "candidate"] as const);
      const pair: Partial<ReplayPair> = { of: task.id };
      for (const side of order) pair[side] = await replay(sides[side], run, task, runs);
      pairs.push(pair as ReplayPair);
    }
    return { status: "unchanged" as const, reason: `Replayed ${plural(tasks.length, "run")} twice.`, pairs };
  });
  caller.signal.throwIfAborted();
  if (report.status !== "unchanged") throw new PawlError(`The replays were cut short. ${report.reason}`);
  return { id: report.id, pairs };
}

async function replay(project: Project, parent: RunContext, past: PastTask, runs: string[]): Promise<Replayed> {
  const { job, tests, startedAt } = past;
  const restored: Project & Replay = {
    ...project,
    repository: { ...project.repository, subdir: tests?.cwd ?? "" },
    config: { ...project.config, test: tests?.command, junit: tests?.junit },
    sources: new Map([...project.sources].filter(([key]) => key !== "test")),
    hindsight: { runs, since: startedAt },
  };
  const { id, status, reason, usage } = await recordRun(restored, parent, { kind: "tune", task: job.task }, (run) =>
    solve(run, job),
  );
  parent.signal.throwIfAborted();
  if (status === "error") parent.emit({ type: "warning", text: reason });
  return { run: id, status, seconds: usage.seconds, tokens: usage.inputTokens + usage.outputTokens };
}
