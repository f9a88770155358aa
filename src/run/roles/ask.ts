import type * as z from "zod";
import type { ModelIdentity, Reply } from "../../core/chat.ts";
import { prompt } from "../../core/prompts.ts";
import { paragraphs } from "../../core/text.ts";
import { askWithRetry, describeSchema } from "../../models/structured.ts";
import { QuoteSource, quotedLines, quotesIn } from "../../review/findings.ts";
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

class NoAnswer extends Error {}

/**
 * One question, in a fresh conversation with no tools that edit. What a command changes stays in `workspace`. With a
 * `schema` the answer is a value, and is asked for once more if it does not fit. Throws what a conversation throws.
 */
export async function askRole<Value = string>(
  run: RunContext,
  workspace: Workspace,
  speaker: Speaker,
  question: string,
  schema?: z.ZodType<Value>,
): Promise<RoleAnswer<Value>> {
  const system = paragraphs(speaker.system, schema && prompt("roles#output", { shape: describeSchema(schema) }));
  const access = speaker.access === "write" ? "exec" : speaker.access;
  const conversation = startConversation(run, workspace, { ...speaker, system, access });

  async function send(text = question): Promise<Pick<Reply, "text" | "end">> {
    const ending = await conversation.send(text);
    if (ending.kind === "stuck") throw new NoAnswer(`It got stuck: ${ending.why}`);
    const said = "summary" in ending ? ending.summary.trim() : "";
    if (ending.kind === "blocked") throw new NoAnswer(`It gave up: ${said}`);
    if (!said && !schema) throw new NoAnswer("It gave an empty answer.");
    return { text: said, end: "complete" };
  }

  try {
    const { value, fault } = schema ? await askWithRetry(send, schema) : { value: (await send()).text as Value };
    if (fault) throw new NoAnswer(`It was asked twice. ${fault}`);
    const { models, sources } = conversation;
    const seen = sources.map((text) => new QuoteSource([text]));
    const quotes = collectQuotes(value).slice(0, MAX_QUOTES);
    const ungrounded = quotes.filter((one) => !seen.some((text) => text.holds(one)));
    return { answer: value, models, sources, ungrounded };
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return { failure: error.message, models: conversation.models, sources: conversation.sources, ungrounded: [] };
  }
}

/** The code in every text of an answer, and the whole of each field named `quote`. */
function collectQuotes(value: unknown, key = ""): string[] {
  if (typeof value === "string") return /^quotes?$/.test(key) ? quotedLines(value) : quotesIn(value);
  if (Array.isArray(value)) return value.flatMap((item) => collectQuotes(item, key));
  return Object.entries(value ?? {}).flatMap(([name, inner]) => collectQuotes(inner, name));
}
