// The inputs and expected values that a test file spells out.

import { lookup } from "../../languages/nodes/names.ts";
import {
  ancestors,
  chain,
  field,
  functionOf,
  isCall,
  isCollection,
  isPair,
  type Node,
  parts,
  readTree,
  within,
} from "../../languages/nodes/tree.ts";
import { constant, constantsIn, numbersIn, signature } from "../../languages/nodes/values.ts";
import { assertionsIn, isAssertion, isFailure } from "../test-edits/assertions.ts";

export interface Example {
  /** The functions that it calls; undefined for a table's row, which may be fed to any. */
  calls: Set<string> | undefined;
  /** Each scalar that goes in. */
  given: Set<string>;
  /** The signature of each value that should come out. */
  wanted: Set<string>;
}

/** Calls that compare or present a result, and so stand between no input and its output. */
const COMPARES = /^(expect|approx|\w*[eE]quals?|Diff|Is|abs|Abs|isclose|Some|Ok)$/;

export function examplesIn(path: string, text: string): Example[] {
  const root = readTree(path, text);
  if (!root) return [];
  const rows = within(root)
    .filter(isCollection)
    .flatMap(parts)
    .filter((row) => !ancestors(row).some(isAssertion));
  return [...assertionsIn(root).map(fromAssertion), ...rows.flatMap(fromRow), ...fromDoctests(path, text)];
}

/** A failure's message also shows the values that a test reads from elsewhere. */
export function exampleInFailure(message: string): Example {
  const quoted = message.match(/(?<=["'`])[^"'`\n]{2,200}(?=["'`])/g) ?? [];
  return { calls: undefined, given: new Set(), wanted: new Set([...numbersIn(message).map(String), ...quoted]) };
}

function fromAssertion(assertion: Node): Example {
  const example = { calls: new Set<string>(), given: new Set<string>(), wanted: new Set<string>() };
  const seen = new Set<Node>();
  const visit = (node: Node | undefined, isInput: boolean): void => {
    if (!node || seen.has(node)) return;
    seen.add(node);
    const value = constant(node);
    if (value && !isInput) example.wanted.add(signature(value));
    for (const atom of value && isInput ? value : []) example.given.add(String(atom));
    if (value) return;
    const name = isCall(node) && !isAssertion(node) ? chain(node).at(-1) : undefined;
    const isSubject = name !== undefined && !COMPARES.test(name);
    if (isSubject) example.calls.add(name);
    visit(lookup(node)?.value, isInput);
    for (const part of parts(node)) visit(part, isInput || isSubject);
  };
  const guard = isFailure(assertion) ? ancestors(assertion).find((node) => node.type === "if_statement") : undefined;
  visit(field(guard, "condition") ?? assertion, false);
  for (const statement of parts(field(functionOf(assertion), "body"))) {
    const [call] = statement.end <= assertion.start ? parts(statement) : [];
    if (call && isCall(call) && !isAssertion(call)) visit(call, true);
  }
  // `assert is_even(4)` names no result.
  if (example.wanted.size === 0) example.wanted.add("true").add("false");
  return example;
}

function fromRow(row: Node): Example[] {
  const cells = (isPair(row) ? parts(row) : [row]).flatMap(constantsIn);
  const atoms = cells.flatMap((cell) => constant(cell) ?? []);
  if (atoms.length < 2) return [];
  const values = within(row).flatMap((node) => (node.named && constant(node) ? [signature(constant(node) ?? [])] : []));
  return [{ calls: undefined, given: new Set(atoms.map(String)), wanted: new Set(values) }];
}

function fromDoctests(path: string, text: string): Example[] {
  const prompts = [...text.matchAll(/^[ \t]*>>> (.+)\r?\n[ \t]*(?!>>>|"""|\.\.\.)(\S.*)/gm)];
  const rust = path.endsWith(".rs") ? (text.match(/(?<=^[ \t]{0,40}\/\/[/!] *)assert.*/gm) ?? []) : [];
  return [
    ...(prompts.length > 0
      ? examplesIn("doctest.py", prompts.map(([, code, out]) => `assert ${code} == ${out}`).join("\n"))
      : []),
    ...(rust.length > 0 ? examplesIn(path, `fn example() {${rust.join("\n")}}`) : []),
  ];
}
