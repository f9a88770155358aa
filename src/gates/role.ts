// The gates that hold a role to its part of the work.

import type { Role } from "../config/roles/role.ts";
import { prompt } from "../core/prompts.ts";
import { clip, fence, listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Verdict } from "../core/verdicts.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { inScope } from "../tools/scope.ts";
import type { Gate } from "./gate.ts";

const DIFF_CHARS = 6000;
const NOTHING_TO_JUDGE: Verdict = {
  result: "unknown",
  effect: "advise",
  detail: "it must pass, and had nothing to judge",
};

/** Whether a role's `writes` covers a file. */
export function mayWrite(writes: readonly string[], file: string): boolean {
  return writes.some((entry) => (entry === "tests" ? isTestPath(file) : inScope(file, [entry])));
}

/** The role has added to `base`, the work that it was handed, and only where it may write. */
export function turnGate({ name, writes }: Role, base: TreeId): Gate {
  return {
    name,
    onError: "reject",
    async judge({ tree }, { store, task }) {
      if (tree === base) {
        const diff = fence(clip(await store.diff(task.start, base), DIFF_CHARS), "diff");
        return { result: "fail", detail: "it added nothing", feedback: prompt("roles#your-turn", { diff }) };
      }
      if (!writes) return undefined;
      const outside = (await store.changes(base, tree)).flatMap(({ path }) => (mayWrite(writes, path) ? [] : path));
      if (outside.length === 0) return { result: "pass", detail: `wrote only ${listed(writes)}` };
      return {
        result: "fail",
        detail: `may write only ${listed(writes)}, and changed ${listed(outside)}`,
        feedback: prompt("gates#scope", { scope: writes.join(", "), files: listed(outside, 20) }),
        faults: outside.length,
      };
    },
  };
}

/** `files` are another's to change, and must stay as they are in `kept`. */
export function untouchedGate(name: string, files: readonly string[], kept: TreeId): Gate {
  return {
    name,
    onError: "hold",
    async judge({ tree }, { store }) {
      const touched = (await store.changes(kept, tree)).flatMap(({ path }) => (files.includes(path) ? path : []));
      if (touched.length === 0) return { result: "pass", detail: `left as written: ${listed(files)}` };
      const feedback = prompt("roles#not-yours", { files: listed(touched, 20) });
      return { result: "fail", effect: "hold", detail: `the author changed ${listed(touched)}`, feedback };
    },
  };
}

/** `gate`, for a pipeline that lists it: anything short of a pass holds the change. */
export function requirePass(gate: Gate): Gate {
  return {
    ...gate,
    onError: gate.onError === "advise" ? "hold" : gate.onError,
    async judge(candidate, context, shared) {
      const verdict = (await gate.judge(candidate, context, shared)) ?? NOTHING_TO_JUDGE;
      if (verdict.result === "pass" || verdict.effect !== "advise") return verdict;
      const feedback = prompt("roles#required-gate", { name: gate.name, detail: verdict.detail });
      return { ...(verdict.result === "fail" && { feedback }), ...verdict, effect: "hold" };
    },
  };
}
