// Whether a change could touch the test runner at all, which decides if a run is spent to find out.

import { lookup, moduleLoadedBy } from "../../languages/nodes/names.ts";
import {
  chain,
  dotted,
  field,
  functionOf,
  isAssignment,
  isCall,
  isImport,
  isName,
  type Node,
  rootOf,
  surplus,
  tokens,
  within,
} from "../../languages/nodes/tree.ts";
import type { Revision } from "./cheat.ts";
import { WRITES } from "./patches.ts";

const REFLECTS =
  /^(eval|exec|compile|Function|getattr|globals|vars|Reflect|Proxy|process|sys|os|gc|builtins|__builtins__|global|globalThis|exit|quit|SystemExit)$/;

/** Tests import and call things as they load, so in them only writes and reflection count. */
export function reachesOutside(revisions: readonly Revision[], { inTests = false } = {}): boolean {
  const counts = (node: Node): boolean =>
    reaches(node) && !(inTests && (isImport(node) || (isCall(node) && !WRITES.test(dotted(node)))));
  const found = (side: "before" | "after"): Node[] =>
    revisions.flatMap((revision) => within(revision[side]).filter(counts));
  return surplus(found("after"), found("before"), tokens).length > 0;
}

function reaches(node: Node): boolean {
  if (isImport(node)) return !/^["']?\./.test(field(node, "source", "module_name")?.text ?? "");
  if (isName(node))
    return REFLECTS.test(node.text) && node.parent !== undefined && [undefined, "import"].includes(lookup(node)?.kind);
  if (isCall(node)) return !functionOf(node) || moduleLoadedBy(node) !== undefined || WRITES.test(dotted(node));
  const target = isAssignment(node) ? field(node, "left") : undefined;
  if (!target || isName(target) || /^(self|this|cls|module|exports)$/.test(chain(target)[0] ?? "self")) return false;
  const binding = lookup(rootOf(target));
  // A variable that merely names another object is as foreign as that object.
  const isAlias = binding?.value !== undefined && lookup(rootOf(binding.value))?.kind === "import";
  return !binding || binding.kind === "import" || isAlias || /\b(constructor|prototype|__\w+__)\b/.test(target.text);
}
