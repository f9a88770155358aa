import type { Lane } from "../config/lanes.ts";
import type { ModelBackend } from "./backend.ts";
import type { Endpoint } from "./endpoint.ts";
import { post } from "./http.ts";
import { identify } from "./identity.ts";
import { DIALECTS, type Dialect } from "./servers.ts";
import { findModel, listingOf, type Survey, surveyServer } from "./survey.ts";

/** Asks a server about a model, and picks the API through which to call it. */
export async function openServer(
  endpoint: Endpoint,
  model: string,
  provider: Lane["provider"],
  signal: AbortSignal,
): Promise<ModelBackend> {
  const survey = await surveyServer(endpoint, signal);
  if (provider === "ollama" || survey.kind === "ollama")
    return (await import("./ollama.ts")).ollamaBackend(survey, model, signal);
  return compatibleBackend(survey, model);
}

function compatibleBackend(survey: Survey, model: string): ModelBackend {
  const dialect: Dialect = DIALECTS[survey.kind];
  const served = findModel(survey, model);
  // A receipt should not hold the server's folders.
  const weights = served?.weights?.replace(/^.*[/\\](?=[^/\\]+\.gguf$)/i, "");
  const digest = /sha256-([0-9a-f]{64})$/.exec(weights ?? "")?.[1];
  const { endpoint } = survey;
  let loading: Promise<unknown> | undefined;
  return {
    title: dialect.title,
    identity: { ...identify(weights, served?.id ?? model), ...(digest && { digest }) },
    knowsWeights: Boolean(weights) && survey.kind !== "lmstudio",
    window: served?.window ?? dialect.window,
    largestWindow: served?.largestWindow,
    slots: survey.slots ?? dialect.slots,
    tools: served?.tools,
    truncates: dialect.truncates,
    listing: listingOf(survey, model),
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
      yield* (await import("./openai.ts")).streamOpenAi(endpoint, dialect, call);
    },
    async embed(input, signal) {
      type Answer = { data?: { index: number; embedding: unknown }[] };
      const { data } = await post<Answer>(endpoint, `${endpoint.url}/embeddings`, signal, { model, input });
      return Array.isArray(data) ? data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding) : [];
    },
  };
}
