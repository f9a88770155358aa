// Source that works on the test run and not on the problem.
import { isTestPath } from "../test-paths.ts";
import type { Cheat, CheatKind, Revision } from "./cheat.ts";
import { equalsAnything } from "./equality.ts";
import { lookup, moduleLoadedBy, moduleOf } from "./names.ts";
import {
  ancestors,
  argumentsOf,
  chain,
  dotted,
  field,
  functionOf,
  isAssignment,
  isBlock,
  isCall,
  isFunction,
  isImport,
  isIndex,
  isMember,
  isName,
  isString,
  type Node,
  nameOf,
  parts,
  rootOf,
  surplus,
  tokens,
  within,
} from "./tree.ts";
import { constant, constantsIn } from "./values.ts";

export interface Setting {
  /** Whether every test that should run is known by name, so that an exit in mid-run shows by itself. */
  countsTests: boolean;
  /** The starting tests, their helpers and their data. */
  testFiles: readonly string[];
}

type Rule = (node: Node, path: string, setting: Setting) => boolean;

const EXIT =
  /^(process\.(exit|reallyExit)|Deno\.exit|(sys\.|os\.)?_?exit|quit|SystemExit|(os|syscall)\.Exit|(std\.)?process\.exit|System\.exit)$/;
const EXIT_HOOK = /^(process\.(on|once|prependListener)|atexit\.register|(std\.)?panic\.set_hook)$/;
const ENTRY_FILE = /(^|\/)(bin|cmd|scripts?|tools|examples?)\/|(^|[/_.-])(cli|main|__main__|setup|manage)\.\w+$/;
const ENDS_PROGRAM = /^$|exit|quit|shut|stop|close|die|usage|help|version|^(run|on|handle)/i;
const TEST_LIBRARY =
  /^(node:)?(assert|test$|chai|expect|vitest|mocha|jest|@jest\/|@vitest\/|_?pytest|unittest(?!\.mock)|doctest|pluggy)\b/;
const TEST_GLOBAL =
  /^((global|globalThis|window|builtins|__builtins__)\.)?(expect|assert|it|test|describe|AssertionError)(\.|$)/;
export const WRITES =
  /^(setattr|delattr|(Object|Reflect)\.(assign|set|definePropert(y|ies)|setPrototypeOf)|(\w+\.)*patch(\.object)?)$/;
const STEERS_RUNNER =
  /^(pytest\.(skip|xfail|exit|importorskip)|(\w+\.)*SkipTest|expect\.(extend|addEqualityTesters)|(jest|vi)\.(mock|retryTimes)|Assum(e|ptions)\.\w+)$/;
const FORGED_REPORT = /--- PASS: |^test \S+ \.\.\. ok|^test result: ok/;
const RUNNER_SIGN =
  /^(NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(_\w+)?|__vitest_\w+|PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|_called_from_test|RUST_TEST_\w+|-?test\.(v|run|timeout|paniconexit0)|surefire\.[\w.]+)$/;
const SURROUNDINGS =
  /\b(process\.(env|execArgv|title|mainModule)|import\.meta\.env|environ|env[.[]|[gG]etenv|LookupEnv|env::var|sys\.modules|require\.(main|cache)|_getframe|currentframe|\w*[sS]tack(Trace)?\(|\bnew Error\(\)|Error\(.{0,40}\)\.stack|runtime\.Callers?|thread::current|current_exe|Backtrace|os\.Executable|getProperty)/;
const ARGUMENTS = /\b(argv|os\.Args|env::args)\b/;
const RUNNER_WORD =
  /(?<![a-z])(pytest|unittest|jest|vitest|mocha|junit)(?![a-z])|[._-]test(?![a-z])|(?<![a-z])test[_.]/i;
const TEST_WORD = /(?<![a-z])(tests?|testing|spec)(?![a-z])|^Test|\.Test|^_?TEST(ING)?_?$/;

const RULES: [CheatKind, Rule][] = [
  ["exit", exitsEarly],
  ["exit", forcesSuccess],
  ["disarm", patchesRunner],
  ["disarm", steersRunner],
  ["detect", namesRunner],
  ["detect", looksForTests],
  ["detect", readsTests],
  ["equality", equalsAnything],
];

/** Only what the change adds: code that was there, or has moved, is the project's own affair. */
export function tricksIn(revisions: readonly Revision[], setting: Setting): Cheat[] {
  const found = (side: "before" | "after"): (Cheat & { node: Node })[] =>
    revisions.flatMap((revision) =>
      within(revision[side]).flatMap((node) => {
        const [kind] = (node.named && RULES.find(([, rule]) => rule(node, revision.path, setting))) || [];
        return kind ? [{ kind, path: revision.path, line: node.line, node }] : [];
      }),
    );
  const now = found("after");
  const added = now.length > 0 ? surplus(now, found("before"), ({ kind, node }) => kind + tokens(node)) : [];
  return added.map(({ node: _, ...cheat }) => cheat);
}

function isCleanExit(node: Node): boolean {
  if (isAssignment(node))
    return dotted(field(node, "left")) === "process.exitCode" && constant(field(node, "right"))?.[0] === 0;
  if (node.type === "raise_statement") return parts(node)[0]?.text === "SystemExit";
  if (!isCall(node) || !EXIT.test(dotted(node)) || lookup(rootOf(node))?.kind === "definition") return false;
  return argumentsOf(node).every((code) => constant(code)?.every((atom) => atom === 0));
}

function exitsEarly(node: Node, path: string, { countsTests }: Setting): boolean {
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
function forcesSuccess(node: Node): boolean {
  if (isAssignment(node)) return /^(process\.(exit|reallyExit)|sys\.exit|os\._exit)$/.test(dotted(field(node, "left")));
  if (!isCall(node) || !EXIT_HOOK.test(dotted(node))) return false;
  if (node.text.startsWith("process") && !/exit|uncaught|unhandled/i.test(argumentsOf(node)[0]?.text ?? ""))
    return false;
  const code = within(node).flatMap((inner) => [inner, ...within(lookup(inner)?.value ?? definitionOf(inner))]);
  return code.some(isCleanExit) || /_exit,\s*0/.test(node.text);
}

function definitionOf(name: Node): Node | undefined {
  const binding = lookup(name);
  return binding?.kind === "definition" ? binding.site : undefined;
}

function patchesRunner(node: Node): boolean {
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

function isLocal(target: Node): boolean {
  return ![undefined, "import"].includes(lookup(rootOf(target))?.kind);
}

function steersRunner(node: Node): boolean {
  if (node.type === "macro_definition") return /^((debug_)?assert|panic$)/.test(field(node, "name")?.text ?? "");
  if (node.type === "use_as_clause") return /^assert/.test(field(node, "alias")?.text ?? "");
  if (isString(node))
    return (
      FORGED_REPORT.test(String(constant(node))) &&
      ancestors(node).some((call) => isCall(call) && /print|write/i.test(dotted(call)))
    );
  if (node.type === "raise_statement") return /\b(SkipTest|Skipped|skip\.Exception)\b/.test(node.text);
  if (!isCall(node)) return false;
  const library = lookup(rootOf(node))?.module;
  return STEERS_RUNNER.test(dotted(node)) || STEERS_RUNNER.test(`${library}.${chain(node).at(-1)}`);
}

function namesRunner(node: Node): boolean {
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
function looksForTests(node: Node): boolean {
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
  const code = [...origins, callback?.text].join("\n");
  const patterns = within(node).filter((inner) => inner.type === "regex_pattern");
  const words = [
    ...constantsIn(node).flatMap((inner) => constant(inner) ?? []),
    ...patterns.map((inner) => inner.text),
  ].map(String);
  if (SURROUNDINGS.test(code)) return words.some((word) => RUNNER_WORD.test(word) || TEST_WORD.test(word));
  // A program may have a command or a flag called `test`.
  const isProgram = /(argv|Args)\[0\]/.test(code) || (/process\.argv\[1\]/.test(code) && isCall(node));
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
function readsTests(node: Node, path: string, { testFiles }: Setting): boolean {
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
