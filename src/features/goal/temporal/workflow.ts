// The workflow. All that it sees enters Temporal's history, so it deals in ids, statuses and counts alone.
import { defineQuery, proxyActivities, proxyLocalActivities, setHandler } from "@temporalio/workflow";
import type { Budgets } from "../../../config/schema.ts";
import type { TreeId } from "../../../core/trees.ts";
import type { Spending } from "../../../run/log/budget.ts";
import { type Outset, type ScheduledTask, schedule, type TaskResult } from "../schedule.ts";
import type { Route } from "./git-transport.ts";

export type TaskBudget = Pick<Budgets, "turns" | "tokens" | "cost">;

/** The words of a result travel through git, as `note`. */
export interface Sealed extends TaskResult {
  note?: TreeId;
  usage?: Spending;
}

export interface Commission extends Outset {
  route: Route;
  /** The note that holds the tasks' words and the orders. */
  brief: TreeId;
  tasks: ScheduledTask[];
  allowance: TaskBudget;
}

export interface Activities {
  runTask(
    job: Pick<Commission, "route" | "brief" | "allowance"> & { id: string; from: TreeId; notes: TreeId[] },
  ): Promise<Sealed>;
  mergeTrees(route: Route, base: TreeId, ours: TreeId, theirs: TreeId): Promise<TreeId | undefined>;
}

const retry = { maximumAttempts: 5 };
// A worker that misses its heartbeats is taken for dead, and its task goes to another.
const { runTask } = proxyActivities<Activities>({ startToCloseTimeout: "24 days", heartbeatTimeout: "10 s", retry });
// A local activity does not wait behind tasks for a free slot.
const { mergeTrees } = proxyLocalActivities<Activities>({ startToCloseTimeout: "10 minutes", retry });

const LIMITS = ["turns", "tokens", "cost"] as const;

/** Returns the news: each start, each cost and each settled task, in order. The query `news` gives it meanwhile. */
export async function goal({ route, brief, tasks, allowance: left, ...outset }: Commission): Promise<Sealed[]> {
  const news: Sealed[] = [];
  const unlent = { ...left };
  let idle = Math.min(outset.jobs, tasks.length - outset.done.length);
  setHandler(defineQuery("news"), (from: number) => news.slice(from));

  async function run({ id }: ScheduledTask, from: TreeId, needed: Sealed[]): Promise<Sealed> {
    news.push({ id, status: "running" });
    // Workers cannot see what the others spend, so each task borrows a share, and gives back what it did not use.
    const allowance = { ...unlent };
    for (const key of LIMITS) {
      allowance[key] = key === "cost" ? unlent[key] / idle : Math.ceil(unlent[key] / idle);
      unlent[key] -= allowance[key];
    }
    idle -= 1;
    const notes = needed.flatMap(({ note }) => note ?? []);
    const { usage, ...result } = await runTask({ route, brief, allowance, id, from, notes }).catch(
      (error): Sealed => ({ id, status: "error", reason: `No worker could do it: ${error.cause?.message}` }),
    );
    idle += 1;
    const used = usage && { turns: usage.requests, tokens: usage.inputTokens + usage.outputTokens, cost: usage.cost };
    for (const key of LIMITS) {
      unlent[key] += allowance[key] - (used?.[key] ?? 0);
      left[key] -= used?.[key] ?? 0;
    }
    if (usage) news.push({ id, status: "running", usage });
    return result;
  }

  await schedule(tasks, outset, {
    run,
    merge: (...trees) => mergeTrees(route, ...trees).catch(() => undefined),
    refusal: () => (LIMITS.some((key) => left[key] <= 0) ? "The goal's budget is spent." : undefined),
    settle: (result) => news.push(result),
  });
  return news;
}
