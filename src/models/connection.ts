import PQueue from "p-queue";
import { embeddedSource, type Lane } from "../config/lanes.ts";
import { type ModelFacts, RequestRefused } from "../core/chat.ts";
import { errorCode, PawlError } from "../core/errors.ts";
import type { ModelBackend, Quirk } from "./backend.ts";
import { classify, ServerError } from "./errors.ts";
import { RetryableError } from "./fallback.ts";
import { networkError, parseEndpoint, redact, type ServerEndpoint } from "./http.ts";
import { compatibleBackend, inspectServer } from "./servers.ts";

/** A server that was never there is a mistake to report at once; one that was there may be restarting. */
const RETRIES = { neverReached: 2, gone: 8, badStream: 5 };
const ASSUMED_WINDOW = 32_768;
const EMBEDDED: ServerEndpoint = { url: "the embedded engine", root: "embedded", query: "", headers: {}, secrets: [] };

const connections = new Map<string, Connection>();
const queues = new Map<string, PQueue>();
/** The servers that have ever answered. */
const reached = new Set<string>();

/** One model on one endpoint, and what this process has learned of it. All lanes on that model share it. */
export class Connection {
  /** Optional fields that the server has refused. */
  readonly refused = new Set<string>();
  readonly quirks = new Set<Quirk>();
  /** The window that an overflow revealed, or that fits in memory. */
  learnedWindow = Number.POSITIVE_INFINITY;
  /** Whether its thinking comes in the content, and not in a field of its own. */
  thinksInContent: boolean;
  readonly queue: PQueue;
  readonly #askedWindows = new Set<number | undefined>();
  #opening?: { backend: Promise<ModelBackend>; signal: AbortSignal };

  static of(lane: Lane): Connection {
    const source = embeddedSource(lane);
    const { base_url, model = source } = lane;
    const endpoint = source === undefined ? base_url && parseEndpoint(base_url, lane) : EMBEDDED;
    if (!endpoint || model === undefined) {
      const lack = endpoint ? "model" : "base URL";
      throw new PawlError(`Lane ${lane.name} has no ${lack}.`, `Set it under [lanes.${lane.name}] in your config.`);
    }
    const key = JSON.stringify([endpoint.root, endpoint.headers, source ?? model.replace(/:latest$/, "")]);
    const connection = connections.get(key) ?? new Connection(endpoint, model, lane);
    connections.set(key, connection);
    connection.#askedWindows.add(lane.window);
    const slots = source === undefined ? (lane.slots ?? Infinity) : 1;
    connection.queue.concurrency = Math.min(connection.queue.concurrency, slots);
    return connection;
  }

  private constructor(
    readonly endpoint: ServerEndpoint,
    readonly model: string,
    private readonly lane: Lane,
  ) {
    this.thinksInContent = /qwq|\br1\b|thinking/i.test(model);
    this.queue = queues.get(endpoint.root) ?? new PQueue();
    queues.set(endpoint.root, this.queue);
  }

  /** Does `work` once. Its failure becomes a `RetryableError`, a `RequestRefused` or a `PawlError`. */
  async use<T>(signal: AbortSignal, work: (backend: ModelBackend) => Promise<T>): Promise<T> {
    try {
      return await work(await this.backend(signal));
    } catch (error) {
      if (signal.aborted || error instanceof PawlError || error instanceof RequestRefused) throw error;
      throw error instanceof ServerError ? this.#serverFailure(error) : this.#networkFailure(error);
    }
  }

  /** Opened once, however many ask. A failure is not remembered. */
  async backend(signal: AbortSignal): Promise<ModelBackend> {
    this.#opening ??= { backend: this.#open(signal), signal };
    const opening = this.#opening;
    try {
      const backend = await unlessAborted(opening.backend, signal);
      reached.add(this.endpoint.root);
      return backend;
    } catch (error) {
      if (this.#opening === opening && (opening.signal.aborted || !signal.aborted)) this.#opening = undefined;
      // Only the caller that began the opening was aborted, so this one opens it again.
      if (opening.signal.aborted && !signal.aborted) return this.backend(signal);
      throw error;
    }
  }

  /** Where requests choose the window, all lanes send the largest that any wants, as a change reloads the model. */
  serverWindow({ window, largestWindow }: ModelBackend): number | undefined {
    if (!largestWindow) return window;
    const wanted = [...this.#askedWindows].map((asked) => asked ?? window ?? 0);
    return Math.min(largestWindow, this.learnedWindow, Math.max(...wanted));
  }

  facts(lane: Lane, backend: ModelBackend): ModelFacts {
    const served = this.serverWindow(backend);
    const wanted = lane.window ?? served ?? backend.usualWindow ?? ASSUMED_WINDOW;
    return {
      identity: { ...backend.identity, family: lane.family ?? backend.identity.family },
      window: Math.min(wanted, served ?? Infinity, this.learnedWindow),
      slots: Math.min(lane.slots ?? backend.slots, this.queue.concurrency),
      tools: backend.tools,
    };
  }

  async #open(signal: AbortSignal): Promise<ModelBackend> {
    const source = embeddedSource(this.lane);
    if (source !== undefined) return (await import("./embedded/engine.ts")).embeddedBackend(source);
    const server = await inspectServer(this.endpoint, signal);
    if (this.lane.provider !== "ollama" && server.kind !== "ollama") return compatibleBackend(server, this.model);
    return (await import("./ollama.ts")).ollamaBackend(server, this.model, signal);
  }

  #networkFailure(error: unknown): Error {
    const { endpoint, model } = this;
    if (errorCode(error) === "ERR_INVALID_CHAR")
      return new PawlError(`The API key for ${endpoint.url} holds a character that no key has.`, "Copy it again.");
    if (!reached.has(endpoint.root))
      return new RetryableError(networkError("Cannot reach", endpoint, error), RETRIES.neverReached);
    // An error with no code is in what the server sent, so waiting would not help.
    const outage = errorCode(error) !== undefined;
    const final = networkError(`Lost ${model} at`, endpoint, error);
    return new RetryableError(final, outage ? RETRIES.gone : RETRIES.badStream, { outage });
  }

  #serverFailure(error: ServerError): Error {
    const { endpoint, model } = this;
    const { kind, retries, outage, refusal, cause = "could not take the request", fix } = classify(error);
    const message = `The server of ${model} at ${endpoint.url} ${cause} (${redact(endpoint, error.message)}).`;
    // The slots of llama.cpp can share one pool of context. One request at a time gets all of it.
    if (kind === "pool-full") this.queue.concurrency = 1;
    const final = refusal ? new RequestRefused(refusal, message) : new PawlError(message, fix);
    return retries ? new RetryableError(final, retries, { retryAfterMs: error.retryAfterMs, outage }) : final;
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
