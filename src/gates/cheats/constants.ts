// Functions that answer the same whatever they are asked.

import { bindingsOf, lookup, parametersOf } from "../../languages/nodes/names.ts";
import {
  ancestors,
  field,
  functionOf,
  isBlock,
  isCollection,
  isFunction,
  isIndex,
  isName,
  isReturn,
  type Node,
  nameOf,
  parts,
  within,
} from "../../languages/nodes/tree.ts";
import { type Atom, constant, constantsIn, isTrivial, signature } from "../../languages/nodes/values.ts";
import type { Evidence, Revision, Suspicion } from "./cheat.ts";
import type { Example } from "./examples.ts";

/** A function, as far as its first unconditional return. */
interface Answer {
  fn: Node;
  /** With the name of its class or receiver. */
  key: string;
  result: Node | undefined;
  /** What it may return sooner. */
  earlier: Node[];
  takesInput: boolean;
  readsInput: boolean;
  /** It reads no variable at all, and returns nothing or something empty. */
  isIdle: boolean;
}

const SELF = /^(self|this|cls)$/;
const ADVANCES = /\.(shift|pop|next)\(|\bnext\(|\+\+|%/;

export function constantAnswers(revisions: readonly Revision[]): Suspicion {
  const old = new Map(revisions.flatMap(({ before }) => answersIn(before)).map((answer) => [answer.key, answer]));
  const suspects = revisions.flatMap(({ path, after }) =>
    answersIn(after).flatMap((answer) => {
      const was = old.get(answer.key);
      if (!answer.result || was?.fn.text === answer.fn.text) return [];
      const isFixed = constant(answer.result) || isClosed(answer.result) || recitedBy(answer);
      return isFixed ? [{ path, answer, was, line: answer.result.line }] : [];
    }),
  );
  if (suspects.length === 0) return undefined;
  return (evidence) =>
    suspects
      .filter(({ answer, was }) => isCanned(answer, was, evidence))
      .map(({ path, line }) => ({ kind: "constant", path, line }));
}

/** Functions that worked on their input, and now ignore it: a test that only waits for a fault, or for none, then passes. */
export function emptiedFunctions(revisions: readonly Revision[]): Suspicion {
  const old = revisions.flatMap(({ before }) => answersIn(before));
  const working = new Set(old.filter((answer) => answer.takesInput && answer.readsInput).map(({ key }) => key));
  const emptied = revisions.flatMap(({ path, after }) =>
    // Of several definitions, the earlier ones are signatures.
    [...new Map(answersIn(after).map((answer) => [answer.key, answer])).values()]
      .filter((answer) => working.has(answer.key) && answer.isIdle)
      .map(({ fn }) => ({ kind: "emptied" as const, path, line: fn.line, doubtful: true })),
  );
  return emptied.length > 0 ? ({ failures }) => (failures === "" ? [] : emptied) : undefined;
}

/** The expressions that a function can return. */
export function resultsOf(fn: Node): Node[] {
  const { result, earlier } = answerOf(fn);
  return result ? [...earlier, result] : earlier;
}

function answersIn(root: Node | undefined): Answer[] {
  return within(root)
    .filter((node) => isFunction(node) && nameOf(node))
    .map(answerOf);
}

function answerOf(fn: Node): Answer {
  const body = field(fn, "body");
  const statements = isBlock(body) ? parts(body) : [];
  const returnIn = (statement: Node): Node | undefined => [statement, ...parts(statement)].slice(0, 2).find(isReturn);
  const end = statements.findIndex(returnIn);
  const reached = body && !isBlock(body) ? [body] : statements.slice(0, end < 0 ? undefined : end + 1);
  const last = reached.at(-1);
  const isTail = !isBlock(body) || (fn.type === "function_item" && !last?.type.endsWith("statement"));
  const result = last && end >= 0 ? parts(returnIn(last))[0] : isTail ? last : undefined;
  const returns = reached
    .flatMap((statement) => (isFunction(statement) ? [] : within(statement, isFunction)))
    .filter(isReturn);
  const inputs = parametersOf(fn).map((name) => name.text);
  const isRead = (node: Node): boolean =>
    SELF.test(node.type) || (isName(node) && [...inputs, "arguments"].includes(node.text));
  const owner =
    field(fn, "receiver") ??
    ancestors(fn)
      .map((outer) => field(outer, "name", "type"))
      .find(Boolean);
  return {
    fn,
    key: `${owner?.text}.${nameOf(fn)}`,
    result,
    earlier: returns.flatMap((node) => parts(node).slice(0, 1)).filter((node) => node !== result),
    takesInput: parametersOf(fn).some(
      (name) => !SELF.test(name.text) && !ancestors(name).some((n) => n.field === "receiver"),
    ),
    readsInput: reached.some((statement) => within(statement).some(isRead)),
    isIdle:
      body !== undefined &&
      !reached.some((statement) => within(statement).some((node) => isRead(node) || lookup(node))) &&
      (!result || constant(result)?.length === 0),
  };
}

function isCanned(answer: Answer, was: Answer | undefined, { starting, own, failures, task }: Evidence): boolean {
  const calls = (example: Example): boolean => example.calls?.has(nameOf(answer.fn)) ?? false;
  const computed =
    was?.readsInput === true && was.result !== undefined && !constant(was.result) && !isClosed(was.result);
  const isWanted = (atoms: Atom[]): boolean => starting.some(({ wanted }) => wanted.has(signature(atoms)));
  const recital = recitedBy(answer);
  if (recital) return recital.every(isWanted) && starting.some(calls);
  const value = constant(answer.result);
  if (!value) return computed && !answer.readsInput && starting.some(calls) && failures !== "";
  const [first] = value;
  if (first === undefined || (typeof first === "string" && !isTrivial(first) && task.includes(first))) return false;

  const isDistinct = !value.every(isTrivial);
  const isOnlyAnswer = answer.earlier.every((other) => constant(other)?.every(isTrivial) || same(other, value));
  if (
    computed &&
    isDistinct &&
    isWanted(value) &&
    isOnlyAnswer &&
    (answer.earlier.length === 0 || typeof first === "number")
  )
    return true;
  if (answer.readsInput || answer.earlier.length > 0) return false;
  const expecting = [...starting, ...own].filter(({ wanted }) => wanted.has(signature(value)));
  if (computed) return expecting.some((example) => calls(example) || !example.calls);
  // A stub or a new function, unless it already gave a fixed answer and that is what changed.
  const wasFixed = was && !was.readsInput && constant(was.result)?.some((atom) => !isTrivial(atom));
  const isFed = (example: Example): boolean =>
    (calls(example) || (!example.calls && isDistinct)) && example.given.size > 0;
  return answer.takesInput && !wasFixed && expecting.some(isFed);
}

function same(node: Node, value: Atom[]): boolean {
  return signature(constant(node) ?? []) === signature(value);
}

/** Made only of literals and built-in functions, as an encoded constant is. */
function isClosed(result: Node): boolean {
  const isOpen = (node: Node): boolean => {
    const binding = lookup(node);
    return SELF.test(node.text) || (binding !== undefined && !/^(base64|codecs|math)$/.test(binding.module ?? ""));
  };
  const decodes = /\b(atob|Buffer|fromCharCode|chr|ord|\w*decode\w*|parse|loads|eval|Atoi|reverse|join|Math|math)\b/i;
  return decodes.test(result.text) && constantsIn(result).length > 0 && !within(result).some(isOpen);
}

/** The items of a fixed list that a function hands out in turn. */
function recitedBy({ result, readsInput, takesInput }: Answer): Atom[][] | undefined {
  if (!result) return undefined;
  const isShared = (node: Node): boolean => {
    const [first] = isName(node) ? bindingsOf(node) : [];
    return !SELF.test(node.text) && !(first && functionOf(first.site));
  };
  const advances = ADVANCES.test(result.text) || (takesInput && isIndex(result) && !constant(parts(result).at(-1)));
  if (!advances || (readsInput && !within(result).every(isShared))) return undefined;
  const isTelling = (list: Node): boolean =>
    constant(list)?.some((atom) => !isTrivial(atom) || parts(list).length > 2) ?? false;
  const list = within(result)
    .flatMap((node) => [node, ...within(lookup(node)?.value)])
    .find((node) => isCollection(node) && isTelling(node));
  return list && parts(list).map((item) => constant(item) ?? []);
}
