import { converseWithAgent } from "../../acp/conversation.ts";
import { launchOf } from "../../acp/launch.ts";
import { Session } from "../../acp/session.ts";
import { type Conversation, type ConversationOptions, converse } from "../../agent/conversation.ts";
import { agentOf, type Lane } from "../../config/lanes.ts";
import type { Halt } from "../../core/errors.ts";
import { connect } from "../../models/connect.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { metered } from "../log/meter.ts";
import type { RunContext } from "../record.ts";
import { assumedFamily } from "./answerer.ts";
import { noteResult } from "./bench.ts";
import { Chain, reached } from "./fallback.ts";

/** A conversation with the first lane of the chain that starts. */
export function agentLaneConversation(
  { config, budget, emit, signal }: RunContext,
  workspace: Workspace,
  first: Lane,
  options: ConversationOptions,
): Conversation {
  const chain = new Chain(first, emit);
  const opened = new Map<Lane, Conversation>();
  // What the user said must reach the lane that does start.
  const heard: string[] = [];

  function overspent(cost: number): Halt | undefined {
    if (budget.spending.cost + cost < config.budgets.cost) return undefined;
    budget.charge({ inputTokens: 0, outputTokens: 0, cost });
    return budget.refusal;
  }

  async function open(lane: Lane): Promise<Conversation> {
    const missed = [...heard];
    const inbox = (): string[] => {
      const news = options.inbox?.() ?? [];
      heard.push(...news);
      return [...missed.splice(0), ...news];
    };
    if (!agentOf(lane)) {
      const server = await reached(connect(lane, { emit, deadline: budget.deadline }), signal);
      return converse({ ...options, inbox, edits: lane.edits, model: metered(server, lane.name, budget, emit) });
    }
    const launch = launchOf(lane, config.agents);
    const guest = workspace.guest({ ...launch, access: options.access === "read" ? "read" : "write" });
    const session = new Session(lane, launch, { ...options, guest, overspent }, assumedFamily(config, lane));
    emit({ type: "ready" });
    return converseWithAgent(session, { ...options, inbox, model: metered(session, lane.name, budget, emit) });
  }

  return {
    send: (text, how) =>
      chain.attempt(async (lane) => {
        const conversation = opened.get(lane) ?? (await open(lane));
        opened.set(lane, conversation);
        const ending = await conversation.send(text, how);
        noteResult(lane, true);
        return ending;
      }),
    lastText: () => [...opened.values()].at(-1)?.lastText?.(),
    get models() {
      return [...opened.values()].flatMap(({ models }) => models);
    },
    get sources() {
      return [...opened.values()].flatMap(({ sources }) => sources);
    },
    close: async () => {},
  };
}
