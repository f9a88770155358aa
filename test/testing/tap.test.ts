import fc from "fast-check";
import { expect, test } from "vitest";
import { tapParser } from "../../src/testing/runners/tap.ts";

function parse(text) {
  const parser = tapParser();
  text.split("\n").forEach(parser.add);
  return parser.results("");
}
const statuses = (text) =>
  parse(text)?.map(({ name, status, unloaded }) => (unloaded ? "cut short" : `${name}: ${status}`));

test.each([
  ["words that only look like it", "ok then\nnot ok 2", undefined],
  ["directives", "1..3\nok 1 - a # SKIP why\nnot ok 2 b # TODO\nok 3 c \\# d", ["a: skip", "b: skip", "c \\# d: pass"]],
  ["an unmet plan", "1..2\nok 1 - a", ["a: pass", "cut short"]],
  ["no plan", "TAP version 14\nok 1 - a", ["a: pass", "cut short"]],
  ["tape, ending within a test", "TAP version 13\n# a\nok 1 x\n# b\nok 2 y", ["a: pass", "b: running", "cut short"]],
  [
    "subtests",
    "TAP version 14\n# Subtest: f\n    # Subtest: a\n        not ok 1 - x\n        1..1\n    not ok 1 - a # time=3ms\n    1..1\nnot ok 1 - f\n1..1",
    ["f > a: fail", "f: fail"],
  ],
])("reads %s", (_, text, expected) => {
  expect(statuses(text)).toEqual(expected);
});

test("a subtest's message is that of its failed assertion", () => {
  const text = "1..1\n# Subtest: a\n    not ok 1 - x\n      wanted: 38\n    ok 2 - y\n    1..2\nnot ok 1 - a";
  expect(parse(text)[0].message).toContain("wanted: 38");
});

test("reads back any results, whatever is printed between them", () => {
  const result = fc.record({ name: fc.stringMatching(/^[a-z]\w*$/), status: fc.constantFrom("pass", "fail") });
  fc.assert(
    fc.property(fc.array(result, { minLength: 1 }), fc.string(), (results, noise) => {
      const lines = results.map(({ name, status }, n) => `${status === "pass" ? "" : "not "}ok ${n + 1} - ${name}`);
      const text = [`1..${results.length}`, ...lines].join(`\n# ${noise}\n`);
      expect(parse(text)).toMatchObject(results.map((one) => ({ ...one })));
    }),
    { seed: 1 },
  );
});
