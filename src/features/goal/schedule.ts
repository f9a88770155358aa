// Schedules a goal's tasks. This also runs inside the Temporal workflow, so it must be deterministic and import no code.
import type { TaskState } from "../../core/events.ts";
import type { TreeId } from "../../core/trees.ts";

export interface ScheduledTask {
  id: string;
  /** Tasks that must be merged first. */
  needs: string[];
  /** Tasks that must end first, however they end. */
  after?: string[];
}

export const prerequisites = (task?: ScheduledTask): string[] => [...(task?.needs ?? []), ...(task?.after ?? [])];

/** With `tree`, the task's work is good enough to build on. With `step`, it has been merged. */
export interface TaskResult extends TaskState {
  tree?: TreeId;
}

/** Does the work for the scheduler. A task that goes wrong is a result, not an exception. */
export interface Executor<Task extends ScheduledTask> {
  /** `merged` is the task's first result, merged into `from`. It is kept if the tests pass, and is repaired if not. */
  run(task: Task, from: TreeId, needed: TaskResult[], merged?: TaskResult): Promise<TaskResult>;
  merge(base: TreeId, ours: TreeId, theirs: TreeId): Promise<TreeId | undefined>;
  /** Why no more tasks may begin, if none may. */
  refusal(): string | undefined;
  /** Called with each result. Merged tasks are reported in merge order. */
  settle(result: TaskResult): void;
}

export interface ScheduleState {
  tree: TreeId;
  /** The tasks that are not to be run. `tree` holds the work of those with a `step`. */
  done: TaskResult[];
  jobs: number;
}

/** Does each task once those that it needs are merged, `jobs` at a time. Returns the merged tree. */
export async function schedule<Task extends ScheduledTask>(
  tasks: Task[],
  state: ScheduleState,
  executor: Executor<Task>,
): Promise<TreeId> {
  const results = new Map(state.done.map((result) => [result.id, result]));
  let trunk = state.tree;
  let merging: Promise<unknown> = Promise.resolve();

  function settle(result: TaskResult): void {
    results.set(result.id, result);
    executor.settle(result);
  }

  async function work(task: Task): Promise<void> {
    const needed = prerequisites(task).flatMap((id) => results.get(id) ?? []);
    const from = trunk;
    const first = await executor.run(task, from, needed);
    const { tree } = first;
    if (!tree) return settle(first);
    const merge = merging.then(async () => {
      const isCurrent = trunk === from || tree === from;
      const merged = isCurrent ? undefined : await executor.merge(from, trunk, tree);
      // Nothing else merges while a task is redone, so it cannot conflict twice.
      const result = isCurrent
        ? first
        : await executor.run(task, trunk, needed, merged ? { ...first, tree: merged } : undefined);
      const to = tree === from ? trunk : result.tree;
      settle(to ? { ...result, step: { from: trunk, to } } : result);
      trunk = to ?? trunk;
    });
    merging = merge;
    await merge;
  }

  const running = new Map<string, Promise<unknown>>();
  const waiting = new Set(longestChainFirst(tasks).filter(({ id }) => !results.has(id)));
  while (waiting.size + running.size > 0) {
    for (const task of waiting) {
      const { id, needs } = task;
      const failedNeed = needs.find((need) => results.has(need) && !results.get(need)?.step);
      const reason = failedNeed === undefined ? executor.refusal() : `It needs ${failedNeed}.`;
      if (!reason && (running.size >= state.jobs || !prerequisites(task).every((other) => results.has(other))))
        continue;
      waiting.delete(task);
      if (reason) settle({ id, status: "skipped", reason });
      else
        running.set(
          id,
          work(task).then(() => running.delete(id)),
        );
    }
    if (running.size > 0) await Promise.race(running.values());
  }
  return trunk;
}

/** Topological order. Tasks that are on a cycle, or depend on one, are left out. */
export function inOrder<Task extends ScheduledTask>(tasks: Task[]): Task[] {
  const unmet = new Map(tasks.map((task) => [task, prerequisites(task).length]));
  const dependants = new Map(tasks.map(({ id }) => [id, [] as Task[]]));
  for (const task of tasks) for (const need of prerequisites(task)) dependants.get(need)?.push(task);
  const ordered = tasks.filter((task) => unmet.get(task) === 0);
  for (const { id } of ordered) {
    for (const next of dependants.get(id) ?? []) {
      unmet.set(next, (unmet.get(next) ?? 0) - 1);
      if (unmet.get(next) === 0) ordered.push(next);
    }
  }
  return ordered;
}

/** The longest chain of dependent tasks bounds the total time, so it starts first. */
function longestChainFirst<Task extends ScheduledTask>(tasks: Task[]): Task[] {
  const chainLengths = new Map<string, number>();
  const chain = (id: string): number => chainLengths.get(id) ?? 0;
  const ordered = inOrder(tasks);
  for (const task of ordered.toReversed())
    for (const need of prerequisites(task)) chainLengths.set(need, Math.max(chain(need), chain(task.id) + 1));
  return ordered.sort((one, other) => chain(other.id) - chain(one.id));
}
