// Ollama's own API. Its OpenAI-compatible one cannot set the window, and cuts long prompts silently.
import { type ChatRequest, Ollama, type Message as OllamaMessage } from "ollama/browser";
import type { Message } from "../core/chat.ts";
import type { Echo } from "./assemble.ts";
import type { BackendRequest, Delta, ModelBackend } from "./backend.ts";
import { ServerError } from "./errors.ts";
import type { ServerEndpoint } from "./http.ts";
import { createFetch, post } from "./http.ts";
import { hasKnownFamily, identify } from "./identity.ts";
import { checkListing, findModel, probe, type ServerInfo } from "./servers.ts";

interface ShowResponse {
  modelfile?: string;
  parameters?: string;
  capabilities?: string[];
  details?: { parent_model?: string; family?: string };
  model_info?: Record<string, unknown>;
}

const DEFAULT_WINDOW = 32_768;
/** A model that is loaded with at least this much is left as it is, as another window would reload it. */
const MIN_KEPT_WINDOW = 16_384;

export async function ollamaBackend(server: ServerInfo, model: string, signal: AbortSignal): Promise<ModelBackend> {
  const { endpoint } = server;
  const listed = findModel(server, model);
  const [shown, running] = await Promise.all([
    probe<ShowResponse>(endpoint, `${endpoint.root}/api/show`, signal, { model }),
    probe<{ models?: { name: string; context_length?: number }[] }>(endpoint, `${endpoint.root}/api/ps`, signal),
  ]);
  const { modelfile = "", parameters = "", capabilities, details, model_info: info = {} } = shown ?? {};
  const largestWindow = Number(info[`${info["general.architecture"]}.context_length`]) || Number.POSITIVE_INFINITY;
  const loaded = running?.models?.find(({ name }) => name === listed?.id)?.context_length ?? 0;
  const preset = Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1]);

  const identity = identify(model, details?.parent_model);
  if (!hasKnownFamily(identity.name))
    identity.family = identify(info["general.basename"] as string, details?.family, model).family;
  // The listed digest covers the prompt and parameters too, so it differs between two names for the same weights.
  identity.digest = /^FROM .*sha256[-:]([0-9a-f]{64})/m.exec(modelfile)?.[1] ?? listed?.digest;
  return {
    title: "Ollama",
    identity,
    knowsWeights: true,
    window: Math.min(largestWindow, loaded >= MIN_KEPT_WINDOW ? loaded : preset || DEFAULT_WINDOW),
    largestWindow,
    slots: 1,
    tools: capabilities?.includes("tools"),
    truncates: true,
    listing: checkListing(server, model),
    stream: (call) => streamOllama(endpoint, call, capabilities?.includes("thinking")),
    async embed(input, signal) {
      const request = { model, input, truncate: false, keep_alive: "30m" };
      const answer = await post<{ embeddings?: unknown[] }>(endpoint, `${endpoint.root}/api/embed`, signal, request);
      return answer.embeddings ?? [];
    },
  };
}

async function* streamOllama(endpoint: ServerEndpoint, call: BackendRequest, thinks = false): AsyncIterable<Delta> {
  const { model, messages, tools, schema, sampling, maxTokens, window, effort, fields } = call;
  // Ollama ignores a sampling setting outside `options`, so the lane's other fields go there.
  const { keep_alive = "30m", think, options, ...moreOptions } = call.body ?? {};
  const request = {
    model,
    messages: messages.map(toWireMessage),
    ...(tools?.length && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    stream: true,
    truncate: false,
    shift: false,
    keep_alive,
    ...fields.keep({ format: schema, think: effort === "none" ? false : (think ?? (thinks ? effort : undefined)) }),
    options: {
      num_predict: maxTokens,
      ...(sampling !== "greedy" && sampling),
      ...moreOptions,
      ...Object(options),
      ...(sampling === "greedy" && { temperature: 0, top_k: 1, seed: 1 }),
      num_ctx: window,
    },
  } as ChatRequest & { stream: true };
  const client = new Ollama({ host: endpoint.root, fetch: createFetch(endpoint, call.signal) });
  const parts = await client.chat(request);
  let index = 0;
  try {
    for await (const { message, done, done_reason, prompt_eval_count, eval_count } of parts) {
      yield {
        text: message?.content,
        thought: message?.thinking ? { field: "thinking", text: message.thinking } : undefined,
        calls: message?.tool_calls?.map(({ function: { name, arguments: given } }) => ({
          index: index++,
          name,
          arguments: JSON.stringify(given ?? {}),
        })),
        ...(done && {
          end: done_reason === "length" ? "length" : "complete",
          usage: { inputTokens: prompt_eval_count, outputTokens: eval_count },
        }),
      };
    }
  } catch (error) {
    // The client throws a line's `error` as a plain Error; a fault of the connection has a code.
    const isLine = error instanceof Error && error.constructor === Error && !("code" in error);
    throw isLine ? new ServerError(200, error.message) : error;
  }
}

function toWireMessage(message: Message): OllamaMessage {
  const { role, content } = message;
  if (message.role === "tool") return { role, content, tool_name: message.name };
  if (message.role !== "assistant" || !message.calls) return { role, content };
  const { fields }: Echo = message.echo ?? {};
  const tool_calls = message.calls.map((call) => ({
    function: { name: call.name, arguments: JSON.parse(call.arguments) },
  }));
  return { role, content, tool_calls, ...fields };
}
