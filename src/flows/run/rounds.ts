import type { Conversation, Ending } from "../../agent/conversation.ts";
import { type Lane, resolveLane } from "../../config/lanes.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, paragraphs, plural } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Attempt, Terms } from "../../gates/gate.ts";
import type { Ruling } from "../../gates/judge.ts";
import { startConversation } from "../converse.ts";
import type { Run } from "../record.ts";
import type { Assignment } from "./assignment.ts";
import { samplingFor } from "./author.ts";
import { writeBrief } from "./brief.ts";
import type { Station } from "./stations.ts";

/** Why an attempt ended: by itself, or cut short by something that ends the whole run. */
export type Stop = { why: string } | { error: unknown };

/** How a conversation ended: the attempt with it, or stuck, so that a fresh one might help. */
type Result = Stop | { stuck: string };

/** One attempt: rounds of coding and judging, with a fresh conversation when one is stuck. */
export class Rounds {
  readonly #seen = new Set<TreeId>();
  readonly #terms: Terms;
  readonly #authors: Attempt["authors"];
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
      writeBrief(run, run.model(lane), assignment, tree, foothold && feedbackOf(foothold)),
      station.rig.lend(tree),
    ]);
    const author = startConversation(run, station.workspace, {
      ...assignment.author,
      lane,
      focus: brief.focus,
      sampling: samplingFor(serial),
      inbox: run.inbox,
    });
    try {
      return await this.#repair(author, brief.text);
    } finally {
      this.#authors.push(...author.models);
      await author.close();
    }
  }

  async #repair(author: Conversation, first: string): Promise<Result> {
    const { run, station } = this;
    const { ratchet } = this.assignment;
    const { rounds } = run.config.budgets;
    for (let message = first; this.#round < rounds; ) {
      this.#round += 1;
      ratchet.rounds += 1;
      run.emit({ type: "phase", phase: "code", round: this.#round });
      const ending = await author
        .send(message, { stopOnEdit: !this.#terms.task })
        .catch((error: unknown) => ({ error }));
      const tree = await station.workspace.capture();
      const isChange = tree !== this.#terms.start;
      if (isChange) run.emit({ type: "tree", role: "attempt", tree });

      if ("error" in ending || ending.kind === "blocked") {
        if (isChange) ratchet.unjudged = tree;
        return "error" in ending ? ending : { why: `The author gave up: ${clip(ending.summary, 600)}` };
      }
      const isRepeat = this.#seen.has(tree);
      this.#seen.add(tree);
      const ruling = isChange ? await this.#judge(tree, author, ending) : undefined;
      if (ruling?.status === "verified") return { why: "Verified." };
      run.signal.throwIfAborted();

      message = ruling ? feedbackOf(ruling) : prompt("author#no-change");
      if (!message) return { why: "Nothing is left that the author could mend." };
      if (this.#round === rounds) break;
      if (ending.kind === "stuck") return { stuck: ending.why.replace(/\.$/, "") };
      if (isRepeat)
        return { stuck: isChange ? "the author handed in the same change again" : "the author changed nothing" };
      await station.rig.lend(tree);
    }
    return { why: `The budget of ${plural(rounds, "round")} is spent (--max-rounds).` };
  }

  async #judge(tree: TreeId, author: Conversation, ending: Ending): Promise<Ruling> {
    this.run.emit({ type: "phase", phase: "gates", round: this.#round });
    const changes = await this.run.store.changes(this.#terms.start, tree);
    const summary = "summary" in ending ? ending.summary : "";
    const authors = [...this.#authors, ...author.models];
    return this.assignment.ratchet.judge({ tree, changes, summary, sources: author.sources, authors }, this.#terms);
  }

  #changedTrees(): number {
    return this.#seen.size - Number(this.#seen.has(this.#terms.start));
  }
}

function feedbackOf({ objections }: Ruling): string {
  return paragraphs(...objections.map((verdict) => verdict.feedback));
}
