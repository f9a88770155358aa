import { parse, TomlError } from "smol-toml";
import type * as z from "zod";
import { errorCode, explain, PawlError } from "../core/errors.ts";
import { readText } from "../os/files.ts";
import { foldAgent } from "./lanes.ts";
import { configSchema } from "./schema.ts";

export type Settings = z.input<typeof configSchema>;

/** The settings that one source gives, with no defaults filled in. */
export interface Layer {
  source: string;
  settings: Settings;
}

const LANE_VARIABLE = /^PAWL_(?:([A-Z0-9_]+?)_)??(MODEL|AGENT|EFFORT|BASE_URL|API_KEY|PROVIDER|FAMILY|WINDOW)$/;

export function fileLayer(file: string): Layer {
  try {
    return checked(file, parse(readText(file) ?? ""));
  } catch (error) {
    if (errorCode(error)) throw new PawlError(`${file} cannot be read: ${explain(error)}.`);
    if (!(error instanceof TomlError)) throw error;
    // The library's full message quotes the line, which may hold a key.
    const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    throw new PawlError(`${file}:${error.line}:${error.column} is not valid TOML: ${cause}.`, "Correct that line.");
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
    lanes[key] = { ...lanes[key], [field.toLowerCase()]: field === "WINDOW" ? Number(value) : value };
  }
  return checked("the environment", { lanes });
}

export function checked(source: string, settings: unknown): Layer {
  const issues = configSchema.safeParse(settings).error?.issues;
  if (!issues) return { source, settings: withAgentsFolded(settings as Settings) };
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
  const hint = (key: string): string => (/[A-Z-]/.test(key) ? " (keys are lower case, with underscores)" : "");
  return issue.keys.map((key) => `unknown key ${at(key)}${hint(key)}`).join("; ");
}
