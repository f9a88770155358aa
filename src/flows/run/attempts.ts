import { Halt } from "../../core/errors.ts";
import type { Run } from "../record.ts";
import type { Assignment } from "./assignment.ts";
import { Rounds, type Stop } from "./rounds.ts";
import type { Station, Stations } from "./stations.ts";

/**
 * Makes the run's attempts, as many at once as the author's server has slots, until one is verified or something ends
 * them all. Returns why the work stopped.
 */
export async function makeAttempts(
  run: Run,
  assignment: Assignment,
  first: Station,
  stations: Stations,
): Promise<Stop> {
  if (assignment.ratchet.best?.status === "verified") return { why: "Verified." };
  const { attempts } = run.config;
  const { slots } = await run.model(assignment.author.lane).facts(run.signal);
  const over = new AbortController();
  const signal = AbortSignal.any([run.signal, over.signal]);
  const stops: Stop[] = [];
  let begun = 0;

  async function work(station: Station): Promise<void> {
    while (begun < attempts && !over.signal.aborted) {
      const stop = await new Rounds({ ...run, signal }, station, assignment, begun++)
        .play()
        .catch((error): Stop => ({ error }));
      if (over.signal.aborted) return;
      stops.push(stop);
      if ("error" in stop || assignment.ratchet.best?.status === "verified")
        over.abort(new Halt("interrupt", "Another attempt ended the run."));
    }
  }

  const more = await Promise.all(Array.from({ length: Math.min(attempts, slots) - 1 }, () => stations.open(signal)));
  await Promise.all([first, ...more].map(work));
  return stops.at(-1) ?? { why: "No attempt was made." };
}
