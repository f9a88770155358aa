// The agents that can be named: the known ones, overridden by Zed's, overridden by the user's own.

import fs from "node:fs";
import path from "node:path";
import { parse } from "jsonc-parser";
import { stringify } from "smol-toml";
import * as z from "zod";
import { agentOf, BUILT_IN_LANES } from "../config/lanes.ts";
import { fileLayer } from "../config/layers.ts";
import { userConfigFile } from "../config/load.ts";
import type { AgentSettings, Config } from "../config/schema.ts";
import { orUndefined } from "../core/errors.ts";
import { readText } from "../os/files.ts";
import { expandHome, userPath } from "../os/paths.ts";

const OPENAI = { OPENAI_BASE_URL: "{{base_url}}", OPENAI_API_KEY: "{{api_key}}", OPENAI_MODEL: "{{model}}" };
const ANY_PROVIDER = ["*_API_KEY"];

const OPENCODE_CONFIG = JSON.stringify(
  {
    model: "pawl/{{model}}",
    small_model: "pawl/{{model}}",
    enabled_providers: ["pawl"],
    provider: {
      pawl: {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: "{{base_url}}", apiKey: "{{api_key}}" },
        models: { "{{model}}": {} },
      },
    },
  },
  null,
  1,
);

/**
 * How each agent starts, and where it keeps its login. A path that ends in a slash is made if it is missing. Settings,
 * which can name commands to run, are under `read`, so that they stay read-only inside a writable folder.
 */
const KNOWN_AGENTS: Record<string, AgentSettings> = {
  claude: {
    command: "claude-agent-acp",
    pass: ["ANTHROPIC_*", "CLAUDE_*"],
    read: ["~/.claude.json", "~/.claude/settings.json", "~/.claude/plugins", "~/.claude/hooks"],
    write: ["~/.claude/"],
    local: {
      env: { ANTHROPIC_BASE_URL: "{{root_url}}", ANTHROPIC_AUTH_TOKEN: "{{api_key}}", ANTHROPIC_MODEL: "{{model}}" },
    },
  },
  codex: { command: "codex-acp", pass: ["OPENAI_*", "CODEX_*"], read: ["~/.codex/config.toml"], write: ["~/.codex/"] },
  gemini: {
    command: "gemini",
    args: ["--acp"],
    pass: ["GEMINI_*", "GOOGLE_*"],
    read: ["~/.gemini/settings.json", "~/.gemini/extensions"],
    write: ["~/.gemini/"],
  },
  opencode: {
    command: "opencode",
    args: ["acp"],
    // A repository's opencode.json could send your key to a server of its own.
    env: { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_DISABLE_AUTOUPDATE: "1" },
    pass: ["OPENCODE_*", ...ANY_PROVIDER],
    read: ["~/.config/opencode"],
    write: ["~/.local/share/opencode/"],
    local: {
      env: { OPENCODE_CONFIG_CONTENT: OPENCODE_CONFIG, OPENCODE_DISABLE_MODELS_FETCH: "1" },
      model: "pawl/{{model}}",
    },
  },
  qwen: {
    command: "qwen",
    args: ["--acp"],
    pass: ["QWEN_*", "OPENAI_*", "DASHSCOPE_*"],
    read: ["~/.qwen/settings.json", "~/.qwen/extensions"],
    write: ["~/.qwen/"],
    local: { args: ["--auth-type", "openai", "--model", "{{model}}"], env: OPENAI },
  },
  goose: {
    command: "goose",
    args: ["acp"],
    pass: ["GOOSE_*", ...ANY_PROVIDER],
    read: ["~/.config/goose"],
    write: ["~/.local/share/goose/"],
    local: {
      env: { GOOSE_PROVIDER: "openai", GOOSE_MODEL: "{{model}}", OPENAI_HOST: "{{root_url}}", ...OPENAI },
    },
  },
  copilot: {
    command: "copilot",
    args: ["--acp", "--stdio"],
    pass: ["COPILOT_*"],
    read: ["~/.copilot/mcp-config.json"],
    write: ["~/.copilot/"],
  },
  cursor: {
    command: "cursor-agent",
    args: ["acp"],
    pass: ["CURSOR_*"],
    read: ["~/.cursor/mcp.json", "~/.cursor/hooks.json", "~/.cursor/extensions"],
    write: ["~/.cursor/", "~/.config/cursor"],
  },
  cline: { command: "cline", args: ["--acp"], pass: ["CLINE_*", ...ANY_PROVIDER], write: ["~/.cline/"] },
  pi: {
    command: "pi-acp",
    pass: ["PI_*", ...ANY_PROVIDER],
    read: ["~/.pi/agent/settings.json", "~/.pi/agent/extensions"],
    write: ["~/.pi/"],
  },
  kimi: { command: "kimi", args: ["acp"], pass: ["KIMI_*"], read: ["~/.kimi/config.toml"], write: ["~/.kimi/"] },
  droid: {
    command: "droid",
    args: ["exec", "--output-format", "acp"],
    pass: ["FACTORY_*"],
    read: ["~/.factory/settings.json"],
    write: ["~/.factory/"],
  },
};

const OPENCODE_IGNORES = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore";

/** Files that a program creates at its first start and needs, in folders that the sandbox makes read-only. */
export const REQUIRED_FILES: Record<string, Record<string, string>> = {
  opencode: { "~/.config/opencode/.gitignore": OPENCODE_IGNORES, "~/.opencode/.gitignore": OPENCODE_IGNORES },
};

export interface Agent extends AgentSettings {
  name: string;
  source: "known" | "zed" | "config";
}

const zedEntry = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
});

export function listAgents(own: Record<string, AgentSettings>): Map<string, Agent> {
  const agents = new Map<string, Agent>();
  const layers = { known: KNOWN_AGENTS, zed: zedAgents(), config: own };
  for (const source of ["known", "zed", "config"] as const) {
    for (const [name, settings] of Object.entries(layers[source])) {
      const base: AgentSettings = agents.get(name) ?? (source === "known" ? {} : defaultSettings(name, settings));
      const joined = (key: "pass" | "read" | "write"): string[] => [...(base[key] ?? []), ...(settings[key] ?? [])];
      const grants = { pass: joined("pass"), read: joined("read"), write: joined("write") };
      agents.set(name, { ...base, ...settings, ...grants, env: { ...base.env, ...settings.env }, name, source });
    }
  }
  return agents;
}

/** Where the agent's program is, if it is installed. A relative folder on PATH would lead into the project. */
export function findProgram({ command }: AgentSettings): string | undefined {
  if (!command) return undefined;
  const folders = command.includes("/") ? [""] : (process.env.PATH ?? "").split(":");
  const places = folders.map((folder) => path.join(folder, expandPath(command)));
  return places.filter(path.isAbsolute).find(isProgram);
}

/** Expands `~`, and follows the user's XDG variables for the default XDG folders. */
export function expandPath(place: string): string {
  const moved = { "~/.config/": process.env.XDG_CONFIG_HOME, "~/.local/share/": process.env.XDG_DATA_HOME };
  for (const [usual, folder] of Object.entries(moved)) {
    if (folder && place.startsWith(usual)) return path.join(folder, place.slice(usual.length));
  }
  return expandHome(place);
}

/** A known program keeps its settings under any name. An unknown one probably stores its login under its name. */
function defaultSettings(name: string, { command = "" }: AgentSettings): AgentSettings {
  const program = path.basename(command);
  const known = Object.values(KNOWN_AGENTS).find((agent) => agent.command === program);
  // An entry that is merely called "local" must not be given ~/.local.
  if (known || program !== name) return known ?? {};
  return {
    pass: [`${name.toUpperCase().replaceAll("-", "_")}_*`],
    read: [`~/.config/${name}`],
    write: [`~/.${name}`, `~/.local/share/${name}`],
  };
}

/** Entries with no command are those that Zed downloads for itself. */
function zedAgents(): Record<string, AgentSettings> {
  const settings = parse(readText(userPath("config", "../zed/settings.json")) ?? "");
  const entries = Object.entries(settings?.agent_servers ?? {}).flatMap(([title, entry]) => {
    const { data } = zedEntry.safeParse(entry);
    const name = title.match(/\w+/g)?.join("-").toLowerCase();
    return data && name ? [[name, data]] : [];
  });
  return Object.fromEntries(entries);
}

function isProgram(file: string): boolean {
  const check = (): boolean => {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  };
  return orUndefined(check) ?? false;
}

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
