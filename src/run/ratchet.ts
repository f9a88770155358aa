import type { ModelIdentity } from "../core/chat.ts";
import type { TreeId } from "../core/trees.ts";
import type { Candidate, GateContext } from "../gates/context.ts";
import { type Evaluation, evaluate } from "../gates/evaluate.ts";
import type { Gate } from "../gates/gate.ts";
import type { Draft } from "./job.ts";

/** Keeps the best tree. One that was judged before is not judged again. */
export class Ratchet {
  best: Evaluation | undefined;
  /** The last work that was cut short before the gates saw it. */
  unjudged: TreeId | undefined;
  rounds = 0;
  /** The author's latest closing words, which may explain why it changed nothing. */
  lastSummary = "";
  /** Any of them may have written part of a later tree, so a reviewer must be independent of them all. */
  readonly authors = new Set<ModelIdentity>();
  readonly #evaluations = new Map<TreeId, Evaluation>();
  #hasDraft = false;

  constructor(private readonly gates: Gate[]) {}

  async evaluate(work: Omit<Candidate, "changes">, context: GateContext): Promise<Evaluation> {
    const known = this.#evaluations.get(work.tree);
    for (const author of work.authors) this.authors.add(author);
    if (known) return known;
    const changes = await context.store.changes(context.task.start, work.tree);
    const evaluation = await evaluate(this.gates, { ...work, changes, authors: [...this.authors] }, context);
    this.#evaluations.set(work.tree, evaluation);
    if (!this.best || isBetter(evaluation, this.best)) this.best = evaluation;
    return evaluation;
  }

  /** Judges work that was done before this search. The author goes on from it, whatever the gates say. */
  async adopt(draft: Draft, context: GateContext): Promise<void> {
    this.#hasDraft = draft.tree !== context.task.start;
    for (const author of draft.authors) this.authors.add(author);
    if (this.#hasDraft && !draft.message)
      await this.evaluate({ ...draft, summary: draft.summary ?? "", sources: [] }, context);
  }

  /** Every evaluation, oldest first. */
  get history(): Evaluation[] {
    return [...this.#evaluations.values()];
  }

  /** The best tree, if a new attempt should start there and not from the beginning. */
  get restartFrom(): Evaluation | undefined {
    const { best } = this;
    if (best?.status !== "failed" || this.#hasDraft) return best;
    return !best.mayCheat && best.objections.some(({ tests }) => tests === "improved") ? best : undefined;
  }
}

function isBetter(one: Evaluation, other: Evaluation): boolean {
  const [mine, theirs] = [rank(one), rank(other)];
  const differs = mine.findIndex((value, index) => value !== theirs[index]);
  return differs >= 0 && (mine[differs] ?? 0) > (theirs[differs] ?? 0);
}

/** Compared in order. A cheat, or a verdict that is merely missing, never outranks honest progress. */
function rank({ status, verdicts, objections, mayCheat }: Evaluation): number[] {
  const isComplete = objections.every(({ result }) => result === "fail");
  const rejectedAt = verdicts.findIndex(({ effect }) => effect === "reject");
  const faults = objections.reduce((sum, verdict) => sum + (verdict.faults ?? 1), 0);
  const outcome = ["failed", "unverified", "verified"].indexOf(status);
  return [outcome, Number(!mayCheat), Number(isComplete), rejectedAt, -faults];
}
