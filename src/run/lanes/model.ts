import { agentOf, type Lane, panelOf } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import type { Model } from "../../core/chat.ts";
import { type ConnectOptions, connect } from "../../models/connect.ts";
import type { Repository } from "../../workspace/repository.ts";

export interface Surroundings {
  config: Config;
  /** Hidden from an agent that answers as a model. */
  repository?: Repository;
}

export function involvesAgent(lane: Lane): boolean {
  return [lane, ...lane.fallback].some(agentOf);
}

/** The model of any lane, be it a server's, an agent or a panel. Nothing is loaded, started or sent until it is used. */
export function modelFor(lane: Lane, project: Surroundings, options: ConnectOptions): Model {
  const panel = panelOf(lane);
  if (!panel && !involvesAgent(lane)) return connect(lane, options);
  const open = async (): Promise<Model> =>
    panel
      ? (await import("../../review/panel-model.ts")).reviewingPanel(project.config, panel, (seat) =>
          modelFor(seat, project, options),
        )
      : (await import("./answerer.ts")).agentLaneModel(lane, project, options);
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
