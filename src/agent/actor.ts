import { randomBytes } from "node:crypto";
import type { Reply } from "../core/chat.ts";
import { prompt } from "../core/prompts.ts";
import type { Block } from "../edits/blocks.ts";
import type { ToolContext, ToolResult } from "../tools/tool.ts";
import type { CallOutcome, Toolbox } from "../tools/toolbox.ts";
import { roomIn } from "../tools/view.ts";
import type { Channel } from "./channel.ts";
import type { Turn } from "./history.ts";
import { type Intent, intentOf } from "./intent.ts";
import type { ConversationOptions } from "./options.ts";

export interface Act {
  turn: Turn;
  /** The calls with their results, by which a repeat is known. */
  trace: string;
  changed: boolean;
  /** Nothing in the reply could be used. */
  failed: boolean;
  ending?: ToolResult["ending"];
}

const MAX_MALFORMED_REPLIES = 3;

/** Carries out what each reply asks for, and learns from it whether the model can call tools. */
export class Actor {
  readonly #context: ToolContext;
  readonly #focus: Set<string>;
  #hasCalled = false;
  #malformed = 0;
  /** Whether a call has changed, or a command may have changed, a file since the last message. */
  #acted: "edit" | "command" | undefined;

  constructor(
    private readonly options: ConversationOptions,
    private readonly tools: Toolbox,
    private readonly channel: Channel,
    private readonly sources: string[],
  ) {
    const { site, scope = [], signal, focus } = options;
    this.#context = { site, scope, signal, room: roomIn(channel.facts.window) };
    this.#focus = new Set(focus);
  }

  begin(): void {
    this.#acted = undefined;
  }

  /** With `watchTree`, a command that changes the tree counts as a change. */
  async act(reply: Reply, watchTree: boolean): Promise<Act> {
    const intent = await intentOf(reply, {
      mode: this.channel.mode,
      offered: this.tools.specs.map(({ name }) => name.toLowerCase()),
      focus: [...this.#focus],
      keepDocumentation: this.options.keepDocumentation,
      mayEdit: (block) => this.#mayEdit(block),
      context: this.#context,
    });
    const { outcomes, changed, clean } = await this.#run(intent, watchTree);
    this.#learn(intent, outcomes);

    const isCall = intent.form === "calls";
    const results = outcomes.map(({ call, text }, at) => {
      // Mistral's templates demand nine letters and digits.
      const id = intent.calls[at]?.id ?? randomBytes(5).toString("hex").slice(1);
      return {
        text,
        call: isCall ? { id, name: call.name || "unknown", arguments: JSON.stringify(call.arguments) } : undefined,
      };
    });
    // After a command, code that fits nowhere is part of a summary.
    const isSummary = intent.form === "edits" && outcomes.length === 0 && this.#acted !== undefined;
    const done = intent.form === "answer" || isSummary || (intent.form === "edits" && clean);
    // Told so, a model mostly copies its copy. Whoever sent the message may know a better way on.
    const ends = done || (intent.copied && this.channel.mode === "text");
    return {
      turn: { text: intent.text, echo: reply.echo, results, notice: done ? undefined : intent.problem },
      trace: JSON.stringify([outcomes.map(({ call, text }) => [call, text]), intent.problem]),
      changed,
      failed: !outcomes.some(({ ok, access, malformed }) => ok || (access === "exec" && !malformed)),
      ending: ends ? { kind: "finished", summary: reply.text.trim() } : endingOf(outcomes, intent.text),
    };
  }

  async #run(
    intent: Intent,
    watchTree: boolean,
  ): Promise<{ outcomes: CallOutcome[]; changed: boolean; clean: boolean }> {
    const outcomes: CallOutcome[] = [];
    const room = Math.max(this.#context.room / 4, this.#context.room / Math.max(1, intent.calls.length - 1));
    let [clean, edited] = [intent.problem === undefined, false];
    let before: string | undefined;
    for (const call of intent.calls) {
      if (watchTree && !edited && this.tools.runsCommand(call)) before ??= await this.options.tree();
      const outcome = await this.tools.run(call, { ...this.#context, room });
      outcomes.push(outcome);
      this.sources.push(outcome.text, ...(outcome.written ? [outcome.written] : []));
      edited ||= outcome.written !== undefined;
      clean &&= outcome.ok || (outcome.access !== "write" && !outcome.malformed);
    }
    const refused = { ok: false, ending: undefined, text: prompt("agent#not-finished") };
    return {
      outcomes: outcomes.map((outcome) =>
        !clean && outcome.ending?.kind === "finished" ? { ...outcome, ...refused } : outcome,
      ),
      changed: edited || (before !== undefined && before !== (await this.options.tree())),
      clean,
    };
  }

  /** Once a model has made its edits with tools, the code in its text is a summary of them. */
  #mayEdit(block: Block): boolean {
    if (this.options.access !== "write" || this.#acted === "edit") return false;
    return !(this.#hasCalled && block.kind === "code" && this.sources.some((seen) => seen.includes(block.code.trim())));
  }

  #learn({ form, malformed }: Intent, outcomes: CallOutcome[]): void {
    for (const { ok, call } of outcomes)
      if (ok && typeof call.arguments.path === "string") this.#focus.add(call.arguments.path);
    const sound = form === "calls" ? outcomes.filter((outcome) => !outcome.malformed) : [];
    this.#hasCalled ||= sound.length > 0;
    if (sound.some(({ access }) => access === "exec")) this.#acted ??= "command";
    if (sound.some(({ written }) => written !== undefined)) {
      this.#acted = "edit";
      this.channel.trustTools();
    }
    if (malformed || (form === "calls" && sound.length === 0)) this.#malformed++;
    if (!this.#hasCalled && (form === "edits" || this.#malformed >= MAX_MALFORMED_REPLIES)) this.channel.doubtTools();
  }
}

function endingOf(outcomes: CallOutcome[], text: string): Act["ending"] {
  const ending = outcomes.findLast((outcome) => outcome.ending)?.ending;
  return ending && { ...ending, summary: ending.summary || text.trim() };
}
