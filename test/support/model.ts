// An OpenAI-compatible server on a real socket, whose replies are scripted.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const AUTHOR = "qwen2.5-coder";
export const REVIEWER = "devstral";

export const call = (name, args) => ({ calls: [{ name, args }] });
export const edit = (path, old, replacement) => call("edit", { path, old, new: replacement });
export const write = (path, content) => call("write", { path, content });
export const shell = (command) => call("shell", { command });
export const all = (...steps) => ({ calls: steps.flatMap((step) => step.calls) });
export const say = (value) => ({ text: typeof value === "string" ? value : JSON.stringify(value) });
export const approve = say({ findings: [], verdict: "approve" });
export const object = (finding) => say({ findings: [{ severity: "high", ...finding }], verdict: "revise" });
export const hang = () => new Promise(() => {});

/**
 * `scripts` gives each seat ("author", "reviewer", or another model's name) a list of steps, one a request, or one
 * function that answers them all. A step is `{ text }`, `{ calls }`, `{ status, body }`, or a function of the request
 * that returns one. Past its script an author says "Done." and a reviewer approves.
 */
export async function scriptedModel(scripts = {}) {
  const requests = [];
  const asked = (seat) => requests.filter((request) => request.seat === seat);

  async function answer(incoming, response) {
    const raw = await text(incoming);
    const json = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (incoming.url === "/v1/models")
      return json(200, { data: [AUTHOR, REVIEWER, ...Object.keys(scripts)].map((id) => ({ id })) });
    if (incoming.url !== "/v1/chat/completions") return json(404, { error: { message: "no such route" } });

    const body = JSON.parse(raw);
    if ((body.max_tokens ?? body.max_completion_tokens) === 1) return stream(response, body.model, say("."), raw);
    const seat = seatOf(body);
    const request = {
      seat,
      body,
      headers: incoming.headers,
      bytes: Buffer.byteLength(raw),
      text: body.messages.map((m) => m.content).join("\n"),
    };
    const script = scripts[seat];
    const due = typeof script === "function" ? script : script?.[asked(seat).length];
    requests.push(request);
    const step =
      (typeof due === "function" ? await due(request) : due) ?? (seat === "reviewer" ? approve : say("Done."));
    if (step.status) return json(step.status, step.body ?? { error: { message: "scripted failure" } });
    stream(response, body.model, step, raw);
  }

  const server = createServer((incoming, response) => answer(incoming, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, asked, close };
}

function seatOf({ model, response_format }) {
  if (model === REVIEWER || (model === AUTHOR && JSON.stringify(response_format ?? {}).includes("verdict")))
    return "reviewer";
  return model === AUTHOR ? "author" : model;
}

let serial = 0;

function stream(response, model, step, prompt) {
  const tool_calls = step.calls?.map(({ name, args }, index) => ({
    index,
    id: `id${String(serial++).padStart(7, "0")}`,
    type: "function",
    function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", content: step.text, tool_calls } }] },
    { choices: [{ index: 0, delta: {}, finish_reason: step.finish ?? (tool_calls ? "tool_calls" : "stop") }] },
    { choices: [], usage: { prompt_tokens: Math.ceil(prompt.length / 4), completion_tokens: 20 } },
  ];
  const events = [...chunks.map((chunk) => JSON.stringify({ model: step.model ?? model, ...chunk })), "[DONE]"];
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(events.map((data) => `data: ${data}\n\n`).join(""));
}
