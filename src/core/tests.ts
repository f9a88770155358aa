export interface TestResult {
  /** Unique in its suite, and the same from run to run even if lines move. */
  id: string;
  /** What a person calls it, enclosing groups included. */
  name: string;
  /** Relative to the repository's root, where it can be known. */
  file?: string;
  status: "pass" | "fail" | "skip";
  /** Set when this stands for a whole file or package that did not load or compile. */
  unloaded?: true;
  /** Set when it was still running as time ran out. */
  timedOut?: true;
  /** Set when it fails because of its environment, and not of the code. */
  needs?: Need;
  /** For a failure: the assertion or error, in a few lines. */
  message?: string;
  /** For a failure: its places in the repository's own files, innermost first. */
  trace?: Place[];
}

/** Something that a test lacks, such as "the variable" "DATABASE_URL". */
export interface Need {
  what: string;
  name: string;
  grant?: Grants;
  /** What the user has to do, if a grant may not be enough. */
  advice?: string;
}

/** Sandbox settings that only the user can give. */
export interface Grants {
  read?: string[];
  write?: string[];
  env?: string[];
  ports?: number[];
  network?: boolean;
}

export interface Place {
  path: string;
  line: number;
}

export interface SuiteRun {
  tests: TestResult[];
  /** False when the runner gave no report, so that the whole command stands as one test. */
  perTest: boolean;
  exitCode: number;
  /** The command failed apart from its runners: in a build, a type check or a coverage threshold, say. */
  stepFailed?: boolean;
  timedOut: boolean;
  /** It timed out because results stopped arriving, and not because the suite is long. */
  hung?: boolean;
  /** The cap of the sandbox that ended it, if one did. */
  exceeded?: string;
  /** The head and tail of what the command printed. */
  output: string;
  milliseconds: number;
  /** For the paths that the caller asked about. */
  coverage?: Coverage;
}

/** One complaint of a linter or type checker. */
export interface Diagnostic {
  path?: string;
  line?: number;
  message: string;
}

/** What a run of the tests executed, by source path. */
export type Coverage = Record<string, FileCoverage>;

export type FileCoverage =
  | { measured: false; reason: string }
  | {
      measured: true;
      /** Lines run outside any test, as while the file was imported. */
      atImport: number[];
      /** Empty if no test ran any of the file. */
      runs: LinesRun[];
    };

export interface LinesRun {
  /** Test ids. */
  tests: string[];
  /** False when the runtime could not tell these tests apart, so that only some of them may have run the lines. */
  exact: boolean;
  lines: number[];
}
