import * as z from "zod";
import { clip, listed } from "../core/text.ts";
import { plain } from "../edits/bytes.ts";
import { closest, replace } from "../edits/replace.ts";
import { elision, shareKept, unnumbered } from "../edits/slips.ts";
import { load, save, type TextFile } from "./files.ts";
import { locate, locateExisting, namesakes } from "./places.ts";
import { defineTool, Refusal, type ToolContext } from "./tool.ts";

const MAX_QUOTED = 1500;
const CODE = /\.([cm]?[jt]sx?|py|go|rs|java|c|h|cc|cpp|hpp|rb|php|cs|kt|swift|sh|json)$/;

export const edit = defineTool({
  name: "edit",
  access: "write",
  schema: z.object({ path: z.string(), old: z.string(), new: z.string() }),
  async run(input, context) {
    const [old, fresh] = [plain(input.old), plain(input.new)];
    // Other agents create a file by replacing nothing.
    const file =
      old === "" ? await target(input.path, fresh, context) : load(await locateExisting(input.path, context));
    if (old === "" && file.text !== "") throw new Refusal("empty-old", { path: file.path });
    refuseElision(old, fresh);
    const result = old === "" ? ({ kind: "done", text: fresh } as const) : replace(file.text, old, fresh);
    if (result.kind === "done") return { ...save(file, result.text, context), written: input.new };

    const quote = (lines: string): string => clip(lines, Math.min(MAX_QUOTED, context.room));
    if (result.kind === "ambiguous") {
      const lines = file.text.split("\n");
      const around = (line: number): string => `${line}:\n${lines.slice(Math.max(0, line - 2), line + 1).join("\n")}`;
      throw new Refusal("ambiguous", { path: file.path, lines: quote(result.lines.map(around).join("\n")) });
    }
    const { line, lines } = closest(file.text, old);
    throw new Refusal(result.kind, { path: file.path, line, lines: quote(lines) });
  },
});

export const write = defineTool({
  name: "write",
  access: "write",
  schema: z.object({ path: z.string(), content: z.string() }),
  async run({ path, content }, context) {
    const file = await target(path, content, context);
    const text = withoutNumbers(plain(content), file);
    refuseElision(file.text, text);
    return { ...save(file, endingLike(file.text, text), context), written: content };
  },
});

/** The file to write. A new one that has a namesake deeper down is a slip, unless its path starts with "./". */
async function target(name: string, content: string, context: ToolContext): Promise<TextFile> {
  const place = locate(name, context);
  const others = place.kind === "missing" && !/^\.?\//.test(name) ? await namesakes(place, context) : [];
  if (others[0] === undefined) return load(place);
  const meant = load(locate(others[0], context));
  if (others.length === 1 && meant.text !== "" && shareKept(meant.text, content) > 0.5) return meant;
  throw new Refusal("stray", { path: place.path, files: listed(others) });
}

function refuseElision(before: string, after: string): void {
  const remark = elision(before, after);
  if (remark) throw new Refusal("elided", { remark });
}

/** Data may well start each line with a number. Code does not, and nor does a rewrite of a file that had none. */
function withoutNumbers(text: string, file: TextFile): string {
  const bare = unnumbered(text);
  if (bare?.first !== 1) return text;
  const copied = file.text !== "" && shareKept(file.text, bare.text) > shareKept(file.text, text);
  return copied || CODE.test(file.path) ? bare.text : text;
}

/** A file keeps its final newline, or its lack of one, unless that is all that the write changes. */
function endingLike(before: string, after: string): string {
  const body = (text: string): string => text.replace(/\n$/, "");
  if (before === "" || after === "" || body(before) === body(after)) return after;
  return body(after) + (before.endsWith("\n") ? "\n" : "");
}
