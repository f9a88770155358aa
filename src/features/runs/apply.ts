// `pawl apply` and `pawl accept`: taking the change that a run kept.
import { PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { readText } from "../../os/files.ts";
import { type CommitSource, commitEach, commitToBranch } from "../../run/commits.ts";
import { namedRun, type RunSummary, runDir } from "../../run/log/catalog.ts";
import { readInvocation } from "../../run/log/invocation.ts";
import { EventLog } from "../../run/log/log.ts";
import { readDetails, receiptFault } from "../../run/log/receipt.ts";
import { fromRoot } from "../../run/project.ts";
import { inScope } from "../../tools/scope.ts";
import { applyChange, withUserVersions } from "../../workspace/apply.ts";
import { openRepository } from "../../workspace/repository.ts";
import type { Store } from "../../workspace/store.ts";
import { planFile } from "../goal/goal.ts";
import { parseTaskFile } from "../goal/task-file.ts";
import { commitSources, isCommitted } from "../goal/whole.ts";
import { findTask } from "../shared/continue.ts";
import { isWaiting } from "../shared/report.ts";
import { openPullRequest, planBranch } from "./publish.ts";
import { keptChange, reopen } from "./show.ts";

export interface ApplyRequest {
  undo?: boolean;
  /** Only these tasks of a goal, by their ids or their runs'. */
  task?: string[];
  /** Only these files, folders or globs. */
  file?: string[];
  commit?: boolean;
  branch?: string;
  pr?: boolean;
}

export interface AppliedRun {
  id: string;
  applied: boolean;
  undone: boolean;
  files: string[];
  /** The result is not the tree that the gates judged. */
  untested?: boolean;
  commit?: string;
  branch?: string;
  pullRequest?: string;
  /** Why some or all of it was not done. */
  reason?: string;
}

/**
 * Merges the change that a run kept into the user's files, whatever its status, or takes it out again. A conflict
 * stops all of an apply, but only that file of an undo.
 */
export async function applyRun(run: RunSummary, request: ApplyRequest, cwd: string = run.root): Promise<AppliedRun> {
  const { id } = run;
  const { undo = false, task = [], file = [], commit, pr = false } = request;
  if (undo && (commit || pr || request.branch))
    throw new PawlError("--undo makes no commit.", "Leave out --commit, --branch and --pr.");
  requireIntact(run);
  const [start, end] = keptChange(run);
  const { repository, store } = await reopen(run);
  const branch = await planBranch(repository, { ...request, pr });
  const { parts, checklist } = await chooseParts(store, run, request, cwd);
  const changes = (await Promise.all(parts.map(({ from, to }) => store.changes(from, to)))).flat();
  if (changes.length === 0) throw new PawlError(`Run ${id} changed none of those files.`, `See \`pawl show ${id}\`.`);
  const files = [...new Set(changes.map(({ path }) => path))];
  const nothing: AppliedRun = { id, applied: false, undone: false, files: [] };
  // The ticks cannot be committed to a checklist that is uncommitted itself.
  const isLoose = checklist && !(await isCommitted(store, start, checklist));
  const committable = async (sources: CommitSource[]): Promise<CommitSource[]> =>
    isLoose ? onlyFiles(store, sources, (path) => path !== checklist) : sources;
  const commitParts = async (sources: CommitSource[]): Promise<Pick<AppliedRun, "commit" | "reason">> => {
    const made = await commitEach(store, await committable(sources));
    return "commit" in made ? made : { reason: `Not committed: ${made.reason}` };
  };
  if (commit && !branch && run.applied) return { ...nothing, applied: true, files, ...(await commitParts(parts)) };

  const current = await (branch ? store.importRevision("HEAD") : withUserVersions(store, undo ? end : start, changes));
  const { tree, merged, conflicts } = await mergeParts(store, branch ? await committable(parts) : parts, current);
  const conflict =
    conflicts.length > 0
      ? `Your files differ from those that the change was made for, and conflict with it: ${listed(conflicts)}. ` +
        `To merge by hand: pawl show ${id} --diff`
      : undefined;
  if (tree === current || (conflict && !undo)) {
    const state = run.applied !== undo && (undo ? `Run ${id} is not applied.` : `Run ${id} was applied already.`);
    return { ...nothing, reason: [state, conflict].filter(Boolean).join(" ") || "Your files already match." };
  }
  if (branch) {
    const made = await commitToBranch(store, branch, merged);
    const result = { ...nothing, ...made, ...("commit" in made && { files, untested: tree !== end }) };
    return pr ? openPullRequest(result) : result;
  }
  const result = await applyChange(store, current, tree);
  if (!result.applied) return { ...nothing, reason: result.reason };
  // After a partial apply the rest of the change still waits.
  if (undo || task.length + file.length === 0)
    new EventLog(runDir(id)).append({ type: undo ? "undone" : "applied", files: result.files });
  const untested = (!undo && (await store.snapshot()) !== end) || undefined;
  const applied = { id, applied: !undo, undone: undo, files: result.files, untested, reason: conflict };
  return commit ? { ...applied, ...(await commitParts(merged)) } : applied;
}

/** Merges each part in turn. `merged` holds the parts as changes to `tree`. */
async function mergeParts(
  store: Store,
  parts: CommitSource[],
  onto: TreeId,
): Promise<{ tree: TreeId; merged: CommitSource[]; conflicts: string[] }> {
  const result = { tree: onto, merged: [] as CommitSource[], conflicts: [] as string[] };
  for (const part of parts) {
    const { tree, conflicts } = await store.mergeFiles(part.from, result.tree, part.to);
    result.conflicts.push(...conflicts);
    result.merged.push({ ...part, from: result.tree, to: tree });
    result.tree = tree;
  }
  return result;
}

/** A run of its own is delivered as its command asked. A task is marked, and its goal merges it when it goes on. */
export async function acceptRun(name: string): Promise<AppliedRun & { goal?: string; isLive?: boolean }> {
  const named = namedRun(name);
  const { goal, task, run = named } = named.parent ? findTask(named) : ({} as Partial<ReturnType<typeof findTask>>);
  const { id } = run;
  const { status } = task ?? run;
  requireIntact(run);
  if (run.id !== named.id) throw new PawlError(`That task was redone as run ${id}.`, `Read it first: pawl show ${id}`);
  if (!(task ? isWaiting(task) : status === "unverified"))
    throw new PawlError(
      `Run ${id} is ${status}, and does not wait to be accepted.`,
      `See \`pawl show ${goal?.id ?? id}\`.`,
    );
  const waiting = run.tasks.filter(isWaiting).map((one) => one.run ?? one.id);
  if (waiting.length > 0) throw new PawlError("A goal is accepted task by task.", `Waiting: ${listed(waiting, 20)}.`);
  if (!goal) {
    const { commit, branch, pr } = (readInvocation(runDir(id))?.input ?? {}) as ApplyRequest;
    return applyRun(run, { commit, branch, pr });
  }
  new EventLog(runDir(id)).append({ type: "accepted" });
  return { id, applied: false, undone: false, files: [], goal: goal.id, isLive: goal.status === "running" };
}

function requireIntact({ id, status }: RunSummary): void {
  if (status === "running")
    throw new PawlError(`Run ${id} is still going.`, `Wait for its end: pawl show ${id} --wait`);
  const fault = status === "died" ? undefined : receiptFault(runDir(id));
  if (fault)
    throw new PawlError(`Run ${id} cannot be trusted: ${fault}.`, `Read its change with \`pawl show ${id} --diff\`.`);
}

/** The whole change as one part, or a goal's tasks one by one if they are to be chosen or committed. */
async function chooseParts(
  store: Store,
  run: RunSummary,
  { undo, task: names = [], file = [], commit, branch, pr }: ApplyRequest,
  cwd: string,
): Promise<{ parts: CommitSource[]; checklist?: string }> {
  const { id, reason = "" } = run;
  const [from, to] = keptChange(run);
  const { summary } = readDetails(runDir(id));
  const whole = { from, to, task: run.task || "Fix the failing tests", summary, reason, run: id };
  const planText = commit || branch || pr || names.length > 0 ? readText(planFile(runDir(id))) : undefined;
  const plan = planText ? parseTaskFile(planText, "plan.json") : undefined;
  const tasks = plan ? commitSources(run.tasks, plan.tasks) : [];
  const unknown = names.find((name) => !tasks.some((task) => [task.id, task.run].includes(name)));
  if (unknown) {
    const known = tasks.map((task) => task.id);
    throw new PawlError(`Run ${id} has merged no task "${unknown}".`, `It has: ${listed(known, 20) || "none"}.`);
  }
  const last = tasks.at(-1);
  let parts: CommitSource[] = last ? [...tasks, { ...whole, from: last.to, task: "Finish the task list" }] : [whole];
  if (names.length > 0) parts = tasks.filter((task) => names.includes(task.id) || names.includes(task.run));
  if (file.length > 0) {
    const here = await openRepository(cwd);
    const globs = file.map((glob) => fromRoot(here.root === run.root ? here : store.repository, glob));
    parts = await onlyFiles(store, parts, (path) => inScope(path, globs));
  }
  if (undo) parts = parts.map((part) => ({ ...part, from: part.to, to: part.from })).reverse();
  return { parts, checklist: plan?.checklist };
}

function onlyFiles(store: Store, parts: CommitSource[], keep: (path: string) => boolean): Promise<CommitSource[]> {
  const narrow = async (part: CommitSource): Promise<CommitSource> => {
    const changes = (await store.changes(part.from, part.to)).filter(({ path }) => keep(path));
    return { ...part, to: await store.withEdits(part.from, new Map(changes.map(({ path, after }) => [path, after]))) };
  };
  return Promise.all(parts.map(narrow));
}
