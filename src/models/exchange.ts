// One request to one model. It is fitted to the window and template, and adjusted and resent if the server refuses it.
import { costOn, type Lane } from "../config/lanes.ts";
import { type ChatRequest, type Message, type Reply, RequestRefused } from "../core/chat.ts";
import { CHARS_PER_TOKEN } from "../core/text.ts";
import { type Assembled, assemble } from "./assemble.ts";
import type { BackendRequest, ModelBackend } from "./backend.ts";
import type { Connection } from "./connection.ts";
import { classify, countsReplyLimit, findRefusedField, findWindow, ServerError } from "./errors.ts";
import { wellFormed } from "./history.ts";
import { identify } from "./identity.ts";

/** The estimate of a prompt errs towards too many tokens, so a reply is always offered this many. */
const MIN_REPLY = 256;
const MIN_WINDOW = 2048;
const TOKENS_PER_TURN = 4;

interface Target {
  connection: Connection;
  backend: ModelBackend;
  lane: Lane;
}

export async function exchange(target: Target, request: ChatRequest): Promise<Reply> {
  const { connection, backend, lane } = target;
  let { maxTokens } = request;
  for (;;) {
    const { window, identity } = connection.facts(lane, backend);
    const messages = wellFormed(
      request.messages.map((message) => withOwnEcho(message, connection)),
      {
        noSystem: connection.refused.has("system role"),
        strict: connection.refused.has("non-alternating turns") || identity.family === "mistral",
      },
    );
    const size = promptTokens(messages, request);
    if (backend.truncates && size > window) throw overflow(connection, window);

    const schemaRefused = connection.refused.has(JSON.stringify(request.schema));
    const done = new AbortController();
    const call: BackendRequest = {
      ...request,
      messages,
      schema: schemaRefused ? undefined : request.schema,
      schemaRefused,
      model: connection.model,
      window: connection.serverWindow(backend) ?? window,
      maxTokens: maxTokens && Math.min(maxTokens, Math.max(window - size, MIN_REPLY)),
      refused: new Set(connection.refused),
      sent: new Set(),
      signal: AbortSignal.any([request.signal, done.signal]),
    };
    try {
      const reply = await assemble(backend.stream(call), {
        enough: request.enough,
        thinksInContent: connection.thinksInContent,
      });
      request.signal.throwIfAborted();
      if (backend.truncates && (reply.usage.inputTokens ?? 0) >= call.window) throw overflow(connection, window);
      connection.thinksInContent ||= reply.thoughtInContent;
      return toReply(target, reply, call, size);
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      const { kind } = classify(error);
      if (kind === "memory" && backend.largestWindow && call.window >= 2 * MIN_WINDOW) {
        connection.learnedWindow = Math.floor(call.window / 2);
      } else if (kind === "overflow") {
        connection.learnedWindow = findWindow(error) ?? (backend.window ? call.window : guessWindow(window, size));
        const real = connection.facts(lane, backend).window;
        if (!maxTokens || !countsReplyLimit(error) || size > real * 1.5) throw overflow(connection, real);
        // With no limit, such a server gives the reply whatever room there is.
        maxTokens = undefined;
      } else if (!learnRefusal(connection, call, error)) throw error;
    } finally {
      done.abort();
    }
  }
}

/** Remembers what the server objected to. False if there is nothing left to change. */
function learnRefusal(connection: Connection, call: BackendRequest, error: ServerError): boolean {
  const { kind } = classify(error);
  const isRefusal =
    kind === "invalid" || (kind === "internal" && /unsupported|not supported|invalid/i.test(error.message));
  const form = /system/i.test(error.message) ? "system role" : "non-alternating turns";
  const refused = kind === "template" ? form : isRefusal && findRefusedField(error, call.sent);
  if (!refused || call.refused.has(refused)) return false;
  // A server that refuses one schema may take another.
  connection.refused.add(/format$/.test(refused) ? JSON.stringify(call.schema) : refused);
  return true;
}

/** For a server that says that a prompt is too long, but not how long one may be. */
function guessWindow(window: number, refusedSize: number): number {
  return Math.max(MIN_WINDOW, Math.min(window, Math.floor(refusedSize * 0.75)));
}

function overflow(connection: Connection, window: number): RequestRefused {
  return new RequestRefused("overflow", `The request does not fit the ${window}-token window of ${connection.model}.`);
}

/** One model's reasoning means nothing to another, which may refuse it. */
function withOwnEcho(message: Message, connection: Connection): Message {
  return message.role === "assistant" && message.echo?.model !== connection.model
    ? { ...message, echo: undefined }
    : message;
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

function toReply({ connection, lane, backend }: Target, reply: Assembled, call: BackendRequest, size: number): Reply {
  const { text, calls, end, echo, usage } = reply;
  const inputTokens = usage.inputTokens || size;
  const outputTokens = usage.outputTokens || Math.ceil(reply.size / CHARS_PER_TOKEN);
  // A gateway may answer with another model than the one asked for.
  const answered =
    reply.model && !backend.knowsWeights ? identify(reply.model, backend.identity.name) : backend.identity;
  const caveats = [
    call.sampling && call.refused.has("temperature") && "The server refused a temperature, so it chose its own.",
    call.schemaRefused && "The server refused a schema, so the reply was not held to one.",
    call.maxTokens && call.refused.has("max_completion_tokens") && "The server refused a limit on the reply's length.",
    call.refused.has("stream_options") && !usage.inputTokens && "The server counts no tokens, so they are estimated.",
    typeof call.sampling === "object" && call.refused.has("seed") && "The server refused a seed.",
  ];
  return {
    text,
    calls,
    end,
    ...(calls.length > 0 && (echo.fields || echo.signatures) && { echo: { model: connection.model, ...echo } }),
    usage: { inputTokens, outputTokens, cost: costOn(lane, inputTokens, outputTokens) ?? (Number(usage.cost) || 0) },
    model: { ...answered, family: lane.family ?? answered.family },
    caveats: caveats.filter((caveat) => typeof caveat === "string"),
  };
}
