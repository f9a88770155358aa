// The agents that can be named: the known ones, overridden by Zed's, overridden by the user's own.

import fs from "node:fs";
import path from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import type { AgentSettings } from "../config/schema.ts";
import { orUndefined } from "../core/errors.ts";
import { readText } from "../os/files.ts";
import { userPath } from "../os/folders.ts";
import { expandHome } from "../os/paths.ts";
import { KNOWN_AGENTS } from "./known.ts";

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
