// The Chat Completions API, through OpenAI's client.
import OpenAI, { APIConnectionError, APIError } from "openai";
import { Stream } from "openai/streaming";
import type { JsonSchema, Message } from "../core/chat.ts";
import type { Echo } from "./assemble.ts";
import type { BackendRequest, CallDelta, Delta, Dialect, ReasoningDetail } from "./backend.ts";
import { ServerError } from "./errors.ts";
import type { ServerEndpoint } from "./http.ts";
import { createFetch } from "./http.ts";

/** A chunk, or a whole completion, as loosely as servers send them. */
interface Chunk {
  model?: string;
  error?: unknown;
  choices?: { delta?: Part; message?: Part; finish_reason?: string | null; error?: unknown }[];
  usage?: WireUsage | null;
}

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number } | null;
  /** DeepSeek's name for cached tokens. */
  prompt_cache_hit_tokens?: number;
  cost?: unknown;
  /** With the user's own provider key, OpenRouter's `cost` is only its fee. */
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null };
}

interface Part {
  content?: string | { type: string; text?: string }[] | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: PartCall[] | null;
}

interface PartCall {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Gemini's documented stand-in for the signature of a call that it did not make. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export async function* streamCompletion(
  endpoint: ServerEndpoint,
  dialect: Dialect,
  call: BackendRequest,
): AsyncIterable<Delta> {
  const body = buildBody(call, dialect);
  let empty = dialect.emptyIsFailure;
  for await (const chunk of streamEvents<Chunk>(endpoint, call.signal, ({ chat }) => chat.completions.create(body))) {
    const delta = parseChunk(chunk);
    empty &&= !delta.text && !delta.thought && !delta.calls?.length;
    if (empty && delta.end === "complete") throw new Error("the reply was empty");
    yield delta;
  }
}

/** Makes one request with the client, and yields its events. */
export async function* streamEvents<Event>(
  endpoint: ServerEndpoint,
  signal: AbortSignal,
  create: (client: OpenAI) => { asResponse(): Promise<Response> },
): AsyncIterable<Event> {
  const fetch = createFetch(endpoint, signal);
  let failure: unknown;
  const client = new OpenAI({
    baseURL: endpoint.url,
    apiKey: "unused: createFetch sends the key",
    maxRetries: 0,
    timeout: MAX_TIMER_MS,
    logLevel: "off",
    // The client replaces any error that mentions a timeout with one of its own.
    fetch: (url, init) =>
      fetch(url, init).catch((error) => {
        failure = error;
        throw error;
      }),
  });
  try {
    const response = await create(client).asResponse();
    // An error under status 200 comes as plain JSON, as does the reply of a server that cannot stream.
    if (response.headers.get("content-type")?.includes("json")) yield (await response.json()) as Event;
    else yield* Stream.fromSSEResponse<Event>(response, new AbortController(), client);
  } catch (error) {
    if (error instanceof APIConnectionError) throw failure ?? error;
    throw error instanceof APIError ? new ServerError(200, { error: error.error }) : error;
  }
}

/** OpenAI enforces a schema only in strict mode, which takes no defaults and no optional or unlisted properties. */
export function describeFormat(schema: JsonSchema): { name: string; schema: JsonSchema; strict?: true } {
  let strict = true;
  const json = JSON.stringify(schema, (_, node) => {
    if (typeof node?.type !== "string") return node;
    const isClosed =
      node.additionalProperties === false && Object.keys(node.properties ?? {}).length === node.required?.length;
    strict &&= node.type !== "object" || isClosed;
    return { ...node, default: undefined };
  });
  return strict ? { name: "reply", schema: JSON.parse(json), strict } : { name: "reply", schema };
}

function buildBody(call: BackendRequest, dialect: Dialect): OpenAI.ChatCompletionCreateParamsStreaming {
  const { model, messages, tools, schema, sampling, maxTokens, effort, fields } = call;
  return {
    model,
    messages: messages.map((message) => toWireMessage(message, call)),
    ...(tools?.length && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    stream: true,
    ...fields.keep({
      stream_options: { include_usage: true },
      [fields.refused.has("max_tokens") ? "max_completion_tokens" : "max_tokens"]: maxTokens,
      response_format: schema && { type: "json_schema", json_schema: describeFormat(schema) },
      ...(sampling !== "greedy" && sampling),
      ...(effort && (dialect.effort?.(effort) ?? { reasoning_effort: effort })),
      ...dialect.extras?.(call),
    }),
    ...call.body,
    ...(sampling === "greedy" && fields.keep({ temperature: 0, ...dialect.greedy })),
  };
}

function toWireMessage(message: Message, { tools, quirks, fields }: BackendRequest): OpenAI.ChatCompletionMessageParam {
  const { content } = message;
  if (message.role === "tool") return { role: "tool", content, tool_call_id: message.callId };
  if (message.role !== "assistant") return { role: message.role, content };
  const echo: Echo = message.echo ?? {};
  const standIn = quirks.has("thought-signature") ? [UNSIGNED] : [];
  const tool_calls = message.calls?.map(({ id, name, arguments: json }, at) => ({
    id,
    type: "function" as const,
    function: { name, arguments: json },
    ...fields.keep({ extra_content: echo.signatures?.[at] ?? standIn[at] }),
  }));
  const reasoning_content = tools?.length && quirks.has("reasoning-content") ? "" : undefined;
  return { role: "assistant", content, tool_calls, ...fields.keep({ reasoning_content, ...echo.fields }) };
}

function parseChunk(chunk: Chunk): Delta {
  const { delta, message, finish_reason, error = chunk.error } = chunk.choices?.[0] ?? {};
  if (error || finish_reason === "error" || finish_reason === "abort")
    throw new ServerError(200, { error: error ?? "the reply was broken off" });
  const { content, reasoning, reasoning_content, reasoning_details, tool_calls } = delta ?? message ?? {};
  const thought = reasoning_content || reasoning;
  return {
    text: Array.isArray(content)
      ? content.map((part) => (part.type === "text" && part.text) || "").join("")
      : (content ?? ""),
    thought: thought ? { field: reasoning_content ? "reasoning_content" : "reasoning", text: thought } : undefined,
    details: reasoning_details ?? undefined,
    calls: tool_calls?.map(parseCall),
    end: finish_reason ? (/length|max_tokens|content_filter/.test(finish_reason) ? "length" : "complete") : undefined,
    usage: chunk.usage ? parseUsage(chunk.usage) : undefined,
    model: chunk.model,
  };
}

function parseUsage(usage: WireUsage): Delta["usage"] {
  const { prompt_tokens: inputTokens, completion_tokens = 0, total_tokens = 0, cost } = usage;
  const upstream = (usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0;
  return {
    inputTokens,
    // Some servers count thinking only in the total.
    outputTokens: Math.max(completion_tokens, inputTokens ? total_tokens - inputTokens : 0),
    cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
    cost: typeof cost === "number" && cost >= 0 ? cost + upstream : undefined,
  };
}

function parseCall({ index, id, function: called, extra_content }: PartCall): CallDelta {
  const given = called?.arguments ?? "";
  return {
    index: index ?? undefined,
    id: id ?? undefined,
    name: called?.name ?? undefined,
    arguments: typeof given === "string" ? given : JSON.stringify(given),
    signature: extra_content,
  };
}
