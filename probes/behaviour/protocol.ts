// What Pawl and its two probes say to each other. A probe reads a ProbeRequest, and writes one Finding on each line.

export interface ProbeRequest {
  /** The changed source files. `before` is null for a new file, and `after` for a deleted one. */
  files: { path: string; before: string | null; after: string | null }[];
  /** The changed functions, and those beside them that call one. Findings name them by their index here. */
  functions: ProbedFunction[];
  /** The test files to take calls from, best first. */
  tests: string[];
  /** The lines that the change added to each test file. */
  testLines: Record<string, number[]>;
  /** Every file that is test code, and so no part of what is compared. */
  testPaths: string[];
  /** Strings and numbers from the old and the new code, to try as arguments. */
  constants: (string | number)[];
  examples: Example[];
  /** The time for running tests, and the same again for comparing calls. */
  milliseconds: number;
}

export interface ProbedFunction {
  path: string;
  name: string;
  /** Its class or object. */
  parent?: string;
  /** Whether its own code changed, or a value that it reads. */
  changed: boolean;
  /** Whether other files can call it. */
  isPublic: boolean;
  /** Its first and last line, and the offsets of its body, in the new file. */
  lines: [number, number];
  body: [number, number];
  /** The names of its parameters. One that is destructured has none. */
  parameters: string[];
  /** Arguments made up from how it uses its parameters, and the same for its class's constructor. */
  guesses: unknown[][];
  constructorGuesses: unknown[][];
}

/** A call that documentation or the task shows, to be evaluated among the exports of `path`. */
export interface Example {
  path: string;
  call: string;
  expected?: string;
  source: "comment" | "readme" | "task";
}

/** A value as its language would write it. The key of an item includes its separator, as in `price: `. */
export type Shape =
  string | { open: string; close: string; items: [key: string, value: Shape][]; isInstance?: boolean };

export interface CallOutcome {
  /** What was returned, or the message of what was thrown. */
  value: Shape;
  /** The type of what was thrown. */
  threw?: string;
  /** Whether the project's own code chose to throw it, as opposed to crashing. */
  deliberate?: boolean;
  /** An argument as the call left it, if the call changed it. */
  mutated?: Shape;
  /** The object that a method left behind, if the method returned nothing. */
  receiver?: Shape;
  printed?: string;
}

export interface ComparedCall {
  type: "call";
  /** The function or method that was called last. */
  name: string;
  /** The parts of the call's text. */
  call: Shape[];
  origin: "test" | "example" | "guess" | "variation";
  /** A call and its variations have the same number. */
  seed: number;
  /** Set if Pawl made up an argument that callers may never pass: blank text, or a missing or guessed value. */
  edge?: "blank" | "missing" | "guessed";
  /** The strings and numbers in its arguments, with null for each missing value or empty collection. */
  inputs: (string | number | null)[];
  /** Set if the call's text begins with another call to the same function, which only in the new code alters the result. */
  leaks?: boolean;
  /** The changed functions that it ran. */
  reached: number[];
  /** Absent if the old code has no such function. */
  before?: CallOutcome;
  after: CallOutcome;
}

export interface CheckedExample {
  type: "example";
  call: string;
  expected: string;
  source: Example["source"];
  reached: number[];
  before: CallOutcome;
  after: CallOutcome;
  passedBefore: boolean;
  passes: boolean;
}

export type Finding =
  | ComparedCall
  | CheckedExample
  /** A test ran these changed functions. */
  | { type: "test"; name: string; isEdited: boolean; reached: number[] }
  /** A call that ran these changed functions counts for nothing. */
  | { type: "skipped"; reason: "io" | "unsteady" | "slow"; reached: number[] }
  | { type: "unloadable"; path: string };
