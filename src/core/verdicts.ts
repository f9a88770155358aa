import type { Independence } from "./chat.ts";
import type { Place } from "./tests.ts";

/** `unchanged`: there was no task, and no test was failing. `answered`: the run was a question, not a change. */
export type Status = "verified" | "unverified" | "failed" | "error" | "stopped" | "unchanged" | "answered";

/** Strongest first. */
export const PROOF_KINDS = [
  "tasks",
  "starting-test",
  "new-test",
  "check",
  "same-behaviour",
  "tests-added",
  "no-code",
  "review",
] as const;

export interface Proof {
  kind: (typeof PROOF_KINDS)[number];
  /** The tests, command, functions, files or reviewer, by name. */
  by: string[];
}

/**
 * What follows when a gate does not pass. `reject`: the change is unacceptable, and later gates do not run.
 * `hold`: the change waits for the user. `advise`: it is only reported.
 */
export type Effect = "reject" | "hold" | "advise";

/** Something that a gate has to say about one place, such as a reviewer's objection or a test's failure. */
export interface GateFinding extends Partial<Place> {
  text: string;
}

/** A call whose result differs between the old code and the new. */
export interface Difference {
  call: string;
  before: string;
  after: string;
}

/** What a gate saw. It may quote the project's code, so it goes into the report and never into the receipt. */
export interface Observations {
  findings: GateFinding[];
  differences: Difference[];
  /** Changed lines that no test ran. */
  unrun: Place[];
  /** What the gate could not check, a sentence each. */
  unchecked: string[];
}

/** What one gate decided. */
export interface Verdict extends Partial<Observations> {
  result: "pass" | "fail" | "unknown";
  /** One line for the user and the receipt. It may name files and tests, and never quotes their contents. */
  detail: string;
  /** `reject` when unset. */
  effect?: Effect;
  /** What the author is told. Without it, this verdict starts no further round. */
  feedback?: string;
  /** The author may have a good reason, so it gets this gate's feedback only once. */
  askOnce?: boolean;
  /** How many things are wrong, so that two failing attempts can be ranked. */
  faults?: number;
  /** Set by the gate that runs the tests. `improved`: they still fail, but fewer than at the start. */
  tests?: "pass" | "improved" | "fail";
  /** Set by the lint and type gates: what the change made the checker report. */
  diagnostics?: GateFinding[];
  /** A cheaper model has objected already, so the reviewer need not be asked. */
  skipsReview?: boolean;
  /** The change cannot be tested as it is, so later gates do not run. */
  isFinal?: boolean;
  /** What the user must do after the change is applied. It ends the run's reason. */
  nextStep?: string;
  proof?: Proof;
  independence?: Independence;
}

export interface GateVerdict extends Verdict {
  name: string;
  effect: Effect;
}
