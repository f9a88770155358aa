import { randomBytes } from "node:crypto";
import type { Message, ToolCall } from "../core/chat.ts";
import { prompt } from "../core/prompts.ts";
import { clip, estimateTokens, paragraphs } from "../core/text.ts";
import type { CallOutcome } from "../tools/toolbox.ts";
import type { Mode } from "./mode.ts";
import type { ParsedReply } from "./reply.ts";

/** A reply and its results. */
interface Turn {
  text: string;
  echo?: Record<string, unknown>;
  /** `call` is missing where the reply's text was taken as an edit or a request. */
  results: { text: string; call?: ToolCall }[];
  notice?: string;
}

/** A message to the model. Its `pinned` parts are never cut. */
type UserMessage = { text: string; pinned: string[]; results?: undefined };

const NEARLY_FULL = 0.75;
/** Removing output invalidates the server's cache, so it must free at least this share of the window. */
const MIN_SHARE_FREED = 0.15;
const SHORT_OUTPUT_CHARS = 200;
const MIN_CLIPPED_CHARS = 1000;

/** Append-only until the window is nearly full, so that the server's prompt cache stays valid. */
export class History {
  #entries: (Turn | UserMessage)[] = [];

  addMessage(text: string, pinned: string[] = []): void {
    this.#entries.push({ text, pinned: pinned.filter((part) => part && text.includes(part)) });
  }

  addTurn({ form, text, calls }: ParsedReply, outcomes: CallOutcome[], rest: Pick<Turn, "echo" | "notice">): Turn {
    const results = outcomes.map(({ call, text }, at) => {
      if (form !== "calls") return { text };
      // Mistral's templates require ids of nine letters and digits.
      const id = calls[at]?.id ?? randomBytes(5).toString("hex").slice(1);
      return { text, call: { id, name: call.name || "unknown", arguments: JSON.stringify(call.arguments) } };
    });
    const turn = { text, results, ...rest };
    this.#entries.push(turn);
    return turn;
  }

  get hasReply(): boolean {
    return this.#entries.some((entry) => entry.results);
  }

  /** The messages and results as they are now, after any cuts. */
  texts(): string[] {
    return this.#entries.flatMap((entry) => entry.results ?? entry).map(({ text }) => text);
  }

  messages(system: string, mode: Mode): Message[] {
    const messages: Message[] = [{ role: "system", content: system }];
    for (const message of this.#entries.flatMap((entry) => render(entry, mode))) {
      const last = messages.at(-1);
      if (message.role === "user" && last?.role === "user") last.content = paragraphs(last.content, message.content);
      else messages.push(message);
    }
    return messages;
  }

  /** Removes old tool output if the window is nearly full. `prefix` is the rest of the request. */
  compact(prefix: string, window: number): void {
    const tokens = estimateTokens(prefix + JSON.stringify(this.messages("", "tools")));
    if (tokens >= window * NEARLY_FULL) this.#removeOldOutput(window * MIN_SHARE_FREED);
  }

  /** After an overflow, cuts old output, else old turns, else the middle of a long text. False if nothing is left. */
  shrink(): boolean {
    return this.#removeOldOutput(1) || this.#dropOldTurns() || this.#clipLongest();
  }

  #removeOldOutput(minTokens: number): boolean {
    const turns = this.#entries.filter((entry) => entry.results).slice(0, -1);
    const old = turns.flatMap(({ results = [] }) => results).filter(({ text }) => text.length > SHORT_OUTPUT_CHARS);
    if (old.reduce((sum, { text }) => sum + estimateTokens(text), 0) < minTokens) return false;
    for (const result of old) result.text = prompt("agent#blanked");
    return true;
  }

  #dropOldTurns(): boolean {
    const first = this.#entries.findIndex((entry) => entry.results);
    const last = this.#entries.findLastIndex((entry) => entry.results);
    const old = this.#entries.slice(first, last).filter((entry) => entry.results || entry.pinned.length === 0);
    const dropped = old.slice(0, Math.ceil(old.length / 2));
    this.#entries = this.#entries.filter((entry) => !dropped.includes(entry));
    return dropped.length > 0;
  }

  #clipLongest(): boolean {
    const [longest] = this.#entries
      .flatMap((entry): { text: string; pinned?: string[] }[] => [entry, ...(entry.results ?? [])])
      .map((part) => ({ part, rest: (part.pinned ?? []).reduce((text, kept) => text.replace(kept, ""), part.text) }))
      .sort((a, b) => b.rest.length - a.rest.length);
    if (!longest || longest.rest.length < MIN_CLIPPED_CHARS) return false;
    longest.part.text = paragraphs(clip(longest.rest, longest.rest.length / 2), ...(longest.part.pinned ?? []));
    return true;
  }
}

function render(entry: Turn | UserMessage, mode: Mode): Message[] {
  if (!entry.results) return [{ role: "user", content: entry.text }];
  const { text, echo, results, notice } = entry;
  const calls = results.flatMap(({ call }) => call ?? []);
  if (mode === "tools" && calls.length > 0) {
    const answers = results.flatMap(({ call, text }, at): Message[] => {
      const content = paragraphs(text, at === results.length - 1 && notice);
      return call ? [{ role: "tool", callId: call.id, name: call.name, content }] : [];
    });
    return [{ role: "assistant", content: text, calls, echo }, ...answers];
  }
  const said = paragraphs(text, ...calls.map((call) => `${call.name} ${call.arguments}`)) || prompt("agent#silent");
  const answer = paragraphs(...results.map((result) => result.text), notice);
  const reply: Message = { role: "assistant", content: said, echo };
  return answer ? [reply, { role: "user", content: answer }] : [reply];
}
