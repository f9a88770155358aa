import { setTimeout as sleep } from "node:timers/promises";
import type { Lane } from "../config/lanes.ts";
import type { Model } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { exchange } from "./exchange.ts";
import { Transient } from "./failures.ts";
import { Link } from "./link.ts";
import { diagnose } from "./trouble.ts";

export interface ConnectOptions {
  emit: Emit;
  /** In epoch milliseconds. A server that asks to be left alone until after it is given up at once. */
  deadline?: number;
}

/** A lane of the fallback chain. */
interface Route {
  lane: Lane;
  /** When it may next be tried. */
  readyAt: number;
  /** Until when the lanes after it are preferred. */
  shunnedUntil: number;
}

const BACKOFF_MS = { first: 250, longest: 30_000 };
const SHUN_MS = 60_000;
const LONGEST_WAIT_MS = 3_600_000;

/** The model of a lane, with its fallbacks behind it. Nothing is sent until it is used. */
export function connect(lane: Lane, options: ConnectOptions): Model {
  const routes = [lane, ...lane.fallback].map((one) => ({ lane: one, readyAt: 0, shunnedUntil: 0 }));
  // Known early, so that the first request already has the window that all lanes on the model need.
  if (lane.base_url && lane.model) Link.of(lane);
  return {
    facts: (signal) =>
      persist(routes, options, signal, async (link, one, signal) => link.facts(one, await link.backend(signal))),
    chat: (request) =>
      persist(routes, options, request.signal, (link, one, signal) =>
        link.queue.add(() => exchange(link, one, { ...request, signal }), { signal }),
      ),
  };
}

/** Does `work` on the lane's own model, with the usual retries and none of its fallbacks. */
export function retrying<T>(
  lane: Lane,
  options: ConnectOptions,
  signal: AbortSignal,
  work: (link: Link, lane: Lane, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return persist([{ lane, readyAt: 0, shunnedUntil: 0 }], options, signal, work);
}

/** Tries each route until one works, one fails for good, or all have used up their retries. */
async function persist<T>(
  routes: Route[],
  { emit, deadline = Date.now() + LONGEST_WAIT_MS }: ConnectOptions,
  shared: AbortSignal,
  work: (link: Link, lane: Lane, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // Node warns of a leak when more than ten requests listen to one signal.
  const signal = AbortSignal.any([shared]);
  const failures = new Map(routes.map((route) => [route, 0]));
  for (let route = next(routes); ; ) {
    const wait = route.readyAt - Date.now();
    if (wait > 0) await sleep(wait, undefined, { signal }).catch(() => {});
    signal.throwIfAborted();
    const link = Link.of(route.lane);
    try {
      return await work(link, route.lane, signal);
    } catch (error) {
      signal.throwIfAborted();
      const trouble = diagnose(link, error);
      if (!(trouble instanceof Transient)) throw trouble;

      const failed = (failures.get(route) ?? 0) + 1;
      const backoff = Math.min(BACKOFF_MS.first * 2 ** (failed - 1), BACKOFF_MS.longest) * (1 - Math.random() / 4);
      const asked = trouble.retryAfterMs ?? 0;
      const tooLate = asked > 0 && Date.now() + asked > deadline;
      const spent = tooLate || failed > trouble.retries;
      if (spent) failures.delete(route);
      else failures.set(route, failed);
      route.readyAt = spent ? 0 : Date.now() + Math.max(asked, backoff);
      route.shunnedUntil = Date.now() + Math.max(asked, SHUN_MS);
      if (failures.size === 0) throw tooLate ? outOfTime(trouble) : trouble.final;

      const previous = route;
      route = next([...failures.keys()]);
      const step = route === previous ? "Trying again." : `Trying lane ${route.lane.name}.`;
      emit({ type: "warning", text: `${trouble.message} ${step}` });
    }
  }
}

/** The first that has not failed lately, or else the one that is ready soonest. */
function next(routes: Route[]): Route {
  const fresh = routes.find(({ shunnedUntil }) => shunnedUntil <= Date.now());
  return fresh ?? routes.reduce((best, route) => (route.readyAt < best.readyAt ? route : best));
}

function outOfTime({ message, retryAfterMs = 0 }: Transient): PawlError {
  const cause = `${message} It asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s, which is beyond the time budget.`;
  return new PawlError(cause, "Try again later, or raise --max-seconds.");
}
