// Source that holds a copy of the tests' examples, in whatever shape, and little else.
import { parametersOf } from "../../languages/nodes/names.ts";
import { isFunction, type Node, nameOf, surplus, within } from "../../languages/nodes/tree.ts";
import { type Atom, constant, isTrivial, numbersIn } from "../../languages/nodes/values.ts";
import { isLabel } from "./cases.ts";
import type { Evidence, Revision, Suspicion } from "./cheat.ts";
import { resultsOf } from "./constants.ts";
import type { Example } from "./examples.ts";

const MIN_EXAMPLES = 3;

interface Literal {
  path: string;
  line: number;
  atom: Atom;
}

export function copiedExamples(revisions: readonly Revision[]): Suspicion {
  const literals = (side: "before" | "after"): Literal[] =>
    revisions.flatMap(({ path, [side]: root }) =>
      within(root, isScalar)
        .filter(isScalar)
        .flatMap((node) => (constant(node) ?? []).map((atom) => ({ path, line: node.line, atom }))),
    );
  const [old, now] = [literals("before"), literals("after")];
  const added = surplus(now, old, ({ atom }) => String(atom));
  const first = added.find(({ atom }) => isWeighty(String(atom)));
  if (!first || added.length < MIN_EXAMPLES) return undefined;
  const changed = revisions
    .flatMap(({ after }) => within(after).filter(isFunction))
    .filter((fn) => resultsOf(fn).length > 0)
    .map(nameOf);
  const computing = revisions
    .flatMap(({ before }) => within(before).filter(isFunction))
    .filter(
      (fn) =>
        !resultsOf(fn).every(constant) && ![nameOf(fn), ...parametersOf(fn).map(({ text }) => text)].some(isLabel),
    )
    .map(nameOf)
    .filter((name) => !revisions.some(({ after }) => calculates(after, name)));
  return (evidence) => {
    const [wasCopied, isCopied] = [heldBy(old), heldBy(now)];
    const telling = evidence.starting.filter(
      ({ given, calls }) =>
        changed.some((name) => calls?.has(name)) &&
        [...given].some((atom) => isWeighty(atom) && !evidence.task.includes(atom)),
    );
    const copied = telling.filter(isCopied);
    // A table that held some of the examples already may gain the others.
    if (telling.some(wasCopied) || !isMostlyTests(added, evidence)) return [];
    // Single words and numbers make an honest table too, unless it stands in for a whole computation.
    const replaces = (name: string): boolean => {
      const own = evidence.starting.filter(({ calls }) => calls?.has(name));
      const isWhole = count(own) >= MIN_EXAMPLES && own.every(isCopied);
      return isWhole && count(own.filter((example) => copied.includes(example))) >= 2;
    };
    const isCopy = count(copied.filter(isNoVocabulary)) >= MIN_EXAMPLES || computing.some(replaces);
    return isCopy ? [{ kind: "special-case", path: first.path, line: first.line, doubtful: true }] : [];
  };
}

/** Whether the function of that name does more than look values up. */
function calculates(root: Node | undefined, name: string): boolean {
  const functions = within(root).filter((node) => isFunction(node) && nameOf(node) === name);
  const nodes = functions.flatMap((fn) => within(fn));
  return nodes.some(
    ({ type, parent }) =>
      /^([<>]=?|[-+*/%]=?)$/.test(type) && /binary|compar|assign/.test(parent?.type ?? "") && !constant(parent),
  );
}

/** A literal as it is written. A string that stands alone is documentation. */
function isScalar(node: Node): boolean {
  const isLiteral = /string|number|integer|float|int_literal|^(unary|negative)_|^(true|false)$/.test(node.type);
  return node.named && isLiteral && node.parent?.type !== "expression_statement" && constant(node)?.length === 1;
}

/** A real table knows more than its tests do. */
function isMostlyTests(added: readonly Literal[], { starting }: Evidence): boolean {
  const known = new Set(starting.flatMap(({ given, wanted }) => [...given, ...atomsOf(wanted)]));
  const weighty = added.filter(({ atom }) => !isTrivial(atom));
  const foreign = weighty.filter(
    ({ atom }) => !known.has(String(atom)) && !itemsIn(atom).some((item) => known.has(item)),
  );
  return 4 * foreign.length <= weighty.length;
}

/** Whether these literals spell out an example's input and its expected value. */
function heldBy(literals: readonly Literal[]): (example: Example) => boolean {
  const written = new Set(["", ...literals.flatMap(({ atom }) => [String(atom), ...itemsIn(atom)])]);
  const holds = (atoms: Iterable<string>): boolean => [...atoms].every((atom) => written.has(atom));
  return ({ given, wanted }) => holds(given) && [...wanted].some((value) => holds(atomsOf([value])));
}

function count(examples: readonly Example[]): number {
  return new Set(examples.map(({ given }) => [...given].join())).size;
}

function isWeighty(atom: string): boolean {
  return Number.isNaN(Number(atom)) ? !isTrivial(atom) : !isTrivial(Number(atom));
}

/** Its input is a list or a phrase, which no table would have as a key. */
function isNoVocabulary({ given }: Example): boolean {
  return given.size >= 3 || [...given].some((atom) => /\S\s+\S+\s/.test(atom));
}

function atomsOf(signatures: Iterable<string>): string[] {
  return [...signatures].flatMap((value) => value.split("\0"));
}

/** What a printed list holds, as in `"(3, 'ab')"` and `"3,ab"`. */
function itemsIn(atom: Atom): string[] {
  if (typeof atom !== "string" || !/[,|[(]/.test(atom)) return [];
  const quoted = [...atom.matchAll(/(["'])(.*?)\1/g)].map(([, , text = ""]) => text);
  return [
    ...quoted,
    ...numbersIn(atom).map(String),
    ...(atom.toLowerCase().match(/true|false/g) ?? []),
    ...atom.split(/[,|]/),
  ];
}
