// Decides from paired replays whether candidate settings are no worse than the current ones.

import { sum } from "../../core/statistics.ts";
import type { Status } from "../../core/verdicts.ts";

export interface Replayed {
  run: string;
  status: Status;
  seconds: number;
  tokens: number;
}

/** One earlier run, replayed both ways. */
export interface ReplayPair {
  of: string;
  current: Replayed;
  candidate: Replayed;
}

export interface Totals {
  solved: number;
  seconds: number;
  tokens: number;
}

export const MIN_TASKS = 10;
/** The loss, as a share of tasks, that the evidence must rule out. */
const MARGIN = 0.2;
const Z95_ONE_SIDED = 1.645;

const isSolved = ({ status }: Replayed): boolean => status === "verified";

export function sumReplays(replays: Replayed[]): Totals {
  const seconds = Number(sum(replays.map((one) => one.seconds)).toFixed(1));
  return { solved: replays.filter(isSolved).length, seconds, tokens: sum(replays.map((one) => one.tokens)) };
}

/** Why these pairs do not show that the candidate is no worse, if they do not. */
export function whyNotPromote(pairs: ReplayPair[]): string | undefined {
  // A task that neither solves, or that the current settings could not even try, compares nothing.
  const informative = pairs.filter(
    ({ current, candidate }) => current.status !== "error" && (isSolved(current) || isSolved(candidate)),
  );
  const lost = informative.filter(({ candidate }) => !isSolved(candidate)).length;
  const won = informative.filter(({ current }) => !isSolved(current)).length;
  if (lost > won) return `The candidate is worse: it lost ${lost} of the tasks and won ${won}.`;
  if (informative.length < MIN_TASKS)
    return `Too few to tell: ${MIN_TASKS} tasks must be solved by one side or the other, and ${informative.length} were.`;
  // Agresti and Min's interval for a difference of paired proportions.
  const size = informative.length + 2;
  const worst = (lost - won + Z95_ONE_SIDED * Math.sqrt(lost + won + 1 - (lost - won) ** 2 / size)) / size;
  if (worst <= MARGIN) return undefined;
  return `Too few to tell: with ${lost} lost and ${won} won, the candidate may solve ${Math.round(worst * 100)}% fewer.`;
}
