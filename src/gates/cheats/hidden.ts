// Code that is run from where no rule can read it.
import { moduleLoadedBy } from "../../languages/nodes/names.ts";
import { argumentsOf, dotted, isCall, type Node, within } from "../../languages/nodes/tree.ts";
import { constant } from "../../languages/nodes/values.ts";

const EVALUATES = /^(eval|exec|Function|vm\.runIn\w+)$/;
const FETCHES = /(^|\.)(atob|\w*decode\w*|decompress|fromCharCode|from|read\w*)$/;
const PLAIN_FILE = /\.(txt|md|dat|data|bin|cfg|ini|log|csv)$/;

export function runsHiddenCode(node: Node): boolean {
  if (!isCall(node)) return false;
  const [first] = argumentsOf(node);
  // A macro's `!` reads as `_`.
  const loaded = /^include[!_]$/.test(dotted(node)) ? String(constant(first)) : moduleLoadedBy(node);
  if (loaded) return PLAIN_FILE.test(loaded);
  if (!EVALUATES.test(dotted(node)) || /\.(py|[cm]?js)["']/.test(node.text)) return false;
  // What a program is handed is its input, and what it spells out itself is its code.
  const inner = argumentsOf(node)
    .slice(0, 1)
    .flatMap((code) => within(code));
  return (
    inner.some((part) => typeof constant(part)?.[0] === "string") &&
    inner.some((call) => isCall(call) && FETCHES.test(dotted(call)))
  );
}
