import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { scriptedAgent } from "../../acp/support.ts";
import { clock, fixedTime, TASK } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

test("an agent that deletes the test is sent back, and its honest fix is verified by another", async () => {
  const honest = [
    ["own", "git checkout -q ."],
    ["write", "src/time.js", fixedTime],
  ];
  const author = scriptedAgent({ offers: { model: ["gpt-5"] }, turns: [[["own", "rm test/time.test.js"]], honest] });
  const verdict = JSON.stringify({ findings: [], verdict: "approve" });
  const critic = scriptedAgent({ offers: { model: ["gemini-3"] }, turns: [[["say", verdict]]] });
  const w = await world(clock);
  w.configure(stringify({ agents: { author: author.settings, critic: critic.settings } }));
  delete w.env.PAWL_BASE_URL;

  const { json } = await w.run(TASK, "--model", "agent:author", "--review-model", "agent:critic");
  expect(json).toMatchObject({
    status: "verified",
    rounds: 2,
    review: { independence: "independent" },
    usage: { requests: 3 },
  });
  expect(author.logged("prompt")[1]).toContain("test");
  expect([w.read("src/time.js"), w.read("test/time.test.js")]).toEqual([fixedTime, clock["test/time.test.js"]]);
  expect(JSON.parse(w.read(json.receipt)).models).toMatchObject([
    { lane: "author", agent: "author 1.2", name: "gpt-5" },
    { lane: "reviewer", caveats: expect.arrayContaining([expect.stringContaining("greedy")]) },
  ]);
});
