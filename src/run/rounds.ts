import type { Conversation, Ending } from "../agent/conversation.ts";
import type { Lane } from "../config/lanes.ts";
import { prompt } from "../core/prompts.ts";
import { clip, paragraphs, plural, redacted } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Terms } from "../gates/gate.ts";
import type { Evaluation } from "../gates/judge.ts";
import type { Assignment } from "./assignment.ts";
import type { Brief } from "./brief.ts";
import { startConversation } from "./converse.ts";
import type { RunContext } from "./record.ts";
import { withoutApprovals } from "./spec/sealed.ts";
import type { Station } from "./workspaces.ts";

/** Why an attempt ended: by itself, or cut short by something that ends the whole run. */
export type Stop = { why: string; stuck?: true } | { error: unknown };

/** How a conversation ended: the attempt with it, or at a dead end, so that a fresh one might help. */
export type Parting = Stop | { deadEnd: string };

/** How a round ended. It was `futile` if the tests still fail, and no fewer of them. */
type Round = (Parting | { feedback: string; tree: TreeId }) & { futile?: boolean };

export const VERIFIED: Stop = { why: "Verified." };
export const NOTHING_TO_MEND: Stop = { why: "Nothing is left that the author could mend." };

export function feedbackOf({ objections }: Evaluation): string {
  return paragraphs(...objections.map((verdict) => verdict.feedback));
}

/** The rounds of one attempt, which is the `index`th of its run. */
export class Rounds {
  played = 0;
  readonly #seen = new Set<TreeId>();
  readonly #terms: Terms;

  constructor(
    readonly run: RunContext,
    private readonly station: Station,
    readonly assignment: Assignment,
    private readonly index: number,
  ) {
    this.#terms = { ...assignment.terms, runner: station.runner, signal: run.signal };
  }

  /** How many different changes the author has handed in. */
  get changes(): number {
    return this.#seen.size - Number(this.#seen.has(this.#terms.start));
  }

  /** A new conversation on `tree`. The run's very first `sample` takes the likeliest path, and the others explore. */
  async withAuthor<Value>(
    { lane, tree, brief, sample }: { lane: Lane; tree: TreeId; brief: Brief; sample: number },
    use: (author: Conversation) => Promise<Value>,
  ): Promise<Value> {
    const { run, station, assignment } = this;
    const serial = sample * run.config.attempts + this.index;
    await station.runner.checkoutForAuthor(tree);
    const author = startConversation(run, station.workspace, {
      ...assignment.author,
      ...brief.manner,
      lane,
      focus: brief.focus,
      sampling: { temperature: serial === 0 ? 0.2 : 0.8, seed: serial + 1 },
      inbox: run.listen(),
    });
    return use(author).finally(() => author.close());
  }

  async play(author: Conversation, message: string, { stopOnFailure = false } = {}): Promise<Round> {
    const { run, station } = this;
    const { start, task, targets } = this.#terms;
    const { ratchet } = this.assignment;
    const { foothold } = ratchet;
    this.played += 1;
    ratchet.rounds += 1;

    // 5. Code.
    run.emit({ type: "phase", phase: "code", round: this.played });
    const ending = await author.send(message, { stopOnEdit: !task, stopOnFailure }).catch((error) => ({ error }));
    const tree = await withoutApprovals(run, start, await station.workspace.capture());
    const isChange = tree !== start;
    if (isChange) run.emit({ type: "tree", role: "attempt", tree });
    if ("error" in ending || ending.kind === "blocked") {
      if (isChange) ratchet.unjudged = tree;
      return "error" in ending ? ending : { why: `The author gave up: ${clip(redacted(ending.summary), 600)}` };
    }

    // 6. Gates.
    const ruling = isChange ? await this.#judge(tree, author, ending) : undefined;
    if (ruling?.status === "verified") return VERIFIED;
    run.signal.throwIfAborted();
    const feedback = ruling ? feedbackOf(ruling) : prompt("author#no-change");
    if (!feedback) return NOTHING_TO_MEND;
    const { rounds } = run.config.budgets;
    if (this.played >= rounds)
      return { why: `The budget of ${plural(rounds, "round")} is spent (--max-rounds).`, stuck: true };

    // 7. Ratchet.
    const testsFail = ruling ? ruling.verdicts.at(-1)?.name === "tests" : targets.length > 0;
    const futile = testsFail && ratchet.foothold === foothold;
    const isRepeat = this.#seen.has(tree);
    this.#seen.add(tree);
    if (ending.kind === "stuck") return { deadEnd: ending.why, futile };
    if (!isRepeat) return { feedback, tree, futile };
    return { deadEnd: isChange ? "the author handed in the same change again" : "the author changed nothing", futile };
  }

  /** Sends each round's failure back as the next round. */
  async repair(author: Conversation, first: Round): Promise<Parting> {
    let round = first;
    while ("feedback" in round) {
      await this.station.runner.checkoutForAuthor(round.tree);
      round = await this.play(author, round.feedback);
    }
    return round;
  }

  async #judge(tree: TreeId, author: Conversation, ending: Ending): Promise<Evaluation> {
    this.run.emit({ type: "phase", phase: "gates", round: this.played });
    const attempt = {
      tree,
      changes: await this.run.store.changes(this.#terms.start, tree),
      summary: "summary" in ending ? ending.summary : "",
      sources: author.sources,
      authors: author.models,
      withoutTools: author.lastText?.() !== undefined,
    };
    return this.assignment.ratchet.judge(attempt, this.#terms);
  }
}
