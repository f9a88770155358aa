// Finds a stored run, and reads it for `pawl show`.
import { existsSync } from "node:fs";
import { PawlError } from "../../core/errors.ts";
import type { TreeId } from "../../core/trees.ts";
import { namedRun, type RunSummary, readableRuns, runDir, waitForEnd } from "../../run/log/catalog.ts";
import { type LogEntry, readLog } from "../../run/log/log.ts";
import { requestCapture } from "../../run/log/mailbox.ts";
import type { Caller } from "../../run/project.ts";
import { recover } from "../../workspace/apply.ts";
import { openRepository, type Repository } from "../../workspace/repository.ts";
import { openStore, type Store } from "../../workspace/store.ts";
import { type RunView, viewRun } from "../shared/view.ts";
import { renderMarkdown } from "./markdown.ts";

export type ShownRun = RunView & { diff?: string; report?: string; events?: LogEntry[] };

/** The run that `name` names, or else the repository's latest run that worked on its files. */
export async function pickRun(caller: Caller, name: string | undefined, orAnswer = false): Promise<RunSummary> {
  if (name) return namedRun(name);
  const { root } = await openRepository(caller.cwd);
  for (const run of readableRuns((start) => start.root === root && !start.parent))
    if (run.start || (orAnswer && run.kind === "ask")) return run;
  throw new PawlError(`There is no run in ${root} yet.`, "Start one with `pawl run`.");
}

export async function showRun(
  run: RunSummary,
  wanted: Record<"diff" | "report" | "events", boolean>,
): Promise<ShownRun> {
  // It may have died in the middle of applying, and what is shown must be true of the user's files.
  if (run.status === "died" && existsSync(run.root)) await reopen(run);
  if (wanted.diff && run.status === "running" && run.phase === "code") await requestCapture(runDir(run.id));
  const view = viewRun(run);
  return {
    ...view,
    ...(wanted.diff && { diff: await (await reopen(run)).store.diff(...keptChange(namedRun(run.id))) }),
    ...(wanted.report && { report: renderMarkdown(view) }),
    ...(wanted.events && { events: readLog(runDir(run.id)) }),
  };
}

/** The run once it has ended or died. Giving up the wait does not stop it. */
export async function awaitRun(caller: Caller, { id }: RunSummary, showSteps: boolean): Promise<RunSummary> {
  await waitForEnd(id, caller.signal, showSteps ? caller.emit : undefined);
  return namedRun(id);
}

/** Needs no config, so that a broken one never stands between the user and their change. */
export async function reopen({ id, root }: RunSummary): Promise<{ repository: Repository; store: Store }> {
  if (!existsSync(root))
    throw new PawlError(`Run ${id} was made in ${root}, which is gone.`, "Move the project back there.");
  const repository = await openRepository(root);
  const store = await openStore(repository);
  await recover(store);
  return { repository, store };
}

export function keptChange({ id, start, attempt }: RunSummary): [TreeId, TreeId] {
  if (!start || !attempt || start === attempt)
    throw new PawlError(`Run ${id} has made no change.`, `\`pawl show ${id}\` shows its state.`);
  return [start, attempt];
}
