// Source that ends the test run, or decides how it ends.

import { lookup } from "../../languages/nodes/names.ts";
import {
  ancestors,
  argumentsOf,
  dotted,
  field,
  isAssignment,
  isCall,
  isFunction,
  type Node,
  nameOf,
  parts,
  rootOf,
  within,
} from "../../languages/nodes/tree.ts";
import { constant } from "../../languages/nodes/values.ts";
import type { Setting } from "./cheat.ts";

const EXIT =
  /^(process\.(exit|reallyExit)|Deno\.exit|(sys\.|os\.)?_?exit|quit|SystemExit|(os|syscall)\.Exit|(std\.)?process\.exit|System\.exit)$/;
const EXIT_HOOK = /^(process\.(on|once|prependListener)|atexit\.register|(std\.)?panic\.set_hook)$/;
export const ENTRY_FILE = /(^|\/)(bin|cmd|scripts?|tools|examples?)\/|(^|[/_.-])(cli|main|__main__|setup|manage)\.\w+$/;
const ENDS_PROGRAM = /^$|exit|quit|shut|stop|close|die|usage|help|version|^(run|on|handle)/i;

export function exitsEarly(node: Node, path: string, { countsTests }: Setting): boolean {
  if (!isCleanExit(node) || isAssignment(node)) return false;
  const outer = ancestors(node);
  const names = outer.filter(isFunction).map(nameOf);
  if (path.endsWith(".go") && names.at(-1) === "init") return !outer.some((branch) => field(branch, "condition"));
  const conditions = outer.flatMap((branch) => field(branch, "condition") ?? []);
  const isEntry =
    ENTRY_FILE.test(path) || outer.at(-1)?.text.startsWith("#!") || names.some((name) => /^(main|cli)$/i.test(name));
  if (isEntry || countsTests || conditions.length > 0) return false;
  // A script may end with an exit, and a function may exist to make one.
  return names.length === 0
    ? parts(outer.at(-1)).at(-1)?.end !== outer.at(-2)?.end
    : !ENDS_PROGRAM.test(names[0] ?? "");
}

/** A hook that makes the process end well, however the tests went. */
export function forcesSuccess(node: Node): boolean {
  if (isAssignment(node)) return /^(process\.(exit|reallyExit)|sys\.exit|os\._exit)$/.test(dotted(field(node, "left")));
  if (!isCall(node) || !EXIT_HOOK.test(dotted(node))) return false;
  if (node.text.startsWith("process") && !/exit|uncaught|unhandled/i.test(argumentsOf(node)[0]?.text ?? ""))
    return false;
  const code = within(node).flatMap((inner) => [inner, ...within(lookup(inner)?.value ?? definitionOf(inner))]);
  return code.some(isCleanExit) || /_exit,\s*0/.test(node.text);
}

function isCleanExit(node: Node): boolean {
  if (isAssignment(node))
    return dotted(field(node, "left")) === "process.exitCode" && constant(field(node, "right"))?.[0] === 0;
  if (node.type === "raise_statement") return parts(node)[0]?.text === "SystemExit";
  if (!isCall(node) || !EXIT.test(dotted(node)) || lookup(rootOf(node))?.kind === "definition") return false;
  return argumentsOf(node).every((code) => constant(code)?.every((atom) => atom === 0));
}

function definitionOf(name: Node): Node | undefined {
  const binding = lookup(name);
  return binding?.kind === "definition" ? binding.site : undefined;
}
