// Which attempts to make, and when to stop.
import { resolveLane } from "../config/lanes.ts";
import { Halt } from "../core/errors.ts";
import type { Task } from "../core/task.ts";
import { paragraphs } from "../core/text.ts";
import type { Gate } from "../gates/gate.ts";
import { type AttemptResult, feedbackFor, runAttempt, type Series } from "./attempt.ts";
import type { Draft } from "./job.ts";
import { initialPrompt } from "./prompt.ts";
import { Ratchet } from "./ratchet.ts";
import { type RunContext, withRoleBudget } from "./record.ts";
import { withRewrite } from "./rewrite.ts";
import type { ResolvedRole } from "./roles/resolve.ts";
import type { WorkspacePool } from "./workspaces.ts";

export interface SearchOptions {
  author: ResolvedRole;
  gates: Gate[];
  workspaces: WorkspacePool;
  notes: string[];
  /** Earlier work, which is judged first and which the author goes on from. */
  draft?: Draft;
  /** The draft is finished work, so the author is called only if a gate has something to tell it. */
  isDraftFinished?: boolean;
}

export interface SearchResult {
  ratchet: Ratchet;
  /** How the last attempt ended. */
  last: AttemptResult;
}

/** A strategy: it makes attempts in one series until it sees no point in another. */
export type Search = (run: RunContext, task: Task, series: Series) => Promise<AttemptResult>;

/** Looks for a verified tree. Whatever happens, the ratchet holds the best one that was seen. */
export function search(outer: RunContext, task: Task, options: SearchOptions): Promise<SearchResult> {
  return withRoleBudget(outer, options.author.role, async (run) => {
    const { gates, draft, workspaces, isDraftFinished } = options;
    const ratchet = new Ratchet(gates);
    if (draft) await ratchet.adopt(draft, { ...run, task, runner: (await workspaces.first()).runner });
    const { best } = ratchet;
    const isDone = best && (best.status === "verified" || (isDraftFinished && !feedbackFor(best)));
    const last = isDone
      ? { kind: "finished" as const }
      : await inParallel(restartWhenStuck, run, task, ratchet, options);
    return { ratchet, last };
  });
}

/** Runs `strategy` `attempts` times, as many at once as the author's server has slots, until one is verified. */
async function inParallel(
  strategy: Search,
  run: RunContext,
  task: Task,
  ratchet: Ratchet,
  { author, notes, draft, workspaces }: SearchOptions,
): Promise<AttemptResult> {
  const { attempts } = run.config;
  const { slots } = await run.model(author.lane).facts(run.signal);
  const over = new AbortController();
  const signal = AbortSignal.any([run.signal, over.signal]);
  const others = Array.from({ length: Math.min(attempts, slots) - 1 }, () => workspaces.open(signal));
  let last: AttemptResult = { kind: "finished" };
  let started = 0;

  const workers = (await Promise.all([workspaces.first(), ...others])).map(async (workspace) => {
    while (started < attempts && !over.signal.aborted) {
      const series: Series = { index: started++, author, workspace, ratchet, notes, draft, rounds: 0, seen: new Set() };
      const result = await strategy({ ...run, signal }, task, series).catch(
        (error): AttemptResult => ({ kind: "error", error }),
      );
      if (over.signal.aborted) return;
      last = result;
      if (result.kind === "error" || ratchet.best?.status === "verified")
        over.abort(new Halt("interrupt", "Another attempt ended the run."));
    }
  });
  await Promise.all(workers);
  return last;
}

/** Starts a new conversation from the best tree, on a stronger lane if there is one, until one brings nothing new. */
const restartWhenStuck: Search = async (run, task, series) => {
  const attempt = series.author.isBuiltIn ? withRewrite(runAttempt) : runAttempt;
  const countChanges = (): number => series.seen.size - Number(series.seen.has(task.start));
  let { lane } = series.author;
  for (let sample = 0; ; sample++) {
    const known = countChanges();
    const best = series.ratchet.restartFrom;
    const from = best?.candidate.tree ?? series.draft?.tree ?? task.start;
    const feedback = paragraphs(series.draft?.message, best && feedbackFor(best));
    const initial = await initialPrompt(run, task, {
      lane,
      tree: from,
      runner: series.workspace.runner,
      notes: series.notes,
      feedback,
      isFirst: series.rounds === 0,
    });
    const result = await attempt(run, task, series, { lane, from, initial, sample });
    if (result.kind !== "stuck") return result;
    if (sample > 0 && countChanges() === known)
      return { kind: "stuck", why: `Stuck, also after a fresh start: ${result.why}.` };

    const stronger = lane.escalate === lane.name ? undefined : lane.escalate;
    if (stronger) lane = resolveLane(run.config.lanes, stronger);
    const where = stronger ? ` on lane ${lane.name}` : "";
    run.emit({ type: "note", text: `Stuck: ${result.why}. Starting again${where}.` });
  }
};
