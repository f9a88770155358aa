// What each kind of server has to provide. The rest of a request is the same for all.
import type { Lane } from "../config/lanes.ts";
import type { ChatRequest, ModelIdentity, Usage } from "../core/chat.ts";

/** A departure from the usual form of a request, which a server or its chat template needs. */
export type Quirk =
  | "no-system-role"
  /** As Mistral's templates demand: an assistant turn between a result and the user, and ids of nine characters. */
  | "strict-turns"
  /** The template lists tools, but leaves earlier calls out of the prompt. */
  | "calls-as-text"
  /** DeepSeek: `reasoning_content` on every assistant turn, empty or not. */
  | "reasoning-content"
  /** Gemini: a signature on every turn's first call, also where another model made it. */
  | "thought-signature"
  | "responses-api";

/** A request whose history is well formed, and whose reply fits the window. */
export interface BackendRequest extends Omit<ChatRequest, "enough">, Pick<Lane, "effort" | "body"> {
  model: string;
  window: number;
  quirks: ReadonlySet<Quirk>;
  fields: OptionalFields;
}

/** A server that refuses one value of these may take another. */
const REFUSED_BY_VALUE = ["format", "response_format", "text", "reasoning", "reasoning_effort", "think"];

/** The fields of one request that it can do without, so that a refusal can be traced to one and remembered. */
export class OptionalFields {
  /** For each field that was sent, what to remember if the server refuses it. */
  readonly sent = new Map<string, string>();
  readonly dropped = new Set<string>();

  constructor(readonly refused: ReadonlySet<string>) {}

  /** Those of `fields` that have a value and that the server has not refused before. */
  keep(fields: Record<string, unknown>): Record<string, unknown> {
    const kept: Record<string, unknown> = {};
    for (const [name, value] of Object.entries(fields).filter(([, value]) => value != null)) {
      const key = REFUSED_BY_VALUE.includes(name) ? JSON.stringify([name, value]) : name;
      if (this.refused.has(key)) this.dropped.add(name);
      else {
        this.sent.set(name, key);
        kept[name] = value;
      }
    }
    return kept;
  }
}

export interface CallDelta {
  index?: number;
  id?: string;
  name?: string;
  arguments?: string;
  /** Opaque data that the server wants back with this call. */
  signature?: unknown;
}

export type ReasoningDetail = Record<string, unknown>;

/** A piece of a streamed reply. */
export interface Delta {
  text?: string;
  /** Thinking, under the field name by which the server may want it back. */
  thought?: { field: string; text: string };
  /** OpenRouter's `reasoning_details`, in fragments. */
  details?: ReasoningDetail[];
  /** Finished output items of the Responses API. */
  items?: unknown[];
  calls?: CallDelta[];
  end?: "complete" | "length";
  usage?: Partial<Usage> & { cachedTokens?: number };
  model?: string;
}

/** How one kind of server differs from the others. */
export interface Dialect {
  title: string;
  /** Requests that it works on at once, where it does not say. */
  slots: number;
  /** The usual window of its models, where it does not say. */
  window?: number;
  /** Whether it might drop part of a long prompt without saying so. */
  truncates?: boolean;
  /** What greedy decoding needs beside `temperature: 0`. */
  greedy?: Record<string, unknown>;
  /** Whether an empty reply means that the provider behind it failed. */
  emptyIsFailure?: boolean;
  /** Its fields for a level of thinking, if they are not `reasoning_effort`. */
  effort?: (level: string) => Record<string, unknown>;
  /** More fields that it needs for a request. */
  extras?: (request: BackendRequest) => Record<string, unknown>;
  quirks?: Quirk[];
}

/** What the server's list of models says of this one. */
export interface ModelListing {
  served: boolean;
  /** Undefined when there is no list. */
  names?: string[];
  /** The list is withheld from this key. */
  unauthorized?: boolean;
}

export interface ModelBackend {
  /** The kind of server, for people. */
  title: string;
  identity: ModelIdentity;
  /** Whether `identity` was read from the weights, and so is trusted over the name in a reply. */
  knowsWeights: boolean;
  /** Undefined when the server does not say. */
  window?: number;
  /** The usual window of this service's models. A lane's own `window` replaces it. */
  usualWindow?: number;
  /** Set when each request chooses its window: the largest that the model allows. */
  largestWindow?: number;
  slots: number;
  tools?: boolean;
  /** Whether it might drop part of a long prompt without saying so. */
  truncates?: boolean;
  quirks?: Quirk[];
  listing: ModelListing;
  stream(call: BackendRequest): AsyncIterable<Delta>;
  /** A vector for each text, as the server gave them. A text that is too long is refused, never cut. */
  embed(texts: string[], signal: AbortSignal): Promise<unknown[]>;
}
