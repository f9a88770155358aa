// Parses the two patch formats that models write: unified diffs, and OpenAI's `*** Begin Patch`.
import { dirname } from "node:path";
import { shellQuote } from "../core/text.ts";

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
export function parseUnifiedDiff(lines: string[]): Hunk[] {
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
