// What an assertion is, in each language's usual libraries.
import { lookup } from "../../languages/nodes/names.ts";
import {
  argumentsOf,
  chain,
  dotted,
  field,
  isCall,
  isFunction,
  type Node,
  parts,
  rootOf,
  within,
} from "../../languages/nodes/tree.ts";

/** An assertion that a value is there (0), equals another loosely (1), or equals it strictly (2). */
export interface Claim {
  strength: number;
  operands: Node[];
}

const ASSERTING = /^(_?(debug_)?assert|expect$|should$|raises$|XCTAssert)/i;
const GO_FAILURE = /^(t|b|tb|f)\.(Error|Fatal|Fail)(f|Now)?$/;
const OTHER =
  /^(require\.[A-Z]\w+|t\.(is|not|ok|true|false|(deep|strict)?[eE]qual|same|throws)|self\.fail|pytest\.fail)$/;
const LIBRARY = /^(node:)?assert\b/;
const STRENGTHS = [
  /^(assert!?|ok|toBeTruthy|toBeDefined|assertTrue|assertIsNotNone|assertNotNull)$/,
  /^(equal|deepEqual|toEqual|assertEquals?|assert_eq!|assert(List|Dict|Tuple|Set)Equal)$/,
  /^(strictEqual|deepStrictEqual|toBe|toStrictEqual|assertIs|assertSame)$/,
];

export function isAssertion(node: Node): boolean {
  if (node.type === "assert_statement") return true;
  if (!isCall(node)) return false;
  const names = chain(node);
  // Rust's `result.expect("why")` only unwraps.
  const asserts = names.some(
    (name, at) => ASSERTING.test(name) && (name !== "expect" || at === 0 || at < names.length - 1),
  );
  return asserts || isFailure(node) || OTHER.test(names.join(".")) || LIBRARY.test(lookup(rootOf(node))?.module ?? "");
}

/** Go's way to fail, whose check is the `if` around it. */
export function isFailure(node: Node): boolean {
  return isCall(node) && GO_FAILURE.test(dotted(node));
}

/** The outermost assertions in a piece of code. */
export function assertionsIn(node: Node): Node[] {
  return within(node, isAssertion).filter(isAssertion);
}

/** Whether a statement asserts by itself, and not merely in a function that it holds. */
export function asserts(statement: Node): boolean {
  return within(statement, isFunction).some(isAssertion);
}

/** Undefined for any assertion but one of presence or equality. Messages are no part of a claim. */
export function claimOf(assertion: Node): Claim | undefined {
  if (assertion.type === "assert_statement") {
    const test = parts(assertion).slice(0, 1);
    const isEquality = test[0]?.type === "comparison_operator" && test[0].children[1]?.text === "==";
    return isEquality ? { strength: 1, operands: parts(test[0]) } : { strength: 0, operands: test };
  }
  const names = isCall(assertion) ? chain(assertion) : [];
  const strength = STRENGTHS.findIndex((pattern) => pattern.test(names.at(-1) ?? ""));
  if (strength < 0 || names.some((name) => /^(not|rejects|resolves)$/.test(name))) return undefined;
  const subject = within(field(assertion, "function")).find((node) => isCall(node) && dotted(node) === "expect");
  const operands = [...(subject ? argumentsOf(subject).slice(0, 1) : []), ...argumentsOf(assertion)];
  return { strength, operands: operands.slice(0, strength === 0 ? 1 : 2) };
}
