import type { Sampling } from "../../core/chat.ts";

/** For the `serial`th conversation of a run. The first takes the likeliest path, and later ones explore. */
export function samplingFor(serial: number): Sampling {
  return { temperature: serial === 0 ? 0.2 : 0.8, seed: serial + 1 };
}
