import { agentOf, type Lane, panelOf } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import type { Model } from "../../core/chat.ts";
import { connect } from "../../models/connect.ts";
import type { RetryOptions } from "../../models/fallback.ts";
import type { Repository } from "../../workspace/repository.ts";

export interface ModelContext {
  config: Config;
  /** Hidden from an agent that answers as a model. */
  repository?: Repository;
}

export function involvesAgent(lane: Lane): boolean {
  return [lane, ...lane.fallback].some(agentOf);
}

/** The model of any lane: a server's, an agent or a panel. Nothing is loaded, started or sent until it is used. */
export function modelFor(first: Lane, project: ModelContext, options: RetryOptions): Model {
  const { config, repository } = project;
  const panel = panelOf(first);
  if (panel) {
    const seatModel = (seat: Lane): Model => modelFor(seat, project, options);
    return lazy(async () => (await import("./seats.ts")).reviewingPanel(config, panel, seatModel));
  }
  const agent = (lane: Lane): Model =>
    lazy(async () => (await import("./agent.ts")).agentModel(lane, config, repository, options.emit));
  const agents = new Map([first, ...first.fallback].filter(agentOf).map((lane) => [lane, agent(lane)]));
  return connect(first, options, (lane) => agents.get(lane));
}

function lazy(open: () => Promise<Model>): Model {
  let model: Promise<Model> | undefined;
  const load = (): Promise<Model> => {
    model ??= open();
    return model;
  };
  return {
    facts: async (signal) => (await load()).facts(signal),
    chat: async (request) => (await load()).chat(request),
  };
}
