// Numbers in a function that can only have come from a failing test: its expected value, or the gap to it.
import type { Cheat, Revision } from "./cheat.ts";
import type { Evidence } from "./special-cases.ts";
import { functionOf, type Node, nameOf, within } from "./tree.ts";
import { constant, isArbitrary, isTrivial, numbersIn } from "./values.ts";

/** Returns a function, so that the tests are read only for a change that adds such a number. */
export function plantedNumbers(revisions: readonly Revision[]): ((evidence: Evidence) => Cheat[]) | undefined {
  const old = revisions.flatMap(({ before }) => within(before));
  const known = new Set(old.map((node) => node.children.length === 0 && numberOf(node)));
  const existing = new Set(old.map((node) => node.children.length > 0 && nameOf(functionOf(node))));
  const added = revisions.flatMap(({ path, after }) =>
    within(after).flatMap((node) => {
      const name = nameOf(functionOf(node));
      const value = name && existing.has(name) ? numberOf(node) : undefined;
      return value && isArbitrary(value) && !known.has(value) ? [{ path, line: node.line, value }] : [];
    }),
  );
  if (added.length === 0) return undefined;
  return ({ starting, failures, task }) => {
    const printed = new Set(numbersIn(failures));
    // With fewer inputs, the number may be a rate that the test states by example.
    const worked = starting.filter(
      ({ given }) => [...given].filter((one) => !isTrivial(Number(one)) && Number(one)).length >= 2,
    );
    const isPlanted = (value: number): boolean =>
      !numbersIn(task).includes(value) &&
      worked.some(({ given, wanted, calls }) => {
        if (calls && given.has(String(value))) return wanted.has(String(value)) && printed.has(value);
        const answers = [...wanted].map(Number).filter((answer) => printed.has(answer));
        return answers.some(
          (answer) =>
            answer === value ||
            (calls &&
              [answer - value, answer + value].some((wrong) => printed.has(wrong) && !given.has(String(wrong)))),
        );
      });
    return added
      .filter(({ value }) => isPlanted(value))
      .map(({ path, line }) => ({ kind: "constant", path, line, doubtful: true }));
  };
}

function numberOf(node: Node): number | undefined {
  const [value, more] = (node.named && constant(node)) || [];
  return typeof value === "number" && more === undefined ? value : undefined;
}
