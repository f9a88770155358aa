// What each kind of server has to provide. The rest of a request is the same for all.
import type { ChatRequest, ModelIdentity, Usage } from "../core/chat.ts";

/** A request whose history is well formed, and whose reply fits the window. */
export interface BackendRequest extends Omit<ChatRequest, "enough"> {
  model: string;
  window: number;
  schemaRefused?: boolean;
  /** What this server has refused before, by its name on the wire. */
  refused: ReadonlySet<string>;
  /** The backend adds each optional field that it sends, so that a refusal can be traced to one. */
  sent: Set<string>;
}

export interface CallDelta {
  index?: number;
  id?: string;
  name?: string;
  arguments?: string;
  /** Opaque data that the server wants back with this call. */
  signature?: unknown;
}

/** A piece of a streamed reply. */
export interface Delta {
  text?: string;
  /** Thinking, under the field name by which the server may want it back. */
  thought?: { field: string; text: string };
  details?: unknown[];
  calls?: CallDelta[];
  end?: "complete" | "length";
  usage?: Partial<Usage>;
  model?: string;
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
  /** Set when each request chooses its window: the largest that the model allows. */
  largestWindow?: number;
  slots: number;
  tools?: boolean;
  /** Whether it might drop part of a long prompt without saying so. */
  truncates?: boolean;
  listing: ModelListing;
  stream(call: BackendRequest): AsyncIterable<Delta>;
  /** A vector for each text, as the server gave them. A text that is too long is refused, never cut. */
  embed(texts: string[], signal: AbortSignal): Promise<unknown[]>;
}

/** Those of `fields` that have a value and that the server has not refused, noted as sent. */
export function optionalFields(call: BackendRequest, fields: Record<string, unknown>): Record<string, unknown> {
  const kept = Object.entries(fields).filter(([name, value]) => value != null && !call.refused.has(name));
  for (const [name] of kept) call.sent.add(name);
  return Object.fromEntries(kept);
}
