// Splits a reply into the blocks that may be edits. text-edits.ts decides which of them are.
import { dirname } from "node:path";
import { shellQuote } from "../core/text.ts";
import { findLanguage } from "../languages/table.ts";
import { isBlank } from "./indentation.ts";

// Parses the two patch formats that models write: unified diffs, and OpenAI's `*** Begin Patch`.

/** An edit as a tool call, so that it passes the same checks as any other call. */
export interface EditCall {
  name: "edit" | "write" | "shell" | "apply_patch";
  arguments: Record<string, unknown>;
}

interface Hunk {
  path?: string;
  oldText: string;
  newText: string;
}

export const BEGIN_PATCH = "*** Begin Patch";
const PATCH_BODY = /\*\*\* Begin Patch\s*\n(\*\*\* .*?)^\*\*\* End Patch/gms;
const FILE_SECTION = /^\*\*\* (Add|Update|Delete) File: *(.*\S) *\n(?:\*\*\* Move to: *(.*\S) *\n)?/;

/** The calls that carry out a `*** Begin Patch` text. None if any part of it is cut off or malformed. */
export function parsePatch(patch: string): EditCall[] {
  if (patch.lastIndexOf("*** End Patch") < patch.lastIndexOf(BEGIN_PATCH)) return [];
  const bodies = [...patch.replaceAll("\r\n", "\n").matchAll(PATCH_BODY)].map(([, body]) => body).join("");
  const files = bodies.split(/^(?=\*\*\* \w+ File:)/m).map(parseFileSection);
  return files.some((calls) => calls.length === 0) ? [] : files.flat();
}

function parseFileSection(section: string): EditCall[] {
  const [header = "", action, path = "", movedTo] = FILE_SECTION.exec(section) ?? [];
  const body = section.slice(header.length).replace(/^\*\*\* End of File\n/gm, "");
  const shell = (command: string): EditCall => ({ name: "shell", arguments: { command } });
  if (!action || (action === "Add" ? /^[^+\n]/m : /^[^ +\-@\n]/m).test(body)) return [];
  if (action === "Delete") return [shell(`rm -- ${shellQuote(path)}`)];
  if (action === "Add") return [{ name: "write", arguments: { path, content: body.replace(/^\+/gm, "") } }];

  const calls: EditCall[] = [];
  for (const text of body.split(/^(?=@@)/m)) {
    const lines = text.split("\n");
    // The text after @@ names a line above the hunk, such as its function's signature.
    const below = lines[0]?.startsWith("@@") ? lines.shift()?.replace(/^@@( -\d[^@]*@@)?/, "") : undefined;
    const hunk = parseHunk(lines);
    if (hunk && !hunk.oldText && !below?.trim())
      calls.push({ name: "write", arguments: { path, content: hunk.newText, append: true } });
    else if (hunk) calls.push({ name: "edit", arguments: { path, old: hunk.oldText, new: hunk.newText, below } });
  }
  if (!movedTo || movedTo === path) return calls;
  const [from, to, folder] = [path, movedTo, dirname(movedTo)].map(shellQuote);
  return [...calls, shell(`test ! -e ${to} && mkdir -p -- ${folder} && mv -- ${from} ${to}`)];
}

/** The hunks of a unified diff. Models miscount, so line numbers are not read. */
function parseUnifiedDiff(lines: string[]): Hunk[] {
  const parts: { path?: string; lines: string[] }[] = [{ lines: [] }];
  for (let at = 0; at < lines.length; at++) {
    const [line = "", next = ""] = [lines[at], lines[at + 1]];
    if (line.startsWith("--- ") && next.startsWith("+++ ")) {
      parts.push({ path: next.slice(4).split("\t")[0]?.trim().replace(/^b\//, ""), lines: [] });
      at++;
    } else if (line.startsWith("@@")) parts.push({ path: parts.at(-1)?.path, lines: [] });
    else if (!/^(diff --git |index \w+\.\.|new file mode |\\ No newline)/.test(line)) parts.at(-1)?.lines.push(line);
  }
  return parts.flatMap((part) => parseHunk(part.lines, part.path) ?? []);
}

function parseHunk(lines: string[], path?: string): Hunk | undefined {
  if (!lines.some((line) => /^[+-]/.test(line))) return undefined;
  const body = lines.slice(0, lines.findLastIndex((line) => line !== "") + 1);
  const without = (sign: string): string =>
    body.flatMap((line) => (line.startsWith(sign) ? [] : `${line.replace(/^[ +-]/, "")}\n`)).join("");
  return { path, oldText: without("+"), newText: without("-") };
}

/** The file that the text around a block names. */
interface Label {
  path?: string;
  /** The path was only mentioned in a sentence, which is no reason to create that file. */
  mentioned?: boolean;
}

export type Block = Label &
  (
    | { kind: "replace"; oldText: string; newText: string }
    | { kind: "patch"; text: string }
    | { kind: "code"; language: string; code: string; closed: boolean }
    | { kind: "broken" }
  );

const MAX_LABEL_CHARS = 300;
const FENCE = /^( {0,8})(`{3,}|~{3,})([^`]*)$/;
const [SEARCH, DIVIDER, REPLACE] = [/^ {0,8}<{5,9} ?SEARCH\b/, /^ {0,8}={5,9}\s*$/, /^ {0,8}>{5,9} ?REPLACE\b/];
const PATH = /^(?:[\w@.()[\]+-]*\/)*(?:[\w@.[\]+-]*\.[A-Za-z]\w{0,9}|Makefile|Dockerfile)$/;
const BARE_CODE =
  /^(?:(?:export |async |pub )*(?:def|function|func|fn) \w+ ?[(<]|(?:export )?const \w+ = |from [\w.]+ import )/;

export function parseBlocks(reply: string): Block[] {
  const lines = reply.replaceAll("\r\n", "\n").split("\n");
  const blocks: Block[] = [];
  let label: Label = {};
  let inWrapperFence = false;
  const seek = (pattern: RegExp, from: number): number => {
    let at = from;
    while (at < lines.length && !pattern.test(lines[at] ?? "")) at++;
    return at;
  };

  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const [, margin = "", ticks, info = ""] = FENCE.exec(line) ?? [];
    if (SEARCH.test(line)) {
      const end = seek(REPLACE, at);
      const body = lines.slice(at + 1, end);
      const divider = body.findIndex((inner) => DIVIDER.test(inner));
      const whole = end < lines.length && body.filter((inner) => DIVIDER.test(inner)).length === 1;
      const [oldText, newText] = [joinLines(body.slice(0, divider)), joinLines(body.slice(divider + 1))];
      blocks.push(whole ? { kind: "replace", ...label, oldText, newText } : { kind: "broken" });
      at = end;
    } else if (line.startsWith(BEGIN_PATCH)) {
      const end = seek(/^\*\*\* End Patch/, at);
      blocks.push({ kind: "patch", text: joinLines(lines.slice(at, end + 1)) });
      at = end;
    } else if (ticks && (inWrapperFence || isWrapperFence(lines.slice(at + 1, at + 4)))) {
      inWrapperFence = !inWrapperFence;
      label = { ...label, ...findFenceLabel(info) };
    } else if (ticks) {
      const end = findClosingFence(lines, at, ticks);
      const body = lines
        .slice(at + 1, end)
        .map((inner) => (inner.startsWith(margin) ? inner.slice(margin.length) : inner));
      const language = /^[\w+#]*/.exec(info.trim())?.[0].toLowerCase() ?? "";
      blocks.push(...parseFence(body, language, { ...label, ...findFenceLabel(info) }, end < lines.length));
      [at, label] = [end, {}];
    } else if (line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      const end = seek(/^(?![ +\-@\\]|diff |index |new file |$)/, at);
      for (const hunk of diffBlocks(lines.slice(at, end), {})) blocks.push(hunk);
      at = end - 1;
    } else if (!isBlank(line)) {
      label = findLabel(line);
    }
  }
  if (blocks.length > 0 || !BARE_CODE.test(reply.trimStart())) return blocks;
  return [{ kind: "code", language: "", code: joinLines(lines), closed: false }];
}

/** Whether a fence only wraps SEARCH blocks or a patch. A file name or an `apply_patch` command may come first. */
function isWrapperFence(firstLines: string[]): boolean {
  const first = firstLines.find((line) => !findLabel(line).path && !/^\s*($|apply_patch\b)/.test(line)) ?? "";
  return SEARCH.test(first) || first.startsWith(BEGIN_PATCH);
}

function joinLines(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

/** A fenced Markdown file has fences of its own. An inner opening fence is recognised by its language tag. */
function findClosingFence(lines: string[], opening: number, ticks: string): number {
  let depth = 1;
  for (let at = opening + 1; at < lines.length; at++) {
    const [, , marks, info = ""] = FENCE.exec(lines[at] ?? "") ?? [];
    if (marks?.startsWith(ticks)) depth += isBlank(info) ? -1 : 1;
    if (depth === 0) return at;
  }
  return lines.length;
}

function parseFence(body: string[], language: string, outer: Label, closed: boolean): Block[] {
  const [first = ""] = body;
  if (/^(diff|patch|udiff)$/.test(language) || /^(--- \S|diff --git |@@ )/.test(first))
    return closed ? diffBlocks(body, outer) : [{ kind: "broken" }];
  const inner = findLabel(first.replace(/^\s*(\/\/|\/\*|<!--|--)|(\*\/|-->)\s{0,9}$/g, ""));
  const isLabel =
    inner.path &&
    !inner.mentioned &&
    !first.startsWith("#!") &&
    /\w\.\w/.test(inner.path) &&
    (!outer.path || outer.mentioned || outer.path === inner.path) &&
    (!/^\w+\.\w+$/.test(first) || findLanguage(first) !== undefined);
  return [
    { kind: "code", ...(isLabel ? inner : outer), language, code: joinLines(body.slice(isLabel ? 1 : 0)), closed },
  ];
}

function diffBlocks(lines: string[], outer: Label): Block[] {
  return parseUnifiedDiff(lines).map(({ path, ...texts }) =>
    path === "/dev/null" ? { kind: "broken" } : { kind: "replace", ...(path ? { path } : outer), ...texts },
  );
}

function findFenceLabel(info: string): Label {
  const path = info
    .slice(0, MAX_LABEL_CHARS)
    .split(/[\s:="']+/)
    .find((word) => PATH.test(word));
  return path ? { path, mentioned: false } : {};
}

function findLabel(line: string): Label {
  if (line.length > MAX_LABEL_CHARS) return {};
  const words = line
    .split(/[\s`*"':,#]+/)
    .map((word) => word.replace(/\.$/, ""))
    .filter((word) => /\w/.test(word));
  const [path, ...others] = new Set(words.filter((word) => PATH.test(word) && !/^(e\.g|i\.e|node\.js)$/i.test(word)));
  if (!path || others.length > 0) return {};
  const alone = words.every((word) => word === path || /^(file(name)?|path|new|updated|\d+)$/i.test(word));
  return { path, mentioned: !alone && !/\b(create|new file)\b/i.test(line) };
}
