import { resolveLane } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import { explain } from "../../core/errors.ts";
import type { TreeId } from "../../core/trees.ts";
import type { RunContext } from "../../run/record.ts";
import type { GoalTask } from "./plan.ts";
import { schedule, type TaskResult } from "./schedule.ts";
import { doTask, type Orders } from "./task.ts";

/** The tasks of a goal, ready to be done. */
export interface Workload {
  tasks: GoalTask[];
  orders: Orders;
  /** The merged tree so far, and the tasks that it holds. */
  tree: TreeId;
  done: TaskResult[];
  settle(result: TaskResult): void;
}

/** Gets a workload done, here or on other machines. */
export type Dispatch = (run: RunContext, workload: Workload) => Promise<unknown>;

const USUAL_JOBS = 4;

export const jobsFor = ({ jobs }: Config, slots: number = USUAL_JOBS): number => jobs ?? Math.min(slots, USUAL_JOBS);

export const workHere: Dispatch = async (run, { tasks, orders, tree, done, settle }) => {
  const { slots } = await run.model(resolveLane(run.config.lanes, "author")).facts(run.signal);
  return schedule(
    tasks,
    { tree, done, jobs: jobsFor(run.config, slots) },
    {
      run(task, from, needed) {
        const { id } = task;
        run.emit({ type: "task", id, status: "running" });
        const asResult = (error: unknown): TaskResult => ({ id, status: "error", reason: explain(error) });
        return doTask(run, orders, task, from, needed).catch(asResult);
      },
      merge: (base, ours, theirs) => run.store.merge(base, ours, theirs).catch(() => undefined),
      refusal: () => run.budget.refusal?.message,
      settle,
    },
  );
};
