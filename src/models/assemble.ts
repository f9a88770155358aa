import { randomBytes } from "node:crypto";
import type { Reply, ToolCall, Usage } from "../core/chat.ts";
import type { CallDelta, Delta } from "./backend.ts";
import { isLooping } from "./looping.ts";
import { answerStart, mayOpen } from "./thinking.ts";

export interface Assembled extends Pick<Reply, "text" | "calls" | "end"> {
  echo: Echo;
  usage: Partial<Usage>;
  model?: string;
  /** Characters generated, thinking included. */
  size: number;
  /** Whether thinking came in the content. */
  thoughtAloud: boolean;
}

/** What a server may want back beside a message's calls. */
export interface Echo {
  fields?: Record<string, unknown>;
  /** By the call's place in the message. */
  signatures?: unknown[];
}

export interface Watch {
  enough?: (text: string) => boolean;
  /** The model thinks before it answers, perhaps with no opening tag, so `enough` must wait for the closing one. */
  thinksAloud?: boolean;
}

const MAX_CHARACTERS = 8 * 2 ** 20;
const MAX_CALLS = 256;
const LOOP_CHECK_EVERY = 512;

/** Reads a streamed reply until it ends, loops or is enough. Throws if the stream stops short. */
export async function assemble(deltas: AsyncIterable<Delta>, watch: Watch = {}): Promise<Assembled> {
  const draft = new Draft();
  let nextLoopCheck = 0;
  let nextLook = 0;
  try {
    for await (const delta of deltas) {
      draft.add(delta);
      if (draft.size > MAX_CHARACTERS) return draft.finish("length");
      // Both checks grow rarer as the reply grows, to keep the work linear.
      if (draft.size >= nextLoopCheck) {
        if (draft.isLooping()) return draft.finish("looping");
        nextLoopCheck = draft.size + Math.max(LOOP_CHECK_EVERY, draft.size / 64);
      }
      if (delta.text && !draft.end && draft.size >= nextLook) {
        if (draft.isEnough(watch)) return draft.finish("complete");
        nextLook = draft.size + Math.floor(draft.size / 1024);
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
  #details: unknown[] = [];
  #calls: DraftCall[] = [];
  #usage: Partial<Usage> = {};
  #model: string | undefined;

  add({ text = "", thought, details = [], calls = [], end, usage, model }: Delta): void {
    this.#content += text;
    if (thought) this.#thought = { field: thought.field, text: this.#thought.text + thought.text };
    this.size += text.length + (thought?.text.length ?? 0);
    this.#details.push(...details);
    for (const call of calls) this.#addCall(call);
    if (this.end !== "length") this.end = end ?? this.end;
    this.#usage = usage ?? this.#usage;
    this.#model = model || this.#model;
  }

  isLooping(): boolean {
    const calls = this.#calls.map((call) => call.name + call.arguments).join("");
    return this.#calls.length > MAX_CALLS || [this.#content, this.#thought.text, calls].some(isLooping);
  }

  isEnough({ enough, thinksAloud }: Watch): boolean {
    if (!enough || this.#calls.length > 0 || mayOpen(this.#content)) return false;
    const start = answerStart(this.#content);
    if (start === this.#content.length || (thinksAloud && start === 0 && !this.#thought.text)) return false;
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
    if (this.#calls.some(({ signature }) => signature)) echo.signatures = this.#calls.map(({ signature }) => signature);
    const text = this.#content.slice(start);
    return { text, calls, end, echo, usage: this.#usage, model: this.#model, size: this.size, thoughtAloud: start > 0 };
  }

  #addCall(delta: CallDelta): void {
    const { id, index, name = "", arguments: piece = "", signature } = delta;
    let call = this.#continued(delta);
    // A second object after a whole one is a second call of the same tool.
    if (call && piece.startsWith("{") && isWhole(call.arguments)) {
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
    const startsAnother = call.name && (name !== call.name || !id) && isWhole(call.arguments);
    return startsAnother ? undefined : call;
  }
}

function isWhole(json: string): boolean {
  try {
    return json.trimEnd().endsWith("}") && Boolean(JSON.parse(json));
  } catch {
    return false;
  }
}
