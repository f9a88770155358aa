// An agent's process lives for one turn, so that nothing of it runs while the gates judge. Its session lives on.
import {
  type ClientContext,
  type InitializeResponse,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  type PromptResponse,
  RequestError,
} from "@agentclientprotocol/sdk/unstable";
import { costOn, type Lane } from "../config/lanes.ts";
import type { ChatRequest, Message, Model, ModelFacts, Reply, Usage } from "../core/chat.ts";
import { explain, Halt, PawlError } from "../core/errors.ts";
import { version } from "../core/package.ts";
import { prompt } from "../core/prompts.ts";
import { estimateTokens, paragraphs } from "../core/text.ts";
import { withChild } from "./child.ts";
import { type AgentIdentity, identityOf } from "./identity.ts";
import { type Launch, NotStarted } from "./launch.ts";
import { type SessionContext, serve } from "./requests.ts";
import { applySettings } from "./settings.ts";
import { Terminals } from "./terminals.ts";
import { AgentTurn } from "./turn.ts";

interface Opened {
  agent: ClientContext;
  sessionId: string;
  isResumed: boolean;
  identity: AgentIdentity;
  caveats: string[];
}

/** An agent fits its own window, so this only bounds what Pawl sends at once. */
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
    private readonly post: SessionContext,
    private readonly assumedFamily: string,
  ) {}

  facts(signal: AbortSignal): Promise<ModelFacts> {
    const { window = WINDOW, slots = SLOTS } = this.lane;
    return this.#live(signal, async ({ identity }) => ({ identity, window, slots }));
  }

  chat(request: ChatRequest): Promise<Reply> {
    const { messages } = request;
    return this.#live(request.signal, async ({ agent, sessionId, isResumed, identity, caveats }, over) => {
      const news = isResumed
        ? messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
        : messages;
      const text = paragraphs(...news.map(render));
      const turn: AgentTurn = new AgentTurn(this.post.emit, () => {
        const halt = over.signal.aborted || this.lane.price ? undefined : this.post.overspent?.(this.#costOf(turn));
        if (halt) over.abort(halt);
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
        caveats: [...this.#unpromised(request, response), ...caveats],
      };
    });
  }

  async #live<Result>(
    outer: AbortSignal,
    use: (opened: Opened, over: AbortController) => Promise<Result>,
  ): Promise<Result> {
    const { launch, post } = this;
    const over = new AbortController();
    const signal = AbortSignal.any([outer, over.signal]);
    const timer = setTimeout(() => over.abort(new Error(`no answer in ${launch.startMs / 1000} s`)), launch.startMs);
    const terminals = new Terminals(post.site, signal, { PAWL_DEPTH: launch.env.PAWL_DEPTH ?? "" });
    // A session that is loaded replays its history, which is no part of a turn.
    this.#turn = undefined;
    const client = serve(post, () => this.#turn, terminals, signal);
    try {
      return await withChild(launch, { guest: post.guest, client, signal }, async (agent) => {
        const opened = await this.#open(agent);
        clearTimeout(timer);
        return use(opened, over);
      });
    } catch (error) {
      outer.throwIfAborted();
      if (error instanceof Halt) throw error;
      const { cause } = error as Error;
      const needsLogin = cause instanceof RequestError && cause.code === AUTH_REQUIRED;
      const fix = needsLogin ? `Log in to ${launch.name} itself first.` : undefined;
      const words = explain(error).replace(/\.?$/, ".");
      if (this.#id) throw new PawlError(`The agent ${launch.name} failed: ${words}`, fix);
      throw new NotStarted(`The handshake with the agent ${launch.name} failed: ${words}`, fix);
    } finally {
      clearTimeout(timer);
      over.abort();
      await terminals.allEnded();
    }
  }

  async #open(agent: ClientContext): Promise<Opened> {
    const { lane, launch, post } = this;
    const hello = await agent.request("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: "pawl", version: version() },
      clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, terminal: post.access !== "read" },
    });
    if (hello.protocolVersion !== PROTOCOL_VERSION)
      throw new Error(`it speaks version ${hello.protocolVersion} of the protocol, and Pawl ${PROTOCOL_VERSION}`);
    const resumed = await this.#resume(agent, hello);
    const session = resumed ?? (await agent.request("session/new", { cwd: post.guest.root, mcpServers: [] }));
    const { model, effort, caveats } = await applySettings(agent, session, {
      model: launch.choice,
      effort: lane.effort,
    });
    if (this.#id && !resumed) {
      caveats.push("The agent could not load its session, so it was sent the conversation again.");
      this.#dollars = 0;
    }

    const identity = identityOf(launch, { model, effort, version: hello.agentInfo?.version }, lane.family);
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
      return { ...(await agent.request(method, { sessionId, cwd: this.post.guest.root, mcpServers: [] })), sessionId };
    } catch (error) {
      if (error instanceof RequestError) return undefined;
      throw error;
    }
  }

  #usage({ usage }: PromptResponse, turn: AgentTurn, sent: string): Usage {
    const inputTokens = amount(usage?.inputTokens) ?? amount(turn.context?.used) ?? estimateTokens(sent);
    const outputTokens = amount(usage?.outputTokens) ?? estimateTokens(turn.text);
    const cost = costOn(this.lane, inputTokens, outputTokens) ?? this.#costOf(turn);
    this.#dollars = dollarsIn(turn) ?? this.#dollars;
    return { inputTokens, outputTokens, cost };
  }

  /** The agent's figure is a running total, which some start again with each process. */
  #costOf(turn: AgentTurn): number {
    const total = dollarsIn(turn) ?? this.#dollars;
    return total >= this.#dollars ? total - this.#dollars : total;
  }

  #unpromised({ sampling, schema }: ChatRequest, { usage }: PromptResponse): string[] {
    const { guest, guard, extraTools = [] } = this.post;
    const caveats = [
      sampling &&
        `An agent cannot be asked for ${sampling === "greedy" ? "greedy decoding" : "a temperature or seed"}.`,
      schema && "An agent cannot be held to a schema.",
      `An agent's tokens are ${usage ? "its own count" : "estimated"}, and are charged when its turn ends.`,
      guest.backend === "none" && "The agent ran with no sandbox.",
      guard && "Only the calls that the agent asked leave for were guarded.",
      extraTools.length > 0 && "The agent was not given the role's extra tools.",
    ];
    return caveats.filter((caveat) => typeof caveat === "string");
  }
}

function render({ role, content }: Message): string {
  return role === "assistant" ? prompt("acp#earlier", { answer: content }) : content;
}

function dollarsIn({ context }: AgentTurn): number | undefined {
  return context?.cost?.currency === "USD" ? amount(context.cost.amount) : undefined;
}

/** A figure from the agent, if it is one. Some report zero for what they did not count. */
function amount(value: unknown): number | undefined {
  return typeof value === "number" && value > 0 ? value : undefined;
}
