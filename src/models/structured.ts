import { jsonrepair } from "jsonrepair";
import * as z from "zod";
import type { ChatRequest, JsonSchema, Message, Model, Reply } from "../core/chat.ts";
import { orUndefined } from "../core/errors.ts";
import { endOfJson, tryJson } from "../core/json.ts";
import { prompt } from "../core/prompts.ts";
import { clip } from "../core/text.ts";

export interface Question<Value> {
  /** Servers do not show the schema to the model, so these must: see `describeSchema`. */
  messages: Message[];
  /** Limits given as `.meta({ maxLength })` bind a server's decoding, and do not reject a reply. */
  schema: z.ZodType<Value>;
  signal: AbortSignal;
  /** For the answer. Thinking gets room beyond it. */
  maxTokens?: number;
  /** What to tell the model about an answer that is well formed and still unusable. */
  check?: (value: Value) => string | undefined;
}

type ReplyText = Pick<Reply, "text" | "end">;
type Parsed<Value> = { value: Value; fault?: undefined } | { value?: undefined; fault: string };

/** `wellFormed` tells whether the first reply fitted the schema. */
export type Answer<Value> = Parsed<Value> & { wellFormed: boolean };

/** How much of a bad reply is shown back to the model. */
export const RETRY_CHARS = 900;
const MAX_CANDIDATES = 20;
const THINKING_TOKENS = 12_000;
/** Generous, so that no answer within its tokens is cut. */
const MAX_CHARS_PER_TOKEN = 5;
const AFTER_A_LOOP = { temperature: 0.6, seed: 1 };
const LOOP_CAVEAT = `The model looped under greedy decoding, so it was asked at temperature ${AFTER_A_LOOP.temperature}.`;

/** Reads a value from what `send` returns. If that is unusable, calls `send` once more, with a correction to pass on. */
export async function askWithRetry<Value>(
  send: (correction?: string) => Promise<ReplyText>,
  schema: z.ZodType<Value>,
  check?: Question<Value>["check"],
): Promise<Answer<Value>> {
  const checked = (parsed: Parsed<Value>): Parsed<Value> => {
    const fault = parsed.fault === undefined ? check?.(parsed.value) : undefined;
    return fault === undefined ? parsed : { fault };
  };
  const first = readAnswer(await send(), schema);
  const { fault } = checked(first);
  const last = fault === undefined ? first : checked(readAnswer(await send(prompt("review#retry", { fault })), schema));
  return { ...last, wellFormed: first.fault === undefined };
}

/** `askWithRetry` on a model, with greedy decoding. Throws what `model.chat` throws. */
export async function askFor<Value>(
  model: Model,
  { messages, schema, signal, maxTokens, check }: Question<Value>,
): Promise<Answer<Value> & { replies: Reply[] }> {
  const limit = maxTokens && maxTokens + THINKING_TOKENS;
  const request: ChatRequest = { messages, schema: toJsonSchema(schema), sampling: "greedy", maxTokens: limit, signal };
  const replies: Reply[] = [];
  async function send(correction = ""): Promise<Reply> {
    const [first] = replies;
    if (first?.end === "looping") request.sampling = AFTER_A_LOOP;
    else if (first) {
      const said = clip(first.text.trim(), RETRY_CHARS) || "…";
      request.messages = [...messages, { role: "assistant", content: said }, { role: "user", content: correction }];
    }
    // The server's limit includes thinking, so the answer's own is kept here. The retry gets twice as much.
    const maxChars = (maxTokens ?? Infinity) * MAX_CHARS_PER_TOKEN * (first ? 2 : 1);
    const reply = await model.chat({ ...request, enough: (text) => text.length > maxChars });
    const end = reply.end === "complete" && reply.text.length > maxChars ? "length" : reply.end;
    const caveats = first?.end === "looping" ? [...reply.caveats, LOOP_CAVEAT] : reply.caveats;
    replies.push({ ...reply, end, caveats });
    return { ...reply, end };
  }
  return { ...(await askWithRetry(send, schema, check)), replies };
}

/** The one JSON object in a reply that fits the schema. Repair would invent the end of a reply that was cut off. */
export function readAnswer<Value>(reply: ReplyText, schema: z.ZodType<Value>): Parsed<Value> {
  const { objects, open } = findObjects(reply.text);
  if (reply.end !== "complete" || open) return { fault: prompt("review#cut-off") };
  const results = objects
    .slice(0, MAX_CANDIDATES)
    .map(parseOrRepair)
    .map((object) => schema.safeParse(object));
  const values = results.flatMap((result) => (result.success ? [result.data] : []));
  const differ = new Set(values.map((value) => JSON.stringify(value))).size > 1;
  if (differ || objects.length > MAX_CANDIDATES) return { fault: prompt("review#many-answers") };
  // An object after the answer may be the real one, malformed.
  const last = results.at(-1);
  if (!last) return { fault: prompt("review#no-json") };
  if (last.success) return { value: last.data };
  const issues = last.error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".")}: ${message}`);
  return { fault: prompt("review#wrong-shape", { issues: issues.join("; ") }) };
}

/** A schema as a model reads it best, such as `{"steps":[string],"risk":"low"|"high"}`. */
export function describeSchema(schema: z.ZodType): string {
  const sketch = (node: JsonSchema): string => {
    if (Array.isArray(node.enum)) return node.enum.map((value) => JSON.stringify(value)).join("|");
    if (Array.isArray(node.anyOf)) return node.anyOf.map(sketch).join("|");
    if (node.items) return `[${sketch(node.items as JsonSchema)}]`;
    if (!node.properties) return [node.type].flat().join("|");
    return `{${Object.entries(node.properties).map(([key, value]) => `"${key}":${sketch(value)}`)}}`;
  };
  return sketch(toJsonSchema(schema));
}

export function toJsonSchema(schema: z.ZodType): JsonSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema);
  return rest;
}

/** Each outermost `{ key: … }` in a text, and whether one was left open. */
function findObjects(text: string): { objects: string[]; open: boolean } {
  const objects: string[] = [];
  const opening = /\{\s{0,100}["']?\w{1,100}["']?\s{0,100}:/g;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    const end = endOfJson(text, found.index);
    if (end === undefined) return { objects, open: true };
    objects.push(text.slice(found.index, end));
    opening.lastIndex = end;
  }
  return { objects, open: false };
}

/** Repair comes second, as it can misread valid JSON whose strings hold brackets. What neither reads fits no schema. */
function parseOrRepair(object: string): unknown {
  return tryJson(object) ?? orUndefined(() => JSON.parse(jsonrepair(object))) ?? object;
}
