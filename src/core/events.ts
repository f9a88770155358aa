import type { ModelIdentity, Usage } from "./chat.ts";
import type { TreeId } from "./trees.ts";
import type { Status, Verdict } from "./verdicts.ts";

/** Where one task of a goal stands. */
export interface TaskState {
  id: string;
  /** `waiting` is for an answer. An `unverified` task waits to be `accepted`. */
  status: Status | "running" | "skipped" | "waiting" | "accepted";
  /** The start of its text. */
  title?: string;
  reason?: string;
  /** What its author asks, if it is `waiting`. */
  question?: string;
  /** The run that did it. */
  run?: string;
  files?: string[];
  /** The tests that failed before it and pass after it, by name. */
  fixed?: string[];
  authors?: ModelIdentity[];
  /** The goal's merged tree before and after the task's change, if that was taken in. */
  step?: { from: TreeId; to: TreeId };
}

/** All that happens in a run. Progress, receipts and reports are read from these. */
export type RunEvent =
  | {
      type: "started";
      id: string;
      kind: string;
      task: string;
      root: string;
      pid: number;
      birth?: string;
      parent?: string;
      /** The ended or dead run whose work this one takes up. */
      continues?: string;
      /** The role that the user named. */
      role?: string;
    }
  /** A model's server has answered, so the run is past the faults of a launch. */
  | { type: "ready" }
  /** Something that the user sent has reached a model. */
  | { type: "message"; text: string }
  | ({ type: "task" } & TaskState)
  | { type: "phase"; phase: string; round?: number }
  | { type: "tree"; role: "start" | "attempt"; tree: TreeId }
  | { type: "tests"; passed: number; failed: number; skipped: number; milliseconds: number }
  | {
      type: "reply";
      lane: string;
      model: ModelIdentity;
      prompt: string;
      usage: Usage;
      caveats: string[];
      milliseconds: number;
    }
  | { type: "tool"; name: string; subject: string; ok: boolean }
  | { type: "gate"; name: string; result: Verdict["result"]; detail: string }
  | { type: "note" | "warning"; text: string }
  | { type: "applied" | "undone"; files: string[] }
  /** The user has accepted this task of a goal. */
  | { type: "accepted" }
  | { type: "ended"; status: Status; reason: string; receipt: string };

export type Emit = (event: RunEvent) => void;
