import fc from "fast-check";
import { expect, test } from "vitest";
import { wellFormed } from "../../src/models/history.ts";

const content = fc.string({ maxLength: 3 });
const id = fc.constantFrom("a", "b");
const call = fc.record({ id, name: fc.constant("read"), arguments: fc.constantFrom("{}", '{"cut', "[]", "") });
const user = fc.record({ role: fc.constant("user"), content });
const messages = fc.array(
  fc.oneof(
    user,
    fc.record({ role: fc.constant("system"), content }),
    fc.record({ role: fc.constant("assistant"), content, calls: fc.uniqueArray(call, { selector: (one) => one.id }) }),
    fc.record({ role: fc.constant("tool"), content, callId: id, name: fc.constant("read") }),
  ),
);
const quirks = fc.subarray(["strict-turns", "no-system-role", "calls-as-text"]).map((some) => new Set(some));

test("any history comes out in turns, with a result for each call", () => {
  const property = fc.property(messages, user, quirks, (history, last, needs) => {
    const turns = wellFormed([...history, last], needs);
    const roles = turns.map((turn) => (turn.calls ? "c" : turn.role[0])).join("");
    expect(roles).toMatch(needs.has("strict-turns") ? /^s?u((ct+)*au)*$/ : /^s?u((ct+)*(a|ct+)u)*$/);
    if (needs.has("no-system-role")) expect(roles).not.toContain("s");
    for (const [at, { calls = [] }] of turns.entries()) {
      const answered = turns.slice(at + 1, at + 1 + calls.length).map(({ callId }) => callId);
      expect(answered.sort()).toEqual(calls.map((one) => one.id).sort());
      for (const one of calls)
        expect([one.arguments, one.id.length]).toEqual(["{}", needs.has("strict-turns") ? 9 : 1]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a history that extends another still does so on the wire", () => {
  const property = fc.property(messages, user, messages, quirks, (history, last, more, needs) => {
    const before = wellFormed([...history, last], needs);
    expect(wellFormed([...history, last, ...more], needs).slice(0, before.length)).toEqual(before);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
