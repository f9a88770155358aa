// What can be done with a run after it has ended.
import { existsSync } from "node:fs";
import { PawlError } from "../../core/errors.ts";
import type { TaskState } from "../../core/events.ts";
import { listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { namedRun, type RunSummary, readableRuns, runDir } from "../../run/log/catalog.ts";
import { ending } from "../../run/log/follow.ts";
import { EventLog, type LogEntry, readLog } from "../../run/log/log.ts";
import { readReceipt, receiptFault } from "../../run/log/receipt.ts";
import type { Caller } from "../../run/project.ts";
import { type RunReport, reportOf } from "../../run/record.ts";
import { applyChange, recover, withUserVersions } from "../../workspace/apply.ts";
import { openRepository, type Repository } from "../../workspace/repository.ts";
import { openStore, type Store } from "../../workspace/store.ts";

/** A run with its receipt, or as much as its log tells if it has none. */
export type ShownRun = Omit<Partial<RunReport>, "status" | "task"> &
  Pick<RunSummary, "id" | "status" | "task" | "root" | "continues" | "phase"> & {
    /** A goal's tasks, and the branch that holds its good parts. */
    tasks?: TaskState[];
    branch?: string;
    diff?: string;
    /** What the log says just before the verdicts of the gates that failed, such as a reviewer's objections. */
    notes?: string[];
  };

export interface AppliedRun {
  id: string;
  applied: boolean;
  undone: boolean;
  files: string[];
  /** The files are not the tree that the gates judged, because the user's own have changed since. */
  untested?: boolean;
  /** Why nothing was done, or why an undo left some files as they are. */
  reason?: string;
}

/** The run that `name` names, or else the latest one in the caller's repository. */
export async function pickRun(caller: Caller, name: string | undefined): Promise<RunSummary> {
  if (name) return namedRun(name);
  const { root } = await openRepository(caller.cwd);
  for (const run of readableRuns((start) => start.root === root && !start.parent)) if (run.start) return run;
  throw new PawlError(`There is no run in ${root} yet.`, "Start one with `pawl run`.");
}

export async function showRun(run: RunSummary, withDiff: boolean): Promise<ShownRun> {
  // It may have died in the middle of applying, and what is shown must be true of the user's files.
  if (run.status === "died" && existsSync(run.root)) await reopen(run);
  const { id, status, task, root, applied, reason, continues } = run;
  const receipt = readReceipt(runDir(id));
  const told = receipt ? reportOf(receipt) : { phase: run.phase, ...(run.kind === "goal" && { tasks: run.tasks }) };
  const shown = { ...told, id, status, task, root, applied, reason, continues, notes: notesOn(id, receipt?.gates) };
  if (!withDiff) return shown;
  const { store } = await reopen(run);
  return { ...shown, diff: await store.diff(...changeOf(run)) };
}

/** The run once it has ended or died. Giving up the wait does not stop it. */
export async function awaitRun(caller: Caller, { id }: RunSummary, showSteps: boolean): Promise<RunSummary> {
  await ending(id, caller.signal, showSteps ? caller.emit : undefined);
  return namedRun(id);
}

export function eventsOf({ id }: RunSummary): { events: LogEntry[] } {
  return { events: readLog(runDir(id)) };
}

/**
 * Merges the change that a run kept into the user's files, whatever its status, or takes it out again. A conflict
 * stops all of an apply, but only that file of an undo.
 */
export async function applyRun(run: RunSummary, undo: boolean): Promise<AppliedRun> {
  const { id } = run;
  if (run.status === "running")
    throw new PawlError(`Run ${id} is still going.`, `Wait for its end: pawl show ${id} --wait`);
  const fault = run.status === "died" ? undefined : receiptFault(runDir(id));
  if (fault)
    throw new PawlError(`Run ${id} cannot be trusted: ${fault}.`, `Read its change with \`pawl show ${id} --diff\`.`);
  const [start, end] = changeOf(run);
  const { store } = await reopen(run);
  const [from, to] = undo ? [end, start] : [start, end];
  const current = await withUserVersions(store, from, await store.changes(from, to));
  const { tree, conflicts } = await store.mergeFiles(from, current, to);
  const conflict =
    conflicts.length > 0
      ? `Your files differ from those that the change was made for, and conflict with it: ${listed(conflicts)}. ` +
        `To merge by hand: pawl show ${id} --diff`
      : undefined;
  const refused = (reason: string): AppliedRun => ({ id, applied: false, undone: false, files: [], reason });
  const already = undo ? `Run ${id} is not applied.` : `Run ${id} was applied already.`;
  if (tree === current || (conflict && !undo)) {
    return refused(
      run.applied === undo ? (conflict ?? "Your files already match.") : `${already} ${conflict ?? ""}`.trim(),
    );
  }
  const result = await applyChange(store, current, tree);
  if (!result.applied) return refused(result.reason);
  const { files } = result;
  new EventLog(runDir(id)).append({ type: undo ? "undone" : "applied", files });
  const untested = !undo && (await store.snapshot()) !== end;
  return { id, applied: !undo, undone: undo, files, ...(untested && { untested }), reason: conflict };
}

/** Needs no config, so that a broken one never stands between the user and their change. */
export async function reopen({ id, root }: RunSummary): Promise<{ repository: Repository; store: Store }> {
  if (!existsSync(root))
    throw new PawlError(`Run ${id} was made in ${root}, which is gone.`, "Move the project back there.");
  const repository = await openRepository(root);
  const store = await openStore(repository);
  await recover(repository, store);
  return { repository, store };
}

function changeOf({ id, start, attempt }: RunSummary): [TreeId, TreeId] {
  if (!start || !attempt || start === attempt)
    throw new PawlError(`Run ${id} made no change.`, `\`pawl show ${id}\` tells how it stands.`);
  return [start, attempt];
}

function notesOn(id: string, gates: RunReport["gates"] = []): string[] | undefined {
  const failed = gates.filter(({ result }) => result === "fail");
  if (failed.length === 0) return undefined;
  const log = readLog(runDir(id));
  return failed.flatMap(({ name, detail }) => {
    const at = log.findLastIndex((entry) => entry.type === "gate" && entry.name === name && entry.detail === detail);
    const before = log.slice(0, Math.max(0, at));
    const notes = before.slice(before.findLastIndex((entry) => entry.type !== "note") + 1);
    return notes.flatMap((entry) => (entry.type === "note" ? entry.text : []));
  });
}
