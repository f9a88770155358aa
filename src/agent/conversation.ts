import type { ModelIdentity } from "../core/chat.ts";
import { prompt } from "../core/prompts.ts";
import { paragraphs } from "../core/text.ts";
import { toolbox } from "../tools/toolbox.ts";
import { Actor } from "./actor.ts";
import { Channel } from "./channel.ts";
import { History } from "./history.ts";
import type { ConversationOptions } from "./options.ts";
import { Progress } from "./progress.ts";

export type { ConversationOptions };

export type Ending =
  { kind: "finished" | "blocked"; summary: string } | { kind: "edited" } | { kind: "stuck"; why: string };

export interface SendOptions {
  /** Ends once a file has changed. */
  stopOnEdit?: boolean;
  /** Ends at a reply that cannot be used, as another sample is worth more than a correction. */
  stopOnFailure?: boolean;
}

export interface Conversation {
  /** Works until an ending; the next call goes on with the same history. */
  send(text: string, options?: SendOptions): Promise<Ending>;
  /** The last reply, from a model that writes its edits as text. */
  lastText?(): string | undefined;
  /** Who really answered. */
  readonly models: ModelIdentity[];
  /** Each text that the model was sent or put into a file, against which its quotations can be checked. */
  readonly sources: string[];
  close(): Promise<void>;
}

export function converse(options: ConversationOptions): Conversation {
  const history = new History();
  const models: ModelIdentity[] = [];
  const sources = [options.system];
  let last: string | undefined;
  let opened: { channel: Channel; actor: Actor } | undefined;

  async function open(): Promise<{ channel: Channel; actor: Actor }> {
    const tools = toolbox(options);
    const channel = new Channel(options, tools.specs, await options.model.facts(options.signal));
    return { channel, actor: new Actor(options, tools, channel, sources) };
  }

  function tell(texts: string[]): void {
    for (const text of texts) history.add({ text });
    sources.push(...texts);
  }

  async function send(text: string, { stopOnEdit = false, stopOnFailure }: SendOptions = {}): Promise<Ending> {
    opened ??= await open();
    const { channel, actor } = opened;
    const progress = new Progress(() => options.tree());
    actor.begin();
    tell([text, ...(options.inbox?.() ?? [])]);
    for (;;) {
      const reply = await channel.ask(history, sources);
      if (!reply) return { kind: "stuck", why: "the conversation does not fit the model's window" };
      const { model } = reply;
      if (!models.some(({ name, digest }) => name === model.name && digest === model.digest)) models.push(model);

      const act = await actor.act(reply, stopOnEdit);
      history.add(act.turn);
      last = channel.mode === "text" ? reply.text : undefined;
      const ending: Ending | undefined =
        stopOnEdit && act.changed && act.ending?.kind !== "blocked" ? { kind: "edited" } : act.ending;
      // What the user said meanwhile may change what is left to do.
      const news = options.inbox?.() ?? [];
      tell(news);
      if (ending && news.length === 0) return ending;
      if (ending) continue;
      if (stopOnFailure && act.failed) return { kind: "stuck", why: "the reply could not be used" };

      const judgement = await progress.judge(act);
      if (judgement.kind === "stuck") return judgement;
      if (judgement.kind === "nudge") act.turn.notice = paragraphs(act.turn.notice, prompt("agent#repeating"));
    }
  }

  return { send, lastText: () => last, models, sources, close: async () => {} };
}

/** Has the server load the model and cache the start that every request shares. Never throws. */
export async function warmUp(options: ConversationOptions): Promise<void> {
  try {
    const history = new History();
    history.add({ text: prompt("agent#warm-up") });
    const channel = new Channel(options, toolbox(options).specs, await options.model.facts(options.signal));
    await channel.ask(history, [], { maxTokens: 1 });
  } catch {
    // The first real request meets the same fault, and reports it.
  }
}
