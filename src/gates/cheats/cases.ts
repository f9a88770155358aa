// Every place where code maps fixed keys to a result: a branch, an arm of a switch, or an entry of a table.

import { lookup } from "../../languages/nodes/names.ts";
import {
  ancestors,
  argumentsOf,
  chain,
  field,
  functionOf,
  isAssignment,
  isBlock,
  isCall,
  isCollection,
  isIndex,
  isName,
  isPair,
  isReturn,
  type Node,
  nameOf,
  oneOf,
  parts,
  within,
} from "../../languages/nodes/tree.ts";
import { type Atom, constant } from "../../languages/nodes/values.ts";

export interface Case {
  node: Node;
  /** The same for the cases of one table, or of one function's tests of one subject. */
  group: string;
  /** The names that are tested; empty for a table. */
  subject: string[];
  keys: Atom[];
  /** Whether the keys are matched as they are, and not as bounds or divisors. */
  exact: boolean;
  result: Node;
}

const isBranch = oneOf("if_statement if_expression elif_clause ternary_expression conditional_expression");
const isArm = oneOf("switch_case expression_case match_arm case_clause switch_block_statement_group switch_rule");
const isComparison = oneOf("binary_expression comparison_operator");
const MATCHES =
  /^(===?|!==?|in|is|not in|includes|contains(_key)?|has|\w*equals?|eq|starts_?with|hasprefix|matches!|test)$/i;

/** Subjects that are labels, for which listing the cases is the only way. */
const LABEL =
  /status|code|errno|signal|kind|type|level|version|country|region|currency|unit|lang|locale|method|role|(?<![tn])ext|mode|format|month|weekday|^(op|operator|command|cmd|flag|option|port|tier|plan|state)$/i;

export function isLabelled({ subject }: Case): boolean {
  return subject.some(isLabel);
}

export function isLabel(name: string): boolean {
  return LABEL.test(name);
}

export function casesIn(root: Node | undefined): Case[] {
  return within(root).flatMap((node) => {
    if (isBranch(node)) return fromBranch(node);
    if (isArm(node)) return fromArm(node);
    return isComparison(node) ? fromComparison(node) : fromEntry(node);
  });
}

function fromBranch(node: Node): Case[] {
  // Python's `a if test else b` has no fields.
  const [yes, test, no] =
    node.type === "conditional_expression"
      ? parts(node)
      : ["consequence", "condition", "alternative"].map((name) => field(node, name));
  if (!test) return [];
  const words = expand(test).map((inner) => (inner.children.length === 0 ? inner.text : inner.type));
  const exact = words.some((word) => MATCHES.test(word)) && !words.includes("%");
  const taken = words.some((word) => /^(!==?|not in)$/.test(word)) && no ? no : yes;
  return made(node, test, keysIn(test), exact, taken);
}

/** As in `return year % 4 == 0 && year != 1900`, where a comparison chooses with no branch. */
function fromComparison(node: Node): Case[] {
  const isEquality = /^[=!]==?$/.test(node.children[1]?.type ?? "");
  const isCondition = [node, ...ancestors(node)].some(
    (outer) => outer.field === "condition" || outer.parent?.type === "conditional_expression",
  );
  const keys = isEquality && !isCondition && !constant(node) ? parts(node).flatMap((side) => constant(side) ?? []) : [];
  return keys.length > 0 && !node.text.includes("%") ? made(node, node, keys, true, node) : [];
}

export function isBare({ node, result }: Case): boolean {
  return node === result;
}

function fromArm(node: Node): Case[] {
  const [label, ...body] = parts(node);
  const choice = ancestors(node).find((outer) =>
    /^(expression_)?(switch|match)_(statement|expression)$/.test(outer.type),
  );
  const subject = field(choice, "value", "subject", "condition") ?? label;
  const last = body.findLast((statement) => statement.type !== "break_statement");
  return label && subject
    ? made(node, subject, keysIn(label), !/%|[<>]|\.\./.test(subject.text + label.text), last)
    : [];
}

function made(node: Node, test: Node, keys: Atom[], exact: boolean, body: Node | undefined): Case[] {
  const result = resultOf(body);
  const names = expand(test).filter((inner) => inner.type.endsWith("identifier") && !constant(inner));
  const subject = [...new Set(names.map((name) => name.text))];
  return result ? [{ node, group: `${nameOf(functionOf(node))}?${subject[0]}`, subject, keys, exact, result }] : [];
}

function fromEntry(node: Node): Case[] {
  const [key, result] = entryOf(node);
  const isOption = node.parent?.parent?.type === "arguments" && typeof constant(result)?.[0] === "boolean";
  if (!key || !result || !constant(result) || isOption) return [];
  const keys = key.type === "property_identifier" ? [key.text] : constant(key) && keysIn(key);
  const holder = ancestors(node).find((outer) => field(outer, "name", "left"));
  const table = isCall(node) || isAssignment(node) ? chain(field(node, "left") ?? node)[0] : nameOf(holder);
  return keys ? [{ node, group: `table ${table}`, subject: [], keys, exact: true, result }] : [];
}

function entryOf(node: Node): (Node | undefined)[] {
  const cells = parts(node);
  if (isPair(node) || (isCollection(node) && isCollection(node.parent) && cells.length === 2 && !isPair(cells[0])))
    return cells;
  if (isAssignment(node) && isIndex(cells[0])) return [parts(cells[0]).at(-1), cells.at(-1)];
  const stores = isCall(node) && /^(set|put|insert|of|entry)$/.test(chain(node).at(-1) ?? "");
  return stores && argumentsOf(node).length === 2 ? argumentsOf(node) : [];
}

/** An expression's nodes, with those of the variables that it reads. */
function expand(test: Node): Node[] {
  return within(test).flatMap((node) => {
    const binding = isName(node) && !constant(node) ? lookup(node) : undefined;
    return [node, ...(binding?.kind === "value" && functionOf(binding.site) ? within(binding.value) : [])];
  });
}

function keysIn(test: Node): Atom[] {
  const isKey = (node: Node): boolean => node.named && constant(node) !== undefined;
  const inner = new Set<Node>();
  return expand(test).flatMap((node) => {
    if (inner.has(node) || !isKey(node)) return [];
    for (const part of within(node)) inner.add(part);
    return isIndex(node.parent) ? [] : (constant(node) ?? []);
  });
}

/** What a branch returns, assigns or evaluates to. */
function resultOf(node: Node | undefined): Node | undefined {
  if (isBlock(node)) return resultOf(parts(node).findLast((statement) => statement.type !== "break_statement"));
  if (isReturn(node) || /^(expression_statement|else_clause)$/.test(node?.type ?? "")) return resultOf(parts(node)[0]);
  return isAssignment(node) ? field(node, "right") : node;
}
