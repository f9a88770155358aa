// Settings as people type them: `Provider = "Ollama"`, `base-url`, `rounds = "3"`, `scope = "src"`.
import type * as z from "zod";
import { BUILT_IN_LANES } from "./lanes.ts";

type Table = Record<PropertyKey, unknown>;

/** Respells, in place, what the schema objects to, if it can mean only one thing. False if it changed nothing. */
export function respell(settings: unknown, issue: z.core.$ZodIssue): boolean {
  const at = (path: PropertyKey[]): Table => Object(path.reduce((table, key) => Object(table)[key], settings));
  if (issue.code === "unrecognized_keys") return issue.keys.filter((key) => rename(at(issue.path), key)).length > 0;
  const [table, key] = [at(issue.path.slice(0, -1)), issue.path.at(-1) ?? ""];
  // Any other name could be referred to elsewhere, as it is spelled.
  if (issue.code === "invalid_key")
    return issue.path[0] === "lanes" && BUILT_IN_LANES.includes(snakeCase(String(key))) && rename(table, String(key));
  const meant = meaning(table[key], issue);
  if (meant !== undefined) table[key] = meant;
  return meant !== undefined;
}

function meaning(value: unknown, issue: z.core.$ZodIssue): unknown {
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
