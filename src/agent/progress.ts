import { sha256 } from "../core/digest.ts";

type ProgressState = { kind: "fine" | "repeating" } | { kind: "stuck"; why: string };

/** `trace` is a turn's calls with their results. */
type TurnSummary = { trace: string; failed: boolean; changed: boolean };

const MAX_TURNS = 60;
const MAX_FAILURES_IN_A_ROW = 6;

/** Detects a model that is stuck, over the turns of one `send`. One that repeats itself is warned once. */
export class Progress {
  readonly #seen = new Set<string>();
  /** The trees since the last turn that was new. */
  readonly #trees = new Set<string>();
  #turns = 0;
  #failures = 0;
  #warned = false;

  constructor(private readonly tree: () => Promise<string>) {}

  async check({ trace, failed, changed }: TurnSummary): Promise<ProgressState> {
    this.#failures = failed ? this.#failures + 1 : 0;
    if (this.#failures >= MAX_FAILURES_IN_A_ROW)
      return { kind: "stuck", why: `${this.#failures} replies in a row could not be used` };
    if (++this.#turns >= MAX_TURNS) return { kind: "stuck", why: `the model did not finish in ${MAX_TURNS} turns` };

    // Ignore durations, which differ between two runs of the same tests.
    const key = sha256(trace.replace(/\b\d{1,9}\.\d{1,9} ?m?s\b|\b\d{1,9} ?ms\b|duration_ms:? [\d.]{1,20}/g, ""));
    if (!this.#seen.has(key)) {
      this.#seen.add(key);
      this.#trees.clear();
      this.#warned &&= !changed;
      return { kind: "fine" };
    }
    const tree = await this.tree();
    if (!this.#trees.has(tree)) {
      this.#trees.add(tree);
      return { kind: "fine" };
    }
    if (this.#warned) return { kind: "stuck", why: "the model kept repeating itself" };
    this.#warned = true;
    return { kind: "repeating" };
  }
}
