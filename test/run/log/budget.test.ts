import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { budgetsSchema } from "../../../src/config/schema.ts";
import { Budget } from "../../../src/run/log/budget.ts";
import { never } from "../../support/folders.ts";

function budget(limits, parent) {
  const made = new Budget(budgetsSchema.parse(limits), parent?.signal ?? never, parent);
  onTestFinished(() => made.close());
  return made;
}

test.each([
  [{ turns: 1 }, "--max-turns"],
  [{ tokens: 100 }, "--max-tokens"],
  [{ cost: 0.5 }, "--max-cost"],
])("%j admits one request and refuses the next, also from a child", (limits, flag) => {
  const parent = budget(limits);
  const child = budget({}, parent);
  child.admit();
  child.charge({ inputTokens: 60, outputTokens: 40, cost: 0.5 });
  expect(() => child.admit()).toThrow(flag);
  expect(parent.spending).toMatchObject({ requests: 1, inputTokens: 60, cost: 0.5 });
});

test("the deadline aborts a child's signal too", async () => {
  const { signal } = budget({}, budget({ seconds: 0.01 }));
  await once(signal, "abort");
  expect(signal.reason).toMatchObject({ kind: "budget" });
});

test.each([
  [0, 0, false],
  [1, 1, true],
  [1, 20, false],
])("a deadline after %i requests and %i tokens out blames the model: %s", async (requests, outputTokens, blames) => {
  const budget = new Budget({ turns: 9, tokens: 99, cost: 1, seconds: 0.001 }, new AbortController().signal);
  budget.charge({ inputTokens: 0, outputTokens, cost: 0 }, requests);
  await new Promise((aborted) => budget.signal.addEventListener("abort", aborted));
  expect(budget.signal.reason.message.includes("not finished one reply")).toBe(blames);
});
