// Works out what a reply asks for, however the model wrote it, and when enough of it has arrived.
import type { Reply } from "../core/chat.ts";
import { parseArguments } from "../core/json.ts";
import { prompt } from "../core/prompts.ts";
import { BEGIN_PATCH, type Block, parseBlocks } from "../edits/blocks.ts";
import type { EditContext, TextEdits } from "../edits/text-edits.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { readTextFile, resolveExisting } from "../tools/paths.ts";
import type { ToolContext, ToolRequest } from "../tools/tool.ts";
import { parseTextCalls } from "./text-calls.ts";

export interface ParsedReply extends Omit<TextEdits, "calls"> {
  /** `answer` is plain text. `request` is text mode's READ or FIND. `unusable` has only a `problem`. */
  form: "calls" | "edits" | "request" | "answer" | "unusable";
  calls: (ToolRequest & { id?: string })[];
  /** What the history keeps of the reply's text. */
  text: string;
  /** A tool call was invalid, and the token limit was not the cause. */
  malformed?: boolean;
}

interface ReplyContext extends Omit<EditContext, "open">, Pick<ToolContext, "site" | "signal"> {
  mode: "tools" | "text";
  toolNames: string[];
  /** False for a block that is only a quotation. */
  mayBeEdit(block: Block): boolean;
}

const MAX_CALLS = 64;
const MAX_REQUESTS = 4;
const REQUEST = /^[ `*]{0,4}(READ|FIND):? +`?([^`*\n]{1,300})[`* ]{0,4}$/gm;
const REQUEST_ALONE = /^(read):? +`?(\S{1,300}\.\w{1,9})`?$/gi;
/** A streaming reply is checked again after this many more characters, or a twentieth more if it is long. */
const RECHECK_CHARS = 12;
const MAX_TRAILING_PROSE = 80;
const DEFINES = /\b(def|function|func|fn) |=>/;
const EXPLANATION =
  /\b(example usage|usage example|you can (now )?(test|use|run|call)|to test (this|the|it)|test cases?:)|^\W{0,4}(explanation|output|usage)\W{0,4}$/im;
const MORE_TO_COME = /```|<{5}|\b(also|next|instead)\b/i;
const FILE_NAME = /[\w/.-]{1,200}\.[a-z]{1,4}\b(?!\()/g;

export async function parseReply(reply: Reply, context: ReplyContext): Promise<ParsedReply> {
  const { text } = reply;
  const complete = reply.end === "complete";
  const cutOff = prompt("agent#cut-off");
  const asCalls = (calls: ParsedReply["calls"], prose: string, broken: boolean): ParsedReply => ({
    form: calls.length > 0 ? "calls" : "unusable",
    calls: calls.slice(0, MAX_CALLS),
    text: prose,
    problem: broken || calls.length > MAX_CALLS ? cutOff : undefined,
    malformed: broken && complete,
  });

  if (reply.calls.length > 0) {
    const calls: ParsedReply["calls"] = [];
    for (const { id, name, arguments: raw } of reply.calls) {
      if (!complete && !raw.trim()) continue;
      // Models that were trained with a free-form patch tool send the patch without JSON around it.
      const input = raw.trimStart().startsWith(BEGIN_PATCH) ? { input: raw } : parseArguments(raw);
      if (input) calls.push({ id, name, arguments: input });
    }
    const broken = calls.length < reply.calls.length;
    // A patch in the text of a reply that only calls `finish` is the work, not a description of it.
    for (const block of calls.every(({ name }) => name === "finish") ? parseBlocks(text).reverse() : [])
      if (block.kind === "patch" && context.mayBeEdit(block))
        calls.unshift({ name: "apply_patch", arguments: { input: block.text } });
    return asCalls(calls, text, broken);
  }

  const inText = parseTextCalls(text);
  const isKnown = ({ name }: ToolRequest): boolean =>
    [...context.toolNames, "apply_patch"].includes(name.toLowerCase());
  const unknown = inText.calls.find((call) => !isKnown(call));
  if (unknown) {
    const problem = prompt("tools#no-tool", { name: unknown.name, names: context.toolNames.join(", ") });
    return { ...asCalls(inText.calls.filter(isKnown), inText.prose, true), problem };
  }
  if (inText.calls.length > 0 || inText.broken) return asCalls(inText.calls, inText.prose, inText.broken);

  // A fence that the token limit left open holds only a part of the code.
  const blocks = parseBlocks(text).filter(
    (block) => context.mayBeEdit(block) && (complete || block.kind !== "code" || block.closed),
  );
  const edits = blocks.length > 0 ? await blocksToEdits(blocks, context) : undefined;
  if (edits?.calls.length) return { form: "edits", text, ...edits };
  const requests = context.mode === "text" ? parseRequests(text) : [];
  if (requests.length > 0) return { form: "request", text, calls: requests };
  if (!complete) return { form: "unusable", text: text.slice(0, 200), calls: [], problem: cutOff };
  if (edits?.problem) return { form: "edits", text, ...edits };
  if (text.trim() === "") return { form: "unusable", text: "", calls: [], problem: prompt("agent#empty") };
  return { form: "answer", text, calls: [] };
}

async function blocksToEdits(blocks: Block[], context: ReplyContext): Promise<TextEdits> {
  const { textEdits } = await import("../edits/text-edits.ts");
  // A file that cannot be opened is refused, with the reason, when the call runs.
  const open: EditContext["open"] = (name) =>
    resolveExisting(name, context)
      .then(readTextFile)
      .catch(() => undefined);
  return textEdits(blocks, { ...context, open });
}

function parseRequests(text: string): ToolRequest[] {
  return [...text.matchAll(REQUEST), ...(text.startsWith("READ") ? [] : text.trim().matchAll(REQUEST_ALONE))]
    .slice(0, MAX_REQUESTS)
    .map(([, verb, subject = ""]) => {
      if (verb === "FIND") return { name: "search", arguments: { pattern: subject.trim() } };
      const [, path = subject, start, end] = /^(\S+)[ :]\D{0,12}(\d+)\D{1,8}(\d+)/.exec(subject) ?? [];
      return { name: "read", arguments: { path, start, end } };
    });
}

/**
 * For `ChatRequest.enough`: true once a reply has given an edit, and has gone on to talk about it. Some models quote
 * the faulty code and explain it at length before they fix it, so `needsNewCode` waits for code not in `shown`.
 */
export function enoughAfterEdit(shown: readonly string[], needsNewCode: boolean): (text: string) => boolean {
  let checkedAt = 0;
  const isNew = (line: string): boolean =>
    !shown.some((source) => source.includes(line.replace(/(#|\/\/).*/, "").trim()));
  return (text) => {
    if (text.length >= checkedAt && text.length < checkedAt + Math.max(RECHECK_CHARS, checkedAt / 20)) return false;
    checkedAt = text.length;
    const end = text.lastIndexOf("\n```\n");
    const after = text.slice(end + 5);
    if (end < 0 || MORE_TO_COME.test(after) || (after.length < MAX_TRAILING_PROSE && !EXPLANATION.test(after)))
      return false;
    if (after.match(FILE_NAME)?.some((name) => !isTestPath(name) && !text.slice(0, end).includes(name))) return false;
    const last = parseBlocks(text).at(-1);
    if (last?.kind !== "code") return last?.kind === "replace";
    return last.closed && DEFINES.test(last.code) && (!needsNewCode || last.code.split("\n").some(isNew));
  };
}

/** For a reply that is to be one piece of code and nothing else. */
export function enoughAfterFence(text: string): boolean {
  return text.trimEnd().endsWith("\n```") && text.split("```").length === 3;
}
