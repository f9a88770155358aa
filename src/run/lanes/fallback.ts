import { NotStarted } from "../../acp/launch.ts";
import { agentOf, type Lane } from "../../config/lanes.ts";
import type { Model } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import type { Emit } from "../../core/events.ts";
import { isBenched, noteResult } from "./bench.ts";

/** A lane and its fallbacks. Work passes down only if no prompt was sent: an agent may have acted on one. */
export class Chain {
  #lanes: Lane[] = [];

  constructor(
    lane: Lane,
    private readonly emit: Emit,
  ) {
    for (const next of [lane, ...lane.fallback.filter((other) => !isBenched(other))]) {
      const last = this.#lanes.at(-1);
      // Servers in a row stand in for each other at any time, as they do on any lane.
      if (last && !agentOf(last) && !agentOf(next)) last.fallback.push(next);
      else this.#lanes.push({ ...next, fallback: [] });
    }
  }

  async attempt<Result>(work: (lane: Lane) => Promise<Result>): Promise<Result> {
    const [lane, ...rest] = this.#lanes as [Lane, ...Lane[]];
    try {
      return await work(lane);
    } catch (error) {
      if (error instanceof PawlError && agentOf(lane)) noteResult(lane, false);
      if (!(error instanceof NotStarted) || !rest[0]) throw error;
      // Of several requests that fail at once, one moves the chain on.
      if (this.#lanes[0] === lane) {
        this.emit({ type: "warning", text: `${error.message} Trying lane ${rest[0].name}.` });
        this.#lanes = rest;
      }
      return this.attempt(work);
    }
  }
}

/** `model`, once its server has answered. */
export async function reached(model: Model, signal: AbortSignal): Promise<Model> {
  await model.facts(signal).catch((error: unknown) => {
    throw error instanceof PawlError ? new NotStarted(error.message, error.fix) : error;
  });
  return model;
}
