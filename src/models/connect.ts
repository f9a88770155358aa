import type { Lane } from "../config/lanes.ts";
import type { Model } from "../core/chat.ts";
import { Connection } from "./connection.ts";
import { exchange } from "./exchange.ts";
import { FallbackChain, type RetryOptions } from "./fallback.ts";

/** The model of a lane, with retries and its fallbacks. `open` gives the models that are not servers. Nothing is sent yet. */
export function connect(first: Lane, options: RetryOptions, open?: (lane: Lane) => Model | undefined): Model {
  const chain = new FallbackChain(first, options);
  const model = (lane: Lane): Model => open?.(lane) ?? serverModel(lane, options);
  // Registered now, so that the first request already has the window that all lanes on the model need.
  if (first.base_url && first.model) Connection.of(first);
  return {
    facts: (signal) => chain.run(signal, (lane, signal) => model(lane).facts(signal)),
    chat: (request) => chain.run(request.signal, (lane, signal) => model(lane).chat({ ...request, signal })),
  };
}

/** One try on the lane's own server. Throws a `RetryableError` where another could succeed. */
export function serverModel(lane: Lane, options: RetryOptions): Model {
  const connection = Connection.of(lane);
  return {
    facts: (signal) => connection.use(signal, async (backend) => connection.facts(lane, backend)),
    chat: (request) =>
      connection.use(request.signal, (backend) =>
        connection.queue.add(() => exchange({ connection, backend, lane, ...options }, request), {
          signal: request.signal,
        }),
      ),
  };
}
