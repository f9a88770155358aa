import { PawlError } from "../core/errors.ts";
import type { Config, LaneSettings } from "./schema.ts";

/** A lane with what it inherits filled in. With no model or no endpoint, the rest is discovered on this machine. */
export interface Lane extends Omit<LaneSettings, "api_key_env" | "fallback" | "agent"> {
  name: string;
  fallback: Lane[];
  /** The work can go on without this lane, so an outage is reported and not waited out. */
  failFast?: boolean;
}

type Lanes = Config["lanes"];

export const BUILT_IN_LANES: readonly string[] = ["author", "plan", "reviewer", "fast", "verify", "embed"];
export const REVIEWING_LANES: readonly string[] = ["reviewer", "fast", "verify"];
const SAMPLING_FIELD = /^(temperature|seed|options|top_[kpa]|(min|typical)_p|\w+_penalty)$/;

export function resolveLane(lanes: Lanes, name: string): Lane {
  const settings = withInherited(lanes, name);
  const fallback = (settings.fallback ?? []).filter((other) => other !== name);
  return {
    ...settings,
    name,
    fallback: fallback.map((other) => ({ ...withInherited(lanes, other), name: other, fallback: [] })),
  };
}

/** For lanes that do nothing until the user gives them a model: `fast`, `verify` and `embed`. */
export function optionalLane(lanes: Lanes, name: string): Lane | undefined {
  return lanes[name]?.model ? resolveLane(lanes, name) : undefined;
}

/** The agent, and the model asked of it, in a model written `agent:<name>` or `agent:<name>/<model>`. */
export function agentOf({ model }: Pick<LaneSettings, "model">): { agent: string; model?: string } | undefined {
  const [, agent, asked] = /^agent:([^/]*)\/?(.*)$/is.exec(model ?? "") ?? [];
  return agent === undefined ? undefined : { agent: agent.trim().toLowerCase(), model: asked?.trim() || undefined };
}

/** `agent` becomes part of `model`, so that a later layer that sets either replaces both. */
export function foldAgent<Settings extends LaneSettings>({ agent, ...rest }: Settings): Omit<Settings, "agent"> {
  if (!agent || agentOf(rest)) return rest;
  return { ...rest, model: `agent:${agent}${rest.model ? `/${rest.model}` : ""}` };
}

function withInherited(lanes: Lanes, name: string): Omit<LaneSettings, "api_key_env"> {
  if (!Object.hasOwn(lanes, name) && !BUILT_IN_LANES.includes(name)) {
    throw new PawlError(`There is no lane named "${name}".`, `Add [lanes.${name}] to your config.`);
  }
  const own = withKey(name, foldAgent(lanes[name] ?? {}));
  const author = withKey("author", foldAgent(lanes.author ?? {}));
  const { provider, base_url, api_key, headers, slots, ...modelSettings } = author;
  // An agent has a login of its own: the author's server and key are not for it.
  if (agentOf(own) && own.model !== modelSettings.model) return own;
  const sameEndpoint =
    (own.base_url ?? base_url)?.replace(/\/+$/, "") === base_url?.replace(/\/+$/, "") &&
    (own.provider ?? provider) === provider;
  const sameModel = (own.model ?? modelSettings.model) === modelSettings.model;
  // A key and headers stay with their endpoint, and the other settings with their model.
  return {
    model: modelSettings.model,
    ...(sameModel && { family: modelSettings.family }),
    ...(sameEndpoint && { provider, base_url, api_key, headers, slots }),
    ...(sameEndpoint && sameModel && (REVIEWING_LANES.includes(name) ? withoutSampling(modelSettings) : modelSettings)),
    ...own,
  };
}

/** The rest of `body` is kept, as it may say which providers can be sent the user's code. */
function withoutSampling({ temperature, effort, body, ...rest }: LaneSettings): LaneSettings {
  const kept = Object.entries(body ?? {}).filter(([key]) => !SAMPLING_FIELD.test(key));
  return kept.length > 0 ? { ...rest, body: Object.fromEntries(kept) } : rest;
}

function withKey(name: string, { api_key_env, ...settings }: LaneSettings): Omit<LaneSettings, "api_key_env"> {
  if (!api_key_env || settings.api_key !== undefined) return settings;
  const api_key = process.env[api_key_env];
  if (!api_key)
    throw new PawlError(`The key of lane ${name} should be in ${api_key_env}, which is not set.`, "Export it.");
  return { ...settings, api_key };
}

/** The saved panel that a lane's model names, as in `panel:careful`. */
export function panelOf({ model }: Pick<Lane, "model">): string | undefined {
  return /^panel:(.+)/i.exec(model ?? "")?.[1]?.toLowerCase();
}

/** The name or path that a lane gives the embedded engine: empty for the default, undefined if it uses a server. */
export function embeddedSource({ model, provider }: Pick<Lane, "model" | "provider">): string | undefined {
  const named = /^embedded(?::(.*))?$/is.exec(model ?? "");
  if (named) return named[1] ?? "";
  return provider === "embedded" ? (model ?? "") : undefined;
}

/** In US dollars, if the lane has a price. `cached` counts those of the input tokens that were read from a cache. */
export function costOn({ price }: Lane, input: number, output: number, cached = 0): number | undefined {
  if (!price) return undefined;
  return ((input - cached) * price.input + cached * (price.cached ?? price.input) + output * price.output) / 1e6;
}
