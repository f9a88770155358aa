import fs from "node:fs";
import { parse, TomlError } from "smol-toml";
import type * as z from "zod";
import { errorCode, PawlError } from "../core/errors.ts";
import { foldAgent } from "./lanes.ts";
import { configSchema } from "./schema.ts";
import { plainSpaces, readSource } from "./source.ts";
import { respell } from "./spelling.ts";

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
    return checked(file, isAbsent(file) ? {} : parse(plainSpaces(readSource(file, MAX_KILOBYTES))));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The library's full message quotes the line, which may hold a key.
    const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    throw new PawlError(`${file}:${error.line}:${error.column} is not valid TOML: ${cause}.`, "Correct that line.");
  }
}

/** A file that is there and cannot be reached is not absent: its settings would be dropped unseen. */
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
  return checked("the environment", { lanes });
}

export function checked(source: string, settings: unknown): Layer {
  const issues = configSchema.safeParse(settings).error?.issues;
  if (!issues) return { source, settings: withAgentsFolded(settings as Settings) };
  if (issues.filter((issue) => respell(settings, issue)).length > 0) return checked(source, settings);
  throw new PawlError(
    `In ${source}: ${issues.map(describe).join("; ")}.`,
    "docs/configuration.md lists every setting.",
  );
}

function withAgentsFolded(settings: Settings): Settings {
  if (!settings.lanes) return settings;
  const lanes = Object.entries(settings.lanes).map(([name, lane]) => [name, foldAgent(lane)]);
  return { ...settings, lanes: Object.fromEntries(lanes) };
}

function describe(issue: z.core.$ZodIssue): string {
  const at = (...more: string[]): string => [...issue.path, ...more].join(".");
  if (issue.code === "invalid_key" && issue.path.at(-2) === "env") return `${at()} is no name for a variable`;
  if (issue.code === "invalid_key") return `the name ${at()} must be lower-case letters, digits, - and _`;
  if (issue.code === "invalid_format" && issue.format === "url")
    return `${at()} must be a URL that starts with http:// or https://`;
  if (issue.code !== "unrecognized_keys")
    return `${at()}: ${issue.message.replace("Invalid input: ", "").toLowerCase()}`;
  return issue.keys.map((key) => `unknown key ${at(key)}`).join("; ");
}
