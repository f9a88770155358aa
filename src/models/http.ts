// Built on node:http, which loads faster than fetch and, unlike it, waits out a prefill of over five minutes.
import type { IncomingMessage } from "node:http";
import { PawlError } from "../core/errors.ts";
import { readUpTo } from "../core/streams.ts";
import { type Endpoint, quotable } from "./endpoint.ts";
import { ServerError } from "./failures.ts";

const CONNECT_MS = 15_000;
const KEEP_ALIVE_MS = 30_000;
const MAX_REDIRECTS = 3;
const MAX_MEBIBYTES = 64;

/** Posts `body`, or gets without one. Throws a `ServerError` for any status but success. */
export async function send(
  endpoint: Endpoint,
  url: string,
  signal: AbortSignal,
  body?: string,
): Promise<IncomingMessage> {
  let target = new URL(url + endpoint.query);
  for (let redirects = 0; ; redirects++) {
    const response = await sendOnce(endpoint, target, signal, body);
    const { statusCode: status = 0, headers } = response;
    if (status < 300) return response;
    const text = await readBody(response);
    if (status >= 400 || !headers.location) throw new ServerError(status, text, headers);
    const next = new URL(headers.location, target);
    // Neither the key nor the user's code may follow to a server that the user did not name.
    if (next.origin !== target.origin || redirects === MAX_REDIRECTS) {
      const place = quotable(endpoint, next.origin + next.pathname);
      throw new PawlError(`${endpoint.url} redirects to ${place}.`, "If you trust that server, make it the base URL.");
    }
    target = next;
  }
}

/** Posts `body` and returns the answer. Throws a `ServerError` for an error, also one under status 200. */
export async function post<T>(endpoint: Endpoint, url: string, signal: AbortSignal, body: object): Promise<T> {
  const text = await readBody(await send(endpoint, url, signal, JSON.stringify(body)));
  const answer = JSON.parse(text) ?? {};
  if (answer.error) throw new ServerError(200, text);
  return answer;
}

export async function readBody(response: IncomingMessage): Promise<string> {
  return (await readUpTo(response, MAX_MEBIBYTES)).toString();
}

/**
 * The `fetch` that the vendors' clients are given. It ignores their headers, so that nothing that they pick up from
 * the environment, such as a key for another service, reaches this endpoint.
 */
export function fetcher(endpoint: Endpoint, signal: AbortSignal): typeof fetch {
  return async (url, init) => {
    const response = await send(endpoint, String(url), signal, init?.body as string | undefined);
    const chunks = response[Symbol.asyncIterator]();
    const body = new ReadableStream({
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => void response.destroy(),
    });
    return new Response(body, { headers: { "content-type": response.headers["content-type"] ?? "" } });
  };
}

async function sendOnce(endpoint: Endpoint, url: URL, signal: AbortSignal, body?: string): Promise<IncomingMessage> {
  const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const headers = {
    "user-agent": "pawl",
    ...(body !== undefined && { "content-type": "application/json" }),
    ...(endpoint.authorization && { authorization: endpoint.authorization }),
  };
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let response: IncomingMessage | undefined;
    // A connection is never reused: llama-server closes it after a stream, though it offers to keep it.
    const method = body === undefined ? "GET" : "POST";
    const outgoing = request(url, { method, headers, timeout: CONNECT_MS, agent: false });
    // Through a long silence, this keeps a router from forgetting the connection, and finds a machine that has gone.
    outgoing.setSocketKeepAlive(true, KEEP_ALIVE_MS);
    const abort = (): void => void (response?.complete ? response.resume() : outgoing.destroy(new Error("aborted")));
    signal.addEventListener("abort", abort);
    outgoing
      .on("response", (incoming) => {
        response = incoming;
        resolve(incoming);
      })
      .on("timeout", () => outgoing.socket?.connecting && outgoing.destroy(new Error("no connection was made")))
      .on("error", reject)
      .on("close", () => signal.removeEventListener("abort", abort))
      .end(body);
  });
}
