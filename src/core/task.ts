import type { Diagnostic, SuiteRun, TestResult } from "./tests.ts";
import type { TreeId } from "./trees.ts";

export const TASK_KINDS = ["change", "refactor", "tests", "docs"] as const;

/** What sort of work a task is, which decides what counts as proof of it. */
export type TaskKind = (typeof TASK_KINDS)[number];

/** What "done" means. It is settled before the first edit, and is the same for every attempt of a run. */
export type Task = Readonly<{
  /** The user's words. Empty for "fix the failing tests". */
  text: string;
  kind: TaskKind;
  start: TreeId;
  /** The tests on the starting tree. Undefined when the project has no test command. */
  baseline: SuiteRun | undefined;
  /** The failing tests that must pass. */
  targets: TestResult[];
  /** The planner's advice to the author. */
  steps: string[];
  /** Folders or globs to which the change must keep. Empty for no limit. */
  scope: string[];
  /** Globs of the tests that the author may change. */
  editTests: string[];
  /** The words of the task that ask for tests to change, which allow it in every test file. */
  changesTests?: string;
  /** A command that the task is to make pass, and its findings at the start. Only `--until` makes it required. */
  until?: { kind: "lint" | "types"; command: string; cwd: string; failures: Diagnostic[]; isRequired: boolean };
  /** The approved design: its path, and its text as a model is shown it. */
  design?: { file: string; prompt: string };
}>;
