import { type ChatRequest, type ModelFacts, type Reply, RequestRefused, type ToolSpec } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import { paragraphs } from "../core/text.ts";
import { enoughAfterEdit, enoughAfterFence } from "./enough.ts";
import type { History } from "./history.ts";
import { type Mode, remember, remembered, startingMode } from "./mode.ts";
import type { ConversationOptions } from "./options.ts";

/** Puts a history to a model, in the mode that the model can use and within its window. */
export class Channel {
  mode: Mode;

  constructor(
    private readonly options: ConversationOptions,
    private readonly specs: ToolSpec[],
    readonly facts: ModelFacts,
  ) {
    this.mode = startingMode(facts, options.edits);
  }

  /** Undefined when the history cannot be made to fit. */
  async ask(
    history: History,
    shown: readonly string[],
    limits?: Pick<ChatRequest, "maxTokens">,
  ): Promise<Reply | undefined> {
    const { model, access, codeOnly, sampling, signal, emit } = this.options;
    for (;;) {
      const system = paragraphs(
        this.options.system,
        !codeOnly && prompt(`agent#${this.mode}-${access === "write" ? "write" : "read"}`),
      );
      const tools = this.mode === "tools" ? this.specs : undefined;
      const afterEdit = !tools && access === "write" ? enoughAfterEdit(shown, history.hasReply) : undefined;
      history.tidy(system + JSON.stringify(tools ?? []), this.facts.window);
      try {
        return await model.chat({
          messages: history.messages(system, this.mode),
          tools,
          sampling,
          enough: codeOnly ? enoughAfterFence : afterEdit,
          signal,
          ...limits,
        });
      } catch (error) {
        if (!(error instanceof RequestRefused)) throw error;
        if (error.kind === "overflow") {
          if (!history.shrink()) return undefined;
          emit({ type: "note", text: "The conversation outgrew the model's window, and was shortened." });
        } else if (!tools) throw error;
        else if (this.options.edits) throw new PawlError(error.message, 'Remove edits = "tools" from this lane.');
        else this.#useText();
      }
    }
  }

  /** The model made an edit with a tool. */
  trustTools(): void {
    if (!this.options.edits && this.mode === "tools") remember(this.facts.identity, "tools");
  }

  /** The model behaves as if it had no tools. That counts only against one that has never edited with them. */
  doubtTools(): void {
    if (!this.options.edits && this.mode === "tools" && remembered(this.facts.identity) !== "tools") this.#useText();
  }

  #useText(): void {
    const { identity } = this.facts;
    this.mode = "text";
    remember(identity, "text");
    this.options.emit({
      type: "note",
      text: `${identity.name} does not call tools, so it will write its edits as text.`,
    });
  }
}
