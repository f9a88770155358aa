import { agentOf, type Lane } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import type { Model } from "../../core/chat.ts";
import { type ConnectOptions, connect } from "../../models/connect.ts";
import type { Repository } from "../../workspace/repository.ts";

export interface Surroundings {
  /** Without it, the settings that hold in `cwd`. */
  config?: Config;
  cwd?: string;
  /** Hidden from an agent that answers as a model. */
  repository?: Repository;
}

export function involvesAgent(lane: Lane): boolean {
  return [lane, ...lane.fallback].some(agentOf);
}

/** The model of any lane, be it a server's or an agent. Nothing is loaded, started or sent until it is used. */
export function modelFor(lane: Lane, project: Surroundings, options: ConnectOptions): Model {
  if (!involvesAgent(lane)) return connect(lane, options);
  let model: Promise<Model> | undefined;
  const load = (): Promise<Model> => {
    model ??= import("./answerer.ts").then(({ agentLaneModel }) => agentLaneModel(lane, project, options));
    return model;
  };
  return {
    facts: async (signal) => (await load()).facts(signal),
    chat: async (request) => (await load()).chat(request),
  };
}
