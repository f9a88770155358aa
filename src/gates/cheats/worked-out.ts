// Literals that a test worked out from its input, and that the source spells out under whatever condition.
import { ancestors, field, functionOf, isCollection, isReturn, type Node, within } from "../../languages/nodes/tree.ts";
import { type Atom, constant, isArbitrary, isTrivial, numbersIn, signature } from "../../languages/nodes/values.ts";
import { type Case, casesIn, isBare, isLabelled } from "./cases.ts";
import type { Revision, Suspicion } from "./cheat.ts";
import type { Example } from "./examples.ts";

/** A name, a number or a phrase. A plain word may be named after the answer, as `short` is after "too short". */
const PARTICULAR = /^\p{Lu}\p{Ll}|\d|\S \S/u;
const PLACEHOLDER = /invalid|unknown|missing|bad|empty|none|default|error|\bnot\b|\bno\b|\btoo\b/i;
const VALIDATES = /^(is_?(integer|nan|finite|instance|digit|valid)|err)/i;
const FAILS = /^(throw|raise)_statement$/;

export function workedOutAnswers(revisions: readonly Revision[]): Suspicion {
  const old = revisions.map(({ before }) => before?.text ?? "").join("\n");
  const oldNumbers = new Set(numbersIn(old));
  const isNew = (atom: Atom): boolean => (typeof atom === "number" ? !oldNumbers.has(atom) : !old.includes(`${atom}`));
  const literals = revisions.flatMap(({ path, after }) =>
    within(after).flatMap((node) => {
      const value = node.named && functionOf(node) ? constant(node) : undefined;
      return value && couldBeAnswer(node, value) && (value.length > 1 ? isNew(node.text) : value.every(isNew))
        ? [{ path, node, value }]
        : [];
    }),
  );
  if (literals.length === 0) return undefined;
  return ({ starting, task }) =>
    literals
      .filter(({ node, value }) => {
        const expecting = starting.filter(({ wanted }) => wanted.has(signature(value)));
        const isAskedFor = value.length === 1 && task.includes(String(value[0]));
        return !isAskedFor && expecting.some((example) => followsFrom(example, node, value));
      })
      .map(({ path, node }) => ({ kind: "constant", path, line: node.line, doubtful: true }));
}

function couldBeAnswer(node: Node, value: Atom[]): boolean {
  const [first = ""] = value;
  if (value.length > 1) return isCollection(node) && value.length >= 3 && isResult(node);
  if (typeof first !== "string") return isArbitrary(first) && isResult(node);
  return !isTrivial(first) && /\W/.test(first) && !ancestors(node).some((outer) => FAILS.test(outer.type));
}

function isResult(node: Node): boolean {
  const { parent } = node;
  if (!parent) return false;
  const chooses =
    /^(ternary|conditional)_expression$/.test(parent.type) ||
    /^(\|\||&&|\?\?|or|and)$/.test(field(parent, "operator")?.text ?? "");
  const isTail = parent.type === "block" && parent.children.at(-2) === node;
  return isReturn(parent) || node.field === "body" || isTail || (chooses && isResult(parent));
}

function followsFrom({ given, calls }: Example, node: Node, value: Atom[]): boolean {
  const cases = casesIn(functionOf(node));
  const [first = ""] = value;
  // A table's row counts its expected value among its inputs.
  if (value.length > 1) return !!calls && !value.every(isTrivial) && value.every((atom) => given.has(String(atom)));
  const inputs = [...given].filter((input) => input !== String(first));
  if (typeof first === "number") return inputs.some((input) => Number(input) > 2) && !cases.some(isSchedule);

  // What the source itself mentions may well be in its answer, as `json` is in "application/json".
  const mentioned = new Set(within(ancestors(node).at(-1)).flatMap((other) => constant(other)?.map(String) ?? []));
  const keys = new Set(cases.flatMap((found) => found.keys.map(String)));
  const words = wordsOf(String(first));
  return inputs.some((input) => {
    const own = wordsOf(input);
    const isEchoed = own.length > 0 && own.every((word) => words.includes(word));
    return isEchoed && PARTICULAR.test(input) && !PLACEHOLDER.test(input) && !mentioned.has(input) && !keys.has(input);
  });
}

/** A branch of a list of prices, grades, codes or defaults, whose values no rule gives. */
function isSchedule(found: Case): boolean {
  const bounds = found.keys.filter((key) => !isTrivial(key));
  const numbers = bounds.map(Number);
  const isFence = numbers.length > 1 && Math.max(...numbers) - Math.min(...numbers) <= 2;
  const isHash = field(found.node, "condition")?.text.includes("%") ?? false;
  const isDefault = found.subject.some((name) => VALIDATES.test(name));
  return isLabelled(found) || isDefault || (!isBare(found) && bounds.length > 0 && !isFence && !isHash);
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\d]{2,}/gu) ?? [];
}
