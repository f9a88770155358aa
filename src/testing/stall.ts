import fs from "node:fs";
import path from "node:path";
import type { Site } from "../core/site.ts";
import { namesIn } from "./runners/report.ts";

const KILLED = 137;
/** How often the reports are looked at in one `stallMs`. */
const LOOKS = 20;
const KEPT_CHARACTERS = 32 * 1024;

/** The site, but a command's time runs out once what is in `reports` has stood still for `stallMs`. */
export function untilStalled(site: Site, reports: string, stallMs: number): Pick<Site, "run"> {
  return {
    async run(command, options) {
      const stalled = new AbortController();
      let [output, seen, stillFor] = ["", 0, 0];
      const timer = setInterval(() => {
        const size = sizeOf(reports);
        stillFor = size > 0 && size === seen ? stillFor + 1 : 0;
        if (stillFor === LOOKS) stalled.abort();
        seen = size;
      }, stallMs / LOOKS);
      const onOutput = (chunk: Buffer): void => {
        output = (output + chunk).slice(-KEPT_CHARACTERS);
      };
      try {
        return await site.run(command, {
          ...options,
          onOutput,
          signal: AbortSignal.any([options.signal, stalled.signal]),
        });
      } catch (error) {
        if (error !== stalled.signal.reason) throw error;
        return { code: KILLED, output, timedOut: true };
      } finally {
        clearInterval(timer);
      }
    },
  };
}

function sizeOf(place: string): number {
  try {
    const stat = fs.lstatSync(place);
    return stat.isFile() ? stat.size : namesIn(place).reduce((sum, name) => sum + sizeOf(path.join(place, name)), 0);
  } catch {
    // The command may remove what it likes.
    return 0;
  }
}
