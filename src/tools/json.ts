// JSON as models write it.
import type { Arguments } from "./tool.ts";

export function isRecord(value: unknown): value is Arguments {
  return typeof value === "object" && value !== null && !Array.isArray(value);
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

/** The value of a whole object or array, with slips of syntax repaired. What was cut off is never completed. */
export async function parseJson(text: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    const start = text.search(/[{[]/);
    const end = start < 0 ? undefined : endOfJson(text, start);
    // A quote after the end means that a stray one ended a string, and so the object, too early.
    if (end === undefined || text.includes('"', end)) return undefined;
    const { jsonrepair } = await import("jsonrepair");
    // jsonrepair would drop the backslash of an unknown escape, and so turn the regex \d into d.
    const escaped = text
      .slice(start, end)
      .replace(/\\(u[\da-f]{4}|.)/gis, (all, what) => (/^(u.+|["'\\/bfnrt])$/.test(what) ? all : `\\${all}`));
    try {
      return JSON.parse(jsonrepair(escaped));
    } catch {
      return undefined;
    }
  }
}

/** A call's arguments, or undefined if they were cut off or are no object. */
export async function parseArguments(text: string): Promise<Arguments | undefined> {
  const value = await parseJson(text.trim() || "{}");
  const once = typeof value === "string" ? await parseJson(value) : value;
  return isRecord(once) ? once : undefined;
}
