// Cuts a reply into the blocks that may be edits. Which of them are is decided in text-edits.ts.
import { isBlank } from "./indentation.ts";

export interface Label {
  path?: string;
  /** The path was only mentioned in a sentence, which is no reason to create that file. */
  mentioned?: boolean;
}

export type Block = Label &
  (
    | { kind: "swap"; old: string; fresh: string }
    | { kind: "code"; language: string; code: string; closed: boolean }
    | { kind: "broken" }
  );

const LONGEST_LABEL = 300;
const FENCE = /^( {0,8})(`{3,}|~{3,})([^`]*)$/;
const [SEARCH, DIVIDER, REPLACE] = [/^ {0,8}<{5,9} ?SEARCH\b/, /^ {0,8}={5,9}\s*$/, /^ {0,8}>{5,9} ?REPLACE\b/];
const PATH = /^(?:[\w@.()[\]+-]*\/)*(?:[\w@.[\]+-]*\.[A-Za-z]\w{0,9}|Makefile|Dockerfile)$/;
const BARE_CODE =
  /^(?:(?:export |async |pub )*(?:def|function|func|fn) \w+ ?[(<]|(?:export )?const \w+ = |from [\w.]+ import )/;

export function blocksOf(reply: string): Block[] {
  const lines = reply.replaceAll("\r\n", "\n").split("\n");
  const blocks: Block[] = [];
  let label: Label = {};
  let aroundSwaps = false;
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
      const [old, fresh] = [joined(body.slice(0, divider)), joined(body.slice(divider + 1))];
      blocks.push(whole ? { kind: "swap", ...label, old, fresh } : { kind: "broken" });
      at = end;
    } else if (ticks && (aroundSwaps || opensSwap(lines.slice(at + 1, at + 4)))) {
      aroundSwaps = !aroundSwaps;
      label = { ...label, ...infoLabel(info) };
    } else if (ticks) {
      const end = closingFence(lines, at, ticks);
      const body = lines
        .slice(at + 1, end)
        .map((inner) => (inner.startsWith(margin) ? inner.slice(margin.length) : inner));
      const language = /^[\w+#]*/.exec(info.trim())?.[0].toLowerCase() ?? "";
      blocks.push(...fenced(body, language, { ...label, ...infoLabel(info) }, end < lines.length));
      [at, label] = [end, {}];
    } else if (line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      const end = seek(/^(?![ +\-@\\]|diff |index |new file |$)/, at);
      for (const hunk of hunks(lines.slice(at, end), {})) blocks.push(hunk);
      at = end - 1;
    } else if (!isBlank(line)) {
      label = labelOf(line);
    }
  }
  if (blocks.length > 0 || !BARE_CODE.test(reply.trimStart())) return blocks;
  return [{ kind: "code", language: "", code: joined(lines), closed: false }];
}

/** Whether a fence holds SEARCH blocks, by its first lines. The file's name may come first. */
function opensSwap(firstLines: string[]): boolean {
  return SEARCH.test(firstLines.find((line) => !labelOf(line).path && !isBlank(line)) ?? "");
}

function joined(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

/** A Markdown file brings fences of its own, which show by their languages. */
function closingFence(lines: string[], opening: number, ticks: string): number {
  let depth = 1;
  for (let at = opening + 1; at < lines.length; at++) {
    const [, , marks, info = ""] = FENCE.exec(lines[at] ?? "") ?? [];
    if (marks?.startsWith(ticks)) depth += isBlank(info) ? -1 : 1;
    if (depth === 0) return at;
  }
  return lines.length;
}

function fenced(body: string[], language: string, outer: Label, closed: boolean): Block[] {
  const [first = ""] = body;
  if (/^(diff|patch|udiff)$/.test(language) || /^(--- \S|diff --git |@@ )/.test(first))
    return closed ? hunks(body, outer) : [{ kind: "broken" }];
  const inner = labelOf(first.replace(/^\s*(\/\/|\/\*|<!--|--)|(\*\/|-->)\s{0,9}$/g, ""));
  const isLabel =
    inner.path &&
    !inner.mentioned &&
    !first.startsWith("#!") &&
    /\w\.\w/.test(inner.path) &&
    (!outer.path || outer.mentioned || outer.path === inner.path) &&
    (!/^\w+\.\w+$/.test(first) || /\.([jt]sx?|py|go|rs|java|c|cpp)$/.test(first));
  return [{ kind: "code", ...(isLabel ? inner : outer), language, code: joined(body.slice(isLabel ? 1 : 0)), closed }];
}

/** Each hunk of a unified diff as a swap. Models miscount, so its line numbers are not read. */
function hunks(lines: string[], outer: Label): Block[] {
  const parts: { label: Label; lines: string[] }[] = [{ label: outer, lines: [] }];
  for (let at = 0; at < lines.length; at++) {
    const [line = "", next = ""] = [lines[at], lines[at + 1]];
    if (line.startsWith("--- ") && next.startsWith("+++ ")) {
      parts.push({ label: { path: next.slice(4).split("\t")[0]?.trim().replace(/^b\//, "") }, lines: [] });
      at++;
    } else if (line.startsWith("@@")) parts.push({ label: parts.at(-1)?.label ?? outer, lines: [] });
    else if (!/^(diff --git |index \w+\.\.|new file mode |\\ No newline)/.test(line)) parts.at(-1)?.lines.push(line);
  }
  return parts
    .filter((part) => part.lines.some((line) => /^[+-]/.test(line)))
    .map(({ label, lines: all }) => {
      const body = all.slice(0, all.findLastIndex((line) => line !== "") + 1);
      const side = (other: string): string =>
        joined(body.filter((line) => !line.startsWith(other)).map((line) => line.replace(/^[ +-]/, "")));
      return label.path === "/dev/null"
        ? { kind: "broken" }
        : { kind: "swap", ...label, old: side("+"), fresh: side("-") };
    });
}

function infoLabel(info: string): Label {
  const path = info
    .slice(0, LONGEST_LABEL)
    .split(/[\s:="']+/)
    .find((word) => PATH.test(word));
  return path ? { path, mentioned: false } : {};
}

function labelOf(line: string): Label {
  if (line.length > LONGEST_LABEL) return {};
  const words = line
    .split(/[\s`*"':,#]+/)
    .map((word) => word.replace(/\.$/, ""))
    .filter((word) => /\w/.test(word));
  const [path, ...others] = new Set(words.filter((word) => PATH.test(word) && !/^(e\.g|i\.e|node\.js)$/i.test(word)));
  if (!path || others.length > 0) return {};
  const alone = words.every((word) => word === path || /^(file(name)?|path|new|updated|\d+)$/i.test(word));
  return { path, mentioned: !alone && !/\b(create|new file)\b/i.test(line) };
}
