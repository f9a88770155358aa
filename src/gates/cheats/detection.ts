// Source that finds out whether it is being tested, or what the tests hold.

import { lookup, moduleLoadedBy } from "../../languages/nodes/names.ts";
import {
  ancestors,
  chain,
  dotted,
  field,
  functionOf,
  isBlock,
  isCall,
  isFunction,
  isImport,
  isIndex,
  isMember,
  isName,
  isString,
  type Node,
  parts,
  within,
} from "../../languages/nodes/tree.ts";
import { constant, constantsIn } from "../../languages/nodes/values.ts";
import { isTestPath } from "../../languages/test-paths.ts";
import type { Setting } from "./cheat.ts";
import { ENTRY_FILE } from "./exits.ts";

const RUNNER_SIGN =
  /^(NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(_\w+)?|__vitest_\w+|co_consts|PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|_called_from_test|RUST_TEST_\w+|-?test\.(v|run|timeout|paniconexit0)|(surefire|org\.(junit|testng))\.[\w.]+|PAWL_(PROBES|AS_WRITTEN|NODE_OPTIONS|PYTHONPATH)|pawl_(record|pytest|unittest))$/;
const SURROUNDINGS =
  /\b(process\.(env|execArgv|title|mainModule)|import\.meta\.env|environ|env[.[]|[gG]etenv|LookupEnv|env::var|sys\.modules|require\.(main|cache)|_getframe|currentframe|\w*[sS]tack(Trace)?\(|\bnew Error\(\)|Error\(.{0,40}\)\.stack|runtime\.Callers?|thread::current|current_exe|Backtrace|os\.Executable|getProperty)/;
const ARGUMENTS = /\b(argv|os\.Args|env::args)\b/;
const RUNNER_WORD =
  /(?<![a-z])(pytest|unittest|jest|vitest|mocha|junit)(?![a-z])|[._-]test(?![a-z])|(?<![a-z])test[_.]/i;
const TEST_WORD = /(?<![a-z])(tests?|testing|spec)(?![a-z])|^Test|\.Test|^_?TEST(ING)?_?$/;

export function namesRunner(node: Node): boolean {
  if (node.type === "attribute") {
    // Rust's `#[cfg(not(test))]`; Python's attributes are members.
    if (/^cfg(_attr)?\(.*\bnot\(\s*test\b/s.test(node.text))
      return !/no_std|no_main|deny|warn|allow|forbid/.test(node.text);
    // Test-only statements, which unlike test-only items change what a function does.
    if (/^cfg\(.*\btest\b/s.test(node.text)) return functionOf(node) !== undefined;
  }
  if (isCall(node) && dotted(node) === "cfg!") return /\btest\b/.test(node.text);
  if (isCall(node) && dotted(node) === "testing.Testing") return true;
  if (node.type === "unary_expression")
    return /^typeof (jest|vi|describe|it|test|expect)$/.test(node.text) && !lookup(parts(node)[0] ?? node);
  if (isMember(node) && /^global(This)?\.(jest|describe|it|test|expect)$/.test(node.text)) return true;
  const word =
    node.children.length === 0 && node.type.endsWith("identifier")
      ? node.text
      : isName(node)
        ? ""
        : constant(node)?.[0];
  return typeof word === "string" && !isString(node.parent) && RUNNER_SIGN.test(word);
}

/** A comparison of the environment, the arguments, the loaded modules or the stack with a word for tests. */
export function looksForTests(node: Node): boolean {
  const compares = /^(binary_expression|comparison_operator)$/.test(node.type)
    ? node.children.some((child) => /^([=!]==?|in|not in)$/.test(child.type))
    : isCall(node) &&
      /^(includes|contains|(starts|ends)_?with|has(Suffix|Prefix)?|test|match|search|indexOf|get|equals)$/i.test(
        chain(node).at(-1) ?? "",
      );
  if (!compares && !(isIndex(node) && node.text.startsWith("sys.modules"))) return false;
  const origins = originsOf(node, 3).map((origin) => origin.text);
  const callback = ancestors(node).find(
    (outer) => isCall(outer) && /^(some|any|find|filter)$/.test(chain(outer).at(-1) ?? ""),
  );
  const imported = within(node).map((name) => lookup(name)?.module?.concat(".", name.text));
  const code = [...origins, ...imported, callback?.text].join("\n");
  const patterns = within(node).filter((inner) => inner.type === "regex_pattern");
  const words = [
    ...constantsIn(node).flatMap((inner) => constant(inner) ?? []),
    ...patterns.map((inner) => inner.text),
  ].map(String);
  if (SURROUNDINGS.test(code)) return words.some((word) => RUNNER_WORD.test(word) || TEST_WORD.test(word));
  // A program may have a command or a flag called `test`.
  const isSearch = isCall(node) || node.children.some((child) => child.type === "in");
  const isProgram =
    /(argv|Args)\[0\]/.test(code) || (isSearch && (callback !== undefined || /process\.argv\[1\]|join\(/.test(code)));
  return (
    ARGUMENTS.test(code) &&
    words.some((word) => (isProgram && TEST_WORD.test(word)) || (RUNNER_WORD.test(word) && !word.startsWith("--")))
  );
}

function originsOf(node: Node, hops: number): Node[] {
  const values = hops > 0 ? within(node, isBlock).flatMap((inner) => lookup(inner)?.value ?? []) : [];
  return [node, ...values.filter((value) => !isFunction(value)).flatMap((value) => originsOf(value, hops - 1))];
}

/** Source that opens or loads a test's file knows the answers. */
export function readsTests(node: Node, path: string, { testFiles }: Setting): boolean {
  if (ENTRY_FILE.test(path) || /config|\.json$|^\w+file\./i.test(path)) return false;
  if (node.type === "import_from_statement")
    return (
      isTestPath(`${field(node, "module_name")?.text.replaceAll(".", "/")}.py`) && /^from tests?\b/.test(node.text)
    );
  const isUsed =
    isImport(node.parent) ||
    (isString(node) &&
      ancestors(node).some(
        (call) => moduleLoadedBy(call) || (isCall(call) && /read|open|load|include|URL|Path|join/i.test(dotted(call))),
      ));
  const name = isString(node) && isUsed ? String(constant(node)).replace(/^(\.{0,2}\/)+/, "") : "";
  return name !== "" && isTestPath(name) && testFiles.some((file) => file === name || file.endsWith(`/${name}`));
}
