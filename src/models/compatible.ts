import type { ModelBackend } from "./backend.ts";
import { post } from "./http.ts";
import { identify } from "./identity.ts";
import { checkListing, DIALECTS, type Dialect, findModel, type ServerInfo } from "./servers.ts";

/** The backend of any server that speaks OpenAI's API. */
export function compatibleBackend(server: ServerInfo, model: string): ModelBackend {
  const dialect: Dialect = DIALECTS[server.kind];
  const served = findModel(server, model);
  // A receipt should not hold the server's folders.
  const weights = served?.weights?.replace(/^.*[/\\](?=[^/\\]+\.gguf$)/i, "");
  const digest = /sha256-([0-9a-f]{64})$/.exec(weights ?? "")?.[1];
  const { endpoint } = server;
  let loading: Promise<unknown> | undefined;
  return {
    title: dialect.title,
    identity: { ...identify(weights, served?.id ?? model), ...(digest && { digest }) },
    knowsWeights: Boolean(weights) && server.kind !== "lmstudio",
    window: served?.window ?? (served?.largestWindow && dialect.window),
    usualWindow: dialect.window,
    largestWindow: served?.largestWindow,
    slots: server.slots ?? dialect.slots,
    tools: served?.tools,
    truncates: dialect.truncates,
    quirks: served?.quirks ?? dialect.quirks,
    listing: checkListing(server, model),
    async *stream(call) {
      // Loaded on demand by LM Studio, a model would get a window too small for code.
      if (served?.largestWindow) {
        const request = { model, context_length: call.window };
        loading ??= post(endpoint, `${endpoint.root}/api/v1/models/load`, call.signal, request);
        await loading.catch((error) => {
          loading = undefined;
          throw error;
        });
      }
      if (call.quirks.has("responses-api")) yield* (await import("./responses.ts")).streamResponse(endpoint, call);
      else yield* (await import("./openai.ts")).streamCompletion(endpoint, dialect, call);
    },
    async embed(input, signal) {
      type Answer = { data?: { index: number; embedding: unknown }[] };
      const { data } = await post<Answer>(endpoint, `${endpoint.url}/embeddings`, signal, { model, input });
      return Array.isArray(data) ? data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding) : [];
    },
  };
}
