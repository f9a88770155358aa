import { type Lane, resolveLane } from "../config/lanes.ts";
import { Halt } from "../core/errors.ts";
import type { Assignment } from "./assignment.ts";
import { writeBrief } from "./brief.ts";
import type { RunContext } from "./record.ts";
import { feedbackOf, type Parting, Rounds, type Stop, VERIFIED } from "./rounds.ts";
import type { Station, Stations } from "./workspaces.ts";

/**
 * Makes the run's attempts, as many at once as the author's server has slots, until one is verified or something ends
 * them all. Returns why the work stopped.
 */
export async function makeAttempts(
  run: RunContext,
  assignment: Assignment,
  first: Station,
  stations: Stations,
): Promise<Stop> {
  const isVerified = (): boolean => assignment.ratchet.best?.status === "verified";
  if (isVerified()) return VERIFIED;
  const { attempts } = run.config;
  const { slots } = await run.model(assignment.author.lane).facts(run.signal);
  const over = new AbortController();
  const signal = AbortSignal.any([run.signal, over.signal]);
  const stops: Stop[] = [];
  let begun = 0;

  async function work(station: Station): Promise<void> {
    while (begun < attempts && !over.signal.aborted) {
      const rounds = new Rounds({ ...run, signal }, station, assignment, begun++);
      const stop = await attempt(rounds).catch((error): Stop => ({ error }));
      if (over.signal.aborted) return;
      stops.push(stop);
      if ("error" in stop || isVerified()) over.abort(new Halt("interrupt", "Another attempt ended the run."));
    }
  }

  const more = await Promise.all(Array.from({ length: Math.min(attempts, slots) - 1 }, () => stations.open(signal)));
  await Promise.all([first, ...more].map(work));
  return stops.at(-1) ?? { why: "No attempt was made." };
}

/** A dead end brings a fresh start, on a stronger lane if there is one. A fresh start that brings nothing new is the last. */
async function attempt(rounds: Rounds): Promise<Stop> {
  const { config, emit } = rounds.run;
  const rewritten = new Set<string>();
  let { lane } = rounds.assignment.author;
  for (let fresh = 0; ; fresh++) {
    const known = rounds.changes;
    const parting = await converse(rounds, lane, fresh, rewritten);
    if (!("deadEnd" in parting)) return parting;
    if (fresh > 0 && rounds.changes === known)
      return { why: `Stuck, also after a fresh start: ${parting.deadEnd}.`, stuck: true };
    const stronger = lane.escalate === lane.name ? undefined : lane.escalate;
    if (stronger) lane = resolveLane(config.lanes, stronger);
    emit({
      type: "note",
      text: `Stuck: ${parting.deadEnd}. Starting afresh${stronger ? ` on lane ${lane.name}` : ""}.`,
    });
  }
}

/** One conversation, from the best tree so far. `rewritten` holds the lanes that were asked for a function anew. */
async function converse(rounds: Rounds, lane: Lane, sample: number, rewritten: Set<string>): Promise<Parting> {
  const { run, assignment } = rounds;
  const { foothold } = assignment.ratchet;
  const tree = foothold?.tree ?? assignment.terms.start;
  const brief = await writeBrief(run, run.model(lane), assignment, tree, {
    feedback: foothold && feedbackOf(foothold),
    opening: rounds.played === 0,
  });
  return rounds.withAuthor({ lane, tree, brief, sample }, async (author) => {
    const round = await rounds.play(author, brief.text);
    const reply = round.futile && assignment.author.isStock && !rewritten.has(lane.name) && author.lastText?.();
    const parting = reply && (await (await import("./rewrite.ts")).askAnew(rounds, lane, tree, brief, reply));
    if (!parting) return rounds.repair(author, round);
    rewritten.add(lane.name);
    return parting;
  });
}
