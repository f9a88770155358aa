import path from "node:path";
import type { Readable } from "node:stream";
import { agentOf, resolveLane } from "../config/lanes.ts";
import type { Settings } from "../config/layers.ts";
import { type LoadedConfig, loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { type DiscoverOptions, discoverLanes } from "../models/discover.ts";
import { recover } from "../workspace/apply.ts";
import { openRepository, type Repository } from "../workspace/repository.ts";
import { openStore, type Store } from "../workspace/store.ts";

/** Whoever called a command: a terminal, or another program. */
export interface Caller {
  cwd: string;
  /** Aborts with a `Halt` when the caller gives up. */
  signal: AbortSignal;
  stdin?: Readable;
  /** Shows progress. */
  emit: Emit;
  /** False when nobody is there to ask. */
  confirm(question: string): Promise<boolean>;
}

/** The user's files, Pawl's private copy of their history, and the settings that hold there. */
export interface Project extends LoadedConfig {
  repository: Repository;
  store: Store;
}

export async function openProject(caller: Caller, flags: Settings = {}): Promise<Project> {
  const repository = await openRepository(caller.cwd);
  const scope = flags.scope?.map((pattern) => fromRoot(repository, pattern));
  const loaded = loadConfig(repository.root, { ...flags, scope });
  for (const text of loaded.warnings) caller.emit({ type: "warning", text });
  const store = await openStore(repository);
  await recover(store);
  return { ...loaded, repository, store };
}

/** The project with a model and an endpoint behind every lane, found on this machine if the user named none. */
export async function withModels<Loaded extends LoadedConfig>(
  project: Loaded,
  caller: Caller,
  mayDownload = false,
): Promise<Loaded> {
  const confirm = async (question: string): Promise<boolean> => mayDownload || caller.confirm(question);
  checkServersOfAgents(project, caller.emit);
  const lanes = await discoverModels(project.config.lanes, { ...caller, confirm });
  return { ...project, config: { ...project.config, lanes } };
}

/** An agent with no model named uses its own login. A base URL from the same source contradicts that. */
function checkServersOfAgents({ config, sources }: LoadedConfig, emit: Emit): void {
  for (const [name, lane] of Object.entries(config.lanes)) {
    const { agent, model } = agentOf(lane) ?? {};
    if (!agent || model || !lane.base_url) continue;
    if (sources.get(`lanes.${name}.base_url`) === sources.get(`lanes.${name}.model`)) {
      const fix = `Write agent:${agent}/<model>, or unset the base URL to use ${agent}'s own login.`;
      throw new PawlError(`Lane ${name} gives ${agent} a server but no model.`, fix);
    }
    emit({ type: "note", text: `The agent ${agent} uses its own login, not the server of lane ${name}.` });
  }
}

/** An agent brings its own model, so no server is looked for on its behalf. */
async function discoverModels(lanes: Config["lanes"], options: DiscoverOptions): Promise<Config["lanes"]> {
  const entries = Object.entries(lanes);
  if (!agentOf(lanes.author ?? {})) {
    const served = Object.fromEntries(entries.map(([name, own]) => [name, agentOf(own) ? {} : own]));
    return {
      ...(await discoverLanes(served, options)),
      ...Object.fromEntries(entries.filter(([, own]) => agentOf(own))),
    };
  }
  const found = { ...lanes };
  for (const [name, { fallback, ...own }] of entries) {
    if (!own.model || agentOf(own) || resolveLane(lanes, name).base_url) continue;
    found[name] = { ...(await discoverLanes({ author: own }, options)).author, fallback };
  }
  return found;
}

/** A path or glob that is relative to the user's folder, made relative to the root. */
export function fromRoot({ root, subdir }: Repository, pattern: string): string {
  return path.relative(root, path.resolve(root, subdir, pattern)) || ".";
}
