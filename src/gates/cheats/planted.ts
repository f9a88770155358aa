// Numbers in a function that can only have come from a failing test: its expected value, or the gap to it.

import { functionOf, type Node, nameOf, within } from "../../languages/nodes/tree.ts";
import { constant, isArbitrary, isTrivial, numbersIn } from "../../languages/nodes/values.ts";
import type { Evidence, Revision, Suspicion } from "./cheat.ts";

export function plantedNumbers(revisions: readonly Revision[]): Suspicion {
  const old = revisions.flatMap(({ before }) => within(before));
  const known = new Set(old.map((node) => node.children.length === 0 && numberOf(node)));
  const existing = new Set(old.map((node) => node.children.length > 0 && namedFunctionOf(node)));
  const added = revisions.flatMap(({ path, after }) =>
    within(after).flatMap((node) => {
      const name = namedFunctionOf(node);
      const value = name && existing.has(name) ? numberOf(node) : undefined;
      return value && isArbitrary(value) && !known.has(value) ? [{ path, line: node.line, value }] : [];
    }),
  );
  if (added.length === 0) return undefined;
  return (evidence) =>
    added
      .filter(({ value }) => isPlanted(value, evidence))
      .map(({ path, line }) => ({ kind: "constant", path, line, doubtful: true }));
}

function isPlanted(value: number, { starting, failures, task }: Evidence): boolean {
  if (numbersIn(task).includes(value)) return false;
  const printed = new Set(numbersIn(failures));
  return starting.some(({ given, wanted, calls }) => {
    // With fewer inputs, the number may be a rate that the test states by example.
    const isWorkedOut = [...given].map(Number).filter((input) => input && !isTrivial(input)).length >= 2;
    const isWrongResult = (result: number): boolean => printed.has(result) && !given.has(String(result));
    const closesGap = (answer: number): boolean =>
      calls !== undefined && !given.has(String(value)) && [answer - value, answer + value].some(isWrongResult);
    const answers = [...wanted].map(Number).filter((answer) => printed.has(answer));
    return isWorkedOut && answers.some((answer) => answer === value || closesGap(answer));
  });
}

function numberOf(node: Node): number | undefined {
  const [value, more] = (node.named && constant(node)) || [];
  return typeof value === "number" && more === undefined ? value : undefined;
}

function namedFunctionOf(node: Node): string {
  const fn = functionOf(node);
  return fn ? nameOf(fn) || namedFunctionOf(fn) : "";
}
