// Reads a test file as a list of checks: its assertions, each with the conditions under which it runs, and the cells of
// its tables. Names, messages, set-up and layout are not part of a check, so they are free to change.
import { lookup } from "../../languages/bindings.ts";
import {
  callArguments,
  chain,
  chainRoot,
  descendants,
  dotted,
  field,
  isAssignment,
  isBlock,
  isCall,
  isCollection,
  isFunction,
  isName,
  isPair,
  isString,
  type Node,
  namedChildren,
  readTree,
} from "../../languages/nodes.ts";
import { assertionKeys, isAssertion, type Keys } from "./assertions.ts";
import { isNested, makeNormalizer, shorten, unquote } from "./normalize.ts";

export interface TestCheck {
  /** The test or helper that holds it, as in `cart > adds`. Empty at the top level. */
  name: string;
  keys: Keys;
  /** It runs only if something calls its function. */
  inHelper: boolean;
}

export interface TestFileChecks {
  checks: TestCheck[];
  /** The names that are replaced by stubs for the whole file. */
  stubs: string[];
}

interface Scope {
  name: string;
  inHelper: boolean;
  /** The names that are replaced by stubs, in this scope and each one around it. */
  stubs: string[][];
}

const DECLARES_TEST = /^([xf]?(describe|it|test)|suite|context|specify|t\.(Run|test))(\.|$)/;
const RUNS_AROUND_TESTS = /autouse\s*=\s*True|\bdef (set_?up|tear_?down)\w*\(/i;
const CHECKER = /check|verify|validate|compare|^(test|run)[A-Z_]/i;
const STUB = /^(jest|vi)\.(mock|doMock|spyOn)$|(^|\.)(patch(\.object)?|setattr|mock\.(method|module)|stub)$/;
const JUMP = /^(return|continue|break)_(statement|expression)$/;
const LABEL = /^(name|desc(ription)?|title|label|ids?|message|msg)$/i;

/** Undefined for a file that no grammar reads. */
export function findChecks(path: string, text: string): TestFileChecks | undefined {
  // A script with no extension names its language in its first line.
  const extension = /^#!.*\bnode\b/.test(text) ? ".js" : /^#!.*\bpython/.test(text) ? ".py" : "";
  const root = readTree(/\.\w+$/.test(path) ? path : path + extension, text);
  if (!root) return undefined;
  const normalize = makeNormalizer(path);
  const found: { scope: Scope; guard: string; keys: Keys; text: string }[] = [];

  function visitAll(statements: Node[], scope: Scope, guard: string): void {
    const lastNamed = new Map(statements.map((statement) => [definedName(statement), statement]));
    let exits = "";
    for (const [at, statement] of statements.entries()) {
      // Python keeps only the last definition of a name.
      const name = root?.type === "module" ? definedName(statement) : undefined;
      if (!name || lastNamed.get(name) === statement) visit(statement, scope, guard + exits, statements[at - 1]);
      if (mayJump(statement)) exits += `unless ${normalize(statement)}`;
    }
  }

  function visit(statement: Node, outer: Scope, guard: string, previous: Node | undefined): void {
    const head = unwrap(statement);
    const scope = enterScope(head, outer, previous);
    const own = descendants(head, (node) => isNested(node) || isCollection(node) || isAssertion(node));
    const add = (keys: Keys, under = guard): unknown => found.push({ scope, guard: under, keys, text: head.text });
    const assertions = isAssertion(head) ? [head] : own.filter(isAssertion);
    for (const assertion of assertions) add(assertionKeys(assertion, normalize));
    if (scope === outer && assertions.length === 0 && callsChecker(head)) add([normalize(head, true)]);
    if (!isAssertion(head)) for (const cell of own.filter(isTable).flatMap(tableCells)) add([normalize(cell)], "");
    scope.stubs[0]?.push(...own.flatMap(stubbedName));

    const condition = scope === outer ? guardFor(head, assertions.length > 0, own) : "";
    for (const [at, inner] of own.filter((node) => node !== head && isNested(node)).entries()) {
      const innerGuard = condition ? shorten(guard + condition + at) : guard;
      visitAll(isBlock(inner) ? namedChildren(inner) : [inner], scope, innerGuard);
    }
  }

  /** What decides whether the statements nested in `head` run, and whether their failures count. */
  function guardFor(head: Node, asserts: boolean, own: Node[]): string {
    if (head.type === "try_statement") return own.some((node) => /^(catch|except)/.test(node.type)) ? "try" : "";
    if (head.type === "with_statement") return asserts || /^with .*suppress/.test(head.text) ? "with" : "";
    return isCall(head) ? dotted(head) : normalize(head, true);
  }

  const stubs: string[] = [];
  visitAll(namedChildren(root), { name: "", inHelper: false, stubs: [stubs] }, "");
  const checks = found.map(({ scope, guard, keys, text }): TestCheck => {
    const words = new Set(`${keys[0]} ${text}`.split(/[^\w$]+/));
    const stubbed = [...new Set(scope.stubs.flat())].filter((name) => words.has(name)).sort();
    const context = [scope.inHelper, guard, ...stubbed].join();
    return { name: scope.name, inHelper: scope.inHelper, keys: keys.map((key) => `${context} ${key}`) as Keys };
  });
  return { checks, stubs };
}

function unwrap(statement: Node): Node {
  const inner = /^(expression_statement|await(_expression)?)$/.test(statement.type) && namedChildren(statement)[0];
  return inner ? unwrap(inner) : statement;
}

/** The scope of the test, group or helper that `head` declares, or else `outer`. */
function enterScope(head: Node, outer: Scope, previous: Node | undefined): Scope {
  const [title] = isCall(head) && DECLARES_TEST.test(dotted(head)) ? callArguments(head) : [];
  const name = title ? (isFunction(title) ? "" : unquote(title)) : definedName(head);
  const heading = name ? head.text.split(/[:{]\r?\n/, 1).join() : "";
  if (name === undefined || RUNS_AROUND_TESTS.test(heading)) return outer;
  const isMarked = /@\w*Test\b/.test(heading) || /^#\[.*(test|should_panic|ignore)/.test(previous?.text ?? "");
  const inHelper = !title && isFunction(unwrapDefinition(head)) && !/^test/i.test(name) && !isMarked;
  return { name: [outer.name, name].filter(Boolean).join(" > "), inHelper, stubs: [[], ...outer.stubs] };
}

function unwrapDefinition(statement: Node): Node {
  return field(statement, "definition", "declaration") ?? statement;
}

function definedName(statement: Node): string | undefined {
  const definition = unwrapDefinition(statement);
  const isNamed = isFunction(definition) || /^(class_|mod_item)/.test(definition.type);
  return isNamed ? field(definition, "name")?.text : undefined;
}

/** A call of a helper that asserts, or whose name says that it does. */
function callsChecker(head: Node): boolean {
  if (!isCall(head)) return false;
  const binding = lookup(chainRoot(head));
  const helper = binding?.kind === "definition" ? binding.site : binding?.value;
  return CHECKER.test(chain(head).at(-1) ?? "") || (isFunction(helper) && descendants(helper).some(isAssertion));
}

/** A list of rows, or the values that a loop or a parametrized test goes through. */
function isTable(node: Node): boolean {
  if (!isCollection(node) || /^(object|dictionary)$/.test(node.type)) return false;
  const isIterated =
    /^for_|^range_/.test(node.parent?.type ?? "") || /parametrize|each/i.test(dotted(node.parent?.parent));
  return isIterated || namedChildren(node).some((row) => descendants(row).slice(0, 4).some(isCollection));
}

/** Single cells, so that a table may gain columns as well as rows. */
function tableCells(table: Node): Node[] {
  const isLabel = (node: Node): boolean => isPair(node) && LABEL.test(chain(namedChildren(node)[0]).join());
  const nodes = descendants(table, (node) => isString(node) || isFunction(node) || isLabel(node));
  return nodes.filter((node) => isString(node) || (node.children.length === 0 && /^\d/.test(node.text)));
}

function mayJump(statement: Node): boolean {
  const own = isFunction(statement) ? [] : descendants(statement, isFunction);
  return own.some((node) => JUMP.test(node.type)) && !own.some(isAssertion);
}

/** The last word of what a stub replaces: `total` for `patch("cart.total")`, and `cart` for `mock("./cart.js")`. */
function stubbedName(node: Node): string[] {
  const assigned = isAssignment(node) ? field(node, "left") : undefined;
  const isPatch = assigned && !isName(assigned) && lookup(chainRoot(assigned))?.kind === "import";
  const named = isCall(node) && STUB.test(dotted(node)) ? callArguments(node).slice(0, 2).find(isString) : undefined;
  const target = dotted(isPatch ? assigned : named);
  return /^(os\.environ|$)/.test(target) ? [] : (target.replace(/\.[cm]?[jt]sx?$/, "").match(/[\w$]+$/) ?? []);
}
