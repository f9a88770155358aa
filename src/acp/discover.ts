import { stringify } from "smol-toml";
import { agentOf, BUILT_IN_LANES } from "../config/lanes.ts";
import { fileLayer } from "../config/layers.ts";
import { userConfigFile } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { type Agent, findProgram, listAgents } from "./catalog.ts";

export interface Discovery {
  agents: { name: string; program: string; source: Agent["source"] }[];
  /** A lane for each agent that has none yet, to add to the user's config. Empty if there is nothing to add. */
  toml: string;
}

type AgentConfig = Partial<Pick<Config, "agents" | "lanes">>;

/** Whether `name` names an agent, installed or not. As a model it is written `agent:<name>`. */
export function isAgentName(name: string, { agents = {} }: AgentConfig = userSettings()): boolean {
  return agentOf({ model: name }) !== undefined || listAgents(agents).has(name.toLowerCase());
}

/** The agents that are installed. It only looks at files: nothing is run or downloaded. */
export function discoverAgents({ agents = {}, lanes = {} }: AgentConfig = userSettings()): Discovery {
  const found = [...listAgents(agents).values()].flatMap((agent) => {
    const program = findProgram(agent);
    return program ? [{ name: agent.name, program, source: agent.source }] : [];
  });
  const used = Object.values(lanes).map((lane) => agentOf(lane)?.agent);
  const isFree = (name: string): boolean =>
    /^[a-z]/.test(name) && ![...BUILT_IN_LANES, ...Object.keys(lanes)].includes(name);
  const proposed = found
    .filter(({ name }) => !used.includes(name))
    .map(({ name }) => stringify({ lanes: { [isFree(name) ? name : `agent-${name}`]: { agent: name } } }).trim());
  return { agents: found, toml: proposed.map((table) => `${table}\n`).join("\n") };
}

function userSettings(): AgentConfig {
  return fileLayer(userConfigFile()).settings;
}
