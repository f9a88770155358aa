import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { prompt } from "../core/prompts.ts";
import { clip } from "../core/text.ts";
import { plain, restore } from "../edits/bytes.ts";
import { syntaxErrors } from "../languages/syntax.ts";
import type { ResolvedPath } from "./places.ts";
import { inScope } from "./scope.ts";
import { Refusal, type ToolContext, type ToolResult } from "./tool.ts";

export interface TextFile extends ResolvedPath {
  bytes: Buffer;
  text: string;
}

const MAX_MEGABYTES = 32;

/** A file that is missing is empty. */
export function load(place: ResolvedPath): TextFile {
  if (place.kind === "folder") throw new Refusal("not-a-file", { path: place.path });
  if (place.kind === "missing") return { ...place, bytes: Buffer.alloc(0), text: "" };
  if (fs.statSync(place.location).size > MAX_MEGABYTES * 2 ** 20)
    throw new Refusal("too-large", { path: place.path, megabytes: MAX_MEGABYTES });
  const bytes = fs.readFileSync(place.location);
  if (bytes.subarray(0, 8000).includes(0)) throw new Refusal("binary", { path: place.path });
  return { ...place, bytes, text: plain(bytes.toString()) };
}

/** The one way in which a tool changes a file. */
export function save(file: TextFile, text: string, context: ToolContext): ToolResult {
  if (!inScope(file.path, context.scope))
    throw new Refusal("out-of-scope", { path: file.path, scope: context.scope.join(", ") });
  const exists = file.kind === "file";
  if (exists && text === file.text) throw new Refusal("already", { path: file.path });

  // A new inode, since the old one may be hard-linked to a file outside the site.
  const draft = path.join(path.dirname(file.location), `.${randomUUID()}.tmp`);
  fs.mkdirSync(path.dirname(draft), { recursive: true });
  try {
    fs.writeFileSync(draft, restore(file.bytes, text), { flag: "wx" });
    if (exists) fs.chmodSync(draft, fs.statSync(file.location).mode);
    fs.renameSync(draft, file.location);
  } finally {
    fs.rmSync(draft, { force: true });
  }

  const line = addedSyntaxError(file.path, file.text, text);
  if (line === undefined) return { ok: true, text: prompt("tools#saved", { path: file.path }) };
  const around = text.split("\n").slice(Math.max(0, line - 3), line + 2);
  const lines = clip(around.join("\n"), 600);
  return { ok: false, text: prompt("tools#syntax-error", { path: file.path, line, lines }) };
}

/** The line of a syntax error that `after` has and `before` had not. Grammars reject some valid code. */
export function addedSyntaxError(file: string, before: string, after: string): number | undefined {
  const now = syntaxErrors(file, after);
  if (now.length === 0) return undefined;
  const earlier = syntaxErrors(file, before);
  if (now.length <= earlier.length) return undefined;
  const [oldLines, newLines] = [before.split("\n"), after.split("\n")];
  const known = new Set(earlier.map(({ line }) => oldLines[line - 1]));
  return (now.find(({ line }) => !known.has(newLines[line - 1])) ?? now[0])?.line;
}
