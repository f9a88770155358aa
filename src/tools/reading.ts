import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { load } from "./files.ts";
import { isSecret, locateExisting } from "./places.ts";
import { fromRoot, listFiles, ripgrep } from "./ripgrep.ts";
import { defineTool, Refusal } from "./tool.ts";
import { bounded, viewLines } from "./view.ts";

const MATCH_FLAGS = ["--line-number", "--with-filename", "--smart-case", "--max-columns=240", "--max-columns-preview"];

export const read = defineTool({
  name: "read",
  access: "read",
  schema: z.object({ path: z.string(), start: z.number().optional(), end: z.number().optional() }),
  async run({ path, start = 1, end = -1 }, context) {
    const place = await locateExisting(path, context);
    if (place.kind === "folder") {
      const files = (await listFiles(place.path, context)).join("\n");
      return { ok: true, text: bounded(files, context.room, "more-matches") || prompt("tools#empty") };
    }
    const lines = load(place).text.replace(/\n$/, "").split("\n");
    const first = Math.max(1, Math.floor(start));
    const shown = lines.slice(first - 1, end > 0 ? end : undefined);
    if (shown.length === 0) throw new Refusal("no-lines", { path: place.path, count: lines.length });
    return { ok: true, text: viewLines(shown, first, context.room) || prompt("tools#empty") };
  },
});

export const search = defineTool({
  name: "search",
  access: "read",
  schema: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  async run({ pattern, path = "." }, context) {
    const place = await locateExisting(path, context);
    const find = async (...flags: string[]): Promise<string[]> => {
      const found = await ripgrep([...MATCH_FLAGS, ...flags, `--regexp=${pattern}`], place.path, context);
      return matches(found);
    };
    let lines = await find();
    // Models often mean `total(items` as it is written.
    if (lines.length === 0 && /[^\w ]/.test(pattern)) lines = await find("--fixed-strings");
    return { ok: true, text: bounded(lines.join("\n"), context.room, "more-matches") || prompt("tools#no-matches") };
  },
});

/** Sorted by file, since ripgrep's threads finish in any order. */
function matches(found: string): string[] {
  return found
    .split("\n")
    .map((line) => line.split("\0", 2))
    .flatMap(([file = "", match]) => (match === undefined || isSecret(file) ? [] : [{ file: fromRoot(file), match }]))
    .sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file))
    .map(({ file, match }) => `${file}:${match.trimEnd()}`);
}
