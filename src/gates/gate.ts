import type { Effect, GateVerdict, Verdict } from "../core/verdicts.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { TestComparison } from "./starting-tests/comparison.ts";

export interface Gate {
  name: string;
  /** What follows if `judge` throws. The verdict is then `unknown`, never a pass. */
  onError: Effect;
  /** It looks for changes that are fitted to the tests, so it also judges a partial fix before that is built on. */
  findsCheats?: boolean;
  /** It asks whether the change does its task, which need not be asked again of parts that were each proven. */
  perTask?: boolean;
  /** Undefined when the gate does not apply. */
  judge(candidate: Candidate, context: GateContext, shared: SharedResults): Promise<Verdict | undefined>;
}

/** What the gates of one evaluation share. */
export interface SharedResults {
  /** The verdicts of the gates before this one. */
  verdicts: readonly GateVerdict[];
  /** The candidate's test results against the baseline. The first call runs the tests. */
  compareTests(): Promise<TestComparison>;
}
