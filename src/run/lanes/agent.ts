// Lanes that involve an ACP agent. Work passes to a fallback only if no prompt was sent: an agent may have acted on it.
import fs from "node:fs";
import PQueue from "p-queue";
import { NotStarted, prepareLaunch } from "../../acp/launch.ts";
import { converseWithAgent, Session } from "../../acp/session.ts";
import { type ConversationOptions, converse } from "../../agent/conversation.ts";
import { agentOf, type Lane, REVIEWING_LANES, resolveLane } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import type { Conversation, Message, Model, ModelFacts } from "../../core/chat.ts";
import { type Halt, PawlError } from "../../core/errors.ts";
import type { Emit } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { connect, serverModel } from "../../models/connect.ts";
import { FallbackChain, RetryableError, recordResult } from "../../models/fallback.ts";
import { hasKnownFamily, modelFamily } from "../../models/identity.ts";
import { chooseSandbox } from "../../os/sandbox.ts";
import type { Repository } from "../../workspace/repository.ts";
import { inEmptyFolder } from "../../workspace/site.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Budget, metered } from "../log/budget.ts";
import { transcribed } from "../log/transcript.ts";

/** An agent as a `Model`: each request is a new session in an empty folder, where it may only read. */
export function agentModel(lane: Lane, config: Config, repository: Repository | undefined, emit: Emit): Model {
  const queue = new PQueue({ concurrency: lane.slots ?? 4 });
  let facts: Promise<ModelFacts> | undefined;

  async function withSession<Result>(use: (session: Session) => Promise<Result>): Promise<Result> {
    const launch = prepareLaunch(lane, config.agents);
    const sandbox = { ...config.sandbox, backend: await chooseSandbox(config.sandbox.backend) };
    return inEmptyFolder({ sandbox, repository }, { ...launch, access: "read" }, async (agentSite) => {
      const options = { agentSite, site: agentSite, access: "read", emit } as const;
      const [turn] = await Promise.allSettled([use(new Session(lane, launch, options, assumedFamily(config, lane)))]);
      if (fs.readdirSync(agentSite.dir).length > 0)
        throw new PawlError("The agent changed files in a read-only role, so its turn does not count.");
      if (turn.status === "rejected") throw turn.reason;
      return turn.value;
    });
  }

  return {
    facts(signal) {
      facts ??= withSession((session) => session.facts(signal));
      return facts.catch((error: unknown) => {
        // A handshake that was aborted can be tried again.
        if (!(error instanceof PawlError)) facts = undefined;
        throw recordFailure(lane, error);
      });
    },
    async chat(request) {
      const messages: Message[] = [{ role: "system", content: prompt("acp#no-files") }, ...request.messages];
      const ask = (session: Session) => session.chat({ ...request, messages });
      const reply = await queue
        .add(() => withSession(ask))
        .catch((error) => Promise.reject(recordFailure(lane, error)));
      recordResult(lane, true);
      return reply;
    },
  };
}

/** A conversation with the first lane of the chain that starts. */
export function agentLaneConversation(
  run: { config: Config; budget: Budget; emit: Emit; signal: AbortSignal; dir: string },
  workspace: Workspace,
  first: Lane,
  options: ConversationOptions,
): Conversation {
  const { config, budget, emit, signal, dir } = run;
  const retry = { emit, deadline: budget.deadline };
  const chain = new FallbackChain(first, retry);
  const opened = new Map<Lane, Conversation>();
  // What the user said to a lane that did not start is repeated to the next.
  const received: string[] = [];

  function overspent(cost: number): Halt | undefined {
    if (budget.spending.cost + cost < config.budgets.cost) return undefined;
    budget.charge({ inputTokens: 0, outputTokens: 0, cost });
    return budget.refusal;
  }

  async function open(lane: Lane): Promise<Conversation> {
    const recorded = (model: Model): Model => metered(transcribed(model, lane, dir), lane.name, budget, emit);
    const missed = [...received];
    const inbox = (): string[] => {
      const messages = options.inbox?.() ?? [];
      received.push(...messages);
      return [...missed.splice(0), ...messages];
    };
    if (!agentOf(lane)) {
      await serverModel(lane, retry).facts(signal);
      // Servers can replace each other in the middle of a conversation.
      const fallback = first.fallback.filter((other) => other !== lane && !agentOf(other));
      const model = recorded(connect({ ...lane, fallback }, retry));
      return converse({ ...options, inbox, edits: lane.edits, model });
    }
    const launch = prepareLaunch(lane, config.agents);
    const agentSite = workspace.agent({ ...launch, access: options.access === "read" ? "read" : "write" });
    const session = new Session(lane, launch, { ...options, agentSite, overspent }, assumedFamily(config, lane));
    emit({ type: "ready" });
    return converseWithAgent(session, { ...options, inbox, model: recorded(session) });
  }

  return {
    send: (text, how) =>
      chain.run(signal, async (lane) => {
        try {
          const conversation = opened.get(lane) ?? (await open(lane));
          opened.set(lane, conversation);
          const ending = await conversation.send(text, how);
          chain.pin(lane);
          recordResult(lane, true);
          return ending;
        } catch (error) {
          throw agentOf(lane) ? recordFailure(lane, error) : error;
        }
      }),
    lastText: () => [...opened.values()].at(-1)?.lastText?.(),
    get models() {
      return [...opened.values()].flatMap(({ models }) => models);
    },
    get sources() {
      return [...opened.values()].flatMap(({ sources }) => sources);
    },
  };
}

/** Counts an agent's failure towards its cooldown, and returns the error to throw. */
function recordFailure(lane: Lane, error: unknown): unknown {
  if (error instanceof PawlError) recordResult(lane, false);
  return error instanceof NotStarted ? new RetryableError(error, 0) : error;
}

/** An agent that does not name its model might run the other side's, so it is assumed to be of that family. */
function assumedFamily({ lanes }: Config, { name }: Lane): string {
  const other = resolveLane(lanes, REVIEWING_LANES.includes(name) ? "author" : "reviewer");
  const asked = agentOf(other);
  const hint = asked ? [asked.model, asked.agent].find((word) => word && hasKnownFamily(word)) : other.model;
  return other.family ?? (hint ? modelFamily(hint) : "unknown");
}
