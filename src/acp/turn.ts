import type { SessionUpdate, ToolCallUpdate, UsageUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Emit } from "../core/events.ts";
import { subjectLine } from "../tools/toolbox.ts";

type CallSummary = Pick<ToolCallUpdate, "kind" | "title" | "locations">;

const MAX_CHARS = 4_000_000;

/** What an agent reports while it works on one prompt. */
export class AgentTurn {
  /** Its last message: what it said before a tool call was not its answer. */
  text = "";
  /** What its tools read and wrote. */
  readonly sources: string[] = [];
  context: UsageUpdate | undefined;
  readonly #calls = new Map<string, CallSummary>();
  #isNewMessage = false;
  #charsLeft = MAX_CHARS;

  constructor(
    private readonly emit: Emit,
    private readonly onNewCall: () => void,
  ) {}

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === "usage_update") this.context = { ...update, cost: update.cost ?? this.context?.cost };
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") this.#addCall(update);
    if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text" || !update.content.text)
      return;
    if (this.#isNewMessage) this.text = "";
    this.#isNewMessage = false;
    if (this.text.length < MAX_CHARS) this.text += update.content.text;
  }

  /** Merges an update with the earlier ones for the same call, as each holds only what changed. */
  describeCall({ toolCallId, kind, title, locations }: ToolCallUpdate): CallSummary {
    const known = this.#calls.get(toolCallId);
    return { kind: kind ?? known?.kind, title: title ?? known?.title, locations: locations ?? known?.locations };
  }

  addSource(source: string): void {
    this.#charsLeft -= source.length;
    if (this.#charsLeft > 0) this.sources.push(source);
  }

  #addCall(update: ToolCallUpdate): void {
    const call = this.describeCall(update);
    if (!this.#calls.has(update.toolCallId)) {
      this.#isNewMessage = true;
      this.onNewCall();
    }
    this.#calls.set(update.toolCallId, call);
    for (const part of update.content ?? []) {
      if (part.type === "diff") this.addSource(part.newText);
      if (part.type === "content" && part.content.type === "text") this.addSource(part.content.text);
    }
    if (update.status !== "completed" && update.status !== "failed") return;
    const subject = subjectLine(call.title);
    this.emit({ type: "tool", name: call.kind ?? "other", subject, ok: update.status === "completed" });
  }
}
