import { totalmem } from "node:os";
import { embeddedSource, resolveLane } from "../config/lanes.ts";
import type { Config, LaneSettings } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { printable } from "../core/text.ts";
import { endpointOf, isLoopback, quotable } from "./endpoint.ts";
import { describeNetwork } from "./failures.ts";
import { identify, independence } from "./identity.ts";
import { merit } from "./merit.ts";
import { DIALECTS } from "./servers.ts";
import { findModel, type ServedModel, type Survey, surveyServer } from "./survey.ts";

type Lanes = Config["lanes"];

export interface SettleOptions {
  emit: Emit;
  signal: AbortSignal;
  /** Asked before anything is downloaded. */
  confirm(question: string): Promise<boolean>;
  /** Where to look for a running server. */
  servers?: string[];
}

const LOOK_MS = 5000;

/** Lanes whose author has a model and an endpoint, and whose embedded models are ready to load. */
export async function settleLanes(lanes: Lanes, options: SettleOptions): Promise<Lanes> {
  const author = await settle({ ...resolveLane(lanes, "author"), fallback: [] }, lanes.author, options);
  const settled: Lanes = { ...lanes, author };
  for (const [name, own] of Object.entries(lanes)) {
    // An embedded author has no endpoint to hand down, and a lane on another provider inherits none.
    if (name === "author" || !own.model || own.base_url || embeddedSource(own) !== undefined) continue;
    const { base_url, provider, model } = resolveLane(settled, name);
    if (!base_url && embeddedSource({ provider, model }) === undefined) settled[name] = await settle(own, own, options);
  }
  const sources = new Set(Object.values(settled).map(embeddedSource));
  for (const source of sources) {
    if (source !== undefined) await (await import("./embedded/prepare.ts")).prepareEmbedded(source, options);
  }
  return settled;
}

/** The usual addresses of Ollama, LM Studio, llama.cpp and vLLM. */
export function usualServers(ollamaHost = process.env.OLLAMA_HOST?.trim()): string[] {
  const usual = [11434, 1234, 8080, 8000].map((port) => `http://127.0.0.1:${port}`);
  if (!ollamaHost) return usual;
  const address = ollamaHost.replace(/^(?=:\d)/, "127.0.0.1").replace("0.0.0.0", "127.0.0.1");
  const url = address.includes("://") ? address : `http://${address}${/:\d+\/?$/.test(address) ? "" : ":11434"}`;
  return URL.canParse(url) && isLoopback(url) ? [url, ...usual.slice(1)] : usual;
}

async function settle(lane: LaneSettings, own: LaneSettings = {}, options: SettleOptions): Promise<LaneSettings> {
  const { model, base_url, provider } = lane;
  if (model && base_url) return own;
  if (embeddedSource(lane) !== undefined) return { ...own, model: model ?? "embedded" };

  const surveys = base_url ? [await surveyNamed(base_url, lane.api_key, options.signal)] : await surveyLocal(options);
  const offers = surveys
    .filter(({ kind }) => provider !== "ollama" || kind === "ollama")
    .flatMap((survey) => candidates(survey, model).map((served) => ({ survey, served })));
  const worth = ({ served }: { served: ServedModel }): number => merit(served, totalmem());
  const [best] = offers.sort((a, b) => worth(b) - worth(a));
  if (best) {
    const { survey, served } = best;
    const text = `Using ${served.id} on ${DIALECTS[survey.kind].title} at ${survey.endpoint.root}.`;
    options.emit({ type: "note", text: printable(text) });
    if (base_url) return { ...own, model: served.id };
    // A key that was set with no endpoint was not meant for whichever server happens to be running.
    const { api_key: _key, api_key_env: _variable, ...rest } = own;
    return { ...rest, model: served.id, base_url: survey.endpoint.url };
  }
  if (base_url) throw new PawlError(`${endpointOf(base_url).url} lists no model to choose.`, "Name one with --model.");
  if (model || provider) {
    const fix = "Start its server, or give the server's address with --base-url.";
    throw new PawlError(`No server on this machine has ${model ?? `a model for the provider ${provider}`}.`, fix);
  }
  options.emit({ type: "note", text: "No server on this machine has a model, so Pawl will run one itself." });
  return { ...own, model: "embedded" };
}

function candidates(survey: Survey, wanted: string | undefined): ServedModel[] {
  if (wanted) {
    const served = findModel(survey, wanted);
    // A server with one model answers to any name, so its weights must be the ones that were asked for.
    const names = [served?.id, served?.weights].map((name) => identify(name));
    return served && (!survey.single || independence([identify(wanted)], names) === "self") ? [served] : [];
  }
  const unfit = /embed|rerank|\bbge\b|minilm|whisper|\btts\b|guard/i;
  return (survey.models ?? []).filter(({ id, embedding, remote }) => !embedding && !remote && !unfit.test(id));
}

async function surveyLocal({ servers = usualServers(), signal }: SettleOptions): Promise<Survey[]> {
  const timeout = AbortSignal.timeout(LOOK_MS);
  const briefly = AbortSignal.any([signal, timeout]);
  const found = await Promise.allSettled(servers.map((url) => surveyServer(endpointOf(url), briefly)));
  signal.throwIfAborted();
  // Any other server on these ports may be a gateway to a hosted service.
  const runsModels = ({ kind }: Survey): boolean => ["ollama", "lmstudio", "llamacpp", "vllm"].includes(kind);
  return found.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])).filter(runsModels);
}

async function surveyNamed(baseUrl: string, key: string | undefined, signal: AbortSignal): Promise<Survey> {
  const endpoint = endpointOf(baseUrl, key);
  return surveyServer(endpoint, signal).catch((error) => {
    signal.throwIfAborted();
    const cause = `Cannot reach ${endpoint.url} (${quotable(endpoint, describeNetwork(error))}).`;
    throw new PawlError(cause, "Check that the server is running, and that the base URL is right.");
  });
}
