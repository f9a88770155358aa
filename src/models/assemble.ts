// Builds a reply from its streamed pieces: separates thinking, joins tool calls, and stops a model that loops.
import { randomBytes } from "node:crypto";
import type { Reply, ToolCall } from "../core/chat.ts";
import { tryJson } from "../core/json.ts";
import type { CallDelta, Delta, ReasoningDetail } from "./backend.ts";

export interface Assembled extends Pick<Reply, "text" | "calls" | "end"> {
  echo: Echo;
  usage: NonNullable<Delta["usage"]>;
  model?: string;
  /** Characters generated, thinking included. */
  size: number;
  /** Whether thinking came in the content. */
  thoughtInContent: boolean;
}

/** What a server may want back beside a message's calls. */
export interface Echo {
  fields?: Record<string, unknown>;
  /** By the call's place in the message. */
  signatures?: unknown[];
  items?: unknown[];
}

interface StopOptions {
  enough?: (text: string) => boolean;
  /** The model thinks before it answers, perhaps with no opening tag, so `enough` must wait for the closing one. */
  thinksInContent?: boolean;
  /** Thinking is cut off after this many characters, or this long after its first one. */
  maxThinking?: { characters: number; milliseconds: number };
}

const MAX_CHARACTERS = 8 * 2 ** 20;
const MAX_CALLS = 256;
const LOOP_CHECK_EVERY = 512;

/** Reads a streamed reply until it ends, loops or is enough. Throws if the stream stops short. */
export async function assemble(deltas: AsyncIterable<Delta>, options: StopOptions = {}): Promise<Assembled> {
  const draft = new Draft();
  let nextLoopCheck = 0;
  let nextEnoughCheck = 0;
  let startedAt = 0;
  const { characters = Infinity, milliseconds = Infinity } = options.maxThinking ?? {};
  try {
    for await (const delta of deltas) {
      draft.add(delta);
      if (draft.size > MAX_CHARACTERS) return draft.finish("length");
      if (!startedAt && draft.size > 0) startedAt = Date.now();
      const isLate = startedAt > 0 && Date.now() - startedAt > milliseconds;
      if ((draft.size > characters || isLate) && draft.isThinking()) return draft.finish("length");
      // Both checks grow rarer as the reply grows, to keep the work linear.
      if (draft.size >= nextLoopCheck) {
        if (draft.isLooping()) return draft.finish("looping");
        nextLoopCheck = draft.size + Math.max(LOOP_CHECK_EVERY, draft.size / 64);
      }
      if (delta.text && !draft.end && draft.size >= nextEnoughCheck) {
        if (draft.isEnough(options)) return draft.finish("complete");
        nextEnoughCheck = draft.size + Math.floor(draft.size / 1024);
      }
    }
  } catch (error) {
    // After the end, only the count of tokens can be lost.
    if (!draft.end) throw error;
  }
  if (!draft.end) throw new Error("the reply stopped before its end");
  return draft.finish(draft.end);
}

type DraftCall = CallDelta & { name: string; arguments: string };

class Draft {
  size = 0;
  end: Delta["end"];
  #content = "";
  #thought = { field: "", text: "" };
  #details: ReasoningDetail[] = [];
  #items: unknown[] = [];
  #answering = false;
  #calls: DraftCall[] = [];
  #usage: Assembled["usage"] = {};
  #model: string | undefined;

  add({ text = "", thought, details = [], items = [], calls = [], end, usage, model }: Delta): void {
    this.#content += text;
    if (thought) this.#thought = { field: thought.field, text: this.#thought.text + thought.text };
    this.size += text.length + (thought?.text.length ?? 0);
    for (const detail of details) this.#addDetail(detail);
    this.#items.push(...items);
    for (const call of calls) this.#addCall(call);
    if (this.end !== "length") this.end = end ?? this.end;
    this.#usage = usage ?? this.#usage;
    this.#model = model || this.#model;
  }

  /** Whether the reply is nothing but thinking so far. */
  isThinking(): boolean {
    this.#answering ||= this.#calls.length > 0 || /\S/.test(this.#content.slice(answerStart(this.#content)));
    return !this.#answering && !this.end;
  }

  isLooping(): boolean {
    const calls = this.#calls.map((call) => call.name + call.arguments).join("");
    return this.#calls.length > MAX_CALLS || [this.#content, this.#thought.text, calls].some(isLooping);
  }

  isEnough({ enough, thinksInContent }: StopOptions): boolean {
    if (!enough || this.#calls.length > 0 || mayOpen(this.#content)) return false;
    const start = answerStart(this.#content);
    if (start === this.#content.length || (thinksInContent && start === 0 && !this.#thought.text)) return false;
    return enough(this.#content.slice(start));
  }

  finish(end: Reply["end"]): Assembled {
    const start = answerStart(this.#content);
    const ids = new Set<string>();
    const calls = this.#calls.map((call): ToolCall => {
      // Mistral's templates demand nine letters and digits.
      const id = call.id && !ids.has(call.id) ? call.id : randomBytes(5).toString("hex").slice(1);
      ids.add(id);
      return { id, name: call.name, arguments: call.arguments };
    });
    const echo: Echo = {};
    if (this.#details.length > 0) echo.fields = { reasoning_details: this.#details };
    else if (this.#thought.text) echo.fields = { [this.#thought.field]: this.#thought.text };
    if (this.#items.length > 0) echo.items = this.#items;
    if (this.#calls.some(({ signature }) => signature)) echo.signatures = this.#calls.map(({ signature }) => signature);
    const text = this.#content.slice(start);
    const thoughtInContent = start > 0;
    return { text, calls, end, echo, usage: this.#usage, model: this.#model, size: this.size, thoughtInContent };
  }

  /** A block of thinking streams as fragments of one index and type, its signature last. It must go back whole. */
  #addDetail(detail: ReasoningDetail): void {
    const block = this.#details.at(-1);
    const signedEarlier = block?.signature && detail.text;
    if (!block || block.type !== detail.type || block.index !== detail.index || "data" in detail || signedEarlier)
      return void this.#details.push({ ...detail });
    for (const [key, value] of Object.entries(detail))
      block[key] = key === "text" || key === "summary" ? `${block[key] ?? ""}${value ?? ""}` : value || block[key];
  }

  #addCall(delta: CallDelta): void {
    const { id, index, name = "", arguments: piece = "", signature } = delta;
    let call = this.#continued(delta);
    // A second object after a whole one is a second call of the same tool.
    if (call && piece.startsWith("{") && isCompleteObject(call.arguments)) {
      call = { id: call.id, index, name: call.name, arguments: "" };
      this.#calls.push(call);
    } else if (!call) {
      if (!id && !name && !piece) return;
      call = { index, name: "", arguments: "" };
      this.#calls.push(call);
    }
    call.id ||= id;
    call.signature ??= signature;
    // Some servers repeat the name in every piece, and some split it.
    if (name !== call.name) call.name += name;
    call.arguments += piece;
    this.size += name.length + piece.length + 1;
  }

  /** The call that `delta` belongs to, or undefined if it starts one. Ids and indexes may be missing or repeated. */
  #continued({ id, index, name }: CallDelta): DraftCall | undefined {
    const atIndex = this.#calls.findLast((call) => index === undefined || call.index === index);
    const call = id && atIndex?.id !== id ? this.#calls.findLast((other) => other.id === id) : atIndex;
    if (!name) return call ?? atIndex ?? (id ? undefined : this.#calls.at(-1));
    if (!call) return atIndex?.name ? undefined : atIndex;
    if (index !== undefined && call.index !== undefined && call.index !== index) return undefined;
    const startsAnother = call.name && (name !== call.name || !id) && isCompleteObject(call.arguments);
    return startsAnother ? undefined : call;
  }
}

function isCompleteObject(json: string): boolean {
  return json.trimEnd().endsWith("}") && Boolean(tryJson(json));
}

const OPENINGS = ["<think>", "<thinking>", "[THINK]"];
const CLOSING = "</think>";

/** Where the answer starts in `content`: after any thinking, and so at its end while the thinking goes on. */
function answerStart(content: string): number {
  const opened = OPENINGS.find((tag) => content.trimStart().startsWith(tag));
  const closing = opened ? `${opened[0]}/${opened.slice(1)}` : CLOSING;
  const at = content.indexOf(closing);
  if (at < 0) return opened ? content.length : 0;
  // Many templates put the opening tag in the prompt, so that only the closing one is streamed.
  if (!opened && isQuoted(content.slice(0, at), content[at + closing.length])) return 0;
  const rest = content.slice(at + closing.length);
  return content.length - rest.trimStart().length;
}

/** Whether `content` could still grow into an opening tag. */
function mayOpen(content: string): boolean {
  return OPENINGS.some((tag) => tag.startsWith(content.trimStart()));
}

/** Whether a closing tag is part of the answer, as it is in code that handles such tags. */
function isQuoted(before: string, next: string | undefined): boolean {
  const isOpen = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
  if (before.includes("<think>") || isOpen(before, /^ *```/gm)) return true;
  if (next === "\n") return false;
  const line = before.slice(before.lastIndexOf("\n") + 1);
  return isOpen(line, /(?<!\\)"/g) || isOpen(line, /`/g) || line.endsWith("'");
}

const MAX_EXAMINED = 32_768;
const MIN_REPEATS = 6;
/** How far exact repetition must run. Data, such as a grid of zeros, rightly runs further than words do. */
const SPAN = { words: 2400, data: 12_000 };

/** Whether `text` ends in one passage repeated beyond what any program needs. */
export function isLooping(text: string): boolean {
  const length = Math.min(text.length, MAX_EXAMINED);
  if (length < SPAN.words) return false;
  const fromEnd = (at: number): number => text.charCodeAt(text.length - 1 - at);
  // The Knuth-Morris-Pratt table of the reversed text gives the period of every ending, in linear time.
  const borders = new Int32Array(length);
  for (let at = 1, border = 0; at < length; at++) {
    while (border > 0 && fromEnd(at) !== fromEnd(border)) border = borders[border - 1] ?? 0;
    if (fromEnd(at) === fromEnd(border)) border++;
    borders[at] = border;
    const span = at + 1;
    const period = span - border;
    if (span !== Math.max(SPAN.words, period * MIN_REPEATS) && span !== SPAN.data) continue;
    if (span >= period * MIN_REPEATS && (span >= SPAN.data || hasWords(text.slice(-period)))) return true;
  }
  return false;
}

function hasWords(passage: string): boolean {
  return new Set(passage.match(/\p{L}{2,}/gu)).size >= 2;
}
