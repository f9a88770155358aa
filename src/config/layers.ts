// Reads one source of settings, and validates it.
import fs from "node:fs";
import { parse, TomlError } from "smol-toml";
import type * as z from "zod";
import { errorCode, PawlError } from "../core/errors.ts";
import { plainSpaces, readSource } from "./files.ts";
import { BUILT_IN_LANES, foldAgent } from "./lanes.ts";
import { configSchema } from "./schema.ts";

export type Settings = z.input<typeof configSchema>;

/** The settings that one source gives, with no defaults filled in. */
export interface Layer {
  source: string;
  settings: Settings;
}

const MAX_KILOBYTES = 4096;
const LANE_VARIABLE = /^PAWL_(?:([A-Z0-9_]+?)_)??(MODEL|AGENT|EFFORT|BASE_URL|API_KEY|PROVIDER|FAMILY|WINDOW)$/;

export function fileLayer(file: string): Layer {
  try {
    return validateLayer(file, isAbsent(file) ? {} : parse(plainSpaces(readSource(file, MAX_KILOBYTES))));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The library's full message quotes the line, which may hold a key.
    const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    throw new PawlError(`${file}:${error.line}:${error.column} is not valid TOML: ${cause}.`, "Correct that line.");
  }
}

/** A file that is there and cannot be reached is not absent: its settings would be dropped silently. */
function isAbsent(file: string): boolean {
  try {
    return !fs.statSync(file);
  } catch (error) {
    return ["ENOENT", "ENOTDIR"].includes(errorCode(error) ?? "");
  }
}

export function environmentLayer(env: NodeJS.ProcessEnv): Layer {
  const lanes: Record<string, Record<string, unknown>> = {};
  // Sorted by length, so that PAWL_AUTHOR_MODEL wins over PAWL_MODEL.
  for (const name of Object.keys(env).sort((a, b) => a.length - b.length)) {
    const [, lane = "author", field] = LANE_VARIABLE.exec(name) ?? [];
    const value = env[name]?.trim();
    if (!field || !value) continue;
    const key = lane.toLowerCase();
    lanes[key] = { ...lanes[key], [field.toLowerCase()]: value };
  }
  return validateLayer("the environment", { lanes });
}

export function validateLayer(source: string, settings: unknown): Layer {
  const issues = configSchema.safeParse(settings).error?.issues;
  if (!issues) return { source, settings: withAgentsFolded(settings as Settings) };
  if (issues.filter((issue) => correctSpelling(settings, issue)).length > 0) return validateLayer(source, settings);
  throw new PawlError(
    `In ${source}: ${issues.map(describeIssue).join("; ")}.`,
    "docs/configuration.md lists every setting.",
  );
}

function withAgentsFolded(settings: Settings): Settings {
  if (!settings.lanes) return settings;
  const lanes = Object.entries(settings.lanes).map(([name, lane]) => [name, foldAgent(lane)]);
  return { ...settings, lanes: Object.fromEntries(lanes) };
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const at = (...more: string[]): string => [...issue.path, ...more].join(".");
  if (issue.code === "invalid_key" && issue.path.at(-2) === "env") return `${at()} is not a valid name for a variable`;
  if (issue.code === "invalid_key" && issue.path.at(-2) === "headers")
    return `${at()} is not a valid name for a header`;
  if (issue.code === "invalid_key") return `the name ${at()} must be lower-case letters, digits, - and _`;
  if (issue.code === "invalid_format" && issue.format === "url")
    return `${at()} must be a URL that starts with http:// or https://`;
  if (issue.code !== "unrecognized_keys")
    return `${at()}: ${issue.message.replace("Invalid input: ", "").toLowerCase()}`;
  return issue.keys.map((key) => `unknown key ${at(key)}`).join("; ");
}

type Table = Record<PropertyKey, unknown>;

/**
 * Corrects, in place, a setting that can mean only one thing, such as `Provider = "Ollama"`, `base-url`, `rounds = "3"`
 * or `scope = "src"`. False if it changed nothing.
 */
function correctSpelling(settings: unknown, issue: z.core.$ZodIssue): boolean {
  const at = (path: PropertyKey[]): Table => Object(path.reduce((table, key) => Object(table)[key], settings));
  if (issue.code === "unrecognized_keys") return issue.keys.filter((key) => rename(at(issue.path), key)).length > 0;
  const [table, key] = [at(issue.path.slice(0, -1)), issue.path.at(-1) ?? ""];
  // Any other name could be referred to elsewhere, as it is spelled.
  if (issue.code === "invalid_key")
    return issue.path[0] === "lanes" && BUILT_IN_LANES.includes(snakeCase(String(key))) && rename(table, String(key));
  const meant = coerce(table[key], issue);
  if (meant !== undefined) table[key] = meant;
  return meant !== undefined;
}

function coerce(value: unknown, issue: z.core.$ZodIssue): unknown {
  if (typeof value !== "string") return undefined;
  const word = value.trim().toLowerCase();
  if (issue.code === "invalid_value") return issue.values.find((allowed) => allowed === word);
  if (issue.code !== "invalid_type") return undefined;
  // "1.000" is a thousand to some.
  if (issue.expected === "number") return /^\d+(\.\d{1,2})?$/.test(word) ? Number(word) : undefined;
  if (issue.expected === "boolean") return /^(true|false)$/.test(word) ? word === "true" : undefined;
  // With a space or comma, it may be one item or several.
  return issue.expected === "array" && /^[^\s,]+$/.test(value) ? [value] : undefined;
}

function rename(table: Table, key: string): boolean {
  const meant = snakeCase(key);
  if (meant in table) return false;
  table[meant] = table[key];
  return delete table[key];
}

function snakeCase(key: string): string {
  return key.replace(/-|(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
}
