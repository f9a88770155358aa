import type { Lane } from "../config/lanes.ts";
import type { Model } from "../core/chat.ts";
import { Connection } from "./connection.ts";
import { exchange } from "./exchange.ts";
import { FallbackChain, type RetryOptions } from "./fallback.ts";

/** The model of a lane, with retries and its fallbacks. Nothing is sent until it is used. */
export function connect(first: Lane, options: RetryOptions, open: (lane: Lane) => Model = serverModel): Model {
  const chain = new FallbackChain(first, options);
  // Registered now, so that the first request already has the window that all lanes on the model need.
  if (first.base_url && first.model) Connection.of(first);
  return {
    facts: (signal) => chain.run(signal, (lane, signal) => open(lane).facts(signal)),
    chat: (request) => chain.run(request.signal, (lane, signal) => open(lane).chat({ ...request, signal })),
  };
}

/** One try on the lane's own server. Throws a `RetryableError` where another could succeed. */
export function serverModel(lane: Lane): Model {
  const connection = Connection.of(lane);
  return {
    facts: (signal) => connection.use(signal, async (backend) => connection.facts(lane, backend)),
    chat: (request) =>
      connection.use(request.signal, (backend) =>
        connection.queue.add(() => exchange({ connection, backend, lane }, request), { signal: request.signal }),
      ),
  };
}
