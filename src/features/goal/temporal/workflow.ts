// The workflow. Everything it sees enters Temporal's history, so it handles only ids, statuses and counts.
import { defineQuery, proxyActivities, proxyLocalActivities, setHandler } from "@temporalio/workflow";
import type { Budgets } from "../../../config/schema.ts";
import type { TreeId } from "../../../core/trees.ts";
import type { Spending } from "../../../run/log/budget.ts";
import { type ScheduledTask, type ScheduleState, schedule, type TaskResult } from "../schedule.ts";
import type { TransportKey } from "./git-transport.ts";

export type TaskBudget = Pick<Budgets, "turns" | "tokens" | "cost">;

/** A task's result without its text, which travels through git as the tree `note`. */
export interface TaskUpdate extends TaskResult {
  note?: TreeId;
  usage?: Spending;
}

export interface WorkflowInput extends ScheduleState {
  key: TransportKey;
  /** The tree that holds the `WorkerJob`. */
  job: TreeId;
  tasks: ScheduledTask[];
  budget: TaskBudget;
}

export type TaskInput = Pick<WorkflowInput, "key" | "job" | "budget"> & {
  id: string;
  from: TreeId;
  notes: TreeId[];
  merged?: TaskUpdate;
};

export interface Activities {
  runTask(input: TaskInput): Promise<TaskUpdate>;
  mergeTrees(key: TransportKey, base: TreeId, ours: TreeId, theirs: TreeId): Promise<TreeId | undefined>;
}

const retry = { maximumAttempts: 5 };
// A worker that misses its heartbeats counts as dead, and its task goes to another.
const { runTask } = proxyActivities<Activities>({ startToCloseTimeout: "24 days", heartbeatTimeout: "10 s", retry });
// A local activity does not wait behind tasks for a free slot.
const { mergeTrees } = proxyLocalActivities<Activities>({ startToCloseTimeout: "10 minutes", retry });

const LIMITS = ["turns", "tokens", "cost"] as const;

/** Returns each start, cost and result, in order. The query `updates` gives them while it runs. */
export async function goal({ key, job, tasks, budget: left, ...state }: WorkflowInput): Promise<TaskUpdate[]> {
  const updates: TaskUpdate[] = [];
  const unreserved = { ...left };
  let idle = Math.min(state.jobs, tasks.length - state.done.length);
  setHandler(defineQuery("updates"), (from: number) => updates.slice(from));

  async function run(
    { id }: ScheduledTask,
    from: TreeId,
    needed: TaskUpdate[],
    merged?: TaskUpdate,
  ): Promise<TaskUpdate> {
    updates.push({ id, status: "running" });
    // Workers cannot see what the others spend, so each task reserves a share, and returns what it did not use.
    const budget = { ...unreserved };
    for (const key of LIMITS) {
      budget[key] = key === "cost" ? unreserved[key] / idle : Math.ceil(unreserved[key] / idle);
      unreserved[key] -= budget[key];
    }
    idle -= 1;
    const notes = needed.flatMap(({ note }) => note ?? []);
    const { usage, ...result } = await runTask({ key, job, budget, id, from, notes, merged }).catch(
      (error): TaskUpdate => ({ id, status: "error", reason: `No worker could do it: ${error.cause?.message}` }),
    );
    idle += 1;
    const used = usage && { turns: usage.requests, tokens: usage.inputTokens + usage.outputTokens, cost: usage.cost };
    for (const key of LIMITS) {
      unreserved[key] += budget[key] - (used?.[key] ?? 0);
      left[key] -= used?.[key] ?? 0;
    }
    if (usage) updates.push({ id, status: "running", usage });
    return result;
  }

  await schedule(tasks, state, {
    run,
    merge: (...trees) => mergeTrees(key, ...trees).catch(() => undefined),
    refusal: () => (LIMITS.some((key) => left[key] <= 0) ? "The goal's budget is spent." : undefined),
    settle: (result) => updates.push(result),
  });
  return updates;
}
