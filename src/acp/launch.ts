// Works out the command, environment and folders with which a lane's agent starts.
import fs from "node:fs";
import path from "node:path";
import picomatch from "picomatch";
import { agentOf, type Lane } from "../config/lanes.ts";
import type { Config } from "../config/schema.ts";
import { orUndefined, PawlError } from "../core/errors.ts";
import { fill } from "../core/prompts.ts";
import { listed } from "../core/text.ts";
import { isWithin, realLocation, userPath } from "../os/paths.ts";
import { privatePlaces } from "../os/sandbox/host.ts";
import type { AgentGrants } from "../workspace/site.ts";
import { type Agent, expandPath, findProgram, listAgents, REQUIRED_FILES } from "./catalog.ts";

/** No prompt was sent, so another lane may take the work. */
export class NotStarted extends PawlError {}
export class NotInstalled extends NotStarted {}

export interface Launch extends Omit<AgentGrants, "access"> {
  name: string;
  argv: string[];
  env: Record<string, string>;
  /** The model to choose among those that the agent offers. */
  choice?: string;
  /** The model on the lane's own server, if the agent was pointed there. */
  served?: string;
  startMs: number;
  /** Removed from any output of the agent that is quoted. */
  secrets: string[];
}

/** An agent may call Pawl, which may start one more agent. */
const MAX_DEPTH = 2;
const START_SECONDS = 120;
const ALWAYS_PASSED = ["{HTTP,HTTPS,ALL,NO}_PROXY", "{http,https,all,no}_proxy", "XDG_{CONFIG,DATA}_HOME"];
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW/i;

export function prepareLaunch(lane: Lane, agents: Config["agents"]): Launch {
  const { agent: name = "", model } = agentOf(lane) ?? {};
  const all = listAgents(agents);
  const agent = all.get(name);
  if (!agent?.command) {
    const fix = `Name one of ${listed([...all.keys()], 20)}, or give [agents.${name}] a command in your config.`;
    throw new NotStarted(`There is no agent named "${name}".`, fix);
  }
  const program = findProgram(agent);
  if (!program) {
    const fix = `Install it, or set agents.${name}.command to its absolute path.`;
    throw new NotInstalled(`The agent ${name} is not installed: ${agent.command} was not found.`, fix);
  }
  const depth = Number(process.env.PAWL_DEPTH) || 0;
  if (depth >= MAX_DEPTH)
    throw new NotStarted(`Agents are already nested ${depth} deep, so ${name} is not started.`, "Use a model here.");

  const local = lane.base_url && model ? localServerSettings(agent, lane, model) : undefined;
  writeRequiredFiles(agent.command);
  const argv = [program, ...(agent.args ?? []), ...(local?.args ?? [])];
  // Withhold cloud keys from an agent that is pointed at the lane's own server.
  const passed = passedVariables(agent).filter(([variable]) => !(local && SECRET_NAME.test(variable)));
  const env = { ...Object.fromEntries(passed), ...agent.env, ...local?.env, PAWL_DEPTH: String(depth + 1) };
  const keys = Object.entries(env).flatMap(([variable, value]) => (SECRET_NAME.test(variable) ? [value] : []));
  return {
    name,
    argv,
    env,
    secrets: [...keys, lane.api_key ?? ""].filter((key) => key.length >= 8),
    read: existingPaths([...(agent.read ?? []), ...argv.flatMap(installedPaths)]),
    write: existingPaths(agent.write ?? []),
    choice: local ? local.choice : model,
    served: local && model,
    startMs: (agent.start_seconds ?? START_SECONDS) * 1000,
  };
}

/** A user who names a server wants their code to go only there, so never fall back to the agent's own service. */
function localServerSettings(
  { name, local }: Agent,
  { name: lane, base_url = "", api_key }: Lane,
  model: string,
): { args: string[]; env: Record<string, string>; choice?: string } {
  const fix = `Say how in [agents.${name}.local], or unset the base URL of lane ${lane} to use ${name}'s own login.`;
  if (!local) throw new NotStarted(`Pawl cannot point ${name} at a server.`, fix);
  const root_url = base_url.replace(/\/+$/, "").replace(/\/v1$/, "");
  const hasPath = new URL(base_url).pathname !== "/";
  const values = { model, root_url, base_url: hasPath ? base_url : `${root_url}/v1`, api_key: api_key || "none" };
  const escaped = Object.entries(values).map(([key, value]) => [key, JSON.stringify(value).slice(1, -1)]);
  const filled = (text: string): string => fill(text, /^\{\s*"/.test(text) ? Object.fromEntries(escaped) : values);
  return {
    args: (local.args ?? []).map(filled),
    env: Object.fromEntries(Object.entries(local.env ?? {}).map(([key, text]) => [key, filled(text)])),
    choice: local.model && filled(local.model),
  };
}

function writeRequiredFiles(command: string): void {
  for (const [file, text] of Object.entries(REQUIRED_FILES[path.basename(command)] ?? {})) {
    // This fails if the file is there already, or its folder is not.
    orUndefined(() => fs.writeFileSync(expandPath(file), text, { flag: "wx" }));
  }
}

function passedVariables({ pass = [] }: Agent): [string, string][] {
  const isPassed = picomatch([...ALWAYS_PASSED, ...pass], { ignore: "PAWL_*" });
  return Object.entries(process.env).flatMap(([name, value]) => (value && isPassed(name) ? [[name, value]] : []));
}

/** The paths that a program or script needs: its node_modules, or else its folder unless that is private. */
function installedPaths(word: string, index: number): string[] {
  if (!path.isAbsolute(word) || !fs.existsSync(word) || !fs.statSync(word).isFile()) return [];
  const file = realLocation(word);
  if (index > 0 && !/\.([cm]?[jt]s|py)$/.test(file)) return [word];
  const folder = /^.*?\/node_modules(?=\/)/.exec(file)?.[0] ?? path.dirname(file);
  return [word, privatePlaces().some((place) => isWithin(folder, place)) ? file : folder];
}

function existingPaths(places: readonly string[]): string[] {
  const ownFolders = [userPath("state"), userPath("config")];
  return places.map(expandPath).flatMap((place) => {
    if (!path.isAbsolute(place) || ownFolders.some((folder) => isWithin(folder, place))) return [];
    if (place.endsWith("/")) fs.mkdirSync(place, { recursive: true, mode: 0o700 });
    return fs.existsSync(place) ? [path.resolve(place)] : [];
  });
}
