import type { Independence } from "./chat.ts";

/** `unchanged`: there was no task, and no test was failing. `answered`: the run was a question, not a change. */
export type Status = "verified" | "unverified" | "failed" | "error" | "stopped" | "unchanged" | "answered";

export interface Proof {
  kind: "starting-test" | "new-test" | "review";
  /** The tests or the reviewer, by name. */
  by: string[];
}

/** What one gate found. */
export interface Verdict {
  result: "pass" | "fail" | "unknown";
  /** One line for the user and the receipt. It may name files and tests, and never quotes their contents. */
  detail: string;
  /**
   * What it costs not to pass. `reject`, the default: the change is unacceptable, and later gates do not run.
   * `hold`: the change waits for a person. `advise`: nothing.
   */
  effect?: "reject" | "hold" | "advise";
  /** What the author is told. Without it, this verdict starts no repair round. */
  feedback?: string;
  /** How many things are wrong, so that two failing attempts can be ranked. */
  faults?: number;
  proof?: Proof;
  independence?: Independence;
}

export interface GateVerdict extends Verdict {
  name: string;
}
