// Detects a server's kind and models. Some answer any path with 200, so only the shape of a body counts.
import { PawlError } from "../core/errors.ts";
import type { Dialect, ModelBackend, ModelListing, Quirk } from "./backend.ts";
import { ServerError } from "./errors.ts";
import { isLoopback, post, readBody, type ServerEndpoint, send, timedOut } from "./http.ts";
import { identify } from "./identity.ts";

const FIRST_TOKEN_ONLY = { top_k: 1, seed: 1 };
/** On servers that run the model's own chat template, that template decides whether it thinks. */
const viaTemplate: Dialect["effort"] = (level) =>
  level === "none" ? { chat_template_kwargs: { enable_thinking: false } } : { reasoning_effort: level };

export const DIALECTS = {
  ollama: { title: "Ollama", slots: 1, truncates: true },
  llamacpp: { title: "llama.cpp", slots: 1, greedy: FIRST_TOKEN_ONLY, effort: viaTemplate },
  lmstudio: { title: "LM Studio", slots: 1, window: 16_384, truncates: true, greedy: FIRST_TOKEN_ONLY },
  vllm: { title: "vLLM", slots: 8, effort: viaTemplate },
  openrouter: {
    title: "OpenRouter",
    slots: 8,
    emptyIsFailure: true,
    effort: (effort) => ({ reasoning: { effort } }),
    extras: ({ model, schema }) => ({
      plugins: [{ id: "context-compression", enabled: false }],
      // Anthropic caches only when asked, and charges extra to write. A request with a schema is never extended.
      cache_control: /anthropic\//.test(model) && !schema ? { type: "ephemeral" } : undefined,
    }),
  },
  openai: { title: "OpenAI", slots: 8, window: 128_000, quirks: ["responses-api"] },
  deepseek: {
    title: "DeepSeek",
    slots: 8,
    window: 128_000,
    effort: (level) => (level === "none" ? { thinking: { type: "disabled" } } : { reasoning_effort: level }),
    quirks: ["reasoning-content"],
  },
  gemini: { title: "Gemini", slots: 4, window: 1_000_000, quirks: ["thought-signature"] },
  anthropic: { title: "Anthropic", slots: 4, window: 200_000 },
  hosted: { title: "an OpenAI-compatible server", slots: 4 },
  local: { title: "an OpenAI-compatible server", slots: 1 },
} satisfies Record<string, Dialect>;

type ServerKind = keyof typeof DIALECTS;

/** Services that are known by their address. */
const HOSTS: Record<string, ServerKind> = {
  "api.openai.com": "openai",
  "api.deepseek.com": "deepseek",
  "api.anthropic.com": "anthropic",
  "generativelanguage.googleapis.com": "gemini",
  "openrouter.ai": "openrouter",
};

export interface ServedModel {
  id: string;
  /** The file or repository behind the id. */
  weights?: string;
  digest?: string;
  window?: number;
  /** For a model that is not loaded: the most that it could be loaded with. */
  largestWindow?: number;
  tools?: boolean;
  quirks?: Quirk[];
  bytes?: number;
  loaded?: boolean;
  embedding?: boolean;
  /** The server passes requests for it on to another machine. */
  remote?: boolean;
}

export interface ServerInfo {
  kind: ServerKind;
  /** With the `/v1` that the user may have left out. */
  endpoint: ServerEndpoint;
  /** Undefined when the server does not list them. */
  models?: ServedModel[];
  slots?: number;
  /** Whether it has one model, which answers to any name. */
  single?: boolean;
  unauthorized?: boolean;
}

interface Listed {
  id: string;
  root?: string;
  owned_by?: string;
  canonical_slug?: string;
  max_model_len?: number;
  context_length?: number;
  context_window?: number;
  max_context_length?: number;
  supported_parameters?: string[];
}

interface LlamaProps {
  default_generation_settings?: { n_ctx?: number };
  total_slots?: number;
  model_path?: string;
  chat_template_caps?: { supports_tools?: boolean; supports_tool_calls?: boolean };
}

interface OllamaTag {
  name: string;
  digest?: string;
  size?: number;
  remote_host?: string;
  details?: { family?: string };
}

interface StudioModel {
  key: string;
  type?: string;
  size_bytes?: number;
  max_context_length?: number;
  loaded_instances?: { id: string; config?: { context_length?: number } }[];
  capabilities?: { trained_for_tool_use?: boolean };
}

const PROBE_TIMEOUT_MS = 20_000;

export async function inspectServer(given: ServerEndpoint, signal: AbortSignal): Promise<ServerInfo> {
  const { root, url } = given;
  const host = HOSTS[new URL(url).hostname];
  const native = async <T>(path: string): Promise<T | undefined> =>
    host ? undefined : probe(given, root + path, signal);
  const [versioned, bare, props, tags, studio] = await Promise.all([
    probe<{ data?: Listed[]; unauthorized?: true }>(given, `${root}/v1/models`, signal),
    url === root ? probe<{ data?: Listed[] }>(given, `${root}/models`, signal) : undefined,
    native<LlamaProps>("/props"),
    native<{ models?: OllamaTag[] }>("/api/tags"),
    native<{ models?: StudioModel[] }>("/api/v1/models"),
  ]);
  const listed = validList(versioned?.data, "id") ?? validList(bare?.data, "id");
  const endpoint =
    versioned?.data || (!listed && root === new URL(url).origin) ? { ...given, url: `${root}/v1` } : given;

  // llama.cpp comes first, as it imitates some of Ollama's routes.
  if (props?.default_generation_settings) {
    const window = props.default_generation_settings.n_ctx;
    if (!window) return { kind: "llamacpp", endpoint, models: listed?.map(fromListed) };
    const { supports_tools, supports_tool_calls: tools } = props.chat_template_caps ?? {};
    const quirks: Quirk[] = supports_tools && !tools ? ["calls-as-text"] : [];
    const model = { id: listed?.[0]?.id ?? "default", weights: props.model_path, window, tools, quirks, loaded: true };
    return { kind: "llamacpp", endpoint, models: [model], slots: props.total_slots, single: true };
  }
  const pulled = validList(tags?.models, "name");
  if (pulled?.every(({ digest }) => digest)) return { kind: "ollama", endpoint, models: pulled.map(fromTag) };
  const downloaded = validList(studio?.models, "key");
  if (downloaded) return { kind: "lmstudio", endpoint, models: downloaded.flatMap(fromStudio) };
  // A relay in front of a service passes its list of models on.
  const { owned_by, canonical_slug } = listed?.[0] ?? {};
  const owner = canonical_slug ? "openrouter" : (["vllm", "deepseek"] as const).find((kind) => kind === owned_by);
  return {
    kind: host ?? owner ?? (isLoopback(url) ? "local" : "hosted"),
    endpoint,
    models: listed?.map(fromListed),
    unauthorized: versioned?.unauthorized,
  };
}

export function findModel({ models, single }: ServerInfo, name: string): ServedModel | undefined {
  const plain = name.toLowerCase().replace(/:(nitro|floor)$/, "");
  const wanted = [plain, `${plain}:latest`, `models/${plain}`];
  return single ? models?.[0] : models?.find(({ id }) => wanted.includes(id.toLowerCase()));
}

export function checkListing(server: ServerInfo, name: string): ModelListing {
  const { models, unauthorized } = server;
  return { served: Boolean(findModel(server, name)), names: models?.map(({ id }) => id), unauthorized };
}

/** The JSON at `url`, or undefined if the server has none there. Throws if it cannot be reached or is not ready. */
export async function probe<T>(
  endpoint: ServerEndpoint,
  url: string,
  signal: AbortSignal,
  body?: object,
): Promise<T | undefined> {
  const timeout = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  try {
    const either = AbortSignal.any([signal, timeout]);
    return JSON.parse(await readBody(await send(endpoint, url, either, body && JSON.stringify(body))));
  } catch (error) {
    if (timeout.aborted) throw timedOut(PROBE_TIMEOUT_MS);
    if (error instanceof ServerError && error.status === 401) return { unauthorized: true } as T;
    // A proxy whose server is down must not pass for a server of no known kind.
    const gone = error instanceof ServerError && error.status >= 502 && url.endsWith("/v1/models");
    const unready = gone || (error instanceof ServerError && /Loading model/.test(error.body));
    // Gateways redirect the paths that they do not know.
    if (!unready && (error instanceof ServerError || error instanceof SyntaxError || error instanceof PawlError))
      return;
    throw error;
  }
}

/** `list`, if it is one and every row has a text under `key`. */
function validList<T>(list: T[] | undefined, key: keyof T): T[] | undefined {
  return Array.isArray(list) && list.every((row) => typeof row?.[key] === "string") ? list : undefined;
}

function fromListed(model: Listed): ServedModel {
  const window = model.max_model_len ?? model.context_length ?? model.context_window ?? model.max_context_length;
  return {
    id: model.id,
    weights: model.root ?? undefined,
    window: Number(window) || undefined,
    tools: model.supported_parameters?.includes("tools"),
    loaded: true,
  };
}

function fromTag({ name, digest, size, remote_host, details }: OllamaTag): ServedModel {
  const remote = Boolean(remote_host) || /[:-]cloud$/.test(name);
  return { id: name, digest, bytes: size, remote, embedding: /bert/.test(details?.family ?? "") };
}

function fromStudio(studio: StudioModel): ServedModel[] {
  const { key, type, size_bytes, max_context_length, loaded_instances = [], capabilities } = studio;
  const model = { bytes: size_bytes, embedding: type === "embedding", tools: capabilities?.trained_for_tool_use };
  const instances = loaded_instances.map(({ id, config }) => ({ id, window: config?.context_length, loaded: true }));
  const byKey = instances[0] ?? { largestWindow: max_context_length };
  return [...instances, { ...byKey, id: key }].map((one) => ({ ...model, ...one, weights: key }));
}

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
