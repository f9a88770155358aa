import type { Lane } from "../config/lanes.ts";
import type { Budgets, Config } from "../config/schema.ts";
import type { Model, ModelIdentity } from "../core/chat.ts";
import type { Emit } from "../core/events.ts";
import type { Task } from "../core/task.ts";
import type { FileChange, TreeId, Trees } from "../core/trees.ts";
import type { Proof } from "../core/verdicts.ts";
import type { TestRunner } from "../testing/test-runner.ts";

/** A tree that the author hands in to be judged. */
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
  /** Set when it is made of parts that were each verified or accepted. */
  proof?: Proof;
}

/** The task, a workspace's test runner, and those of the run's services that a gate may use. */
export interface GateContext {
  task: Task;
  runner: TestRunner;
  store: Trees;
  repository: { root: string };
  config: Config;
  budget: { limits: Budgets };
  model(lane: Lane): Model;
  signal: AbortSignal;
  emit: Emit;
}
