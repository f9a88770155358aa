import type { SessionUpdate, ToolCallUpdate, UsageUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Emit } from "../core/events.ts";
import { printable, redacted } from "../core/text.ts";

const MAX_CHARACTERS = 4_000_000;

/** What an agent reports while it works on one prompt. */
export class AgentTurn {
  /** Its last message: what it said before a tool call was not its answer. */
  text = "";
  /** What its tools read and wrote. */
  readonly sources: string[] = [];
  context: UsageUpdate | undefined;
  readonly #calls = new Map<string, Pick<ToolCallUpdate, "kind" | "title" | "locations">>();
  #isNewMessage = false;
  #room = MAX_CHARACTERS;

  constructor(
    private readonly emit: Emit,
    private readonly onNewCall: () => void,
  ) {}

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === "usage_update") this.context = { ...update, cost: update.cost ?? this.context?.cost };
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") this.#called(update);
    if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text" || !update.content.text)
      return;
    if (this.#isNewMessage) this.text = "";
    this.#isNewMessage = false;
    if (this.text.length < MAX_CHARACTERS) this.text += update.content.text;
  }

  /** A call with what was said of it before: an update holds only what is new. */
  recall({ toolCallId, kind, title, locations }: ToolCallUpdate): Pick<ToolCallUpdate, "kind" | "title" | "locations"> {
    const known = this.#calls.get(toolCallId);
    return { kind: kind ?? known?.kind, title: title ?? known?.title, locations: locations ?? known?.locations };
  }

  keep(source: string): void {
    this.#room -= source.length;
    if (this.#room > 0) this.sources.push(source);
  }

  #called(update: ToolCallUpdate): void {
    const call = this.recall(update);
    if (!this.#calls.has(update.toolCallId)) {
      this.#isNewMessage = true;
      this.onNewCall();
    }
    this.#calls.set(update.toolCallId, call);
    for (const part of update.content ?? []) {
      if (part.type === "diff") this.keep(part.newText);
      if (part.type === "content" && part.content.type === "text") this.keep(part.content.text);
    }
    if (update.status !== "completed" && update.status !== "failed") return;
    const [subject = ""] = printable(redacted(call.title ?? "").slice(0, 120)).split("\n");
    this.emit({ type: "tool", name: call.kind ?? "other", subject, ok: update.status === "completed" });
  }
}
