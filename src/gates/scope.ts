import { prompt } from "../core/prompts.ts";
import { listed } from "../core/text.ts";
import { inScope } from "../tools/scope.ts";
import type { Gate } from "./gate.ts";

export const scopeGate: Gate = {
  name: "scope",
  async judge({ changes }, { config: { scope } }) {
    if (scope.length === 0) return undefined;
    const strays = changes.map((change) => change.path).filter((path) => !inScope(path, scope));
    if (strays.length === 0) return { result: "pass", detail: `within ${listed(scope)}` };
    return {
      result: "fail",
      detail: `outside the scope: ${listed(strays)}`,
      feedback: prompt("gates#scope", { scope: scope.join(", "), files: listed(strays, 20) }),
      faults: strays.length,
    };
  },
};
