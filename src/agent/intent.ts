// What a reply asks for, in whichever way the model put it.
import type { Reply } from "../core/chat.ts";
import { parseArguments } from "../core/json.ts";
import { prompt } from "../core/prompts.ts";
import { type Block, blocksOf } from "../edits/blocks.ts";
import type { ToolContext, ToolRequest } from "../tools/tool.ts";
import type { Mode } from "./mode.ts";
import { textCalls } from "./text-calls.ts";

export interface Intent {
  /** `answer` is plain text; `request` is text mode's READ or FIND; `unusable` has only a problem. */
  form: "calls" | "edits" | "request" | "answer" | "unusable";
  calls: (ToolRequest & { id?: string })[];
  /** What the history keeps of the reply's text. */
  text: string;
  /** What the model is told about the part that could not be used. */
  problem?: string;
  /** It tried to call a tool and could not, through no fault of the token limit. */
  malformed?: boolean;
  /** It only gave back code as the file has it. */
  copied?: boolean;
}

export interface Situation {
  mode: Mode;
  offered: string[];
  /** The files that a block with no name may mean, likeliest first. */
  focus: readonly string[];
  /** Whether a block may be an edit, and is no mere quotation. */
  mayEdit(block: Block): boolean;
  keepDocumentation?: boolean;
  context: ToolContext;
}

const MAX_CALLS = 64;
const MAX_REQUESTS = 4;
const REQUEST = /^[ `*]{0,4}(READ|FIND):? +`?([^`*\n]{1,300})[`* ]{0,4}$/gm;
const REQUEST_ALONE = /^(read):? +`?(\S{1,300}\.\w{1,9})`?$/gi;

export async function intentOf(reply: Reply, situation: Situation): Promise<Intent> {
  const { text } = reply;
  const complete = reply.end === "complete";
  const cutOff = prompt("agent#cut-off");
  const calling = (calls: Intent["calls"], prose: string, broken: boolean): Intent => ({
    form: calls.length > 0 ? "calls" : "unusable",
    calls: calls.slice(0, MAX_CALLS),
    text: prose,
    problem: broken || calls.length > MAX_CALLS ? cutOff : undefined,
    malformed: broken && complete,
  });

  if (reply.calls.length > 0) {
    const calls: Intent["calls"] = [];
    for (const { id, name, arguments: raw } of reply.calls) {
      const input = complete || raw.trim() ? parseArguments(raw) : undefined;
      if (input) calls.push({ id, name, arguments: input });
    }
    return calling(calls, text, calls.length < reply.calls.length);
  }

  const written = textCalls(text);
  const stranger = written.calls.find(({ name }) => !situation.offered.includes(name.toLowerCase()));
  if (stranger) {
    const problem = prompt("tools#no-tool", { name: stranger.name, names: situation.offered.join(", ") });
    const calls = written.calls.filter(({ name }) => situation.offered.includes(name.toLowerCase()));
    return { ...calling(calls, written.prose, true), problem };
  }
  if (written.calls.length > 0 || written.broken) return calling(written.calls, written.prose, written.broken);

  // A fence that the token limit left open holds only a part of the code.
  const blocks = blocksOf(text).filter(
    (block) => situation.mayEdit(block) && (complete || block.kind !== "code" || block.closed),
  );
  const edits = blocks.length > 0 ? await (await import("./text-edits.ts")).textEdits(blocks, situation) : undefined;
  if (edits?.calls.length) return { form: "edits", text, ...edits };
  const requests = situation.mode === "text" ? requestsIn(text) : [];
  if (requests.length > 0) return { form: "request", text, calls: requests };
  if (!complete) return { form: "unusable", text: text.slice(0, 200), calls: [], problem: cutOff };
  if (edits?.problem) return { form: "edits", text, ...edits };
  if (text.trim() === "") return { form: "unusable", text: "", calls: [], problem: prompt("agent#empty") };
  return { form: "answer", text, calls: [] };
}

function requestsIn(text: string): ToolRequest[] {
  return [...text.matchAll(REQUEST), ...(text.startsWith("READ") ? [] : text.trim().matchAll(REQUEST_ALONE))]
    .slice(0, MAX_REQUESTS)
    .map(([, verb, subject = ""]) => {
      if (verb === "FIND") return { name: "search", arguments: { pattern: subject.trim() } };
      const [, path = subject, start, end] = /^(\S+)[ :]\D{0,12}(\d+)\D{1,8}(\d+)/.exec(subject) ?? [];
      return { name: "read", arguments: { path, start, end } };
    });
}
