// Fills in the model and endpoint of lanes that name none, from the servers on this machine.
import { totalmem } from "node:os";
import { embeddedSource, resolveLane } from "../config/lanes.ts";
import type { Config, LaneSettings } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import { printable } from "../core/text.ts";
import type { DownloadOptions } from "./embedded/prepare.ts";
import { isLoopback, networkError, parseEndpoint } from "./http.ts";
import { identify, independence } from "./identity.ts";
import { DIALECTS, findModel, inspectServer, type ServedModel, type ServerInfo } from "./servers.ts";

type Lanes = Config["lanes"];

export interface DiscoverOptions extends DownloadOptions {
  /** Where to look for a running server. */
  servers?: string[];
}

const DISCOVERY_TIMEOUT_MS = 5000;

/** Lanes whose author has a model and an endpoint, and whose embedded models are ready to load. */
export async function discoverLanes(lanes: Lanes, options: DiscoverOptions): Promise<Lanes> {
  const author = await completeLane({ ...resolveLane(lanes, "author"), fallback: [] }, lanes.author, options);
  const completed: Lanes = { ...lanes, author };
  for (const [name, own] of Object.entries(lanes)) {
    // An embedded author has no endpoint to hand down, and a lane on another provider inherits none.
    if (name === "author" || !own.model || own.base_url || embeddedSource(own) !== undefined) continue;
    const { base_url, provider, model } = resolveLane(completed, name);
    if (!base_url && embeddedSource({ provider, model }) === undefined)
      completed[name] = await completeLane(own, own, options);
  }
  const sources = new Set(Object.values(completed).map(embeddedSource));
  for (const source of sources) {
    if (source !== undefined) await (await import("./embedded/prepare.ts")).prepareEmbedded(source, options);
  }
  return completed;
}

/** The usual addresses of Ollama, LM Studio, llama.cpp and vLLM. */
export function usualServers(ollamaHost = process.env.OLLAMA_HOST?.trim()): string[] {
  const usual = [11434, 1234, 8080, 8000].map((port) => `http://127.0.0.1:${port}`);
  if (!ollamaHost) return usual;
  const address = ollamaHost.replace(/^(?=:\d)/, "127.0.0.1").replace("0.0.0.0", "127.0.0.1");
  const url = address.includes("://") ? address : `http://${address}${/:\d+\/?$/.test(address) ? "" : ":11434"}`;
  return URL.canParse(url) && isLoopback(url) ? [url, ...usual.slice(1)] : usual;
}

async function completeLane(
  lane: LaneSettings,
  own: LaneSettings = {},
  options: DiscoverOptions,
): Promise<LaneSettings> {
  const { model, base_url, provider } = lane;
  if (model && base_url) return own;
  if (embeddedSource(lane) !== undefined) return { ...own, model: model ?? "embedded" };

  const servers = base_url
    ? [await inspectNamedServer(base_url, lane, options.signal)]
    : await inspectLocalServers(options);
  const choices = servers
    .filter(({ kind }) => provider !== "ollama" || kind === "ollama")
    .flatMap((server) => candidates(server, model).map((served) => ({ server, served })));
  const rank = ({ served }: { served: ServedModel }): number => rankModel(served, totalmem());
  const [best] = choices.sort((a, b) => rank(b) - rank(a));
  if (best) {
    const { server, served } = best;
    const text = `Using ${served.id} on ${DIALECTS[server.kind].title} at ${server.endpoint.root}.`;
    options.emit({ type: "note", text: printable(text) });
    if (base_url) return { ...own, model: served.id };
    // A key or header that was set with no endpoint was not meant for whichever server happens to be running.
    const { api_key: _key, api_key_env: _variable, headers: _headers, ...rest } = own;
    return { ...rest, model: served.id, base_url: server.endpoint.url };
  }
  if (base_url)
    throw new PawlError(`${parseEndpoint(base_url).url} lists no model to choose.`, "Name one with --model.");
  if (model || provider) {
    const fix = "Start its server, or give the server's address with --base-url.";
    throw new PawlError(`No server on this machine has ${model ?? `a model for the provider ${provider}`}.`, fix);
  }
  options.emit({ type: "note", text: "No server on this machine has a model, so Pawl will run one itself." });
  return { ...own, model: "embedded" };
}

function candidates(server: ServerInfo, wanted: string | undefined): ServedModel[] {
  if (wanted) {
    const served = findModel(server, wanted);
    // A server with one model answers to any name, so its weights must be the ones that were asked for.
    const names = [served?.id, served?.weights].map((name) => identify(name));
    return served && (!server.single || independence([identify(wanted)], names) === "self") ? [served] : [];
  }
  const notForChat = /embed|rerank|\bbge\b|minilm|whisper|\btts\b|guard/i;
  return (server.models ?? []).filter(({ id, embedding, remote }) => !embedding && !remote && !notForChat.test(id));
}

async function inspectLocalServers({ servers = usualServers(), signal }: DiscoverOptions): Promise<ServerInfo[]> {
  const timeout = AbortSignal.timeout(DISCOVERY_TIMEOUT_MS);
  const either = AbortSignal.any([signal, timeout]);
  const found = await Promise.allSettled(servers.map((url) => inspectServer(parseEndpoint(url), either)));
  signal.throwIfAborted();
  // Any other server on these ports may be a gateway to a hosted service.
  const runsModels = ({ kind }: ServerInfo): boolean => ["ollama", "lmstudio", "llamacpp", "vllm"].includes(kind);
  return found.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])).filter(runsModels);
}

async function inspectNamedServer(baseUrl: string, lane: LaneSettings, signal: AbortSignal): Promise<ServerInfo> {
  const endpoint = parseEndpoint(baseUrl, lane);
  return inspectServer(endpoint, signal).catch((error) => {
    signal.throwIfAborted();
    throw networkError("Cannot reach", endpoint, error);
  });
}

/** What a name suggests, as a multiple of the model's size: one trained on code does as well as a larger one. */
const NAME_FACTORS: [RegExp, number][] = [
  [/coder|devstral|codestral|gpt-oss/, 3],
  [/qwen-?3|devstral|gpt-oss|glm-?[4-9]/, 1.5],
  [/llava|vision|\bvl\b|ocr|math/, 0.3],
  // These complete text, and follow no instructions.
  [/\bbase\b|starcoder/, 0.05],
];
const DEFAULT_BILLIONS = 7;
/** At four to five bits a weight. */
const BYTES_PER_BILLION = 0.6e9;

/** A rough rank of how well a served model will write code on a machine with `memory` bytes. */
function rankModel({ id, weights = "", bytes, loaded, tools }: ServedModel, memory: number): number {
  const name = `${id} ${weights}`.toLowerCase();
  const [, size, unit] = /(?<![a-z\d.])(\d{1,4}(?:\.\d)?)([bm])(?![a-z])/.exec(name) ?? [];
  const named = unit && Number(size) / (unit === "m" ? 1000 : 1);
  const billions = named || (bytes ? bytes / BYTES_PER_BILLION : DEFAULT_BILLIONS);
  const fits = loaded || (bytes ?? 0) < memory * 0.8;
  const signs = NAME_FACTORS.reduce((product, [sign, factor]) => (sign.test(name) ? product * factor : product), 1);
  return billions * signs * (fits ? 1 : 0.001) * (loaded ? 1.5 : 1) * (tools === false ? 0.7 : 1);
}
