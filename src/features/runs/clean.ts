import fs from "node:fs";
import { type RunSummary, readableRuns, runDir } from "../../run/log/catalog.ts";
import type { Caller } from "../../run/project.ts";
import { sweepWorkspaces } from "../../run/workspaces.ts";
import { openRepository } from "../../workspace/repository.ts";
import { reopen } from "./kept.ts";

export interface Cleaned {
  removed: string[];
  /** Runs that were spared because their change was never applied. */
  waiting: string[];
}

const DAY_MS = 86_400_000;

/** Removes this repository's old runs. A change that was never applied goes only with `all`, and a live run never. */
export async function cleanRuns(
  caller: Caller,
  { all, olderThan }: { all: boolean; olderThan: number },
): Promise<Cleaned> {
  const repository = await openRepository(caller.cwd);
  const runs = [...readableRuns(({ root }) => root === repository.root)];
  const ended = runs.filter((run) => run.status !== "running");
  const old = ended.filter((run) => all || Date.now() - run.startedAt >= olderThan * DAY_MS);
  const waiting = all ? [] : old.filter(isWaiting);
  const doomed = new Set(old.filter((run) => all || !isWaiting(run)).map((run) => run.id));
  const spared = new Set(runs.filter((run) => !doomed.has(run.id)).map((run) => run.id));
  // Oldest first, so that a child is spared with its parent at any depth.
  for (const { id, parent } of runs.toReversed()) if (parent && spared.has(parent)) spared.add(id);
  const removed = old.filter((run) => !spared.has(run.id));

  sweepWorkspaces(repository);
  for (const run of removed) fs.rmSync(runDir(run.id), { recursive: true, force: true });
  if (removed[0]) {
    const { store } = await reopen(removed[0]);
    // Worktrees share a store, so the trees of every run that is left are spared, whatever its root.
    await store.prune([...readableRuns()].flatMap(treesOf));
  }
  return { removed: removed.map((run) => run.id), waiting: waiting.map((run) => run.id) };
}

function treesOf({ start, attempt, tasks }: RunSummary): string[] {
  return [start, attempt, ...tasks.map(({ step }) => step?.to)].filter((tree) => tree !== undefined);
}

function isWaiting({ applied, attempt, start, parent }: RunSummary): boolean {
  return !applied && !parent && attempt !== undefined && attempt !== start;
}
