import { prompt } from "../core/prompts.ts";
import { listed, plural } from "../core/text.ts";
import type { FileChange } from "../core/trees.ts";
import type { Gate } from "./gate.ts";

/** A binary or empty file has no lines, but is not free. */
const linesOf = (change: FileChange): number => Math.max(1, change.added + change.removed);

export const sizeGate: Gate = {
  name: "size",
  async judge({ changes }, { config }) {
    const limit = config.budgets.diff_lines;
    const lines = changes.reduce((sum, change) => sum + linesOf(change), 0);
    const size = `${plural(lines, "line")} in ${plural(changes.length, "file")}`;
    if (lines <= limit) return { result: "pass", detail: size };
    const largest = changes.toSorted((a, b) => linesOf(b) - linesOf(a)).map((change) => change.path);
    return {
      result: "fail",
      detail: `${size}, over the budget of ${limit} (budgets.diff_lines)`,
      feedback: prompt("gates#size", { lines, limit, files: listed(largest) }),
      faults: lines - limit,
    };
  },
};
