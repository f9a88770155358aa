import OpenAI, { APIConnectionError, APIError } from "openai";
import { Stream } from "openai/streaming";
import type { Message } from "../core/chat.ts";
import type { Echo } from "./assemble.ts";
import { type BackendRequest, type CallDelta, type Delta, optionalFields } from "./backend.ts";
import { ServerError } from "./errors.ts";
import type { ServerEndpoint } from "./http.ts";
import { createFetch } from "./http.ts";
import type { Dialect } from "./servers.ts";

/** A chunk, or a whole completion, as loosely as servers send them. */
interface Chunk {
  model?: string;
  error?: unknown;
  choices?: { delta?: Part; message?: Part; finish_reason?: string | null; error?: unknown }[];
  usage?: { prompt_tokens?: number; completion_tokens?: number; cost?: number } | null;
}

interface Part {
  content?: string | { type: string; text?: string }[] | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: unknown[] | null;
  tool_calls?: PartCall[] | null;
}

interface PartCall {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

const MAX_TIMER_MS = 2 ** 31 - 1;

export async function* streamOpenAi(
  endpoint: ServerEndpoint,
  dialect: Dialect,
  call: BackendRequest,
): AsyncIterable<Delta> {
  const fetch = createFetch(endpoint, call.signal);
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
    const response = await client.chat.completions.create(buildBody(call, dialect)).asResponse();
    // An error under status 200 comes as plain JSON, as does the reply of a server that cannot stream.
    const chunks = response.headers.get("content-type")?.includes("json")
      ? [(await response.json()) as Chunk]
      : Stream.fromSSEResponse<Chunk>(response, new AbortController(), client);
    let empty = dialect.emptyIsFailure;
    for await (const chunk of chunks) {
      const delta = parseChunk(chunk);
      empty &&= !delta.text && !delta.thought && !delta.calls?.length;
      if (empty && delta.end === "complete") throw new ServerError(502, "an empty reply");
      yield delta;
    }
  } catch (error) {
    if (error instanceof APIConnectionError) throw failure ?? error;
    throw error instanceof APIError ? new ServerError(200, { error: error.error }) : error;
  }
}

function buildBody(call: BackendRequest, dialect: Dialect): OpenAI.ChatCompletionCreateParamsStreaming {
  const { model, messages, tools, schema, sampling, maxTokens, refused } = call;
  const limit = dialect.limit ?? (refused.has("max_tokens") ? "max_completion_tokens" : "max_tokens");
  return {
    model,
    messages: messages.map((message) => toWireMessage(message, call)),
    ...(tools?.length && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    stream: true,
    ...optionalFields(call, {
      stream_options: { include_usage: true },
      [limit]: maxTokens,
      response_format: schema && { type: "json_schema", json_schema: { name: "reply", schema } },
      ...(sampling === "greedy" ? { temperature: 0, ...dialect.greedy } : sampling),
      ...dialect.always,
    }),
  };
}

function toWireMessage(message: Message, call: BackendRequest): OpenAI.ChatCompletionMessageParam {
  const { content } = message;
  if (message.role === "tool") return { role: "tool", content, tool_call_id: message.callId };
  if (message.role !== "assistant" || !message.calls) return { role: message.role, content };
  const { fields = {}, signatures }: Echo = message.echo ?? {};
  const tool_calls = message.calls.map(({ id, name, arguments: json }, at) => ({
    id,
    type: "function" as const,
    function: { name, arguments: json },
    ...optionalFields(call, { extra_content: signatures?.[at] }),
  }));
  return { role: "assistant", content, tool_calls, ...optionalFields(call, fields) };
}

function parseChunk(chunk: Chunk): Delta {
  const { delta, message, finish_reason, error = chunk.error } = chunk.choices?.[0] ?? {};
  if (error || finish_reason === "error" || finish_reason === "abort")
    throw new ServerError(200, { error: error ?? "the reply was broken off" });
  const { content, reasoning, reasoning_content, reasoning_details, tool_calls } = delta ?? message ?? {};
  const thought = reasoning_content || reasoning;
  const { usage } = chunk;
  return {
    text: Array.isArray(content)
      ? content.map((part) => (part.type === "text" && part.text) || "").join("")
      : (content ?? ""),
    thought: thought ? { field: reasoning_content ? "reasoning_content" : "reasoning", text: thought } : undefined,
    details: reasoning_details ?? undefined,
    calls: tool_calls?.map(parseCall),
    end: finish_reason ? (/length|max_tokens|content_filter/.test(finish_reason) ? "length" : "complete") : undefined,
    usage: usage
      ? { inputTokens: usage.prompt_tokens, outputTokens: usage.completion_tokens, cost: usage.cost }
      : undefined,
    model: chunk.model,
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
