import PQueue from "p-queue";
import { embeddedSource, type Lane } from "../config/lanes.ts";
import type { ModelFacts } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import type { ModelBackend } from "./backend.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { openServer } from "./open.ts";

const ASSUMED_WINDOW = 32_768;
const EMBEDDED: Endpoint = { url: "the embedded engine", root: "embedded", query: "", secrets: [] };

const links = new Map<string, Link>();
const queues = new Map<string, PQueue>();

/** One model on one endpoint, and what this process has learned of it. All lanes on that model share it. */
export class Link {
  /** Fields and forms that the server has refused. */
  readonly refused = new Set<string>();
  /** The window that an overflow revealed, or that fits in memory. */
  learnedWindow = Number.POSITIVE_INFINITY;
  /** Whether the server has ever answered. */
  reached = false;
  thinksAloud: boolean;
  readonly queue: PQueue;
  readonly #askedWindows = new Set<number | undefined>();
  readonly #open: (signal: AbortSignal) => Promise<ModelBackend>;
  #opening?: { backend: Promise<ModelBackend>; signal: AbortSignal };

  static of(lane: Lane): Link {
    const source = embeddedSource(lane);
    const { base_url, api_key, model = source } = lane;
    const endpoint = source === undefined ? base_url && endpointOf(base_url, api_key) : EMBEDDED;
    if (!endpoint || model === undefined) {
      const lack = endpoint ? "model" : "base URL";
      throw new PawlError(`Lane ${lane.name} has no ${lack}.`, `Set it under [lanes.${lane.name}] in your config.`);
    }
    const key = JSON.stringify([endpoint.root, endpoint.authorization, source ?? model.replace(/:latest$/, "")]);
    const link =
      links.get(key) ??
      new Link(endpoint, model, async (signal) =>
        source === undefined
          ? openServer(endpoint, model, lane.provider, signal)
          : (await import("./embedded/engine.ts")).embeddedBackend(source),
      );
    links.set(key, link);
    link.#askedWindows.add(lane.window);
    link.queue.concurrency = Math.min(link.queue.concurrency, source === undefined ? (lane.slots ?? Infinity) : 1);
    return link;
  }

  private constructor(
    readonly endpoint: Endpoint,
    readonly model: string,
    open: (signal: AbortSignal) => Promise<ModelBackend>,
  ) {
    this.#open = open;
    this.thinksAloud = /qwq|\br1\b|thinking/i.test(model);
    this.queue = queues.get(endpoint.root) ?? new PQueue();
    queues.set(endpoint.root, this.queue);
  }

  /** Opened once, however many ask. A failure is not remembered. */
  async backend(signal: AbortSignal): Promise<ModelBackend> {
    this.#opening ??= { backend: this.#open(signal), signal };
    const opening = this.#opening;
    try {
      const backend = await unlessAborted(opening.backend, signal);
      this.reached = true;
      return backend;
    } catch (error) {
      if (this.#opening === opening && (opening.signal.aborted || !signal.aborted)) this.#opening = undefined;
      // The caller that began it gave up, which is no reason for this one to.
      if (opening.signal.aborted && !signal.aborted) return this.backend(signal);
      throw error;
    }
  }

  /** Where requests choose the window, all lanes send the largest that any wants, as a change reloads the model. */
  serverWindow({ window, largestWindow }: ModelBackend): number | undefined {
    if (!largestWindow) return window;
    return Math.min(
      largestWindow,
      this.learnedWindow,
      Math.max(...[...this.#askedWindows].map((asked) => asked ?? window ?? 0)),
    );
  }

  facts(lane: Lane, backend: ModelBackend): ModelFacts {
    const told = Math.min(lane.window ?? Infinity, this.serverWindow(backend) ?? Infinity, this.learnedWindow);
    return {
      identity: { ...backend.identity, family: lane.family ?? backend.identity.family },
      window: Number.isFinite(told) ? told : ASSUMED_WINDOW,
      slots: Math.min(lane.slots ?? backend.slots, this.queue.concurrency),
      tools: backend.tools,
    };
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
