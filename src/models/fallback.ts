// Retries and fallback between lanes, for servers and agents alike.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lane } from "../config/lanes.ts";
import { sha256 } from "../core/digest.ts";
import { orUndefined, PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { readText, writeWhole } from "../os/files.ts";
import { userPath } from "../os/paths.ts";

export interface RetryOptions {
  emit: Emit;
  /**
   * When the time budget ends, in epoch milliseconds. With one, an outage is waited out until the signal aborts. A
   * server that asks for a wait beyond it is given up at once.
   */
  deadline?: number;
}

/** A failure that may pass, or that another lane may not have. */
export class RetryableError extends Error {
  constructor(
    /** What to throw when the retries are used up. */
    readonly final: Error,
    readonly retries: number,
    readonly details: { retryAfterMs?: number; outage?: boolean } = {},
  ) {
    super(final.message);
  }
}

interface Route {
  lane: Lane;
  /** When it may next be tried. */
  readyAt: number;
  /** Until then, other lanes are preferred. */
  cooldownUntil: number;
}

const BACKOFF_MS = { first: 250, longest: 30_000 };
const COOLDOWN_MS = { short: 60_000, long: 15 * 60_000 };
const FAILURES_FOR_LONG_COOLDOWN = 3;
const MAX_WAIT_MS = 3_600_000;
const WARNINGS_BEFORE_PAUSE = 4;
const PAUSED = "Waiting until it is back, or the time budget ends.";
const RECORD_VERSION = 1;

/** A lane and its fallbacks, in order of preference. */
export class FallbackChain {
  #routes: Route[];
  readonly #waitsOutOutages: boolean;

  constructor(
    first: Lane,
    private readonly options: RetryOptions,
  ) {
    this.#waitsOutOutages = options.deadline !== undefined && !first.failFast;
    // The lane that the user named is tried first, whatever happened in earlier runs.
    const fallbacks = first.fallback.map((lane) => ({ lane, readyAt: 0, cooldownUntil: cooldownEnd(lane) }));
    this.#routes = [{ lane: first, readyAt: 0, cooldownUntil: 0 }, ...fallbacks];
  }

  /** Tries lanes until one works, one throws an error that is not retryable, or all have used up their retries. */
  async run<T>(shared: AbortSignal, work: (lane: Lane, signal: AbortSignal) => Promise<T>): Promise<T> {
    const { emit, deadline = Date.now() + MAX_WAIT_MS } = this.options;
    // Node warns of a leak when more than ten requests listen to one signal.
    const signal = AbortSignal.any([shared]);
    const failures = new Map(this.#routes.map((route) => [route, { all: 0, counted: 0 }]));
    for (let route = pickRoute(this.#routes); ; ) {
      const wait = route.readyAt - Date.now();
      if (wait > 0) await sleep(wait, undefined, { signal }).catch(() => {});
      signal.throwIfAborted();
      try {
        return await work(route.lane, signal);
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof RetryableError)) throw error;
        const { retryAfterMs = 0, outage } = error.details;
        const waits = outage && this.#waitsOutOutages;
        const count = failures.get(route) ?? { all: 0, counted: 0 };
        const backoff = Math.min(BACKOFF_MS.first * 2 ** count.all++, BACKOFF_MS.longest) * (1 - Math.random() / 4);
        const tooLate = retryAfterMs > 0 && Date.now() + retryAfterMs > deadline;
        const givenUp = tooLate || (!waits && ++count.counted > error.retries);
        if (givenUp) failures.delete(route);
        route.readyAt = givenUp ? 0 : Date.now() + Math.max(retryAfterMs, backoff);
        route.cooldownUntil = Date.now() + Math.max(retryAfterMs, error.retries ? COOLDOWN_MS.short : COOLDOWN_MS.long);
        if (failures.size === 0) throw tooLate ? outOfTime(error) : error.final;

        const previous = route;
        route = pickRoute([...failures.keys()]);
        const step = route === previous ? "Trying again." : `Trying lane ${route.lane.name}.`;
        const paused = waits && count.all >= WARNINGS_BEFORE_PAUSE && !givenUp;
        if (paused && count.all > WARNINGS_BEFORE_PAUSE) continue;
        emit({ type: "warning", text: `${error.message} ${paused ? PAUSED : step}` });
      }
    }
  }

  /** Drops every other lane, for work that cannot move once it has begun. */
  pin(lane: Lane): void {
    this.#routes = this.#routes.filter((route) => route.lane === lane);
  }
}

/** The first that is not cooling down, or else the one that is ready soonest. */
function pickRoute(routes: Route[]): Route {
  const healthy = routes.find(({ cooldownUntil }) => cooldownUntil <= Date.now());
  return healthy ?? routes.reduce((best, route) => (route.readyAt < best.readyAt ? route : best));
}

function outOfTime({ message, details: { retryAfterMs = 0 } }: RetryableError): PawlError {
  const cause = `${message} It asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s, which is beyond the time budget.`;
  return new PawlError(cause, "Try again later, or raise --max-seconds.");
}

/** When the cooldown that a lane carries over from earlier runs ends, in epoch milliseconds. 0 if it has none. */
export function cooldownEnd(lane: Lane): number {
  const { failures, at } = readRecord(lane);
  return failures >= FAILURES_FOR_LONG_COOLDOWN ? at + COOLDOWN_MS.long : 0;
}

/** Counts failures in a row, across runs. */
export function recordResult(lane: Lane, ok: boolean): void {
  const record = { version: RECORD_VERSION, failures: readRecord(lane).failures + 1, at: Date.now() };
  if (ok) fs.rmSync(recordFile(lane), { force: true });
  else writeWhole(recordFile(lane), JSON.stringify(record));
}

/** A damaged record counts as none. */
function readRecord(lane: Lane): { failures: number; at: number } {
  const record = orUndefined(() => JSON.parse(readText(recordFile(lane)) ?? ""));
  return record?.version === RECORD_VERSION ? record : { failures: 0, at: 0 };
}

function recordFile({ model, base_url }: Lane): string {
  return userPath("state", "bench", `${sha256(JSON.stringify([model, base_url])).slice(0, 16)}.json`);
}
