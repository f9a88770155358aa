// A server on a real socket whose every byte a test can choose.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { connect } from "../../src/models/connect.ts";
import { never } from "../support/folders.ts";

export const json =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
export const events = (...chunks) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("");
export const sse =
  (...chunks) =>
  (response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`: ping\n\n${events(...chunks)}`);
export const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
export const says = (content, more = {}) => sse({ ...delta({ content }, "stop"), ...more });
export const lines =
  (...parts) =>
  (response) =>
    response.end(parts.map((part) => `${JSON.stringify(part)}\n`).join(""));
export const refusal = (status, error, headers = {}) => json({ error }, status, headers);

let serial = 0;

/** `steps` answer chat requests in turn, and the last one all the rest. `routes` answer other paths. */
export async function server(steps = [says("Hello.")], routes = {}) {
  const requests = [];
  const chats = [];
  // What is learned of an endpoint outlives a test, and ports are used again.
  const prefix = `/s${serial++}`;
  const http = createServer(async (incoming, response) => {
    const raw = await text(incoming);
    const path = incoming.url.slice(prefix.length);
    const request = { path, headers: incoming.headers, body: raw && JSON.parse(raw) };
    requests.push(request);
    if (!/^\/(v1\/chat\/completions|api\/chat)/.test(path))
      return (routes[path] ?? routes["*"] ?? refusal(404, "no such route"))(response, request);
    chats.push(request.body);
    steps[Math.min(chats.length, steps.length) - 1](response, request);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const close = () => http.close().closeAllConnections();
  onTestFinished(close);
  const root = `http://127.0.0.1:${http.address().port}${prefix}`;
  return { root, url: `${root}/v1`, requests, chats, close };
}

export const lane = ({ url }, settings = {}) => ({
  name: "author",
  model: "m",
  base_url: url,
  fallback: [],
  ...settings,
});

export function client(on, settings = {}, options = {}) {
  const warnings = [];
  const model = connect(lane(on, settings), { emit: ({ text }) => warnings.push(text), ...options });
  const ask = (request = {}) => model.chat({ messages: [{ role: "user", content: "Hi." }], signal: never, ...request });
  return { ask, facts: () => model.facts(never), warnings };
}

export const listing = (...data) => ({ "/v1/models": json({ data }) });

export const ollama = (models = [{ name: "m:latest" }], shown = {}) => ({
  ...listing(),
  "/api/tags": json({ models: models.map((model) => ({ digest: "manifest", ...model })) }),
  "/api/show": json({ model_info: { "general.architecture": "qwen2", "qwen2.context_length": 131_072 }, ...shown }),
});
