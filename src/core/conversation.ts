// What Pawl asks of a conversation, whether it is with a model or with another agent.
import type { ModelIdentity } from "./chat.ts";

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
