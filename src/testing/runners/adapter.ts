import type { CommandResult } from "../../core/site.ts";
import type { TestResult } from "../../core/tests.ts";
import type { ProjectFiles } from "../project.ts";

/**
 * All that Pawl knows about one test runner. To add one, write its adapter and list it in table.ts.
 * It needs no `parse` if it writes JUnit XML to `junit`, or a probe writes `.jsonl` records to `<folder>/reports`.
 */
export interface RunnerAdapter {
  name: string;
  /** Matches a simple command that starts the runner. */
  command: RegExp;
  /** Files that mark the root of a project. */
  manifests?: string[];
  /** The test command of the project in `folder`. Called only if one of `manifests` is there. */
  detect?(project: ProjectFiles, folder: string): string | undefined;
  /** A test command inferred from test files alone, for a project that declares none. */
  guess?(project: ProjectFiles, folder: string): string | undefined;

  /** Variables for the test command. May also write files to the run's folder. */
  environment?(setup: RunSetup): Record<string, string>;
  /** Shell code to run when the test command starts one of these programs. probes/suite/shim.sh says what it can use. */
  wrappers?: Record<string, string>;
  /** Whether the runner obeys `only`. */
  narrows?: boolean;
  /** The JUnit reports that it writes, as a glob from the repository's root. */
  junit?: string;
  /** Called if the command starts this runner, or if it left reports. Undefined means that there are no results. */
  parse?(run: FinishedRun): Promise<ReportedTest[] | undefined>;
  /** Matches a line of output saying that the runner or a dependency is not installed. */
  notInstalled?: RegExp;

  /** Matches the paths of files that do nothing but configure the tests. */
  settingsFiles?: RegExp;
  /** The test settings within other files, by file name: dotted keys, or patterns whose first group is a key. */
  settingsSections?: Record<string, (string | RegExp)[]>;
  /** Matches the path, without extension, of a module that would be loaded in place of the runner's own. */
  ownModules?: RegExp;
  linters?: Linter[];
}

export interface RunSetup {
  project: ProjectFiles;
  /** A temporary folder that holds the probes. The test command can write to it, at the same path. */
  folder: string;
  /** The tests to run, or none for all. */
  only: TestResult[];
}

export interface FinishedRun {
  project: ProjectFiles;
  result: CommandResult;
  /** The files in `<folder>/reports` whose extension is the adapter's name, oldest first. */
  reports: string[];
  /** The results in the JUnit reports that this run wrote to the adapter's `junit`. */
  junit?: ReportedTest[];
}

/** A result as a runner reported it. Paths are relative to the repository's root. */
export interface ReportedTest {
  file?: string;
  /** The package or class, if that and not the file makes the name unique. */
  group?: string;
  name: string;
  /** "running" means that it started and never finished. */
  status: "pass" | "fail" | "skip" | "running";
  /** Stands for a whole file or package that did not load or compile. */
  unloaded?: boolean;
  message?: string;
  /** The stack trace, innermost frame first. Without one, locations are taken from the message. */
  stack?: string;
  /** The folder that paths in the stack trace are relative to. */
  cwd?: string;
}

export interface Linter {
  program: string;
  kind: "lint" | "types";
  command: string;
  /** Matches the names of its configuration files. */
  files: RegExp;
  /** Matches its section in a manifest. */
  section?: RegExp;
}
