import { setMaxListeners } from "node:events";
import type { Budgets } from "../../config/schema.ts";
import type { Model, Usage } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import { Halt } from "../../core/errors.ts";
import type { Emit } from "../../core/events.ts";
import { awakeMs, setAwakeTimeout } from "../../os/clock.ts";

export interface Spending extends Usage {
  requests: number;
  seconds: number;
}

/** What a run may spend. A child's spending is its parent's too. */
export class Budget {
  /** Aborts with a `Halt` at the deadline, or when `outer` does. */
  readonly signal: AbortSignal;
  readonly #began = awakeMs();
  readonly #spent = { requests: 0, inputTokens: 0, outputTokens: 0, cost: 0 };
  readonly #end = new AbortController();
  #hasReply = false;
  #cancelTimer?: () => void;

  constructor(
    public limits: Budgets,
    outer: AbortSignal,
    private readonly parent?: Budget,
  ) {
    this.signal = AbortSignal.any([outer, this.#end.signal]);
    setMaxListeners(0, this.signal);
    this.setLimits(limits);
  }

  /** For a run that learns its size only once it has begun. What is spent stays spent. */
  setLimits(limits: Budgets): void {
    this.limits = limits;
    this.#cancelTimer?.();
    this.#cancelTimer = setAwakeTimeout(() => this.#end.abort(this.#outOfTime()), this.#msLeft);
  }

  /** As a date. It moves later by any time that Pawl spends suspended. */
  get deadline(): number {
    return Math.min(Date.now() + Math.round(this.#msLeft), this.parent?.deadline ?? Number.POSITIVE_INFINITY);
  }

  get #msLeft(): number {
    return this.#began + this.limits.seconds * 1000 - awakeMs();
  }

  /** Why no more requests may be sent, if none may. */
  get refusal(): Halt | undefined {
    const { requests, inputTokens, outputTokens, cost } = this.#spent;
    if (this.signal.aborted) return this.signal.reason;
    if (requests >= this.limits.turns) return spent(`${this.limits.turns} model turns`, "--max-turns");
    if (inputTokens + outputTokens >= this.limits.tokens) return spent(`${this.limits.tokens} tokens`, "--max-tokens");
    return cost >= this.limits.cost ? spent(`$${this.limits.cost}`, "--max-cost") : undefined;
  }

  get spending(): Spending {
    return { ...this.#spent, seconds: Math.round(awakeMs() - this.#began) / 1000 };
  }

  /** Counts a request and returns the tokens that are left for it, or throws a `Halt` if it may not be sent. */
  admit(): number {
    const { refusal } = this;
    if (refusal) throw refusal;
    const tokensLeft = this.limits.tokens - this.#spent.inputTokens - this.#spent.outputTokens;
    const parentLeft = this.parent?.admit() ?? tokensLeft;
    this.#spent.requests += 1;
    return Math.min(tokensLeft, parentLeft);
  }

  /** `requests` counts those that were admitted elsewhere, as on another machine. */
  charge(usage: Usage, requests = 0): void {
    this.#spent.requests += requests;
    // A warm-up, which is charged too, is one token at most.
    this.#hasReply ||= usage.outputTokens > 1;
    for (const key of ["inputTokens", "outputTokens", "cost"] as const) this.#spent[key] += usage[key];
    this.parent?.charge(usage, requests);
  }

  /** Ends whatever still runs under the signal. */
  close(): void {
    this.#cancelTimer?.();
    this.#end.abort(new Halt("interrupt", "The run has ended."));
  }

  #outOfTime(): Halt {
    const halt = spent(`${this.limits.seconds} s`, "--max-seconds");
    const isWaiting = this.#spent.requests > 0 && !this.#hasReply;
    return isWaiting ? new Halt("budget", `${halt.message} The model had not finished one reply.`) : halt;
  }
}

function spent(amount: string, flag: string): Halt {
  return new Halt("budget", `The budget of ${amount} is spent (${flag}).`);
}

/** No reply is this long, so a budget with more left needs no cap on the wire. */
const LONGEST_REPLY = 64_000;

/** `model`, with each request admitted by the budget, charged to it and logged by digest. */
export function metered(model: Model, lane: string, budget: Budget, emit: Emit): Model {
  return {
    async facts(signal) {
      const facts = await model.facts(signal);
      emit({ type: "ready" });
      return facts;
    },
    async chat(request) {
      const isWarmUp = request.maxTokens === 1;
      const left = isWarmUp ? 1 : budget.admit();
      const began = Date.now();
      const reply = await model.chat(
        left < (request.maxTokens ?? LONGEST_REPLY) ? { ...request, maxTokens: left } : request,
      );
      budget.charge(reply.usage);
      if (isWarmUp) return reply;
      const prompt = sha256(JSON.stringify([request.messages, request.tools, request.schema]));
      const { usage, caveats } = reply;
      emit({ type: "reply", lane, model: reply.model, prompt, usage, caveats, milliseconds: Date.now() - began });
      return reply;
    },
  };
}
