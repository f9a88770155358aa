import type { ModelIdentity, Usage } from "./chat.ts";
import type { TreeId } from "./trees.ts";
import type { Status, Verdict } from "./verdicts.ts";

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
    }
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
  | { type: "ended"; status: Status; reason: string; receipt: string };

export type Emit = (event: RunEvent) => void;
