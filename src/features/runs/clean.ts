import fs from "node:fs";
import { type RunSummary, readableRuns, runDir } from "../../run/log/catalog.ts";
import type { Caller } from "../../run/project.ts";
import { sweepWorkspaces } from "../../run/workspaces.ts";
import { recover } from "../../workspace/apply.ts";
import { openRepository } from "../../workspace/repository.ts";
import { openStore } from "../../workspace/store.ts";

export interface Cleaned {
  removed: string[];
  /** Runs that were kept because their change was never applied. */
  waiting: string[];
}

const DAY_MS = 86_400_000;

/** Removes this repository's caches and old runs. A goal and its tasks are removed together or not at all. */
export async function cleanRuns(
  caller: Caller,
  { all, olderThan }: { all: boolean; olderThan: number },
): Promise<Cleaned> {
  const repository = await openRepository(caller.cwd);
  const runs = new Map([...readableRuns(({ root }) => root === repository.root)].map((run) => [run.id, run]));
  const parent = (run: RunSummary): RunSummary | undefined => runs.get(run.parent ?? "");
  const outermost = (run: RunSummary): RunSummary => (parent(run) ? outermost(parent(run) as RunSummary) : run);
  const old = [...runs.values()].filter(
    (run) => run.status !== "running" && (all || Date.now() - run.startedAt >= olderThan * DAY_MS),
  );
  const waiting = all ? [] : old.filter((run) => isWaiting(run, parent(run)));
  const kept = new Set([...runs.values()].filter((run) => !old.includes(run) || waiting.includes(run)).map(outermost));
  const removed = old.filter((run) => !kept.has(outermost(run)));

  sweepWorkspaces(repository);
  for (const run of removed) fs.rmSync(runDir(run.id), { recursive: true, force: true });
  const store = await openStore(repository);
  await recover(store);
  // Worktrees share a store, so the trees of every remaining run are kept, whatever its root.
  const left = [...readableRuns()];
  const trees = left.flatMap(({ start, attempt, tasks }) => [start, attempt, ...tasks.map(({ step }) => step?.to)]);
  await store.prune(trees.filter((tree) => tree !== undefined));
  return { removed: removed.map((run) => run.id), waiting: waiting.map((run) => run.id) };
}

/** Whether the run has a change that is neither applied nor merged into its goal. */
function isWaiting({ id, applied, attempt, start }: RunSummary, goal: RunSummary | undefined): boolean {
  if (applied || attempt === undefined || attempt === start) return false;
  return !goal || (!goal.applied && goal.tasks.some((task) => task.run === id && !task.step));
}
