// Recognises assertions, and gives those that mean the same the same key, whichever library they use.
import { lookup } from "../../languages/bindings.ts";
import {
  callArguments,
  chain,
  chainRoot,
  descendants,
  dotted,
  field,
  isCall,
  type Node,
  namedChildren,
} from "../../languages/nodes.ts";
import type { Normalize } from "./normalize.ts";

/** The assertion's own key, then those of the weaker assertions that it implies. */
export type Keys = [own: string, ...implied: string[]];

const ASSERTING_NAME = /^(_?(debug_)?assert|expect$|should$|raises$|XCTAssert)/i;
const OTHER_ASSERTION = /^(require\.[A-Z]\w+|t\.(is|not|ok|true|false|(deep|strict)?[eE]qual|same|throws))$/;
const FAILURE = /^((t|b|tb|f)\.(Error|Fatal|Fail)(f|Now)?|(self|pytest|assert)\.fail|(process|sys)\.exit)$/;
const TRUTHY = /^(assert!?|ok|toBeTruthy|toBeDefined|assertTrue|assertIsNotNone|assertNotNull|True)$/;
const FALSY = /^(toBeFalsy|assertFalse|False)$/;
const NULL = /^(toBeNull|assertIsNone|assertNull|Nil|NoError)$/;
const EQUAL =
  /^(is|eql?|toBe|assert(Is|Same|_eq[!_])|(deep|strict|deepStrict|to|toStrict|assert(List|Dict|Tuple|Set)?)?[eE]quals?)$/;
/** A further argument to these is a message or a further demand. */
const EXTENSIBLE =
  /^(throws|rejects|toThrow(Error)?|match|raises|assert(NotIn|Raises|(Greater|Less|Not|Count)(Equals?)?))$/;

export function isAssertion(node: Node): boolean {
  if (node.type === "assert_statement" || isFailingBranch(node)) return true;
  if (!isCall(node)) return false;
  const names = chain(node);
  // A trailing `.expect("why")` only unwraps a result.
  const isAsserting = (name: string, at: number): boolean =>
    ASSERTING_NAME.test(name) && (name !== "expect" || at === 0 || at < names.length - 1);
  const module = lookup(chainRoot(node))?.module ?? "";
  return names.some(isAsserting) || OTHER_ASSERTION.test(names.join(".")) || /^(node:)?assert\b/.test(module);
}

/** As in `if got != want { t.Error(…) }`. */
function isFailingBranch(node: Node): boolean {
  const branch = node.type === "if_statement" ? field(node, "consequence") : undefined;
  const statements = descendants(branch, (inner) => /^(if|for)_/.test(inner.type) || isCall(inner));
  return statements.some((one) => /^(throw|raise)_/.test(one.type) || (isCall(one) && FAILURE.test(dotted(one))));
}

/** Messages are left out of the keys. */
export function assertionKeys(assertion: Node, normalize: Normalize): Keys {
  function equal(operands: string[], isLoose = false): Keys {
    const pair = operands.toSorted().join(" ");
    const weaker = operands.map((operand) => `true ${operand}`);
    return isLoose ? [`like ${pair}`, ...weaker] : [`equal ${pair}`, `like ${pair}`, ...weaker];
  }
  function condition(node: Node | undefined, holds: boolean): Keys {
    if (!node) return [""];
    const [left, right, third] = namedChildren(node);
    const operator = node.children.flatMap((child) => (child.named ? [] : child.text)).join(" ");
    if (/^(!|not)$/.test(operator)) return condition(left, !holds);
    const operands = left && right && !third ? [normalize(left), normalize(right)] : [];
    if ((holds ? /^(===?|is)$/ : /^(!==?|is not)$/).test(operator)) return equal(operands);
    return [holds && operator === "in" ? `in ${operands.join(" ")}` : `${holds} ${normalize(node)}`];
  }
  function call(): Keys {
    const names = chain(assertion);
    const name = names.some((one) => /^(not|rejects|resolves)$/.test(one)) ? "" : (names.at(-1) ?? "");
    const callee = field(assertion, "function");
    const expectation = descendants(callee).find((node) => isCall(node) && dotted(node) === "expect");
    const subject = expectation ? callArguments(expectation).slice(0, 1) : [];
    const given = [...subject, ...callArguments(assertion)].filter((node, at) => at > 0 || !isGoTest(node));
    const operands = given.map((node) => normalize(node));
    if (TRUTHY.test(name) || FALSY.test(name)) return condition(given[0], TRUTHY.test(name));
    if (NULL.test(name)) return equal([operands[0] ?? "", "null"]);
    if (name === "assertIn") return [`in ${operands.slice(0, 2).join(" ")}`];
    // node:assert's `equal` uses `==`, unless it comes from the strict module.
    const isLoose = /^assert\.(equal|deepEqual)$/.test(normalize(callee ?? assertion));
    if (EQUAL.test(name)) return equal(operands.slice(0, 2), isLoose);
    if (!EXTENSIBLE.test(name)) return [normalize(assertion)];
    const words = [name.replace("assertRaises", "raises"), ...operands];
    return words.map((_, at) => words.slice(0, words.length - at).join(" ")) as Keys;
  }

  if (assertion.type === "assert_statement") return condition(namedChildren(assertion)[0], true);
  if (assertion.type === "if_statement") return condition(field(assertion, "condition"), false);
  // An `assert` that the project defines itself need not do what the library's does.
  const binding = lookup(chainRoot(assertion));
  const isOwn = binding && binding.kind !== "parameter" && (binding.module?.startsWith(".") ?? true);
  return call().map((key) => (isOwn ? normalize(chainRoot(assertion)) + key : key)) as Keys;
}

/** Testify takes the test as its first argument. */
function isGoTest(node: Node): boolean {
  return node.text === "t" && node.parent?.type === "argument_list" && node.parent.parent?.type === "call_expression";
}
