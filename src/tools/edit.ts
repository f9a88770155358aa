// The `edit` and `write` tools.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { clip, listed } from "../core/text.ts";
import { encodeLike, normaliseText } from "../edits/encoding.ts";
import { dropsUnseenText, findPlaceholder, shareKept, stripLineNumbers } from "../edits/mistakes.ts";
import { closestLines, replace, replaceAfter } from "../edits/replace.ts";
import { findBySuffix, readTextFile, resolveExisting, resolvePath, type TextFile } from "./paths.ts";
import { inScope } from "./scope.ts";
import { defineTool, Refusal, type ToolContext, type ToolResult } from "./tool.ts";

const MAX_QUOTED_CHARS = 1500;
const CODE_FILE = /\.([cm]?[jt]sx?|py|go|rs|java|c|h|cc|cpp|hpp|rb|php|cs|kt|swift|sh|json)$/;

export const edit = defineTool({
  name: "edit",
  access: "write",
  schema: z.object({
    path: z.string(),
    old: z.string(),
    new: z.string(),
    replace_all: z.boolean().optional(),
    below: z.string().optional(),
  }),
  unlisted: ["replace_all", "below"],
  async run(input, context) {
    const [oldText, newText] = [normaliseText(input.old), normaliseText(input.new)];
    refusePlaceholder(oldText, newText);
    // Other agents create a file by replacing the empty string.
    if (oldText === "") {
      const file = await openForWrite(input.path, newText, context);
      if (file.text !== "") throw new Refusal("empty-old", { path: file.path });
      return save(file, newText, context);
    }
    const file = readTextFile(await resolveExisting(input.path, context));
    if (input.replace_all && file.text.includes(oldText))
      return save(file, file.text.split(oldText).join(newText), context);
    const result = replaceAfter(input.below, file.text, oldText, newText) ?? replace(file.text, oldText, newText);
    if (result.kind === "done") return save(file, result.text, context);

    const quote = (lines: string): string => clip(lines, Math.min(MAX_QUOTED_CHARS, context.maxChars));
    if (result.kind === "ambiguous") {
      const lines = file.text.split("\n");
      const around = (line: number): string => `${line}:\n${lines.slice(Math.max(0, line - 2), line + 1).join("\n")}`;
      throw new Refusal("ambiguous", { path: file.path, lines: quote(result.lines.map(around).join("\n")) });
    }
    const { line, lines } = closestLines(file.text, oldText);
    throw new Refusal(result.kind, { path: file.path, line, lines: quote(lines) });
  },
});

export const write = defineTool({
  name: "write",
  access: "write",
  schema: z.object({ path: z.string(), content: z.string(), append: z.boolean().optional() }),
  unlisted: ["append"],
  async run({ path, content, append }, context) {
    const file = await openForWrite(path, content, context);
    if (append) {
      const lineEnd = /[^\n]/.test(file.text.slice(-1)) && !/^\r?\n/.test(content) ? "\n" : "";
      return save(file, file.text + lineEnd + normaliseText(content), context);
    }
    const text = dropCopiedLineNumbers(normaliseText(content), file);
    refusePlaceholder(file.text, text);
    if (context.shown && dropsUnseenText(file.text, text, context.shown, context.readPaths.has(file.path)))
      throw new Refusal("unseen", { path: file.path });
    return save(file, keepFinalNewline(file.text, text), context);
  },
});

/** Creating util.ts when src/util.ts exists is taken for a mistake, unless the path starts with "./". */
async function openForWrite(name: string, content: string, context: ToolContext): Promise<TextFile> {
  const target = resolvePath(name, context);
  const others = target.kind === "missing" && !/^\.?\//.test(name) ? await findBySuffix(target.path, context) : [];
  if (others[0] === undefined) return readTextFile(target);
  const meant = readTextFile(resolvePath(others[0], context));
  if (others.length === 1 && meant.text !== "" && shareKept(meant.text, content) > 0.5) return meant;
  throw new Refusal("stray", { path: target.path, files: listed(others) });
}

function save(file: TextFile, text: string, { scope }: ToolContext): ToolResult {
  const { path, absolute, kind } = file;
  if (!inScope(path, scope)) throw new Refusal("out-of-scope", { path, scope: scope.join(", ") });
  if (kind === "file" && text === file.text) throw new Refusal("already", { path });

  // Write a new inode under a random name: the old one may be a hard link to a file outside the site.
  const temporary = join(dirname(absolute), `.${randomUUID()}.tmp`);
  fs.mkdirSync(dirname(absolute), { recursive: true });
  try {
    fs.writeFileSync(temporary, encodeLike(file.bytes, text), { flag: "wx" });
    if (kind === "file") fs.chmodSync(temporary, fs.statSync(absolute).mode);
    fs.renameSync(temporary, absolute);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
  return { ok: true, text: prompt("tools#saved", { path }), change: { path, before: file.text, after: text } };
}

function refusePlaceholder(before: string, after: string): void {
  const remark = findPlaceholder(before, after);
  if (remark) throw new Refusal("elided", { remark });
}

/** Data may start each line with a number. Code does not, and nor does a rewrite of a file that had none. */
function dropCopiedLineNumbers(text: string, file: TextFile): string {
  const stripped = stripLineNumbers(text);
  if (stripped?.first !== 1) return text;
  const wereCopied = file.text !== "" && shareKept(file.text, stripped.text) > shareKept(file.text, text);
  return wereCopied || CODE_FILE.test(file.path) ? stripped.text : text;
}

/** A file keeps its final newline, or its lack of one, unless that is all that the write changes. */
function keepFinalNewline(before: string, after: string): string {
  const body = (text: string): string => text.replace(/\n$/, "");
  if (before === "" || after === "" || body(before) === body(after)) return after;
  return body(after) + (before.endsWith("\n") ? "\n" : "");
}
