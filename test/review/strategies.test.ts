import fc from "fast-check";
import { expect, test } from "vitest";
import { borda, decide, readOrder, readVote, shuffledFor } from "../../src/review/votes.ts";

/** "y y -" is two seats for y, and one that failed. */
const ballots = (votes, more = () => ({})) =>
  votes.split(" ").map((vote, index) => ({
    seat: `s${index}`,
    family: `f${index}`,
    weight: 1,
    vote: vote === "-" ? undefined : vote,
    ...more(index),
  }));

test.each([
  ["VERDICT: no\nOn second thought:\r\n**Verdict:** Yes.\r\n", "yes"],
  ['VERDICT: no\n```json\n{"verdict": "Ship  it"}\n```', "ship it"],
  ['{"verdict": true}', "true"],
  ["My verdict: unclear, as the VERDICT: line says", undefined],
  ["VERDICT: <your answer in a word or two>", undefined],
  ["Yes.", undefined],
])("the vote of %j is %s", (reply, vote) => expect(readVote(reply)).toBe(vote));

test("whatever a seat says first, its last line is its vote", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (text) => readVote(`VERDICT: no\n${text}\nVERDICT: yes`) === "yes"),
    { seed: 3 },
  );
});

test.each([
  ["majority", "y y n", "majority", "y"],
  ["majority", "y y - -", "no_majority", undefined],
  ["majority", "y y n n", "no_majority", undefined],
  ["majority", "y - -", "no_quorum", undefined],
  ["unanimous", "y y y", "unanimous", "y"],
  ["unanimous", "y y -", "split", undefined],
  ["plurality", "a a b c -", "plurality", "a"],
  ["plurality", "a a b b c", "tie", undefined],
  ["counterweights", "y y y", "agreed", "y"],
  ["counterweights", "n y y", "escalate", undefined],
])("%s of %s is %s", (strategy, votes, outcome, verdict) => {
  const decision = decide(ballots(votes), { strategy });
  expect([decision.outcome, decision.verdict]).toEqual([outcome, verdict]);
});

test("weights count only when asked for, and dissent is named", () => {
  const heavyFirst = ballots("n y y", (index) => ({ weight: index === 0 ? 3 : 1 }));
  expect(decide(heavyFirst, { strategy: "weighted" })).toMatchObject({ verdict: "n", dissent: ["s1", "s2"] });
  expect(decide(heavyFirst, { strategy: "majority" })).toMatchObject({ verdict: "y", dissent: ["s0"] });
});

test("a quorum can be raised", () => {
  expect(decide(ballots("y y -"), { strategy: "majority", quorum: 3 }).outcome).toBe("no_quorum");
});

test("one family in three seats can be counted once", () => {
  const stacked = ballots("y y y n n", (index) => (index < 3 ? { family: "qwen" } : {}));
  expect(decide(stacked, { strategy: "majority" }).verdict).toBe("y");
  expect(decide(stacked, { strategy: "majority", discountFamilies: true }).verdict).toBe("n");
});

test("a seat ranks the others, each once, in a shuffle of its own", () => {
  const seats = [..."abcdefgh"];
  expect(shuffledFor("a", seats, "x").toSorted()).toEqual(seats.slice(1));
  expect(shuffledFor("a", seats, "x")).not.toEqual(shuffledFor("a", seats, "y"));
  expect(readOrder("b > a", ["one", "two"])).toEqual(["two", "one"]);
  for (const vote of ["a", "a > a", "a > c", undefined]) expect(readOrder(vote, ["one", "two"])).toBeUndefined();
});

test("a Borda count orders the answers, and concordance falls with disagreement", () => {
  const seats = [..."abcd"];
  const agreed = seats.map((reader) => seats.filter((seat) => seat !== reader));
  expect(borda(agreed, seats)).toMatchObject({ ranking: seats.map((seat) => ({ seat })), concordance: 1 });
  expect(borda(agreed.with(0, [..."dcb"]), seats).concordance).toBe(0.5);
});
