import type { Message, ToolCall } from "../core/chat.ts";
import { prompt } from "../core/prompts.ts";
import { clip, estimateTokens, paragraphs } from "../core/text.ts";
import type { Mode } from "./mode.ts";

/** A reply, and what came of it. */
export interface Turn {
  text: string;
  echo?: Record<string, unknown>;
  /** With `call` where the model made one; without, where its text was taken as an edit or a request. */
  results: { text: string; call?: ToolCall }[];
  notice?: string;
}

type Entry = Turn | { text: string; results?: undefined };

const FULL = 0.75;
/** Blanking costs the server its cache, so it must free this share of the window. */
const WORTH_BLANKING = 0.15;
const SHORT_CHARACTERS = 200;
const MIN_CLIPPED_CHARACTERS = 1000;

/** Append-only, until the window is nearly full. */
export class History {
  readonly #entries: Entry[] = [];

  add(entry: Entry): void {
    this.#entries.push(entry);
  }

  get hasReply(): boolean {
    return this.#entries.some((entry) => entry.results);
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

  /** Blanks old output if the window is nearly full. */
  tidy(fixed: string, window: number): void {
    if (estimateTokens(fixed + JSON.stringify(this.#entries)) >= window * FULL) this.#blank(window * WORTH_BLANKING);
  }

  /** Gives up the least that it can after an overflow: old output, then old turns, then the middle of a long text. */
  shrink(): boolean {
    return this.#blank(1) || this.#dropOldTurns() || this.#clipLongest();
  }

  #blank(leastTokens: number): boolean {
    const turns = this.#entries.filter((entry) => entry.results).slice(0, -1);
    const old = turns.flatMap(({ results = [] }) => results).filter(({ text }) => text.length > SHORT_CHARACTERS);
    if (old.reduce((sum, { text }) => sum + estimateTokens(text), 0) < leastTokens) return false;
    for (const result of old) result.text = prompt("agent#blanked");
    return true;
  }

  #dropOldTurns(): boolean {
    const first = this.#entries.findIndex((entry) => entry.results);
    const last = this.#entries.findLastIndex((entry) => entry.results);
    return this.#entries.splice(first, Math.ceil((last - first) / 2)).length > 0;
  }

  #clipLongest(): boolean {
    const texts = this.#entries.flatMap((entry) => [entry, ...(entry.results ?? [])]);
    const [longest] = texts.sort((a, b) => b.text.length - a.text.length);
    if (!longest || longest.text.length < MIN_CLIPPED_CHARACTERS) return false;
    longest.text = clip(longest.text, longest.text.length / 2);
    return true;
  }
}

function render(entry: Entry, mode: Mode): Message[] {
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
