import type { Lane } from "../config/lanes.ts";
import type { Config } from "../config/schema.ts";
import type { Model, ModelIdentity } from "../core/chat.ts";
import type { Emit } from "../core/events.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { paragraphs } from "../core/text.ts";
import type { FileChange, TreeId, Trees } from "../core/trees.ts";
import type { GateVerdict, Verdict } from "../core/verdicts.ts";
import type { TestRunner } from "../testing/test-runner.ts";

/** What is settled before any edit, and is the same for every attempt of a run. */
export interface Terms {
  /** Empty for "fix the tests". */
  task: string;
  config: Config;
  trees: Trees;
  start: TreeId;
  /** Undefined when the project has no test command. */
  baseline: SuiteRun | undefined;
  /** The failing tests that must pass. */
  targets: TestResult[];
  /** Globs of the tests that the author may change. */
  editTests: string[];
  runner: TestRunner;
  /** The approved design, as a model reads it. */
  design?: string;
  /** The reviewer's instructions, if they were settled beforehand. */
  reviewer?: string;
  /** In place of the usual ones. */
  gates?: Lineup;
  /** The lane's model, with its requests logged and counted against the run's budgets. */
  model(lane: Lane): Model;
  signal: AbortSignal;
  emit: Emit;
}

/** A tree that the author hands in. */
export interface Candidate {
  tree: TreeId;
  /** From the start to `tree`; never empty. */
  changes: FileChange[];
  /** The author's closing words. */
  summary: string;
  /** Each text that the author read or wrote. */
  sources: string[];
  /** The models that really wrote it. */
  authors: ModelIdentity[];
  /** Whether the author made its edits as plain text. */
  withoutTools?: boolean;
}

export interface Gate {
  name: string;
  /** Undefined when the gate does not apply. One that throws could not run, and its verdict is `unknown`. */
  judge(attempt: Candidate, terms: Terms, earlier: readonly GateVerdict[]): Promise<Verdict | undefined>;
}

export type Effect = NonNullable<Verdict["effect"]>;

/** Gates in order, each with what it costs the attempt if the gate cannot run. */
export type Lineup = [Gate, Effect][];

/** All that the change was asked to do, for a reviewer. */
export function wholeTask({ task, design }: Terms): string {
  return paragraphs(task, design);
}
