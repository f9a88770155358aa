// Classifies the errors of servers. They disagree about statuses, so the body is looked at first.
import type { IncomingHttpHeaders } from "node:http";
import type { RequestRefused } from "../core/chat.ts";
import { orUndefined } from "../core/errors.ts";
import type { Quirk } from "./backend.ts";

const MAX_BODY_CHARS = 8000;

/** An error that a server reported, under any status, 200 included. */
export class ServerError extends Error {
  readonly status: number;
  /** The whole body, in which codes and types can be found as well as words. */
  readonly body: string;
  readonly retryAfterMs?: number;

  constructor(status: number, body: unknown, headers: IncomingHttpHeaders = {}) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    super(extractMessage(text) || `status ${status}`);
    this.body = text.slice(0, MAX_BODY_CHARS).replaceAll('\\"', '"');
    this.status = status < 300 ? Number(/"(?:code|status)": ?"?([45]\d\d)\b/.exec(this.body)?.[1] ?? 500) : status;
    this.retryAfterMs = parseRetryAfter(headers, this.body);
  }
}

interface Rule {
  body?: RegExp;
  statuses?: number[];
  /** For a failure that may pass: how often to try again. */
  retries?: number;
  /** The server is down or limiting requests. A caller with a time budget waits for it, beyond `retries`. */
  outage?: true;
  /** The request may succeed in this form. */
  quirk?: Quirk;
  /** For a failure that the caller can avoid by changing its request. */
  refusal?: RequestRefused["kind"];
  /** Completes "The server …". */
  cause?: string;
  fix?: string;
}

const BILLING = "Add credit, or choose another model.";
const LOG = "See the server's log.";
const WAIT = "Try again later, or give the lane a fallback.";

/** The first that matches by body decides, or else the first by status. */
const RULES = {
  // First, as it quotes the model, whose code may hold the words of any other rule.
  "bad-call": {
    body: /error parsing tool call|Failed to parse (input|tool call)|tool_use_failed/i,
    retries: 3,
    refusal: "no-tools",
  },
  quota: {
    body: /insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|usage_limit_exceeded|credit balance is too low/,
    statuses: [402],
    cause: "says that the quota or credit is used up",
    fix: BILLING,
  },
  "needs-reasoning": { body: /reasoning_content.{0,40}(must be passed back|is missing)/i, quirk: "reasoning-content" },
  "needs-signature": { body: /missing a .?thought_signature/, quirk: "thought-signature" },
  "needs-responses": {
    body: /(use|only supported in) (the )?\/?v1\/responses|not a chat model/i,
    quirk: "responses-api",
  },
  final: { body: /"retryable": ?false/, cause: "cannot serve the request", fix: WAIT },
  "pool-full": { body: /Context size has been exceeded/, retries: 3, refusal: "overflow" },
  overflow: {
    body: /exceed_context_size|context_length_exceeded|context[ _](length|size|window)|n_keep|too large to process|prompt (is )?too long|maximum (model length|number of tokens)/i,
    statuses: [413],
    refusal: "overflow",
  },
  "no-tools": {
    body: /(not|n't) support (tool|function)|enable-auto-tool-choice|requires --jinja|support tool use|(tools?|tool use|(tool|function) calling).? (is|are) not supported/i,
    refusal: "no-tools",
  },
  "system-role": { body: /system (role|messages?) (is |are )?not supported|jinja.*system/i, quirk: "no-system-role" },
  template: {
    body: /jinja|roles must alternate|Unexpected role/i,
    quirk: "strict-turns",
    cause: "cannot put the conversation into the model's chat template",
    fix: "Update the server, or give it the right template for the model.",
  },
  memory: {
    body: /requires more system memory|out of memory/i,
    cause: "has too little memory",
    fix: "Give the lane a smaller `window`, or choose a smaller model.",
  },
  loading: { body: /Loading model|"retryable": ?true/i, retries: 12, outage: true, cause: "is not ready", fix: WAIT },
  proxy: { statuses: [407], cause: "is behind a proxy that wants a login", fix: "Put it in the proxy's URL." },
  key: {
    body: /API_KEY_INVALID|pass a valid API key/,
    statuses: [401, 403],
    cause: "refused the API key",
    fix: "Set PAWL_API_KEY, or the lane's api_key_env, to a key that may use this model.",
  },
  missing: {
    body: /Unexpected endpoint|model_not_found/,
    statuses: [404, 405],
    cause: "does not have that model or route",
    fix: "Check the model's name and the base URL; `pawl doctor` lists what is served.",
  },
  "rate-limit": { statuses: [429], retries: 7, outage: true, cause: "is limiting requests", fix: WAIT },
  busy: { statuses: [408, 409, 425], retries: 5, cause: "is busy", fix: WAIT },
  internal: { retries: 5, outage: true, cause: "failed", fix: LOG },
  invalid: { cause: "refused the request", fix: LOG },
} satisfies Record<string, Rule>;

interface ErrorClass extends Rule {
  kind: keyof typeof RULES;
}

const CLASSES = Object.entries(RULES).map(([kind, rule]) => ({ kind, ...rule }) as ErrorClass);

export function classify({ status, body, retryAfterMs }: ServerError): ErrorClass {
  if (status === 402 && retryAfterMs !== undefined) return { kind: "rate-limit", ...RULES["rate-limit"] };
  const kind = status >= 500 ? "internal" : "invalid";
  return (
    CLASSES.find((rule) => rule.body?.test(body)) ??
    CLASSES.find((rule) => rule.statuses?.includes(status)) ?? { kind, ...RULES[kind] }
  );
}

const WINDOWS = [
  /"n_ctx": ?(\d+)/,
  /context (?:length|size|window)(?: is| of)?(?: only)? \(?(\d+)/i,
  /n_ctx: (\d+)/,
  /> (\d+) maximum/,
  /maximum (?:model length of|number of tokens allowed) \(?(\d+)/,
];

/** The window that an overflow error names. */
export function findWindow({ body }: ServerError): number | undefined {
  return WINDOWS.map((pattern) => Number(pattern.exec(body)?.[1])).find((tokens) => tokens >= 256);
}

/** Whether an overflow error counts the room asked for the reply, as well as the prompt. */
export function countsReplyLimit({ message }: ServerError): boolean {
  return /max_(completion_)?tokens|in the (completion|output)|output tokens/.test(message);
}

/** Which of the optional fields in `sent` the server objects to. */
export function findRefusedField({ body }: ServerError, sent: string[]): string | undefined {
  const named = /"param": ?"(\w+)/.exec(body)?.[1];
  if (named && sent.includes(named)) return named;
  const words = body.replace(/json_schema|structured outputs?|grammar/gi, "response_format format");
  const places = sent.map((field) => ({ field, at: words.search(new RegExp(`\\b${field}\\b`)) }));
  return places.filter(({ at }) => at >= 0).sort((a, b) => a.at - b.at)[0]?.field;
}

/** The message in an error body, however deeply it is wrapped. */
function extractMessage(body: unknown): string {
  if (typeof body === "string") return orUndefined(() => extractMessage(JSON.parse(body))) || body;
  // Gemini sends a list, and OpenRouter puts its provider's own error in `metadata.raw`.
  const { error, message, detail, metadata } = Object(Array.isArray(body) ? body[0] : body);
  const inner = (typeof error === "object" && error) || message || error || detail;
  return [inner, metadata?.raw].filter(Boolean).map(extractMessage).join(": ");
}

function parseRetryAfter(headers: IncomingHttpHeaders, body: string): number | undefined {
  const after = headers["retry-after"] ?? /"retryDelay": ?"([\d.]+)s"/.exec(body)?.[1] ?? "none";
  const waits = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after) - Date.now()];
  return waits.find((wait) => wait >= 0);
}
