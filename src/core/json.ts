// Reads JSON, also as models write it: inside other text, and with small syntax mistakes.
import { orUndefined } from "./errors.ts";

/** A string, a trailing comma, a bare key or one of Python's constants. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|,(?=\s*[}\]])|\b\w+(?= ?:)|\b(?:True|False|None)\b/gs;
const PYTHON: Record<string, string> = { True: "true", False: "false", None: "null" };

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Like `JSON.parse`, but undefined for a text that is missing or is not JSON. */
export function tryJson<Value = unknown>(text: string | undefined): Value | undefined {
  return orUndefined(() => JSON.parse(text ?? ""));
}

/** The offset just past the object or array that opens at `start`, or undefined if it never closes. */
export function endOfJson(text: string, start: number): number | undefined {
  let depth = 0;
  let quote = "";
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (quote) {
      if (char === "\\") at++;
      else if (char === quote) quote = "";
    } else if (char === '"' || char === "'") quote = char;
    else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1;
  }
  return undefined;
}

/** Parses an object or array, repairing syntax mistakes. Truncated input gives undefined: it is never completed. */
export function parseJson(text: string): unknown {
  const strict = tryJson(text);
  if (strict !== undefined) return strict;
  const start = text.search(/[{[]/);
  const end = start < 0 ? undefined : endOfJson(text, start);
  // A quote after the end means that a stray one ended a string, and so the object, too early.
  if (end === undefined || text.includes('"', end)) return undefined;
  return tryJson(text.slice(start, end).replace(TOKEN, strictToken));
}

/** General repair libraries guess where a string ends, and so can change the code in it. This never does. */
function strictToken(token: string): string {
  if (token.startsWith(",")) return "";
  if (/^\w/.test(token)) return PYTHON[token] ?? `"${token}"`;
  const inner = token.slice(1, -1).replace(/\\(?:u[\da-fA-F]{4}|["'\\/bfnrt])|[\\"\p{Cc}]/gu, (part) => {
    if (part === "\\'") return "'";
    // A lone backslash, as in the regex \d, stands for itself.
    return part.length > 1 ? part : JSON.stringify(part).slice(1, -1);
  });
  return `"${inner}"`;
}

/** A tool call's arguments, or undefined if they are truncated or not an object. Some servers encode them twice. */
export function parseArguments(text: string): Record<string, unknown> | undefined {
  const value = parseJson(text.trim() || "{}");
  const once = typeof value === "string" ? parseJson(value) : value;
  return isRecord(once) ? once : undefined;
}
