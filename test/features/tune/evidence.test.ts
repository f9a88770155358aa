import { expect, test } from "vitest";
import { whyNotPromote } from "../../../src/features/tune/tune.ts";

const STATUS = { "+": "verified", "-": "failed", "!": "error" };
/** Counts by outcome: "+-" is a task that only the current settings solve. */
const pairs = (counts) =>
  Object.entries(counts).flatMap(([[current, candidate], count]) =>
    new Array(count).fill({ current: { status: STATUS[current] }, candidate: { status: STATUS[candidate] } }),
  );

test.each([
  [{ "++": 10 }, undefined],
  [{ "++": 6, "-+": 3, "+-": 1 }, undefined],
  [{ "++": 40, "-+": 2, "+-": 2 }, undefined],
  [{ "++": 6, "-+": 2, "+-": 2 }, "Too few"],
  [{ "++": 9, "--": 20 }, "Too few"],
  [{ "!+": 20 }, "Too few"],
  [{ "++": 99, "+-": 1 }, "The candidate is worse"],
  [{ "+!": 10 }, "The candidate is worse"],
])("%o: %s", (counts, doubt) => {
  expect(whyNotPromote(pairs(counts))?.slice(0, doubt?.length)).toBe(doubt);
});
