// The agent loop: ask the model, run what its reply asks for, and repeat until it finishes or is stuck.
import {
  type Conversation,
  type Ending,
  type Model,
  type ModelIdentity,
  type Reply,
  RequestRefused,
  type Sampling,
  type SendOptions,
} from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { prompt } from "../core/prompts.ts";
import { CHARS_PER_TOKEN, paragraphs } from "../core/text.ts";
import type { Block } from "../edits/blocks.ts";
import { type CallOutcome, Toolbox, type ToolboxOptions } from "../tools/toolbox.ts";
import { History } from "./history.ts";
import { type Mode, ModeSelector } from "./mode.ts";
import { enoughAfterEdit, enoughAfterFence, type ParsedReply, parseReply } from "./reply.ts";

export interface ConversationOptions extends ToolboxOptions {
  model: Model;
  /** Detected from the model's replies when unset. */
  edits?: Mode;
  /** The role's own instructions. How to use tools, or to write edits, is added to them. */
  system: string;
  sampling?: Sampling;
  /** The message asks for one function as text, so no tools are offered or explained. */
  codeOnly?: boolean;
  /** The message asks for code without docstrings, so a code fence changes neither them nor type annotations. */
  keepDocumentation?: boolean;
  /** Parts of the first message that are never cut to fit the window, such as the task. */
  pinned?: string[];
  /** The project's rules for these paths that the model has not been sent yet. */
  rulesFor?(paths: string[]): Promise<string>;
  /** Snapshots the workspace. It is called only when a call repeats, and around commands under `stopOnEdit`. */
  tree(): Promise<string>;
  /** The user's messages since the last call. */
  inbox?(): string[];
}

/** What came of one reply. */
interface TurnResult {
  outcomes: CallOutcome[];
  changed: boolean;
  /** What the model is told besides the results of its calls. */
  notice?: string;
  ending?: Ending;
}

const RESULT_SHARE_OF_WINDOW = 1 / 5;
const MAX_RESULT_CHARS = 30_000;

export function converse(options: ConversationOptions): Conversation {
  return new ModelConversation(options);
}

/** Makes the server load the model and cache the prefix that every request shares. Never throws. */
export async function warmUp(options: ConversationOptions): Promise<void> {
  // The first real request meets the same error, and reports it.
  await new ModelConversation(options).warmUp().catch(() => {});
}

class ModelConversation implements Conversation {
  readonly models: ModelIdentity[] = [];
  readonly sources: string[];
  readonly #history = new History();
  readonly #tools: Toolbox;
  readonly #mode: ModeSelector;
  /** The files that an unlabelled code block may belong to. */
  readonly #focus: Set<string>;
  #window = 0;
  #lastText: string | undefined;
  /** Since the last message: "edit" if a tool edited a file, or else "command" if one ran. */
  #didWithTools: "edit" | "command" | undefined;

  constructor(private readonly options: ConversationOptions) {
    this.sources = [options.system];
    this.#tools = new Toolbox(options);
    this.#mode = new ModeSelector(options.codeOnly ? "text" : options.edits, options.emit);
    this.#focus = new Set(options.focus);
  }

  async send(text: string, { stopOnEdit = false, stopOnFailure }: SendOptions = {}): Promise<Ending> {
    await this.#connect();
    const progress = new Progress(() => this.options.tree());
    this.#didWithTools = undefined;
    this.#addMessage(text, this.options.pinned);
    this.#readInbox();
    for (;;) {
      const reply = await this.#ask();
      if (!reply) return { kind: "stuck", why: "the conversation does not fit the model's window" };
      const parsed = await this.#parse(reply);
      const { outcomes, changed, notice, ending } = await this.#act(parsed, stopOnEdit);
      const turn = this.#history.addTurn(parsed, outcomes, { echo: reply.echo, notice });
      this.#lastText = this.#mode.current === "text" ? reply.text : undefined;

      // A message from the user may change what is left to do, so the model answers it before any ending.
      const hasNewMessage = this.#readInbox();
      if (ending && hasNewMessage) continue;
      if (ending) return ending;

      const failed = !outcomes.some(({ ok, access, malformed }) => ok || (access === "exec" && !malformed));
      if (failed && stopOnFailure) return { kind: "stuck", why: "the reply could not be used" };
      const trace = JSON.stringify([outcomes.map(({ call, text }) => [call, text]), parsed.problem]);
      const state = await progress.check({ trace, failed, changed });
      if (state.kind === "stuck") return state;
      if (state.kind === "repeating") turn.notice = paragraphs(notice, prompt("agent#repeating"));
    }
  }

  lastText(): string | undefined {
    return this.#lastText;
  }

  async warmUp(): Promise<void> {
    await this.#connect();
    this.#addMessage(prompt("agent#warm-up"));
    await this.#ask(1);
  }

  async #connect(): Promise<void> {
    if (this.#window > 0) return;
    const facts = await this.options.model.facts(this.options.signal);
    this.#window = facts.window;
    this.#mode.start(facts);
  }

  #addMessage(text: string, pinned?: string[]): void {
    this.#history.addMessage(text, pinned);
    this.sources.push(text);
  }

  #readInbox(): boolean {
    const messages = this.options.inbox?.() ?? [];
    for (const message of messages) this.#addMessage(message, [message]);
    return messages.length > 0;
  }

  /** Retries with a shorter history, or without tools, if the server refuses. Undefined if nothing more can be cut. */
  async #ask(maxTokens?: number): Promise<Reply | undefined> {
    const { model, access, codeOnly, sampling, signal, emit } = this.options;
    for (;;) {
      const mode = this.#mode.current;
      const howToAct = prompt(`agent#${mode}-${access === "write" ? "write" : "read"}`);
      const system = paragraphs(this.options.system, !codeOnly && howToAct);
      const tools = mode === "tools" ? this.#tools.specs : undefined;
      const writesText = !tools && access === "write";
      const afterEdit = writesText ? enoughAfterEdit(this.sources, this.#history.hasReply) : undefined;
      const enough = codeOnly ? enoughAfterFence : afterEdit;
      this.#history.compact(system + JSON.stringify(tools ?? []), this.#window);
      try {
        const messages = this.#history.messages(system, mode);
        const reply = await model.chat({ messages, tools, sampling, enough, maxTokens, signal });
        const { name, digest } = reply.model;
        if (!this.models.some((known) => known.name === name && known.digest === digest)) this.models.push(reply.model);
        return reply;
      } catch (error) {
        if (!(error instanceof RequestRefused)) throw error;
        if (error.kind !== "overflow") this.#mode.serverRefusedTools(error);
        else if (!this.#history.shrink()) return undefined;
        else emit({ type: "note", text: "The conversation outgrew the model's window, and was shortened." });
      }
    }
  }

  #parse(reply: Reply): Promise<ParsedReply> {
    // Once a model works with tools, the code in its text is a summary or a quotation.
    const mayBeEdit = (block: Block): boolean => {
      if (this.options.access !== "write") return false;
      if (this.#didWithTools === "edit") return block.kind === "patch";
      const isQuoted = block.kind === "code" && this.sources.some((seen) => seen.includes(block.code.trim()));
      return !(isQuoted && this.#mode.hasCalledTools);
    };
    return parseReply(reply, {
      ...this.options,
      mode: this.#mode.current,
      toolNames: this.#tools.specs.map(({ name }) => name.toLowerCase()),
      focus: [...this.#focus],
      shown: this.#history.texts(),
      mayBeEdit,
    });
  }

  /** Runs a reply's calls, and decides whether the reply ends the work. */
  async #act(parsed: ParsedReply, stopOnEdit: boolean): Promise<TurnResult> {
    const { form, problem, copied } = parsed;
    const { outcomes, changed } = await this.#runCalls(parsed, stopOnEdit);
    this.#mode.observe(parsed, outcomes);
    const rules = await this.options.rulesFor?.(outcomes.flatMap(mentionedPaths));
    if (rules) this.sources.push(rules);

    // The model may not finish before it has seen a failed edit, or rules that apply to what it just changed.
    const editFailed = outcomes.some(({ ok, access, malformed }) => !ok && (access === "write" || malformed));
    const mayFinish = problem === undefined && !editFailed && !(rules && changed);
    for (const outcome of outcomes) {
      if (!mayFinish && outcome.ending?.kind === "finished")
        Object.assign(outcome, { ok: false, ending: undefined, text: prompt("agent#not-finished") });
    }
    // After a command, code that fits nowhere is part of a summary.
    const isSummary = form === "edits" && outcomes.length === 0 && this.#didWithTools !== undefined;
    const isDone = form === "answer" || isSummary || (form === "edits" && mayFinish);
    // A small model that is told that it copied the code copies it again. The caller may know a better way on.
    const endsWithText = isDone || (copied && this.#mode.current === "text");
    const asked = endsWithText
      ? { kind: "finished" as const, summary: "" }
      : outcomes.findLast((one) => one.ending)?.ending;
    const notice = paragraphs(!isDone && problem, rules);
    if (stopOnEdit && changed && asked?.kind !== "blocked")
      return { outcomes, changed, notice, ending: { kind: "edited" } };
    return { outcomes, changed, notice, ending: asked && { ...asked, summary: asked.summary || parsed.text.trim() } };
  }

  /** With `watchTree`, a command that changes the tree counts as a change. */
  async #runCalls({ form, calls }: ParsedReply, watchTree: boolean): Promise<TurnResult> {
    const forOne = Math.min(MAX_RESULT_CHARS, Math.floor(this.#window * CHARS_PER_TOKEN * RESULT_SHARE_OF_WINDOW));
    const maxChars = forOne / Math.min(4, Math.max(1, calls.length - 1));
    const outcomes: CallOutcome[] = [];
    let edited = false;
    let treeBefore: string | undefined;
    for (const call of calls) {
      if (watchTree && !edited && this.#tools.runsCommand(call)) treeBefore ??= await this.options.tree();
      // Edits written as text were checked against what the model sees when they were parsed.
      const shown = form === "edits" ? undefined : [...this.#history.texts(), ...outcomes.map(({ text }) => text)];
      const outcome = await this.#tools.run(call, { maxChars, shown });
      const { ok, text, written, access, malformed } = outcome;
      outcomes.push(outcome);
      this.sources.push(text, ...written);
      edited ||= written.length > 0;
      if (ok && typeof outcome.call.arguments.path === "string") this.#focus.add(outcome.call.arguments.path);
      if (form === "calls" && written.length > 0) this.#didWithTools = "edit";
      if (form === "calls" && access === "exec" && !malformed) this.#didWithTools ??= "command";
    }
    return { outcomes, changed: edited || (treeBefore !== undefined && treeBefore !== (await this.options.tree())) };
  }
}

function mentionedPaths({ paths, call }: CallOutcome): string[] {
  return [...paths, ...(String(call.arguments.command ?? "").match(/[\w./@-]+/g) ?? [])];
}

type ProgressState = { kind: "fine" | "repeating" } | { kind: "stuck"; why: string };

/** `trace` is a turn's calls with their results. */
type TurnSummary = { trace: string; failed: boolean; changed: boolean };

const MAX_TURNS = 60;
const MAX_FAILURES_IN_A_ROW = 6;

/** Detects a model that is stuck, over the turns of one `send`. One that repeats itself is warned once. */
class Progress {
  readonly #seen = new Set<string>();
  /** The trees since the last turn that was new. */
  readonly #trees = new Set<string>();
  #turns = 0;
  #failures = 0;
  #warned = false;

  constructor(private readonly tree: () => Promise<string>) {}

  async check({ trace, failed, changed }: TurnSummary): Promise<ProgressState> {
    this.#failures = failed ? this.#failures + 1 : 0;
    if (this.#failures >= MAX_FAILURES_IN_A_ROW)
      return { kind: "stuck", why: `${this.#failures} replies in a row could not be used` };
    if (++this.#turns >= MAX_TURNS) return { kind: "stuck", why: `the model did not finish in ${MAX_TURNS} turns` };

    // Ignore durations, which differ between two runs of the same tests.
    const key = sha256(trace.replace(/\b\d{1,9}\.\d{1,9} ?m?s\b|\b\d{1,9} ?ms\b|duration_ms:? [\d.]{1,20}/g, ""));
    if (!this.#seen.has(key)) {
      this.#seen.add(key);
      this.#trees.clear();
      this.#warned &&= !changed;
      return { kind: "fine" };
    }
    const tree = await this.tree();
    if (!this.#trees.has(tree)) {
      this.#trees.add(tree);
      return { kind: "fine" };
    }
    if (this.#warned) return { kind: "stuck", why: "the model kept repeating itself" };
    this.#warned = true;
    return { kind: "repeating" };
  }
}
