import { expect, test } from "vitest";
import { debate } from "../../src/review/debate.ts";

/** A speaker that casts these votes in turn; "-" fails. */
function speaker(name, votes, stance) {
  const heard = [];
  async function say(text) {
    const vote = votes[heard.push(text) - 1];
    if (vote === "-") throw new Error("down");
    return `Reason ${heard.length} of ${name}\nVERDICT: ${vote}`;
  }
  return { name, stance, heard, say };
}

const motion = { question: "Ship it?", wantsVote: true, rounds: 3, quorum: 2, isOutOfBudget: () => false };

test.each([
  ["converged", 2, "yy", "ny"],
  ["stalled", 2, "yyy", "nnn"],
  ["unresolved", 3, "yny", "nyn"],
  ["quorum_lost", 2, "yy", "n-"],
])("a debate ends %s after %i rounds", async (ending, rounds, one, other) => {
  const held = await debate([speaker("a", one), speaker("b", other)], motion);
  expect([held.ending, held.rounds.length]).toEqual([ending, rounds]);
});

test("a spent budget ends it with the answers that are in", async () => {
  const held = await debate([speaker("a", "y"), speaker("b", "-")], { ...motion, isOutOfBudget: () => true });
  expect([held.ending, held.rounds[0][0].vote]).toEqual(["out_of_budget", "y"]);
});

test("the first answer is blind; later a seat hears only what is new, and its stance again", async () => {
  const [a, b] = [speaker("a", "yny", "Doubt everything."), speaker("b", "nyn")];
  await debate([a, b], motion);
  expect(a.heard[0]).not.toContain("Reason");
  expect(a.heard[2].match(/Reason \d of \w|Ship it/g)).toEqual(["Reason 2 of b"]);
  for (const text of a.heard) expect(text).toContain("Doubt everything.");
});
