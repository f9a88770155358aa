// One request to one model: fitted to its window and template, and changed for as long as that can help.
import { costOn, type Lane } from "../config/lanes.ts";
import { type ChatRequest, type Message, type Reply, RequestRefused } from "../core/chat.ts";
import { CHARS_PER_TOKEN } from "../core/text.ts";
import { type Assembled, assemble } from "./assemble.ts";
import type { BackendRequest, ModelBackend } from "./backend.ts";
import { blamesReply, classify, refusedField, ServerError, windowIn } from "./failures.ts";
import { wellFormed } from "./history.ts";
import { identify } from "./identity.ts";
import type { Link } from "./link.ts";

/** The estimate of a prompt errs towards too many tokens, so a reply is always offered this many. */
const MIN_REPLY = 256;
const MIN_WINDOW = 2048;
const TOKENS_PER_TURN = 4;

export async function exchange(link: Link, lane: Lane, request: ChatRequest): Promise<Reply> {
  const backend = await link.backend(request.signal);
  let { maxTokens } = request;
  for (;;) {
    const { window, identity } = link.facts(lane, backend);
    const messages = wellFormed(
      request.messages.map((message) => withOwnEcho(message, link)),
      {
        noSystem: link.refused.has("system role"),
        strict: link.refused.has("loose turns") || identity.family === "mistral",
      },
    );
    const size = promptTokens(messages, request);
    if (backend.truncates && size > window) throw overflow(link, window);

    const done = new AbortController();
    const call: BackendRequest = {
      ...request,
      messages,
      schema: link.refused.has(JSON.stringify(request.schema)) ? undefined : request.schema,
      model: link.model,
      window: link.serverWindow(backend) ?? window,
      maxTokens: maxTokens && Math.min(maxTokens, Math.max(window - size, MIN_REPLY)),
      refused: new Set(link.refused),
      sent: new Set(),
      signal: AbortSignal.any([request.signal, done.signal]),
    };
    try {
      const reply = await assemble(backend.stream(call), { enough: request.enough, thinksAloud: link.thinksAloud });
      request.signal.throwIfAborted();
      if (backend.truncates && (reply.usage.inputTokens ?? 0) >= call.window) throw overflow(link, window);
      link.thinksAloud ||= reply.thoughtAloud;
      return completed(reply, { link, lane, backend, request, call, size });
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      const { kind } = classify(error);
      if (kind === "memory" && backend.largestWindow && call.window >= 2 * MIN_WINDOW) {
        link.learnedWindow = Math.floor(call.window / 2);
      } else if (kind === "overflow") {
        link.learnedWindow = windowIn(error) ?? (backend.window ? call.window : guessWindow(window, size));
        const real = link.facts(lane, backend).window;
        if (!maxTokens || !blamesReply(error) || size > real * 1.5) throw overflow(link, real);
        // With no limit, such a server gives the reply whatever room there is.
        maxTokens = undefined;
      } else if (!learnRefusal(link, call, error)) throw error;
    } finally {
      done.abort();
    }
  }
}

/** Remembers what the server objected to. False if there is nothing left to change. */
function learnRefusal(link: Link, call: BackendRequest, error: ServerError): boolean {
  const { kind } = classify(error);
  const objects = kind === "invalid" || (kind === "broken" && /unsupported|not supported|invalid/i.test(error.message));
  const form = /system/i.test(error.message) ? "system role" : "loose turns";
  const refused = kind === "template" ? form : objects && refusedField(error, call.sent);
  if (!refused || call.refused.has(refused)) return false;
  // A server that refuses one schema may take another.
  link.refused.add(/format$/.test(refused) ? JSON.stringify(call.schema) : refused);
  return true;
}

/** For a server that says that a prompt is too long, but not how long one may be. */
function guessWindow(window: number, refusedSize: number): number {
  return Math.max(MIN_WINDOW, Math.min(window, Math.floor(refusedSize * 0.75)));
}

function overflow(link: Link, window: number): RequestRefused {
  return new RequestRefused("overflow", `The request does not fit the ${window}-token window of ${link.model}.`);
}

/** One model's reasoning means nothing to another, which may refuse it. */
function withOwnEcho(message: Message, link: Link): Message {
  return message.role === "assistant" && message.echo?.model !== link.model ? { ...message, echo: undefined } : message;
}

/** Counted in bytes, as scripts with more of them to a character also take more tokens. */
function promptTokens(messages: Message[], { tools }: ChatRequest): number {
  const texts = messages.flatMap((message) => [
    message.content,
    ...((message.role === "assistant" && message.calls) || []).map((call) => call.arguments),
  ]);
  const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text), JSON.stringify(tools ?? "").length);
  return Math.ceil(bytes / CHARS_PER_TOKEN) + messages.length * TOKENS_PER_TURN;
}

interface Context {
  link: Link;
  lane: Lane;
  backend: ModelBackend;
  request: ChatRequest;
  call: BackendRequest;
  size: number;
}

function completed(reply: Assembled, { link, lane, backend, request, call, size }: Context): Reply {
  const { text, calls, end, echo, usage } = reply;
  const inputTokens = usage.inputTokens || size;
  const outputTokens = usage.outputTokens || Math.ceil(reply.size / CHARS_PER_TOKEN);
  // A gateway may answer with another model than the one asked for.
  const answered =
    reply.model && !backend.knowsWeights ? identify(reply.model, backend.identity.name) : backend.identity;
  const caveats = [
    call.sampling && call.refused.has("temperature") && "The server refused a temperature, so it chose its own.",
    request.schema && !call.schema && "The server refused a schema, so the reply was not held to one.",
    call.maxTokens && call.refused.has("max_completion_tokens") && "The server refused a limit on the reply's length.",
    call.refused.has("stream_options") && !usage.inputTokens && "The server counts no tokens, so they are estimated.",
    typeof call.sampling === "object" && call.refused.has("seed") && "The server refused a seed.",
  ];
  return {
    text,
    calls,
    end,
    ...(calls.length > 0 && (echo.fields || echo.signatures) && { echo: { model: link.model, ...echo } }),
    usage: { inputTokens, outputTokens, cost: costOn(lane, inputTokens, outputTokens) ?? (Number(usage.cost) || 0) },
    model: { ...answered, family: lane.family ?? answered.family },
    caveats: caveats.filter((caveat) => typeof caveat === "string"),
  };
}
