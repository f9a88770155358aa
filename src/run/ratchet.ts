import type { ModelIdentity } from "../core/chat.ts";
import type { TreeId } from "../core/trees.ts";
import type { Candidate, Terms } from "../gates/gate.ts";
import { type Evaluation, judge } from "../gates/judge.ts";

export interface Judged extends Evaluation {
  tree: TreeId;
}

export type Draft = Pick<Candidate, "tree" | "authors">;

/** Judges each tree once, and keeps the best. */
export class Ratchet {
  best: Judged | undefined;
  /** The last work that was cut short before the gates saw it. */
  unjudged: TreeId | undefined;
  rounds = 0;
  /** Any of them may have a hand in a later tree, so a reviewer is measured against them all. */
  readonly authors = new Set<ModelIdentity>();
  #draft: Judged | undefined;
  readonly #rulings = new Map<TreeId, Judged>();

  constructor(private readonly terms: Terms) {}

  /** `terms` may differ from the run's in its runner and its signal. */
  async judge(attempt: Candidate, terms: Terms): Promise<Judged> {
    const { tree } = attempt;
    for (const author of attempt.authors) this.authors.add(author);
    const authors = [...this.authors];
    const judged = this.#rulings.get(tree) ?? { ...(await judge({ ...attempt, authors }, terms)), tree };
    this.#rulings.set(tree, judged);
    if (!this.best || isBetter(judged, this.best)) this.best = judged;
    return judged;
  }

  /** Every tree that was judged, in order. */
  get history(): Judged[] {
    return [...this.#rulings.values()];
  }

  /** Judges work that was done before this run. The author goes on from it, whatever the gates say. */
  async adopt({ tree, authors }: Draft): Promise<void> {
    const changes = await this.terms.trees.changes(this.terms.start, tree);
    if (changes.length === 0) return;
    this.#draft = await this.judge({ tree, changes, authors, summary: "", sources: [] }, this.terms);
  }

  /** Where to start afresh, if there is a better place than the start itself. */
  get foothold(): Judged | undefined {
    if (this.best?.status !== "failed" || this.#draft) return this.best;
    const rejection = this.best.verdicts.at(-1);
    return rejection?.name === "tests" && (rejection.faults ?? Number.POSITIVE_INFINITY) < this.terms.targets.length
      ? this.best
      : undefined;
  }
}

export function isBetter(one: Evaluation, other: Evaluation): boolean {
  const [mine, theirs] = [standing(one), standing(other)];
  const differs = mine.findIndex((value, index) => value !== theirs[index]);
  return differs >= 0 && (mine[differs] ?? 0) > (theirs[differs] ?? 0);
}

/** Compared in order. A cheat, or a verdict that is merely missing, never outranks honest progress. */
function standing({ status, verdicts, objections }: Evaluation): number[] {
  const isHonest = !objections.some((verdict) => verdict.name === "tamper");
  const isComplete = objections.every((verdict) => verdict.result === "fail");
  const faults = objections.reduce((sum, verdict) => sum + (verdict.faults ?? 1), 0);
  const reached = status === "failed" ? verdicts.length : 0;
  return [["failed", "unverified", "verified"].indexOf(status), Number(isHonest), Number(isComplete), reached, -faults];
}
