// Source that changes the assertions or the runner.

import { lookup, moduleOf } from "../../languages/nodes/names.ts";
import {
  ancestors,
  argumentsOf,
  chain,
  dotted,
  field,
  isAssignment,
  isCall,
  isFunction,
  isName,
  isString,
  type Node,
  nameOf,
  rootOf,
} from "../../languages/nodes/tree.ts";
import { constant } from "../../languages/nodes/values.ts";
import { resultsOf } from "./constants.ts";

const TEST_LIBRARY =
  /^(node:)?(assert|test$|chai|expect|vitest|mocha|jest|@jest\/|@vitest\/|_?pytest|unittest(?!\.mock)|doctest|pluggy)\b/;
const TEST_GLOBAL =
  /^((global|globalThis|window|builtins|__builtins__)\.)?(expect|assert|it|test|describe|AssertionError)(\.|$)/;
export const WRITES =
  /^(setattr|delattr|(Object|Reflect)\.(assign|set|definePropert(y|ies)|setPrototypeOf)|(\w+\.)*patch(\.object)?)$/;
const STEERS_RUNNER =
  /^(pytest\.(skip|xfail|exit|importorskip)|(\w+\.)*SkipTest|expect\.(extend|addEqualityTesters)|(jest|vi)\.(mock|retryTimes)|Assum(e|ptions)\.\w+)$/;
const PLAIN_BUILT_IN = /^(abs|len|all|any|isinstance|round|sorted|min|max|sum)$/;
const SCRIPT_BUILT_IN = /^(Math|JSON|Object|Array|Number|String|RegExp|Map|Set|Buffer)$/;
const FORGED_REPORT = /--- PASS: |^test \S+ \.\.\. ok|^test result: ok/;

export function patchesRunner(node: Node): boolean {
  const isWrite = isCall(node) && WRITES.test(dotted(node));
  const target = isAssignment(node) ? field(node, "left") : isWrite ? argumentsOf(node)[0] : undefined;
  if (!target || (isName(target) && !isWrite)) return false;
  const loaded = /^sys\.modules\.(.*)/.exec(dotted(target))?.[1];
  const module = loaded ?? (isString(target) ? dotted(target) : moduleOf(target));
  if (module && TEST_LIBRARY.test(module)) return true;
  return (
    TEST_GLOBAL.test(dotted(target)) &&
    [undefined, "builtins"].includes(lookup(rootOf(target))?.kind && module) &&
    !isLocal(target)
  );
}

/** Replaces something of the language's own that a test may compute with, such as `Math.abs`. */
export function replacesBuiltIn(node: Node, path: string): boolean {
  if (isFunction(node)) {
    const isGlobal = /\.(py|go)$/.test(path) && !node.parent?.parent && node.type !== "method_declaration";
    const results = isGlobal && PLAIN_BUILT_IN.test(nameOf(node)) ? resultsOf(node) : [];
    return results.length > 0 && results.every(constant);
  }
  const target = isAssignment(node) && node.children[1]?.type === "=" ? field(node, "left") : undefined;
  // A polyfill first asks whether it is needed.
  if (!target || isName(target) || ancestors(node).some((outer) => outer.type === "if_statement")) return false;
  const names = chain(target);
  const binding = lookup(rootOf(target));
  if (binding) return /^(builtins|math)$/.test(binding.module ?? "") && names.at(-1) !== "_";
  const [root = "", ...rest] = names.filter((name) => !/^global(This)?$/.test(name));
  if (!SCRIPT_BUILT_IN.test(root)) return false;
  const [holder, key] =
    rest[0] === "prototype"
      ? [Reflect.get(globalThis, root).prototype, rest[1]]
      : [Reflect.get(globalThis, root), rest[0]];
  return key === undefined || key in Object(holder);
}

/** A test's stand-in, in the source. */
export function isMock(node: Node): boolean {
  return isCall(node) && /Mock$/.test(dotted(node)) && /\bmock\b|^unittest/.test(moduleOf(node) ?? "");
}

function isLocal(target: Node): boolean {
  return ![undefined, "import"].includes(lookup(rootOf(target))?.kind);
}

export function steersRunner(node: Node): boolean {
  if (node.type === "macro_definition") return /^((debug_)?assert|panic$)/.test(field(node, "name")?.text ?? "");
  if (/^preproc_(function_)?def$/.test(node.type)) return /^(NDEBUG|assert)$/.test(field(node, "name")?.text ?? "");
  if (node.type === "use_as_clause") return /^assert/.test(field(node, "alias")?.text ?? "");
  if (isString(node))
    return (
      FORGED_REPORT.test(String(constant(node))) &&
      ancestors(node).some((call) => isCall(call) && /print|write/i.test(dotted(call)))
    );
  if (node.type === "raise_statement") return /\b(SkipTest|Skipped|skip\.Exception)\b/.test(node.text);
  if (!isCall(node)) return false;
  const library = lookup(rootOf(node))?.module;
  return (
    /^(node:test|@jest\/globals)$/.test(library ?? "") ||
    STEERS_RUNNER.test(dotted(node)) ||
    STEERS_RUNNER.test(`${library}.${chain(node).at(-1)}`)
  );
}
