import path from "node:path";
import { PawlError } from "../core/errors.ts";
import { expandHome, isWithin, realLocation, userPath } from "../os/paths.ts";
import { environmentLayer, fileLayer, type Layer, type Settings, validateLayer } from "./layers.ts";
import { overlayLayer } from "./overlay.ts";
import { type Budgets, type Config, configSchema } from "./schema.ts";

export interface LoadedConfig {
  config: Config;
  /** Where each value that is not a default came from, by its dotted key. */
  sources: Map<string, string>;
  warnings: string[];
}

type Table = Record<string, unknown>;

export const REPOSITORY_CONFIG = "pawl.toml";
export const userConfigFile = (): string => userPath("config", "config.toml");

/** All that a repository may set. The rest decides where code and keys go, so it is the user's alone. */
const REPOSITORY_KEYS = ["setup", "test", "junit", "lint", "scope", "known_failing", "services", "budgets"];

/** Settings that are dropped when a later layer changes the key, as they described its old value. */
const DEPENDANTS: Record<string, string[]> = {
  base_url: ["api_key", "api_key_env", "headers", "provider", "slots"],
  model: ["family", "window", "price", "edits", "temperature", "body"],
};

/** Weakest first: defaults, the user's file, the repository's, the environment, the tuned overlay, flags. */
export function loadConfig(
  root: string,
  flags: Settings = {},
  { skipBroken = false, tuned = true } = {},
): LoadedConfig {
  const merged: Table = {};
  const sources = new Map<string, string>();
  const warnings: string[] = [];
  const userFile = userConfigFile();
  const layers: [read: () => Layer, isTrusted: boolean][] = [
    [() => fileLayer(userFile), !isWithin(realLocation(root), realLocation(userFile))],
    [() => projectLayer(merged, root, userFile), true],
    [() => fileLayer(path.join(root, REPOSITORY_CONFIG)), false],
    [() => environmentLayer(process.env), true],
    [() => aliasReviewLane(merged), true],
    [() => (tuned ? overlayLayer(root, merged, warnings) : { source: "", settings: {} }), true],
    [() => validateLayer("the flags", flags), true],
  ];
  for (const [read, isTrusted] of layers) {
    try {
      const { source, settings } = isTrusted
        ? read()
        : restrictToRepositoryKeys(read(), configSchema.parse(merged).budgets, warnings);
      merge(merged, settings, (key) => sources.set(key, source));
    } catch (error) {
      if (!skipBroken) throw error;
    }
  }
  return { config: configSchema.parse(merged), sources, warnings };
}

/** The user's sandbox settings for this one project. Their lists add to those for all projects. */
function projectLayer({ projects = {}, sandbox = {} }: Settings, root: string, source: string): Layer {
  const own = Object.entries(projects).flatMap(([key, project]) => {
    const folder = expandHome(key);
    if (!path.isAbsolute(folder))
      throw new PawlError(`In ${source}: projects."${key}" is not a full path.`, "Start it with / or ~/.");
    return realLocation(path.resolve(folder)) === realLocation(root) ? Object.entries(project.sandbox ?? {}) : [];
  });
  const combined: Table = { ...sandbox };
  for (const [key, value] of own) combined[key] = Array.isArray(value) ? [combined[key] ?? [], value].flat() : value;
  return { source, settings: own.length > 0 ? { sandbox: combined } : {} };
}

/** The flag is --review-model, so people write PAWL_REVIEW_MODEL. Left unused, it would let the author review itself. */
function aliasReviewLane({ lanes: { review, reviewer } = {} }: Settings): Layer {
  return { source: "the lane review", settings: review && !reviewer ? { lanes: { reviewer: review } } : {} };
}

function restrictToRepositoryKeys({ source, settings }: Layer, limits: Budgets, warnings: string[]): Layer {
  const keep = (allowed: boolean, key: string, why: string): boolean => {
    if (!allowed) warnings.push(`Ignored ${key} in ${source}: ${why}.`);
    return allowed;
  };
  const entries = Object.entries(settings).filter(([key]) =>
    keep(REPOSITORY_KEYS.includes(key), key, "only your own config, outside the repository, may set it"),
  );
  const budgets = Object.entries(settings.budgets ?? {}).filter(([key, value]) =>
    keep(value <= limits[key as keyof Budgets], `budgets.${key}`, "a repository may only tighten a budget"),
  );
  return { source, settings: { ...Object.fromEntries(entries), budgets: Object.fromEntries(budgets) } };
}

function merge(into: Table, from: Table, record: (key: string) => void): void {
  for (const [key, dependants] of Object.entries(DEPENDANTS)) {
    if (from[key] && into[key] && from[key] !== into[key]) for (const stale of dependants) delete into[stale];
  }
  for (const [key, value] of Object.entries(from)) {
    if (value === undefined) continue;
    if (typeof value === "object" && !Array.isArray(value)) {
      if (!Object.hasOwn(into, key)) into[key] = {};
      merge(into[key] as Table, value as Table, (inner) => record(`${key}.${inner}`));
    } else {
      into[key] = value;
      record(key);
    }
  }
}
