import type { ChatRequest, Message, Model, ModelIdentity } from "../core/chat.ts";
import type { Conversation, Ending } from "../core/conversation.ts";
import { PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import { paragraphs } from "../core/text.ts";
import type { Access } from "../tools/tool.ts";
import type { Session } from "./session.ts";

interface AgentOptions extends Pick<ChatRequest, "sampling" | "signal"> {
  /** The session, metered. */
  model: Model;
  system: string;
  access: Access;
  tree(): Promise<string>;
  inbox?(): string[];
}

const STUCK_REASONS: Partial<Record<string, string>> = {
  max_tokens: "the agent ran out of tokens",
  max_turn_requests: "the agent reached its own limit of requests",
  cancelled: "the agent cancelled its turn",
};

/** A conversation whose loop is the agent's own. */
export function converseWithAgent(session: Session, options: AgentOptions): Conversation {
  const { model, access, sampling, signal } = options;
  const system = paragraphs(options.system, prompt(access === "write" ? "acp#author" : "acp#read-only"));
  const messages: Message[] = [{ role: "system", content: system }];
  const models: ModelIdentity[] = [];

  async function takeTurn(): Promise<Ending> {
    const before = access === "write" ? undefined : await options.tree();
    const [turn] = await Promise.allSettled([model.chat({ messages, sampling, signal })]);
    if (before !== undefined && before !== (await options.tree()))
      throw new PawlError("The agent changed files in a read-only role, so its turn does not count.");
    if (turn.status === "rejected") throw turn.reason;

    const { text, model: identity } = turn.value;
    messages.push({ role: "assistant", content: text });
    if (!models.some(({ name }) => name === identity.name)) models.push(identity);
    const why = STUCK_REASONS[session.stopReason ?? ""];
    if (why) return { kind: "stuck", why };
    const summary = text.trim();
    const [mark = ""] = /^[*`#\s]{0,9}BLOCKED:[*`\s]{0,9}/.exec(summary) ?? [];
    return {
      kind: mark || session.stopReason === "refusal" ? "blocked" : "finished",
      summary: summary.slice(mark.length),
    };
  }

  return {
    async send(text) {
      for (let unsent = [text, ...(options.inbox?.() ?? [])]; ; ) {
        messages.push({ role: "user", content: paragraphs(...unsent) });
        const ending = await takeTurn();
        // A message from the user may change what is left to do.
        unsent = options.inbox?.() ?? [];
        if (unsent.length === 0) return ending;
      }
    },
    models,
    get sources() {
      return [...messages.filter(({ role }) => role !== "assistant").map(({ content }) => content), ...session.sources];
    },
  };
}
