import querystring from "node:querystring";
import { printable } from "../core/text.ts";

export interface Endpoint {
  /** With no credentials, query or final slash, so that it may be shown. */
  url: string;
  /** `url` without its `/v1`, where a server's own API lives. */
  root: string;
  /** Some gateways want a query on every request. */
  query: string;
  authorization?: string;
  secrets: string[];
}

export function endpointOf(baseUrl: string, apiKey?: string): Endpoint {
  const { origin, pathname, search, searchParams, username, password } = new URL(baseUrl);
  const url = origin + pathname.replace(/\/+$/, "").replace(/\/chat\/completions$|^\/api(\/chat)?$/, "");
  const key = apiKey?.trim();
  const login = username && Buffer.from(querystring.unescape(`${username}:${password}`)).toString("base64");
  return {
    url,
    root: url.replace(/\/v1$/, ""),
    query: search,
    authorization: key ? `Bearer ${key}` : login ? `Basic ${login}` : undefined,
    // A shorter one is a placeholder such as "x", and hiding it would garble every message.
    secrets: [key ?? "", login, password, ...searchParams.values()].filter((secret) => secret.length >= 6),
  };
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1?\]|0\.0\.0\.0)$/.test(new URL(url).hostname);
}

/** A server's words, fit to show: one line, and no key, which servers like to quote back. */
export function quotable(endpoint: Endpoint, text: string): string {
  const hidden = endpoint.secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
  return printable(hidden.slice(0, 400))
    .replace(/[\w-]+\*{4,}\w*/g, "[key]")
    .replace(/\s+/g, " ")
    .trim();
}
