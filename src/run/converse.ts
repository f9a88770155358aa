import { type ConversationOptions, converse, warmUp as warmUpModel } from "../agent/conversation.ts";
import type { Lane } from "../config/lanes.ts";
import type { Conversation } from "../core/chat.ts";
import { isScratchFile } from "../workspace/exclusions.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { involvesAgent } from "./lanes/model.ts";
import type { RunContext } from "./record.ts";

/** Who answers in a conversation, what they are told, and what they may do. */
export interface Speaker
  extends Pick<
    ConversationOptions,
    "system" | "access" | "only" | "scope" | "guard" | "extraTools" | "focus" | "sampling" | "inbox"
  > {
  lane: Lane;
}

/** Every conversation of a run starts here. */
export function startConversation(run: RunContext, workspace: Workspace, speaker: Speaker): Conversation {
  if (!involvesAgent(speaker.lane)) return converse(optionsFor(run, workspace, speaker));
  let opened: Conversation | undefined;
  return {
    async send(text, options) {
      const { agentLaneConversation } = await import("./lanes/agent.ts");
      opened ??= agentLaneConversation(run, workspace, speaker.lane, optionsFor(run, workspace, speaker));
      return opened.send(text, options);
    },
    lastText: () => opened?.lastText?.(),
    get models() {
      return opened?.models ?? [];
    },
    get sources() {
      return opened?.sources ?? [];
    },
  };
}

/** Loads the model and fills its cache with the fixed start of every request. Never fails. */
export async function warmUp(run: RunContext, workspace: Workspace, speaker: Speaker): Promise<void> {
  // An agent has no cache to fill, and a prompt would cost a whole turn.
  if (involvesAgent(speaker.lane)) await Promise.allSettled([run.model(speaker.lane).facts(run.signal)]);
  else await warmUpModel(optionsFor(run, workspace, speaker));
}

function optionsFor(
  { model, store, signal, emit }: RunContext,
  workspace: Workspace,
  { lane, ...speaker }: Speaker,
): ConversationOptions {
  return {
    ...speaker,
    model: model(lane),
    edits: lane.edits,
    site: workspace.author,
    // The workspace reports scratch files by itself, and keeps one that the change comes to use.
    isDelivered: async (path) =>
      isScratchFile(path) || (await store.read(await workspace.capture(), path)) !== undefined,
    tree: () => workspace.capture(),
    signal,
    emit,
  };
}
