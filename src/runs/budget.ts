import { setMaxListeners } from "node:events";
import type { Budgets } from "../config/schema.ts";
import type { Usage } from "../core/chat.ts";
import { Halt } from "../core/errors.ts";

export interface Spending extends Usage {
  requests: number;
  seconds: number;
}

/** What a run may spend. A child's spending is its parent's too. */
export class Budget {
  /** Aborts with a `Halt` at the deadline, or when `outer` does. */
  readonly signal: AbortSignal;
  readonly deadline: number;
  readonly #began = Date.now();
  readonly #spent = { requests: 0, inputTokens: 0, outputTokens: 0, cost: 0 };
  readonly #end = new AbortController();
  readonly #timer: NodeJS.Timeout;

  constructor(
    private readonly limits: Budgets,
    outer: AbortSignal,
    private readonly parent?: Budget,
  ) {
    this.deadline = Math.min(this.#began + limits.seconds * 1000, parent?.deadline ?? Number.POSITIVE_INFINITY);
    this.signal = AbortSignal.any([outer, this.#end.signal]);
    setMaxListeners(0, this.signal);
    this.#timer = setTimeout(
      () => this.#end.abort(spent(`${limits.seconds} s`, "--max-seconds")),
      limits.seconds * 1000,
    );
  }

  get spending(): Spending {
    return { ...this.#spent, seconds: (Date.now() - this.#began) / 1000 };
  }

  /** Counts a request and returns the tokens that are left for it, or throws a `Halt` if it may not be sent. */
  admit(): number {
    const { requests, inputTokens, outputTokens, cost } = this.#spent;
    const tokensLeft = this.limits.tokens - inputTokens - outputTokens;
    this.signal.throwIfAborted();
    if (requests >= this.limits.turns) throw spent(`${this.limits.turns} model turns`, "--max-turns");
    if (tokensLeft <= 0) throw spent(`${this.limits.tokens} tokens`, "--max-tokens");
    if (cost >= this.limits.cost) throw spent(`$${this.limits.cost}`, "--max-cost");
    const parentLeft = this.parent?.admit() ?? tokensLeft;
    this.#spent.requests += 1;
    return Math.min(tokensLeft, parentLeft);
  }

  charge(usage: Usage): void {
    for (const key of ["inputTokens", "outputTokens", "cost"] as const) this.#spent[key] += usage[key];
    this.parent?.charge(usage);
  }

  /** Ends whatever still runs under the signal. */
  close(): void {
    clearTimeout(this.#timer);
    this.#end.abort(new Halt("interrupt", "The run has ended."));
  }
}

function spent(amount: string, flag: string): Halt {
  return new Halt("budget", `The budget of ${amount} is spent (${flag}).`);
}
