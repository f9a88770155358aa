import type { Conversation, Ending } from "../../agent/conversation.ts";
import { type Lane, resolveLane } from "../../config/lanes.ts";
import type { Sampling } from "../../core/chat.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, paragraphs, plural, redacted } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Attempt, Terms } from "../../gates/gate.ts";
import type { Ruling } from "../../gates/judge.ts";
import { startConversation } from "../converse.ts";
import type { Run } from "../record.ts";
import type { Assignment } from "./assignment.ts";
import { samplingFor } from "./author.ts";
import { type Brief, writeBrief } from "./brief.ts";
import type { Station } from "./stations.ts";

/** Why an attempt ended: by itself, or cut short by something that ends the whole run. */
export type Stop = { why: string } | { error: unknown };

/** How a conversation ended: the attempt with it, or stuck, so that a fresh one might help. */
type Result = Stop | { stuck: string };

/** How a round ended. It was `futile` if the tests still fail, and no fewer of them. */
type Step = (Result | { feedback: string; tree: TreeId }) & { futile?: boolean };

const MOST_SAMPLES = 8;
const MOST_REPEATS = 3;

/** One attempt: rounds of coding and judging, with a fresh conversation when one is stuck. */
export class Rounds {
  readonly #seen = new Set<TreeId>();
  readonly #terms: Terms;
  readonly #authors: Attempt["authors"];
  /** The lanes that have been asked for a function anew. */
  readonly #rewritten = new Set<string>();
  #round = 0;

  constructor(
    private readonly run: Run,
    private readonly station: Station,
    private readonly assignment: Assignment,
    private readonly index: number,
  ) {
    this.#terms = { ...assignment.terms, rig: station.rig, signal: run.signal };
    this.#authors = [...assignment.ratchet.earlierAuthors];
  }

  async play(): Promise<Stop> {
    const { lanes, attempts } = this.run.config;
    let { lane } = this.assignment.author;
    for (let fresh = 0; ; fresh++) {
      const known = this.#changedTrees();
      const result = await this.#converse(lane, fresh * attempts + this.index);
      if (!("stuck" in result)) return result;
      const stronger = lane.escalate && lane.escalate !== lane.name ? resolveLane(lanes, lane.escalate) : undefined;
      if (fresh > 0 && this.#changedTrees() === known)
        return { why: `Stuck, also after a fresh start: ${result.stuck}.` };
      lane = stronger ?? lane;
      this.run.emit({
        type: "note",
        text: `Stuck: ${result.stuck}. Starting afresh${stronger ? ` on lane ${lane.name}` : ""}.`,
      });
    }
  }

  async #converse(lane: Lane, serial: number): Promise<Result> {
    const { run, station, assignment } = this;
    const { foothold } = assignment.ratchet;
    const tree = foothold?.tree ?? this.#terms.start;
    const [brief] = await Promise.all([
      writeBrief(run, run.model(lane), assignment, tree, {
        feedback: foothold && feedbackOf(foothold),
        opening: this.#round === 0,
      }),
      station.rig.lend(tree),
    ]);
    return this.#withAuthor(lane, brief, samplingFor(serial), async (author) => {
      const step = await this.#step(author, brief.text);
      const reply = step.futile && assignment.author.isStock && !this.#rewritten.has(lane.name) && author.lastText?.();
      const rewrite = reply && (await (await import("./rewrite.ts")).rewriteBrief(run, tree, brief, reply));
      return rewrite ? this.#resample(lane, rewrite, tree) : this.#repair(author, step);
    });
  }

  /** A fresh start that asks one question several times, until an answer gets somewhere or answers repeat. */
  async #resample(lane: Lane, brief: Brief, tree: TreeId): Promise<Result> {
    this.#rewritten.add(lane.name);
    this.run.emit({ type: "note", text: "That got no further. Asking for the function anew, without its old body." });
    for (let sample = 0, repeats = 0; sample < MOST_SAMPLES && repeats < MOST_REPEATS; sample++) {
      const known = this.#changedTrees();
      await this.station.rig.lend(tree);
      const sampling = samplingFor(sample * this.run.config.attempts + this.index);
      const result = await this.#withAuthor(lane, brief, sampling, async (author) => {
        const step = await this.#step(author, brief.text, true);
        return step.futile ? undefined : this.#repair(author, step);
      });
      if (result) return result;
      repeats = this.#changedTrees() === known ? repeats + 1 : 0;
    }
    return { stuck: "no new version of the function did better" };
  }

  async #withAuthor<Value>(
    lane: Lane,
    { focus, manner }: Brief,
    sampling: Sampling,
    use: (author: Conversation) => Promise<Value>,
  ): Promise<Value> {
    const { run, station, assignment } = this;
    const author = startConversation(run, station.workspace, {
      ...assignment.author,
      ...manner,
      lane,
      focus,
      sampling,
      inbox: run.listen(),
    });
    try {
      return await use(author);
    } finally {
      this.#authors.push(...author.models);
      await author.close();
    }
  }

  async #repair(author: Conversation, first: Step): Promise<Result> {
    let step = first;
    while ("feedback" in step) {
      await this.station.rig.lend(step.tree);
      step = await this.#step(author, step.feedback);
    }
    return step;
  }

  /** One round: the author works, and the gates judge. */
  async #step(author: Conversation, message: string, stopOnFailure = false): Promise<Step> {
    const { run, station } = this;
    const { ratchet } = this.assignment;
    const { rounds } = run.config.budgets;
    const { foothold } = ratchet;
    this.#round += 1;
    ratchet.rounds += 1;
    run.emit({ type: "phase", phase: "code", round: this.#round });
    const ending = await author
      .send(message, { stopOnEdit: !this.#terms.task, stopOnFailure })
      .catch((error: unknown) => ({ error }));
    const tree = await station.workspace.capture();
    const isChange = tree !== this.#terms.start;
    if (isChange) run.emit({ type: "tree", role: "attempt", tree });

    if ("error" in ending || ending.kind === "blocked") {
      if (isChange) ratchet.unjudged = tree;
      return "error" in ending ? ending : { why: `The author gave up: ${clip(redacted(ending.summary), 600)}` };
    }
    const isRepeat = this.#seen.has(tree);
    this.#seen.add(tree);
    const ruling = isChange ? await this.#judge(tree, author, ending) : undefined;
    if (ruling?.status === "verified") return { why: "Verified." };
    run.signal.throwIfAborted();

    const feedback = ruling ? feedbackOf(ruling) : prompt("author#no-change");
    if (!feedback) return { why: "Nothing is left that the author could mend." };
    if (this.#round >= rounds) return { why: `The budget of ${plural(rounds, "round")} is spent (--max-rounds).` };
    const testsFail = ruling ? ruling.verdicts.at(-1)?.name === "tests" : this.#terms.targets.length > 0;
    const futile = testsFail && ratchet.foothold === foothold;
    if (ending.kind === "stuck") return { stuck: ending.why, futile };
    if (!isRepeat) return { feedback, tree, futile };
    return { stuck: isChange ? "the author handed in the same change again" : "the author changed nothing", futile };
  }

  async #judge(tree: TreeId, author: Conversation, ending: Ending): Promise<Ruling> {
    this.run.emit({ type: "phase", phase: "gates", round: this.#round });
    const changes = await this.run.store.changes(this.#terms.start, tree);
    const summary = "summary" in ending ? ending.summary : "";
    const authors = [...this.#authors, ...author.models];
    const withoutTools = author.lastText?.() !== undefined;
    const attempt = { tree, changes, summary, sources: author.sources, authors, withoutTools };
    return this.assignment.ratchet.judge(attempt, this.#terms);
  }

  #changedTrees(): number {
    return this.#seen.size - Number(this.#seen.has(this.#terms.start));
  }
}

function feedbackOf({ objections }: Ruling): string {
  return paragraphs(...objections.map((verdict) => verdict.feedback));
}
