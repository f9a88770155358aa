// What Pawl asks of a model, whichever server runs it.

export interface ToolCall {
  id: string;
  name: string;
  /** JSON as the model wrote it, so it may be malformed. */
  arguments: string;
}

export type Message =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string; calls?: ToolCall[]; echo?: Record<string, unknown> }
  | { role: "tool"; content: string; callId: string; name: string };

export type JsonSchema = Record<string, unknown>;

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonSchema;
}

export type Sampling = "greedy" | { temperature?: number; seed?: number };

export interface ChatRequest {
  messages: Message[];
  tools?: ToolSpec[];
  /** Constrains the reply. Servers do not show it to the model, so the prompt must describe it too. */
  schema?: JsonSchema;
  /** A lane's `temperature` replaces any but greedy. With neither, the model's own applies. */
  sampling?: Sampling;
  /** Lowered to what the window leaves. */
  maxTokens?: number;
  /** Sees the answer so far as it streams; returning true ends the reply there, as complete. */
  enough?: (text: string) => boolean;
  signal: AbortSignal;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** In US dollars; 0 where no price is known. */
  cost: number;
}

/** The weights that answered. */
export interface ModelIdentity {
  name: string;
  family: string;
  digest?: string;
  /** For a panel, the models on it. */
  members?: ModelIdentity[];
}

export type Independence = "independent" | "related" | "self";

export interface Reply {
  /** The answer, without any thinking. */
  text: string;
  calls: ToolCall[];
  /** Fields that the server wants back with this message, such as its reasoning. */
  echo?: Record<string, unknown>;
  /** `length`: cut off by the token limit. `looping`: cut off for repeating itself. */
  end: "complete" | "length" | "looping";
  usage: Usage;
  model: ModelIdentity;
  /** What was asked for and could not be had, such as greedy decoding. */
  caveats: string[];
}

export interface ModelFacts {
  identity: ModelIdentity;
  /** The context window that requests really get, in tokens. */
  window: number;
  /** How many requests the server works on at once. */
  slots: number;
  /** Whether the server says that the model can call tools; undefined when it does not say. */
  tools?: boolean;
}

export interface Model {
  /** Asked of the server once, with no completion. */
  facts(signal: AbortSignal): Promise<ModelFacts>;
  /**
   * Retries and falls back by itself. Throws `signal.reason` once aborted, a `RequestRefused` when another request
   * could succeed, and a `PawlError` when none could.
   */
  chat(request: ChatRequest): Promise<Reply>;
}

/** The server will never take this request as it is, but the caller can change it. */
export class RequestRefused extends Error {
  constructor(
    readonly kind: "overflow" | "no-tools",
    message: string,
  ) {
    super(message);
  }
}

// What Pawl asks of a conversation, whether it is with a model or with another agent.

export type Ending =
  { kind: "finished" | "blocked"; summary: string } | { kind: "edited" } | { kind: "stuck"; why: string };

export interface SendOptions {
  /** Ends once a file has changed. */
  stopOnEdit?: boolean;
  /** Ends at an unusable reply, for when a new sample is worth more than a correction. */
  stopOnFailure?: boolean;
}

export interface Conversation {
  /** Works until an ending. The next call continues with the same history. */
  send(text: string, options?: SendOptions): Promise<Ending>;
  /** The last reply, if the model writes its edits as text. */
  lastText?(): string | undefined;
  /** The models that really answered. */
  readonly models: ModelIdentity[];
  /** Each text that the model was sent or wrote to a file. Its quotations are checked against these. */
  readonly sources: string[];
}
