import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { askFor, describeSchema, readAnswer } from "../../src/models/structured.ts";
import { reviewer } from "../review/support.ts";
import { never } from "../support/folders.ts";
import { say } from "../support/model.ts";

const schema = z.object({ steps: z.array(z.string()), risk: z.enum(["low", "high"]) });
const read = (text, end = "complete") => readAnswer({ text, end }, schema).value;
const plan = { steps: ["a } b"], risk: "low" };
const json = JSON.stringify(plan);
const question = { messages: [{ role: "user", content: "Plan." }], schema, signal: never };

test.for([
  `Here's my plan:\n\`\`\`json\n${json}\n\`\`\`\nThat's all.`,
  "{steps: ['a } b',], risk: 'low',}",
  `The call f({ retries: 3 }) is fine. ${json}`,
  `${json}\n${json}`,
])("reads %j", (text) => expect(read(text)).toEqual(plan));

test.for([
  "",
  "Fine!",
  '{"steps":[]}',
  `${json} or {"steps":[],"risk":"high"}`,
  `${json} no: {"steps":[],"risk":"grave"}`,
])("refuses %j", (text) => expect(read(text)).toBeUndefined());

test("any value is read back whole, and never from a part of its text", () => {
  const plans = fc.record(
    { risk: fc.constantFrom("low", "high"), steps: fc.array(fc.string()) },
    { noNullPrototype: true },
  );
  const property = fc.property(plans, fc.nat(), (value, cut) => {
    const text = JSON.stringify(value);
    expect(read(text)).toEqual(value);
    expect(read(text.slice(0, cut % text.length))).toBeUndefined();
    expect(read(text, "length")).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("describes a schema in one line", () =>
  expect(describeSchema(schema)).toBe('{"steps":[string],"risk":"low"|"high"}'));

test("asks once more, saying what was wrong, and no further", async () => {
  const { model, requests } = await reviewer([say({ steps: [] }), say("No."), say(plan)]);
  expect(await askFor(model, question)).toMatchObject({ fault: expect.any(String), wellFormed: false });
  expect(requests.map(({ body }) => body.temperature)).toEqual([0, 0]);
  expect(requests[1].text).toMatch(/wrong shape: risk/);
});

test("a model that loops when greedy is asked with a temperature, and that is recorded", async () => {
  const { model, requests } = await reviewer([say("Let me think about this once again. ".repeat(600)), say(plan)]);
  const { value, replies } = await askFor(model, question);
  expect(value).toEqual(plan);
  expect(requests[1].body.temperature).toBeGreaterThan(0);
  expect(replies[1].caveats.join()).toMatch(/looped/);
});

test("alternative types are described with a bar", () => {
  const mixed = z.object({ ids: z.array(z.union([z.number(), z.string()])), note: z.string().nullable() });
  expect(describeSchema(mixed)).toBe('{"ids":[number|string],"note":string|null}');
});
