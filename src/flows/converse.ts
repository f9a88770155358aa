import { type Conversation, type ConversationOptions, converse, warmUp } from "../agent/conversation.ts";
import type { Lane } from "../config/lanes.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Run } from "./record.ts";

/** A role, ready to be played: who plays it, what they are told, and what they may do. */
export interface Part
  extends Pick<
    ConversationOptions,
    "system" | "access" | "scope" | "guard" | "extraTools" | "focus" | "sampling" | "inbox"
  > {
  lane: Lane;
}

/** Every conversation of a run starts here. */
export function startConversation(run: Run, workspace: Workspace, part: Part): Conversation {
  return converse(optionsFor(run, workspace, part));
}

/** Loads the model and fills its cache with the fixed start of every request. Never fails. */
export function warm(run: Run, workspace: Workspace, part: Part): Promise<void> {
  return warmUp(optionsFor(run, workspace, part));
}

function optionsFor({ model, signal, emit }: Run, workspace: Workspace, { lane, ...part }: Part): ConversationOptions {
  return {
    ...part,
    model: model(lane),
    edits: lane.edits,
    site: workspace.author,
    tree: () => workspace.capture(),
    signal,
    emit,
  };
}
