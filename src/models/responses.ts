// OpenAI's Responses API. Nothing is stored on the server, so reasoning comes back encrypted and is replayed.
import type { Responses } from "openai/resources/responses/responses";
import type { Message } from "../core/chat.ts";
import type { Echo } from "./assemble.ts";
import type { BackendRequest, Delta } from "./backend.ts";
import { ServerError } from "./errors.ts";
import type { ServerEndpoint } from "./http.ts";
import { describeFormat, streamEvents } from "./openai.ts";

/** The API refuses a lower limit. */
const MIN_OUTPUT_TOKENS = 16;

export async function* streamResponse(endpoint: ServerEndpoint, call: BackendRequest): AsyncIterable<Delta> {
  const { model, messages, tools, schema, sampling, maxTokens, effort, fields, signal } = call;
  const body: Responses.ResponseCreateParamsStreaming = {
    model,
    input: messages.flatMap(toItems),
    // Tools are strict by default, which makes every optional argument required.
    tools: tools?.map((tool) => ({ type: "function", ...tool, strict: false })),
    stream: true,
    store: false,
    ...fields.keep({
      include: ["reasoning.encrypted_content"],
      max_output_tokens: maxTokens && Math.max(maxTokens, MIN_OUTPUT_TOKENS),
      text: schema && { format: { type: "json_schema", ...describeFormat(schema) } },
      temperature: sampling === "greedy" ? undefined : sampling?.temperature,
      reasoning: effort && { effort },
    }),
    ...call.body,
    ...(sampling === "greedy" && fields.keep({ temperature: 0 })),
  };
  const events = streamEvents<Responses.ResponseStreamEvent>(endpoint, signal, ({ responses }) =>
    responses.create(body),
  );
  for await (const event of events) yield parseEvent(event);
}

function toItems(message: Message): Responses.ResponseInputItem[] {
  const { content } = message;
  if (message.role === "tool") return [{ type: "function_call_output", call_id: message.callId, output: content }];
  if (message.role !== "assistant") return [{ role: message.role, content }];
  const calls = message.calls ?? [];
  const items = ((message.echo as Echo)?.items ?? []) as Responses.ResponseInputItem[];
  const made = items.flatMap((item) => (item.type === "function_call" ? item.call_id : []));
  // A reasoning item is accepted only with the items that followed it, so a turn that lost any is rebuilt without it.
  const isWhole = made.join() === calls.map(({ id }) => id).join() && items.at(-1)?.type !== "reasoning";
  if (items.length > 0 && isWhole) return items;
  return [
    ...(content ? [{ role: "assistant", content } as const] : []),
    ...calls.map(
      ({ id, name, arguments: json }) => ({ type: "function_call", call_id: id, name, arguments: json }) as const,
    ),
  ];
}

function parseEvent(event: Responses.ResponseStreamEvent): Delta {
  switch (event.type) {
    case "response.output_text.delta":
    case "response.refusal.delta":
      return { text: event.delta };
    case "response.reasoning_text.delta":
    case "response.reasoning_summary_text.delta":
      return { thought: { field: "reasoning", text: event.delta } };
    case "response.output_item.done": {
      const { item, output_index: index } = event;
      if (item.type !== "function_call") return { items: [item] };
      return { items: [item], calls: [{ index, id: item.call_id, name: item.name, arguments: item.arguments }] };
    }
    case "response.completed":
    case "response.incomplete": {
      const { model, usage } = event.response;
      const cachedTokens = usage?.input_tokens_details?.cached_tokens;
      const end = event.type === "response.completed" ? "complete" : "length";
      const tokens = { inputTokens: usage?.input_tokens, outputTokens: usage?.output_tokens, cachedTokens };
      return { model, end, usage: tokens };
    }
    case "response.failed":
      throw new ServerError(200, { error: event.response.error });
    default:
      if (event.type === "error" || "error" in event) throw new ServerError(200, event);
      return {};
  }
}
