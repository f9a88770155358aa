export type RunnerName = "node:test" | "vitest" | "jest" | "mocha" | "pytest" | "unittest" | "go" | "cargo" | "maven";

/** A project's test command. Paths are relative to the repository's root, which is "". */
export interface Suite {
  command: string;
  cwd: string;
  /** The runners that the command is seen to reach. Any other that it does reach reports too. */
  runners: RunnerName[];
  /** The manifests, makefiles and shell scripts through which it reaches them. */
  scripts: string[];
  /** A path or glob of JUnit XML that the command writes. */
  junit?: string;
}
