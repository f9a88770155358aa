// An agent's process lives for one turn, so that nothing of it runs while the gates judge. Its session is resumed.
import {
  type ClientContext,
  type InitializeResponse,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  type PromptResponse,
  RequestError,
} from "@agentclientprotocol/sdk/unstable";
import { costOn, type Lane } from "../config/lanes.ts";
import type {
  ChatRequest,
  Conversation,
  Ending,
  Message,
  Model,
  ModelFacts,
  ModelIdentity,
  Reply,
  Usage,
} from "../core/chat.ts";
import { explain, Halt, PawlError } from "../core/errors.ts";
import { version } from "../core/package.ts";
import { prompt } from "../core/prompts.ts";
import { estimateTokens, paragraphs } from "../core/text.ts";
import type { Access } from "../tools/tool.ts";
import { type Launch, NotStarted } from "./launch.ts";
import { Terminals, withAgentProcess } from "./process.ts";
import { AgentTurn, createClient, type SessionContext } from "./requests.ts";
import { type AgentIdentity, applySettings, identifyAgent } from "./settings.ts";

interface OpenSession {
  agent: ClientContext;
  sessionId: string;
  isResumed: boolean;
  identity: AgentIdentity;
  caveats: string[];
}

/** An agent manages its own window, so this only bounds what Pawl sends at once. */
const WINDOW = 64_000;
const SLOTS = 4;
const AUTH_REQUIRED = -32000;

/** One conversation with an agent. Each request must repeat the messages of the one before, with its answer. */
export class Session implements Model {
  /** What its tools read and wrote. */
  readonly sources: string[] = [];
  stopReason: PromptResponse["stopReason"] | undefined;
  #id: string | undefined;
  #turn: AgentTurn | undefined;
  #dollars = 0;

  /** `assumedFamily` is for an agent that does not name its model. */
  constructor(
    private readonly lane: Lane,
    private readonly launch: Launch,
    private readonly context: SessionContext,
    private readonly assumedFamily: string,
  ) {}

  facts(signal: AbortSignal): Promise<ModelFacts> {
    const { window = WINDOW, slots = SLOTS } = this.lane;
    return this.#withAgent(signal, async ({ identity }) => ({ identity, window, slots }));
  }

  chat(request: ChatRequest): Promise<Reply> {
    const { messages } = request;
    return this.#withAgent(request.signal, async ({ agent, sessionId, isResumed, identity, caveats }, stop) => {
      const unsent = isResumed
        ? messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
        : messages;
      const text = paragraphs(...unsent.map(render));
      const turn: AgentTurn = new AgentTurn(this.context.emit, () => {
        const halt =
          stop.signal.aborted || this.lane.price ? undefined : this.context.overspent?.(this.#turnCost(turn));
        if (halt) stop.abort(halt);
      });
      [this.#id, this.#turn] = [sessionId, turn];
      const response = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
      // Updates that came with the response are still being handled.
      await new Promise(setImmediate);
      this.stopReason = response.stopReason;
      this.sources.push(...turn.sources);
      return {
        text: turn.text,
        calls: [],
        end: response.stopReason === "max_tokens" ? "length" : "complete",
        usage: this.#usage(response, turn, text),
        model: identity,
        caveats: [...this.#caveats(request, response), ...caveats],
      };
    });
  }

  async #withAgent<Result>(
    outer: AbortSignal,
    use: (opened: OpenSession, stop: AbortController) => Promise<Result>,
  ): Promise<Result> {
    const { launch, context } = this;
    const stop = new AbortController();
    const signal = AbortSignal.any([outer, stop.signal]);
    const timer = setTimeout(() => stop.abort(new Error(`no answer in ${launch.startMs / 1000} s`)), launch.startMs);
    const terminals = new Terminals(context.site, signal, { PAWL_DEPTH: launch.env.PAWL_DEPTH ?? "" });
    // A session that is loaded replays its history, which is no part of a turn.
    this.#turn = undefined;
    const client = createClient(context, () => this.#turn, terminals, signal);
    try {
      return await withAgentProcess(launch, { agentSite: context.agentSite, client, signal }, async (agent) => {
        const opened = await this.#open(agent);
        clearTimeout(timer);
        return use(opened, stop);
      });
    } catch (error) {
      outer.throwIfAborted();
      if (error instanceof Halt) throw error;
      const { cause } = error as Error;
      const needsLogin = cause instanceof RequestError && cause.code === AUTH_REQUIRED;
      const fix = needsLogin ? `Log in to ${launch.name} itself first.` : undefined;
      const reason = explain(error).replace(/\.?$/, ".");
      if (this.#id) throw new PawlError(`The agent ${launch.name} failed: ${reason}`, fix);
      throw new NotStarted(`The handshake with the agent ${launch.name} failed: ${reason}`, fix);
    } finally {
      clearTimeout(timer);
      stop.abort();
      await terminals.allEnded();
    }
  }

  async #open(agent: ClientContext): Promise<OpenSession> {
    const { lane, launch, context } = this;
    const handshake = await agent.request("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: "pawl", version: version() },
      clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, terminal: context.access !== "read" },
    });
    if (handshake.protocolVersion !== PROTOCOL_VERSION)
      throw new Error(`it speaks version ${handshake.protocolVersion} of the protocol, and Pawl ${PROTOCOL_VERSION}`);
    const resumed = await this.#resume(agent, handshake);
    const session = resumed ?? (await agent.request("session/new", { cwd: context.agentSite.root, mcpServers: [] }));
    const { model, effort, caveats } = await applySettings(agent, session, {
      model: launch.choice,
      effort: lane.effort,
    });
    if (this.#id && !resumed) {
      caveats.push("The agent could not load its session, so it was sent the conversation again.");
      this.#dollars = 0;
    }

    const identity = identifyAgent(launch, { model, effort, version: handshake.agentInfo?.version }, lane.family);
    if (!identity.family) {
      identity.family = this.assumedFamily;
      caveats.push(`The agent's model is of no known family, so it counts as ${identity.family}.`);
    }
    return { agent, sessionId: session.sessionId, isResumed: resumed !== undefined, identity, caveats };
  }

  async #resume(
    agent: ClientContext,
    { agentCapabilities: can }: InitializeResponse,
  ): Promise<NewSessionResponse | undefined> {
    const sessionId = this.#id;
    const method = can?.loadSession ? "session/load" : can?.sessionCapabilities?.resume && "session/resume";
    if (!sessionId || !method) return undefined;
    try {
      return {
        ...(await agent.request(method, { sessionId, cwd: this.context.agentSite.root, mcpServers: [] })),
        sessionId,
      };
    } catch (error) {
      if (error instanceof RequestError) return undefined;
      throw error;
    }
  }

  #usage({ usage }: PromptResponse, turn: AgentTurn, sent: string): Usage {
    const inputTokens = positive(usage?.inputTokens) ?? positive(turn.context?.used) ?? estimateTokens(sent);
    const outputTokens = positive(usage?.outputTokens) ?? estimateTokens(turn.text);
    const cost = costOn(this.lane, inputTokens, outputTokens) ?? this.#turnCost(turn);
    this.#dollars = reportedCost(turn) ?? this.#dollars;
    return { inputTokens, outputTokens, cost };
  }

  /** Agents report a running total, which some reset with each process. */
  #turnCost(turn: AgentTurn): number {
    const total = reportedCost(turn) ?? this.#dollars;
    return total >= this.#dollars ? total - this.#dollars : total;
  }

  #caveats({ sampling, schema }: ChatRequest, { usage }: PromptResponse): string[] {
    const { agentSite, guard, extraTools = [] } = this.context;
    const caveats = [
      sampling &&
        `An agent cannot be asked for ${sampling === "greedy" ? "greedy decoding" : "a temperature or seed"}.`,
      schema && "An agent cannot be held to a schema.",
      `An agent's tokens are ${usage ? "its own count" : "estimated"}, and are charged when its turn ends.`,
      agentSite.backend === "none" && "The agent ran with no sandbox.",
      guard && "Only the calls that the agent asked permission for were guarded.",
      extraTools.length > 0 && "The agent was not given the role's extra tools.",
    ];
    return caveats.filter((caveat) => typeof caveat === "string");
  }
}

function render({ role, content }: Message): string {
  return role === "assistant" ? prompt("acp#earlier", { answer: content }) : content;
}

function reportedCost({ context }: AgentTurn): number | undefined {
  return context?.cost?.currency === "USD" ? positive(context.cost.amount) : undefined;
}

/** Some agents report zero for what they did not count. */
function positive(value: unknown): number | undefined {
  return typeof value === "number" && value > 0 ? value : undefined;
}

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
