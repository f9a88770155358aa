// One request to one model. It is fitted to the window and template, and adjusted and resent if the server refuses it.
import { costOn, type Lane } from "../config/lanes.ts";
import { type ChatRequest, type Message, type Reply, RequestRefused } from "../core/chat.ts";
import { prompt } from "../core/prompts.ts";
import { CHARS_PER_TOKEN } from "../core/text.ts";
import { type Assembled, assemble } from "./assemble.ts";
import { type BackendRequest, type ModelBackend, OptionalFields } from "./backend.ts";
import type { Connection } from "./connection.ts";
import { classify, countsReplyLimit, findRefusedField, findWindow, ServerError } from "./errors.ts";
import type { RetryOptions } from "./fallback.ts";
import { wellFormed } from "./history.ts";
import { identify } from "./identity.ts";

interface Target extends RetryOptions {
  connection: Connection;
  backend: ModelBackend;
  lane: Lane;
}

/** The estimate of a prompt errs towards too many tokens, so a reply is always offered this many. */
const MIN_REPLY = 256;
const MIN_WINDOW = 2048;
const TOKENS_PER_TURN = 4;
/** The thinking before one reply may take this share of the window, and of the time that is left. */
const THINKING_SHARE = 1 / 3;
/** These models stop thinking when the system prompt says so, on any server. */
const HAS_THINKING_SWITCH = /qwen-?3(?![.\d])|smollm-?3/i;

/** What a reply lacks without each optional field, by the field's names on the wire. */
const CAVEATS: [fields: string[], text: string][] = [
  [["temperature"], "The server refused a temperature, so it chose its own."],
  [["format", "response_format", "text"], "The server refused a schema, so the reply was not held to one."],
  [["max_completion_tokens", "max_output_tokens"], "The server refused a limit on the reply's length."],
  [
    ["reasoning", "reasoning_effort", "think"],
    "The server refused the effort, so the model thought as it usually does.",
  ],
  [["stream_options"], "The server may count no tokens, in which case they are estimated."],
  [["seed"], "The server refused a seed."],
];

/** A model that only thinks until it is cut off is asked once more, with thinking off. */
export async function exchange(target: Target, request: ChatRequest): Promise<Reply> {
  const hasNoAnswer = ({ end, text, calls }: Reply): boolean => end !== "complete" && !text.trim() && !calls.length;
  const first = await sendAdapting(target, request);
  if (!hasNoAnswer(first) || (request.maxTokens ?? Infinity) < MIN_REPLY) return first;

  const second = await sendAdapting({ ...target, lane: { ...target.lane, effort: "none" } }, request);
  const cause = `${first.model.name} thought for ${first.usage.outputTokens} tokens without answering`;
  const caveat = hasNoAnswer(second)
    ? `${cause}, and did so again with thinking off. Give its lane a lower \`effort\` or a larger \`window\`.`
    : `${cause}, so it was asked again with thinking off.`;
  target.emit({ type: "warning", text: caveat });
  for (const key of ["inputTokens", "outputTokens", "cost"] as const) second.usage[key] += first.usage[key];
  return { ...second, caveats: [...second.caveats, caveat] };
}

async function sendAdapting(target: Target, request: ChatRequest): Promise<Reply> {
  const { connection, backend, lane, deadline = Infinity } = target;
  const { sampling, signal, enough } = request;
  let { maxTokens } = request;
  for (;;) {
    const { window, identity } = connection.facts(lane, backend);
    const quirks = new Set([...connection.quirks, ...(backend.quirks ?? [])]);
    if (identity.family === "mistral") quirks.add("strict-turns");
    const messages = wellFormed(prepareHistory(target, request), quirks);
    const size = promptTokens(messages, request);
    if (backend.truncates && size > window) throw overflow(connection, window);

    const done = new AbortController();
    const call: BackendRequest = {
      ...request,
      messages,
      model: connection.model,
      window: connection.serverWindow(backend) ?? window,
      maxTokens: maxTokens && Math.min(maxTokens, Math.max(window - size, MIN_REPLY)),
      sampling:
        sampling === "greedy" ? sampling : { ...sampling, temperature: lane.temperature ?? sampling?.temperature },
      effort: lane.effort,
      body: lane.body,
      quirks,
      fields: new OptionalFields(new Set(connection.refused)),
      signal: AbortSignal.any([signal, done.signal]),
    };
    const maxThinking = {
      characters: window * THINKING_SHARE * CHARS_PER_TOKEN,
      milliseconds: (deadline - Date.now()) * THINKING_SHARE,
    };
    try {
      const { thinksInContent } = connection;
      const reply = await assemble(backend.stream(call), { enough, thinksInContent, maxThinking });
      signal.throwIfAborted();
      if (backend.truncates && (reply.usage.inputTokens ?? 0) >= call.window) throw overflow(connection, window);
      connection.thinksInContent ||= reply.thoughtInContent;
      if (reply.echo.fields?.reasoning_content) connection.quirks.add("reasoning-content");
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
      } else if (!learnFromRefusal(connection, call, error)) throw error;
    } finally {
      done.abort();
    }
  }
}

/** Remembers what the server demands or refuses. False if there is nothing left to change. */
function learnFromRefusal(connection: Connection, { quirks, fields }: BackendRequest, error: ServerError): boolean {
  const { kind, quirk } = classify(error);
  if (quirk) {
    connection.quirks.add(quirk);
    return !quirks.has(quirk);
  }
  const isRefusal =
    kind === "invalid" || (kind === "internal" && /unsupported|not supported|invalid/i.test(error.message));
  const refused = isRefusal && fields.sent.get(findRefusedField(error, [...fields.sent.keys()]) ?? "");
  if (refused) connection.refused.add(refused);
  return Boolean(refused);
}

function prepareHistory({ connection, backend, lane }: Target, { messages, tools }: ChatRequest): Message[] {
  // Reasoning is wanted back only between tool calls, and only by the model that wrote it.
  const history = messages.map((message) =>
    message.role === "assistant" && !(tools?.length && message.echo?.model === connection.model)
      ? { ...message, echo: undefined }
      : message,
  );
  const switchOff = lane.effort === "none" && HAS_THINKING_SWITCH.test(backend.identity.name);
  return switchOff ? [{ role: "system", content: prompt("models#no-thinking") }, ...history] : history;
}

/** For a server that says that a prompt is too long, but not how long one may be. */
function guessWindow(window: number, refusedSize: number): number {
  return Math.max(MIN_WINDOW, Math.min(window, Math.floor(refusedSize * 0.75)));
}

function overflow({ model }: Connection, window: number): RequestRefused {
  return new RequestRefused("overflow", `The request does not fit the ${window}-token window of ${model}.`);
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
  const priced = costOn(lane, inputTokens, outputTokens, Math.min(usage.cachedTokens ?? 0, inputTokens));
  // A gateway may answer with another model than the one asked for.
  const answered =
    reply.model && !backend.knowsWeights ? identify(reply.model, backend.identity.name) : backend.identity;
  return {
    text,
    calls,
    end,
    ...(call.tools?.length && Object.keys(echo).length > 0 && { echo: { model: connection.model, ...echo } }),
    usage: { inputTokens, outputTokens, cost: usage.cost ?? priced ?? 0 },
    model: { ...answered, family: lane.family ?? answered.family },
    caveats: CAVEATS.filter(([names]) => names.some((name) => call.fields.dropped.has(name))).map(([, text]) => text),
  };
}
