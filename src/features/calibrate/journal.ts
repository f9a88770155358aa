import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../../core/digest.ts";
import { readText } from "../../os/files.ts";
import type { CaseRun } from "./trial.ts";

const ENTRY = /^v1 (\w+) (\{.*\})\.$/;

/** The trials of an unfinished calibration, so that it can go on where it stopped. */
export class Journal {
  readonly #known = new Map<string, CaseRun>();

  constructor(private readonly file: string) {
    // A line that a crash cut short lacks its full stop.
    for (const line of readText(file)?.split("\n") ?? []) {
      const [, key, trial] = ENTRY.exec(line) ?? [];
      if (key && trial) this.#known.set(key, JSON.parse(trial));
    }
  }

  get size(): number {
    return this.#known.size;
  }

  /** The trial of that subject if it was had, or else a new one. One that got no reply is not kept. */
  async once(subject: unknown, run: () => Promise<CaseRun>): Promise<CaseRun> {
    const key = sha256(JSON.stringify(subject));
    const known = this.#known.get(key);
    if (known) return known;
    const trial = await run();
    if (trial.unavailable) return trial;
    fs.mkdirSync(path.dirname(this.file), { recursive: true, mode: 0o700 });
    fs.appendFileSync(this.file, `\nv1 ${key} ${JSON.stringify(trial)}.`);
    return trial;
  }

  discard(): void {
    fs.rmSync(this.file, { force: true });
  }
}
