// The `read` and `search` tools.
import { normalize } from "node:path";
import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { isSecret, listFiles, readTextFile, resolveExisting, ripgrep } from "./paths.ts";
import { defineTool, Refusal, truncate } from "./tool.ts";

const MATCH_FLAGS = ["--line-number", "--with-filename", "--smart-case", "--max-columns=240", "--max-columns-preview"];

export const read = defineTool({
  name: "read",
  access: "read",
  schema: z.object({ path: z.string(), start: z.number().optional(), end: z.number().optional() }),
  async run({ path, start = 1, end = -1 }, context) {
    const target = await resolveExisting(path, context);
    if (target.kind === "folder") {
      const files = (await listFiles(target.path, context)).join("\n");
      return { ok: true, text: truncate(files, context.maxChars, "more-matches") || prompt("tools#empty") };
    }
    const lines = readTextFile(target).text.replace(/\n$/, "").split("\n");
    const first = Math.max(1, Math.floor(start));
    const range = lines.slice(first - 1, end > 0 ? end : undefined);
    if (range.length === 0) throw new Refusal("no-lines", { path: target.path, count: lines.length });
    context.readPaths.add(target.path);
    return { ok: true, text: truncateLines(range, first, context.maxChars) || prompt("tools#empty") };
  },
});

export const search = defineTool({
  name: "search",
  access: "read",
  schema: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  async run({ pattern, path = "." }, context) {
    const target = await resolveExisting(path, context);
    const find = async (...flags: string[]): Promise<string> =>
      sortMatches(await ripgrep([...MATCH_FLAGS, ...flags, `--regexp=${pattern}`], target.path, context));
    // Models often mean a pattern such as `total(items` literally.
    const found = (await find()) || (/[^\w ]/.test(pattern) ? await find("--fixed-strings") : "");
    return { ok: true, text: truncate(found, context.maxChars, "more-matches") || prompt("tools#no-matches") };
  },
});

/** Sorts by file, because ripgrep's threads finish in any order. */
function sortMatches(output: string): string {
  return output
    .split("\n")
    .map((line) => line.split("\0", 2))
    .flatMap(([file = "", match]) => (match === undefined || isSecret(file) ? [] : [{ file: normalize(file), match }]))
    .sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file))
    .map(({ file, match }) => `${file}:${match.trimEnd()}`)
    .join("\n");
}

/** The first and last lines that fit, with the range to ask for in place of the rest. */
function truncateLines(lines: readonly string[], firstNumber: number, maxChars: number): string {
  const whole = lines.join("\n");
  if (whole.length <= maxChars) return whole;
  const take = (some: readonly string[], budget: number): string[] => {
    const taken: string[] = [];
    for (const line of some) {
      const shown = truncate(line, Math.floor(maxChars / 4), "long-line");
      budget -= shown.length + 1;
      if (budget < 0) break;
      taken.push(shown);
    }
    return taken;
  };
  const head = take(lines, maxChars * 0.7);
  const tail = take(lines.slice(head.length).reverse(), maxChars * 0.3).reverse();
  const [start, end] = [firstNumber + head.length, firstNumber + lines.length - tail.length - 1];
  return [...head, ...(start <= end ? [prompt("tools#more-lines", { start, end })] : []), ...tail].join("\n");
}
