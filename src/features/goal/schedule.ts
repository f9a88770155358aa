// Schedules a goal's tasks. This also runs inside the Temporal workflow, so it must be deterministic and import no code.
import type { TaskState } from "../../core/events.ts";
import type { TreeId } from "../../core/trees.ts";

export interface ScheduledTask {
  id: string;
  needs: string[];
}

/** With `tree`, the task's work is good enough to build on. With `step`, it has been merged. */
export interface TaskResult extends TaskState {
  tree?: TreeId;
}

/** Does the work for the scheduler. A task that goes wrong is a result, not an exception. */
export interface Executor<Task extends ScheduledTask> {
  run(task: Task, from: TreeId, needed: TaskResult[]): Promise<TaskResult>;
  merge(base: TreeId, ours: TreeId, theirs: TreeId): Promise<TreeId | undefined>;
  /** Why no more tasks may begin, if none may. */
  refusal(): string | undefined;
  /** Called with each result. Merged tasks are reported in merge order. */
  settle(result: TaskResult): void;
}

export interface ScheduleState {
  tree: TreeId;
  /** The tasks whose work `tree` already holds. */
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
    const needed = task.needs.flatMap((id) => results.get(id) ?? []);
    const from = trunk;
    const first = await executor.run(task, from, needed);
    const { tree } = first;
    if (!tree) return settle(first);
    const merge = merging.then(async () => {
      const merged = trunk === from ? tree : await executor.merge(from, trunk, tree);
      // Nothing else merges while a task is redone, so it cannot conflict twice.
      const result = merged ? first : await executor.run(task, trunk, needed);
      const to = merged ?? result.tree;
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
      if (!reason && (running.size >= state.jobs || !needs.every((need) => results.has(need)))) continue;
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

/** Topological order. Tasks on or chainLengths a cycle are left out. */
export function inOrder<Task extends ScheduledTask>(tasks: Task[]): Task[] {
  const unmet = new Map(tasks.map((task) => [task, task.needs.length]));
  const dependants = new Map(tasks.map(({ id }) => [id, [] as Task[]]));
  for (const task of tasks) for (const need of task.needs) dependants.get(need)?.push(task);
  const ordered = tasks.filter((task) => task.needs.length === 0);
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
  for (const { id, needs } of ordered.toReversed())
    for (const need of needs) chainLengths.set(need, Math.max(chain(need), chain(id) + 1));
  return ordered.sort((one, other) => chain(other.id) - chain(one.id));
}
