// HTTP on node:http, which loads faster than fetch and, unlike it, waits out a prefill of over five minutes.

import type { Agent, IncomingMessage } from "node:http";
import { BlockList, isIP } from "node:net";
import querystring from "node:querystring";
import { text as readAll } from "node:stream/consumers";
import type { Lane } from "../config/lanes.ts";
import { errorCode, explain, PawlError } from "../core/errors.ts";
import { printable } from "../core/text.ts";
import { ServerError } from "./errors.ts";

export interface ServerEndpoint {
  /** With no credentials, query or final slash, so that it may be shown. */
  url: string;
  /** `url` without its `/v1`, where a server's own API lives. */
  root: string;
  /** Some gateways want a query on every request. */
  query: string;
  /** The key or login, and the lane's own headers. */
  headers: Record<string, string>;
  secrets: string[];
}

export function parseEndpoint(
  baseUrl: string,
  { api_key, headers = {} }: Pick<Lane, "api_key" | "headers"> = {},
): ServerEndpoint {
  const { origin, pathname, search, searchParams, username, password } = new URL(baseUrl);
  const url = origin + pathname.replace(/\/+$/, "").replace(/\/(chat\/completions|responses)$|^\/api(\/chat)?$/, "");
  const key = api_key?.trim() ?? "";
  const login = username && Buffer.from(querystring.unescape(`${username}:${password}`)).toString("base64");
  const authorization = key ? `Bearer ${key}` : login && `Basic ${login}`;
  const values = Object.values(headers).map((value) => value.replace(/^(Bearer|Basic) /i, ""));
  return {
    url,
    root: url.replace(/\/v1$/, ""),
    query: search,
    headers: { ...(authorization && { authorization }), ...headers },
    // A shorter one is a placeholder such as "x", and hiding it would garble every message.
    secrets: [key, login, password, ...values, ...searchParams.values()].filter((secret) => secret.length >= 6),
  };
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1?\]|0\.0\.0\.0)$/.test(new URL(url).hostname);
}

/** A server's message on one line and without keys, which servers like to quote back. */
export function redact(endpoint: ServerEndpoint, text: string): string {
  const hidden = endpoint.secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
  return printable(hidden.slice(0, 400))
    .replace(/[\w-]+\*{4,}\w*/g, "[key]")
    .replace(/\s+/g, " ")
    .trim();
}

/** The error for a request that got no answer. `what` is a phrase such as "Cannot reach". */
export function networkError(what: string, endpoint: ServerEndpoint, error: unknown): PawlError {
  // Node reports a refusal on several addresses with no message.
  const cause = redact(endpoint, explain(error) || (errorCode(error) ?? "no answer"));
  const fix = "Check that the server is running, and that the base URL is right.";
  return new PawlError(`${what} ${endpoint.url} (${cause}).`, fix);
}

const CONNECT_MS = 15_000;
const KEEP_ALIVE_MS = 30_000;
const MAX_REDIRECTS = 3;
/** Lines have a limit of their own, as the vendors' stream parsers take quadratic time on a long one. */
const MAX_MEBIBYTES = { response: 64, line: 4 };

/** Posts `body`, or gets without one. Throws a `ServerError` for any status but success. */
export async function send(
  endpoint: ServerEndpoint,
  url: string,
  signal: AbortSignal,
  body?: string,
): Promise<IncomingMessage> {
  let target = new URL(url + endpoint.query);
  for (let redirects = 0; ; redirects++) {
    const response = await request(target, { headers: endpoint.headers, signal, body });
    const { statusCode: status = 0, headers } = response;
    if (status < 300) return response;
    const text = await readBody(response);
    if (status >= 400 || !headers.location) throw new ServerError(status, text, headers);
    const next = new URL(headers.location, target);
    // Neither the key nor the user's code may follow to a server that the user did not name.
    if (next.origin !== target.origin || redirects === MAX_REDIRECTS) {
      const place = redact(endpoint, next.origin + next.pathname);
      throw new PawlError(`${endpoint.url} redirects to ${place}.`, "If you trust that server, make it the base URL.");
    }
    target = next;
  }
}

/** Posts `body` and returns the answer. Throws a `ServerError` for an error, also one under status 200. */
export async function post<T>(endpoint: ServerEndpoint, url: string, signal: AbortSignal, body: object): Promise<T> {
  const text = await readBody(await send(endpoint, url, signal, JSON.stringify(body)));
  const answer = JSON.parse(text) ?? {};
  if (answer.error) throw new ServerError(200, text);
  return answer;
}

export function readBody(response: IncomingMessage): Promise<string> {
  return readAll(limited(response, "response"));
}

/** The chunks of a body. Throws as soon as they pass a limit. */
async function* limited(response: IncomingMessage, ...units: ("response" | "line")[]): AsyncGenerator<Buffer> {
  const size = { response: 0, line: 0 };
  for await (const chunk of response) {
    size.response += chunk.length;
    size.line = chunk.includes("\n") ? 0 : size.line + chunk.length;
    const over = units.find((unit) => size[unit] > MAX_MEBIBYTES[unit] * 2 ** 20);
    if (over) throw new PawlError(`The server sent a ${over} of over ${MAX_MEBIBYTES[over]} MiB.`, "See its log.");
    yield chunk;
  }
}

/**
 * The `fetch` that the vendors' clients are given. It ignores their headers, so that nothing that they pick up from
 * the environment, such as a key for another service, reaches this endpoint.
 */
export function createFetch(endpoint: ServerEndpoint, signal: AbortSignal): typeof fetch {
  return async (url, init) => {
    const response = await send(endpoint, String(url), signal, init?.body as string | undefined);
    const chunks = limited(response, "response", "line");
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

export function timedOut(milliseconds: number): Error {
  return Object.assign(new Error(`no answer in ${milliseconds / 1000} s`), { code: "ETIMEDOUT" });
}

/** Every HTTP request that Pawl makes. It posts `body`, or gets without one, and follows no redirect. */
export async function request(
  url: URL,
  { headers, signal, body }: { headers: Record<string, string>; signal: AbortSignal; body?: string },
): Promise<IncomingMessage> {
  const http = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  // A connection is never reused: llama-server closes it after a stream, though it offers to keep it.
  const agent = (await proxyAgent(url)) ?? false;
  const all = { "user-agent": "pawl", ...(body !== undefined && { "content-type": "application/json" }), ...headers };
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let response: IncomingMessage | undefined;
    const method = body === undefined ? "GET" : "POST";
    const outgoing = http.request(url, { method, headers: all, timeout: CONNECT_MS, agent });
    // Through a long silence, this keeps routers from dropping the connection, and detects a dead server.
    outgoing.setSocketKeepAlive(true, KEEP_ALIVE_MS);
    const abort = (): void => {
      if (response?.complete) response.resume();
      else outgoing.destroy(new Error("aborted"));
      // A request that still waits for its proxy's tunnel has no socket to report the error.
      reject(new Error("aborted"));
    };
    signal.addEventListener("abort", abort);
    outgoing
      .on("response", (incoming) => {
        response = incoming;
        resolve(incoming);
      })
      // Left alone, the proxy's refusal would be passed on as if it were the server's answer.
      .on("proxyConnect", ({ statusCode = 200 }) => {
        if (statusCode !== 200)
          reject(Object.assign(new Error(`the proxy answered ${statusCode}`), { code: "EPROXY" }));
      })
      .on("timeout", () => outgoing.socket?.connecting && outgoing.destroy(timedOut(CONNECT_MS)))
      .on("error", reject)
      .on("close", () => signal.removeEventListener("abort", abort))
      .end(body);
  });
}

async function proxyAgent(url: URL): Promise<Agent | undefined> {
  const proxy = findProxy(url);
  if (!proxy) return undefined;
  if (!URL.canParse(proxy) || !/^https?:/i.test(proxy))
    throw new PawlError("The proxy is not an http:// or https:// URL.", "Correct HTTPS_PROXY or HTTP_PROXY.");
  if (url.protocol === "https:") return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy);
  return new (await import("http-proxy-agent")).HttpProxyAgent(proxy);
}

/** As curl reads them: NO_PROXY lists hosts with their subdomains, or address ranges. Loopback is never proxied. */
export function findProxy(url: URL, env = process.env): string | undefined {
  const read = (name: string): string => (env[name] || env[name.toUpperCase()] || "").trim();
  const proxy = read(`${url.protocol.slice(0, -1)}_proxy`);
  if (!proxy || isLoopback(url.href)) return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = url.port || (url.protocol === "https:" ? 443 : 80);
  const exempts = (entry: string): boolean => {
    const [name = "", bits] = entry.replace(/^\*?\./, "").split("/");
    if (!bits) return name === "*" || [host, `${url.hostname}:${port}`].some((own) => `.${own}`.endsWith(`.${name}`));
    if (!isIP(host) || isIP(host) !== isIP(name) || !(Number(bits) <= (isIP(host) === 6 ? 128 : 32))) return false;
    const [range, family] = [new BlockList(), isIP(host) === 6 ? "ipv6" : "ipv4"] as const;
    range.addSubnet(name, Number(bits), family);
    return range.check(host, family);
  };
  const entries = read("no_proxy").toLowerCase();
  if (entries.match(/[^\s,]+/g)?.some(exempts)) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
