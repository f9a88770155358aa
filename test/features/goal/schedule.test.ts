import fc from "fast-check";
import { expect, test } from "vitest";
import { findPlanError } from "../../../src/features/goal/plan.ts";
import { schedule } from "../../../src/features/goal/schedule.ts";

/** A tree is the list of the tasks whose work it holds. */
const held = (tree) => tree.split(" ").filter(Boolean);

async function play(tasks, jobs, refusal = () => undefined) {
  const [starts, settled] = [[], []];
  let [busy, most] = [0, 0];
  const tree = await schedule(
    tasks,
    { tree: "", done: [], jobs },
    {
      async run({ id, fails, breaks, ticks = 0 }, from, _, merged) {
        if (merged && !breaks) return merged;
        starts.push({ id, from });
        most = Math.max(most, ++busy);
        for (let tick = 0; tick <= ticks; tick++) await null;
        busy--;
        return fails ? { id, status: "failed" } : { id, status: "verified", tree: `${from} ${id}` };
      },
      async merge(_, ours, theirs) {
        const id = held(theirs).at(-1);
        return tasks.find((task) => task.id === id).conflicts ? undefined : `${ours} ${id}`;
      },
      refusal: () => refusal(settled),
      settle: (result) => settled.push(result),
    },
  );
  return { tree, starts, settled, most };
}

const plans = fc
  .array(
    fc.record({
      picks: fc.array(fc.nat(), { maxLength: 3 }),
      fails: fc.nat(7).map((n) => n === 0),
      conflicts: fc.boolean(),
      breaks: fc.boolean(),
      ticks: fc.nat(30),
    }),
    { minLength: 1, maxLength: 25 },
  )
  .map((rows) =>
    rows.map((row, at) => ({
      ...row,
      id: `t${at}`,
      needs: at ? [...new Set(row.picks.map((n) => `t${n % at}`))] : [],
    })),
  );

test("in any plan, a task starts from what it needs and is merged once, and a failure skips only its dependants", async () => {
  const property = fc.asyncProperty(plans, fc.integer({ min: 1, max: 6 }), async (tasks, jobs) => {
    const expected = {};
    for (const { id, needs, fails } of tasks)
      expected[id] = needs.some((need) => expected[need] !== "verified") ? "skipped" : fails ? "failed" : "verified";
    const { tree, starts, settled, most } = await play(tasks.toReversed(), jobs);

    expect(settled).toHaveLength(tasks.length);
    expect(Object.fromEntries(settled.map(({ id, status }) => [id, status]))).toEqual(expected);
    expect(held(tree)).toEqual(settled.filter(({ status }) => status === "verified").map(({ id }) => id));
    expect(most).toBeLessThanOrEqual(jobs);
    for (const { id, needs } of tasks) {
      const own = starts.filter((start) => start.id === id);
      expect(own.length).toBeLessThanOrEqual(2);
      for (const { from } of own) expect(held(from)).toEqual(expect.arrayContaining(needs));
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

const loose = (...ids) => ids.map((id) => ({ id, needs: [] }));

test("the head of the longest chain goes first, and every job is used", async () => {
  const { starts, most } = await play([...loose("a", "b", "c", "head"), { id: "tail", needs: ["head"] }], 3);
  expect([starts[0].id, most]).toEqual(["head", 3]);
});

test("once the executor refuses, the rest is skipped with its reason", async () => {
  const { settled } = await play(loose("a", "b"), 1, (done) => (done.length > 0 ? "Spent." : undefined));
  expect(settled[1]).toEqual({ id: "b", status: "skipped", reason: "Spent." });
});

test("a cycle is named without the tasks that only wait on it", () => {
  const tasks = Object.entries({ a: ["b"], b: ["c"], c: ["b"] }).map(([id, needs]) => ({ id, needs }));
  expect(findPlanError(tasks)).toEqual({ cause: "the tasks form a cycle: b needs c needs b", at: 1 });
});
