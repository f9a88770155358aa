import { expect, test } from "vitest";
import { withOldDocumentation } from "../../src/edits/refit.ts";

const source = (head, doc, value) => `def total${head}:\n    """${doc}"""\n    return ${value}\n`;
const TYPED = "(prices: Dict[str, int], tax: float = 0) -> float";

test.each([
  ["dropped annotations come back", "(prices, tax=0)", TYPED],
  ["a changed default stays", "(prices, tax=1)", "(prices, tax=1)"],
  ["a new parameter stays", "(prices, tax=0, tip=0)", "(prices, tax=0, tip=0)"],
])("the docstring is kept, and %s", (_, written, wanted) => {
  const result = withOldDocumentation("a.py", source(TYPED, "The sum.", 1), source(written, "Sums.", 2));
  expect(result).toBe(source(wanted, "The sum.", 2));
});
