// `pawl list`: the settings in effect, and where each value came from.
import { readDocument } from "../../config/files.ts";
import { resolveLane } from "../../config/lanes.ts";
import { type LoadedConfig, loadConfig } from "../../config/load.ts";
import { loadRole, roleNames } from "../../config/roles/role.ts";
import { filesNamed, findDefinitions, type Kind } from "../../config/roles/search-paths.ts";
import { explain } from "../../core/errors.ts";
import { listPipelines } from "../../run/pipeline.ts";
import type { Caller } from "../../run/project.ts";
import { openRepository } from "../../workspace/repository.ts";

export interface ListedSetting {
  key: string;
  value: unknown;
  source: string;
}

export interface ListEntry {
  name: string;
  settings: ListedSetting[];
  /** Why it cannot be used. */
  error?: string;
}

type ListContext = LoadedConfig & { root: string; emit: Caller["emit"] };

const LANES = ["author", "plan", "reviewer"];
const SECRET = /(^|\.)api_key$|\.(env|headers)\./;

const LISTS = {
  roles: ({ root, emit }: ListContext): ListEntry[] =>
    roleNames(root).map((name) =>
      entry(name, () => {
        const { name: _, sources, warnings, ...fields } = loadRole(name, root);
        for (const text of warnings) emit({ type: "warning", text });
        const given = Object.entries(fields).filter(([key]) => key in sources || ["lane", "access"].includes(key));
        return given.map(([key, value]) => ({ key, value, source: sources[key as keyof typeof sources] ?? "default" }));
      }),
    ),
  rules: ({ root }: ListContext): ListEntry[] => listDocuments("rule", root),
  skills: ({ root }: ListContext): ListEntry[] => listDocuments("skill", root),
  lanes: ({ config: { lanes }, sources }: ListContext): ListEntry[] =>
    [...new Set([...LANES, ...Object.keys(lanes)])].map((name) =>
      entry(name, () => {
        const { name: _, fallback, ...lane } = resolveLane(lanes, name);
        const values = { ...lane, ...(fallback.length > 0 && { fallback: fallback.map((other) => other.name) }) };
        const from = (owner: string, key: string): string | undefined =>
          sources.get(`lanes.${owner}.${key}`) ?? sources.get(`lanes.${owner}.${key}_env`);
        return flatten(values, (key) => from(name, key) ?? `${from("author", key) ?? "default"}, through lane author`);
      }),
    ),
  config: ({ config, sources }: ListContext): ListEntry[] => {
    const settings = flatten({ ...config, pipelines: listPipelines(config) }, (key) => sources.get(key) ?? "default");
    return [{ name: "config", settings }];
  },
};

export type Topic = keyof typeof LISTS;

export async function list({ cwd, emit }: Caller, topic: Topic): Promise<ListEntry[]> {
  const { root } = await openRepository(cwd);
  const loaded = loadConfig(root);
  for (const text of loaded.warnings) emit({ type: "warning", text });
  return LISTS[topic]({ ...loaded, root, emit });
}

function entry(name: string, read: () => ListedSetting[]): ListEntry {
  try {
    return { name, settings: read() };
  } catch (error) {
    return { name, settings: [], error: explain(error) };
  }
}

function listDocuments(kind: Kind, root: string): ListEntry[] {
  const files = findDefinitions(kind, root);
  const toSetting = ({ file }: { file: string }) => ({ key: "text", value: readDocument(file).body, source: file });
  const names = [...new Set(files.map(({ name }) => name))].sort();
  return names.map((name) => entry(name, () => filesNamed(kind, name, files).map(toSetting)));
}

function flatten(table: object, sourceOf: (key: string) => string, prefix = ""): ListedSetting[] {
  return Object.entries(table).flatMap(([name, value]) => {
    const key = prefix + name;
    if (value === undefined) return [];
    if (typeof value === "object" && !Array.isArray(value)) return flatten(value, sourceOf, `${key}.`);
    return { key, value: SECRET.test(key) ? "(hidden)" : hidePasswords(value), source: sourceOf(key) };
  });
}

/** A URL may hold a password, by itself or among a command's arguments. */
function hidePasswords(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(hidePasswords);
  return typeof value === "string" ? value.replace(/:\/\/[^/\s]{1,500}@/g, "://(hidden)@") : value;
}
