import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { assemble, isLooping } from "../../src/models/assemble.ts";

const SEEDED = { seed: 1, numRuns: 500 };

async function* stream(deltas) {
  yield* deltas;
  yield { end: "complete" };
}

const pieces = (text, size) => text.match(new RegExp(`[^]{1,${size}}`, "g")) ?? [];
const spoken = (text, size = 3) => stream(pieces(text, size).map((piece) => ({ text: piece })));

test("calls survive any splitting, and any habit of ids, indexes and names", async () => {
  // Only what could pass for the edge of an object matters.
  const text = fc.string({ unit: fc.constantFrom(...'{}"\\ aé😀'), maxLength: 4 });
  const call = fc.record({
    name: fc.constantFrom("read", "edit"),
    arguments: fc
      .dictionary(text, fc.oneof(text, fc.nat(), fc.record({ in: fc.array(text) })), { maxKeys: 3 })
      .map((value) => JSON.stringify(value)),
  });
  const habits = fc.record({
    id: fc.constantFrom("first", "every", "none", "same"),
    index: fc.constantFrom("right", "zero", "none"),
    name: fc.constantFrom("first", "every", "alone"),
    size: fc.integer({ min: 1, max: 40 }),
  });
  const property = fc.asyncProperty(fc.array(call, { maxLength: 4 }), habits, async (calls, habit) => {
    const deltas = calls.flatMap((made, place) =>
      [...(habit.name === "alone" ? [""] : []), ...pieces(made.arguments, habit.size)].map((piece, at) => ({
        id: { first: at ? "" : `c${place}`, every: `c${place}`, same: "c" }[habit.id],
        index: { right: place, zero: 0 }[habit.index],
        name: at === 0 || habit.name === "every" ? made.name : undefined,
        arguments: piece,
      })),
    );
    const reply = await assemble(stream(deltas.map((one) => ({ calls: [one] }))));
    expect(reply.calls).toMatchObject(calls);
    expect(new Set(reply.calls.map(({ id }) => id)).size).toBe(calls.length);
    if (habit.id === "none") for (const { id } of reply.calls) expect(id).toMatch(/^[a-z0-9]{9}$/);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

test("interleaved calls are told apart by index", async () => {
  const deltas = [
    { index: 0, id: "a", name: "re" },
    { index: 0, name: "ad", arguments: "{" },
    { index: 1, id: "b", name: "edit", arguments: '{"x"' },
    { index: 0, arguments: "}" },
    { index: 1, arguments: ":1}" },
  ];
  expect((await assemble(stream([{ calls: deltas }]))).calls).toEqual([
    { id: "a", name: "read", arguments: "{}" },
    { id: "b", name: "edit", arguments: '{"x":1}' },
  ]);
});

test("thinking never reaches the answer or `enough`, however it is split", async () => {
  const property = fc.asyncProperty(
    fc.string(),
    fc.string(),
    fc.integer({ min: 1, max: 9 }),
    async (thought, rest, size) => {
      const answer = `A${rest}`;
      const enough = (text) => expect(answer.startsWith(text)).toBe(true) && false;
      expect((await assemble(spoken(`\n<think>${thought}</think>\n\n${answer}`, size), { enough })).text).toBe(answer);
    },
  );
  await fc.assert(property, SEEDED);
});

test.each([
  ["Let me see.\n</think>\n\nYes.", "Yes."],
  ['Hm.</think>{"a":1}', '{"a":1}'],
  ["<think>Never closed", ""],
  ["[THINK]Hm.[/THINK]Yes.", "Yes."],
  ...['Split on "</think>".', "Use `</think>`.", "```html\n</think>\n```", "a <think>b</think> c"].map((text) => [
    text,
    text,
  ]),
])("the answer in %j", async (content, answer) => {
  expect((await assemble(spoken(content))).text).toBe(answer);
});

test.each([
  ["text", { text: "I will fix the bug now. " }],
  ["thinking", { thought: { field: "reasoning", text: "Wait, but no. " } }],
  ["arguments", { calls: [{ index: 0, arguments: "return total;\\n" }] }],
  ["blank lines", { text: "\n" }],
  ["whole calls", { calls: [{ name: "read", arguments: '{"path":"a"}' }] }],
])("endless %s is cut off", async (_, delta) => {
  async function* endless() {
    for (;;) yield delta;
  }
  const reply = await assemble(endless());
  expect([reply.end, reply.size < 14_000]).toEqual(["looping", true]);
});

test.each([
  ["a grid", `[${"0, ".repeat(40)}],\n`.repeat(60)],
  ["numbered cases", Array.from({ length: 900 }, (_, n) => `expect(isEven(${n * 2})).toBe(true);\n`).join("")],
  ["an unrolled loop", "  counter.increment();\n".repeat(64)],
  ["a block written three times", fs.readFileSync(import.meta.filename, "utf8").repeat(3)],
  ["a lock file", fs.readFileSync("package-lock.json", "utf8").slice(0, 100_000)],
])("%s is no loop", async (_, text) => {
  expect((await assemble(spoken(text, 64))).end).toBe("complete");
});

test("any passage repeated for long enough is a loop", () => {
  const property = fc.property(
    fc.string(),
    fc.string({ minLength: 1, maxLength: 3000, size: "max" }),
    (start, passage) => isLooping(start + passage.repeat(Math.max(6, Math.ceil(12_000 / passage.length)))),
  );
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});
