// The engine's threads spin while they wait for each other. With one more than there are free cores, it is many times slower.
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

/** What the machine has done so far, in milliseconds. */
export interface Sample {
  at: number;
  cores: number;
  busy: number;
  /** This process's part of `busy`. */
  own: number;
}

/** Of one core, what other programs may use before it counts as taken. */
const SLACK = 0.35;
const FIRST_SAMPLE_MS = 150;
const SAMPLE_MS = 1000;

export function sample(): Sample {
  const [all, { user, system }] = [cpus(), process.cpuUsage()];
  const busy = all.reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0);
  return { at: performance.now(), cores: all.length, busy, own: (user + system) / 1000 };
}

/** The cores that other programs left free between two samples, from 1 to `max`. */
export function freeCores(before: Sample, after: Sample, max: number): number {
  const taken = (after.busy - before.busy - (after.own - before.own)) / (after.at - before.at);
  // Some systems tell nothing of their cores.
  return after.cores === 0 ? max : Math.max(1, Math.min(max, Math.floor(after.cores - taken + SLACK)));
}

/** Does `work` while `engine` follows the free cores, and then gives it back all of its threads. */
export async function onFreeCores<T>(engine: { maxThreads: number }, work: () => Promise<T>): Promise<T> {
  const max = engine.maxThreads;
  let last = sample();
  const adjust = (): void => {
    const [before, after] = [last, sample()];
    [last, engine.maxThreads] = [after, freeCores(before, after, max)];
  };
  // A whole batch of the prompt is read with the threads that it starts with.
  await sleep(FIRST_SAMPLE_MS).then(adjust);
  const timer = setInterval(adjust, SAMPLE_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    engine.maxThreads = max;
  }
}
