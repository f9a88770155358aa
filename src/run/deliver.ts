import { explain } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import { applyChange } from "../workspace/apply.ts";
import { commitChange } from "../workspace/commit.ts";
import type { RunOutcome } from "./log/receipt.ts";
import type { RunContext } from "./record.ts";

export interface Delivery {
  task: string;
  apply: boolean;
  commit: boolean;
}

const SUBJECT_CHARS = 72;

/** Puts a verified change into the user's tree. One that cannot go in stays verified, and waits. */
export async function deliver(
  run: RunContext,
  outcome: RunOutcome,
  { task, apply, commit }: Delivery,
): Promise<RunOutcome> {
  if (outcome.status !== "verified" || !outcome.trees || !apply) return outcome;
  const { repository, store } = run;
  const { start, end } = outcome.trees;
  const held = (what: string, why: string): Partial<RunOutcome> => ({
    undelivered: why,
    reason: `${outcome.reason} Not ${what}: ${why}`,
  });
  const asReason = (error: unknown) => ({ applied: false as const, reason: explain(error) });

  run.emit({ type: "phase", phase: "apply" });
  const applied = await applyChange(repository, store, start, end).catch(asReason);
  if (!applied.applied) return { ...outcome, ...held("applied", applied.reason) };
  run.emit({ type: "applied", files: applied.files });
  if (!commit) return { ...outcome, applied: true };

  const message = commitMessage(task || `Fix ${listed(outcome.proof?.by ?? [], 2)}`, outcome.reason, run.id);
  const committed = await commitChange(repository, store, start, end, message).catch(asReason);
  return { ...outcome, applied: true, ...("commit" in committed ? committed : held("committed", committed.reason)) };
}

export function commitMessage(task: string, proof: string, id: string): string {
  const [first = ""] = task.trim().split("\n");
  const subject = first.length > SUBJECT_CHARS ? `${first.slice(0, SUBJECT_CHARS - 1)}…` : first;
  return `${subject}\n\n${proof}\n\nPawl-Run: ${id}\n`;
}
