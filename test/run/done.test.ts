// How a run settles what "done" means, and holds the author to it.
import { expect, test } from "vitest";
import { all, call, edit, say, write } from "../support/model.ts";
import { clock, FIX, fixClock, fixedTime } from "../support/projects.ts";
import { world } from "../support/world.ts";

const green = { ...clock, "src/time.js": fixedTime };

test("the planner sees why a test fails, may read a file, and names the kind of task", async () => {
  const plan = say({ kind: "docs", targets: [], steps: [], changesTests: "update the tests" });
  const w = await world(clock, {
    planner: [call("read", { path: "package.json" }), plan],
    author: [write("README.md", "Time.\n")],
  });
  w.env.PAWL_PLAN_MODEL = "planner";
  const { json } = await w.pawl("run", "Describe the project.");
  expect([json.status, json.proof.kind]).toEqual(["verified", "no-code"]);
  const [first, second] = w.model.asked("planner");
  expect([/Expected values/.test(first.text), second.text.includes('"scripts"')]).toEqual([true, true]);
  const [{ text }] = w.model.asked("author");
  expect([text.includes("only documents and comments"), text.includes("may change the tests")]).toEqual([true, false]);
});

test("an author that brings no proof is asked for it once, and its account is kept", async () => {
  const w = await world(green, {
    author: [write("src/day.js", "export const HOURS = 24;\n"), say("It is only a constant.")],
  });
  const { json } = await w.run("Add the hours of a day.");
  expect([json.status, json.rounds, json.summary]).toEqual(["unverified", 2, "It is only a constant."]);
  expect(w.model.asked("author").at(-1).text).toContain("Nothing proves this change yet");
  expect(json.gates.find(({ name }) => name === "review").detail).toContain("pawl calibrate");
});

test("--until with no task makes its command pass, and refuses one that cannot run", async () => {
  const w = await world({ ...green, "a.txt": "OLD\n" }, { author: [edit("a.txt", "OLD", "new")] });
  expect((await w.pawl("run", "--until", "! grep OLD a.txt")).json.proof).toEqual({
    kind: "check",
    by: ["! grep OLD a.txt"],
  });
  expect((await w.pawl("run", "--until", "no-such-checker")).json.reason).toMatch(
    /--until cannot run.*no-such-checker/,
  );
});

test("with no task, an edit that the tests do not need is left out", async () => {
  const w = await world(
    { ...clock, "src/other.js": "export const limit = 1;\n" },
    { author: [all(fixClock, edit("src/other.js", "1", "2"))] },
  );
  const { json } = await w.pawl("run");
  expect([json.status, json.files, w.read("src/time.js").includes(FIX)]).toEqual(["verified", ["src/time.js"], true]);
});
