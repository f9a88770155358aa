import type * as z from "zod";
import type { ModelIdentity } from "../../core/chat.ts";
import { prompt } from "../../core/prompts.ts";
import { paragraphs } from "../../core/text.ts";
import { readAnswer, shapeOf } from "../../models/structured.ts";
import { QuoteSource, quotedLines, quotesIn } from "../../review/grounding.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Speaker, startConversation } from "../converse.ts";
import type { RunContext } from "../record.ts";

export interface RoleAnswer<Value> {
  /** Undefined when there is a `failure`. */
  answer?: Value;
  failure?: string;
  /** The code that the answer quotes and the model never saw. */
  ungrounded: string[];
  /** Who really answered. */
  models: ModelIdentity[];
  /** Each text that the model was sent. */
  sources: string[];
}

const MAX_QUOTES = 500;

/**
 * One question, in a fresh conversation with no tools that edit. What a command changes stays in `workspace`. With a
 * `schema` the answer is a value, and is asked for once more if it does not fit. Throws what a conversation throws.
 */
export async function askRole<Value = string>(
  run: RunContext,
  workspace: Workspace,
  part: Speaker,
  question: string,
  schema?: z.ZodType<Value>,
): Promise<RoleAnswer<Value>> {
  const system = paragraphs(part.system, schema && prompt("roles#output", { shape: shapeOf(schema) }));
  const access = part.access === "write" ? "exec" : part.access;
  const conversation = startConversation(run, workspace, { ...part, system, access });

  async function ask(text: string, mayRetry: boolean): Promise<Pick<RoleAnswer<Value>, "answer" | "failure">> {
    const ending = await conversation.send(text);
    if (ending.kind === "stuck") return { failure: `It got stuck: ${ending.why}` };
    const said = "summary" in ending ? ending.summary.trim() : "";
    if (ending.kind === "blocked") return { failure: `It gave up: ${said}` };
    if (!schema) return said ? { answer: said as Value } : { failure: "It gave an empty answer." };
    const { value, fault } = readAnswer({ text: said, end: "complete" }, schema);
    if (fault === undefined) return { answer: value };
    return mayRetry ? ask(prompt("review#retry", { fault }), false) : { failure: `It was asked twice. ${fault}` };
  }

  try {
    const reply = await ask(question, true);
    const { models, sources } = conversation;
    const seen = sources.map((text) => new QuoteSource([text]));
    const quotes = quotesOf(reply.answer).slice(0, MAX_QUOTES);
    return { ...reply, models, sources, ungrounded: quotes.filter((quote) => !seen.some((one) => one.holds(quote))) };
  } finally {
    await conversation.close();
  }
}

/** The code in every text of an answer, and the whole of each field named `quote`. */
function quotesOf(value: unknown, key = ""): string[] {
  if (typeof value === "string") return /^quotes?$/.test(key) ? quotedLines(value) : quotesIn(value);
  if (Array.isArray(value)) return value.flatMap((item) => quotesOf(item, key));
  return Object.entries(value ?? {}).flatMap(([name, inner]) => quotesOf(inner, name));
}
