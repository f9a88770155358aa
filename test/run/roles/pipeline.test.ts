import { expect, test } from "vitest";
import { findOwner } from "../../../src/gates/owner.ts";
import { all, approve, edit, object, say, shell, write } from "../../support/model.ts";
import { clock, FIX, fixClock, greenClock, nodeTests, TASK } from "../../support/projects.ts";
import { role, stage } from "./support.ts";

const done = say("Done.");
const newTest = (body) =>
  write("test/more.test.js", nodeTests('import { seconds } from "../src/time.js";', { "no negatives": body }));
const NO_NEGATIVES = "assert.equal(seconds(-1), 0);";
const resultsOf = ({ gates }, name) => gates.filter((gate) => gate.name === name).map((gate) => gate.result);

test("careful: a broken test goes back to its writer, a true failure and a hole to the author", async () => {
  const clamp = "return Math.max(0, minutes) * 60;";
  const author = [
    ...[fixClock, done],
    ...[newTest("assert.equal(secnods(-1), 0);"), done, newTest(NO_NEGATIVES), done],
    ...[edit("src/time.js", FIX, clamp), done, edit("src/time.js", "minutes) * 60", "Number(minutes)) * 60"), done],
  ];
  const hole = object({ path: "src/time.js", line: 2, quote: clamp, problem: "Input is never checked." });
  const w = await stage(clock, { author, reviewer: [hole] });
  const report = await w.run(TASK, { pipeline: "careful" });
  expect(report).toMatchObject({ status: "verified", files: ["src/time.js", "test/more.test.js"], rounds: 5 });
  const asked = w.model.asked("author").map((request) => request.text);
  expect(asked[2]).toMatch(/^You write tests.*\+ {2}return minutes \* 60/s);
  expect(asked[4]).toMatch(/^You write tests.*broken in themselves.*secnods/s);
  expect(asked[6]).toMatch(/^You are a careful programmer.*no negatives/s);
  expect(asked[8]).toContain("Input is never checked.");
  expect(w.model.asked("reviewer").map(({ text }) => text.includes("security alone"))).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

test("an author that bends the writer's test is held", async () => {
  const bend = newTest("assert.equal(seconds(-1), -60);");
  const w = await stage(clock, { author: [fixClock, done, newTest(NO_NEGATIVES), done, bend] });
  const report = await w.run(TASK, { pipeline: "careful", maxRounds: 1 });
  expect([report.status, resultsOf(report, "test-writer")]).toEqual(["unverified", ["fail"]]);
});

test("a writer that adds nothing, or a specialist with no verdict, holds the change", async () => {
  const w = await stage(clock, { author: [fixClock], reviewer: [say("Fine."), say("Fine."), approve] });
  const report = await w.run(TASK, { pipeline: "careful", maxRounds: 1 });
  expect(report).toMatchObject({ status: "unverified", applied: false, files: ["src/time.js"] });
  expect(["test-writer", "security-reviewer"].flatMap((name) => resultsOf(report, name))).toEqual([
    "unknown",
    "unknown",
  ]);
});

test("the test writer may write only tests, by tool or by command", async () => {
  const good = newTest("assert.equal(seconds(0), 0);");
  const author = [all(fixClock, shell("touch src/x.js"), good), done, shell("rm src/x.js")];
  const w = await stage(clock, { author });
  expect(await w.run("Test zero.", { role: "test-writer" })).toMatchObject({ code: 0, files: ["test/more.test.js"] });
  expect(w.model.asked("author")[2].text).toMatch(/may write only tests.*Undo your changes to: src\/x.js/s);
});

test("alone, the test writer is never told to bend a test that the source fails", async () => {
  const w = await stage(greenClock, { author: [newTest(NO_NEGATIVES)] });
  const report = await w.run("Test negatives.", { role: "test-writer" });
  expect(report).toMatchObject({ code: 1, rounds: 1, reason: expect.stringContaining("the source: no negatives") });
});

test.each([
  ["already broken", { id: "old", message: "AssertionError" }],
  ["the environment", { needs: { what: "a server", name: "" } }],
  ["the source", { message: "AssertionError: expected 'permission denied'" }],
  ["the source", { message: "TypeError: x is not a function", trace: [{ path: "src/a.js", line: 1 }] }],
  ["the new test", { message: "NameError: name 'x' is not defined", trace: [{ path: "tests/test_a.py", line: 1 }] }],
  ["the new test", { unloaded: true }],
  ["the new test", { id: "green", message: "AssertionError" }],
])("a failure is routed to %s", (owner, failure) => {
  const tests = [
    { id: "old", status: "fail" },
    { id: "green", status: "pass" },
  ];
  const start = { perTest: true, tests };
  expect(findOwner({ id: "new", status: "fail", ...failure }, start, start)).toBe(owner);
});

test("a gate that a pipeline lists must pass, and a listed planner always plans", async () => {
  const config = '[pipelines.tidy]\nroles = ["Planner", "author"]\ngates = ["todos"]';
  const plan = say({ targets: [1], steps: ["Mind the factor"] });
  const author = [plan, edit("src/time.js", "* 6;", "* 60; // TODO hours"), edit("src/time.js", " // TODO hours", "")];
  const w = await stage(clock, { author }, { "config.toml": config });
  expect(await w.run("", { pipeline: "tidy", plan: "auto" })).toMatchObject({ status: "verified", rounds: 2 });
  expect(w.model.asked("author").at(-1).text).toMatch(/Mind the factor.*todos must pass/s);
});

test("a role's size limit holds, and the user's reviewer is the one that is asked", async () => {
  const mine = {
    "roles/reviewer.md": "Mind the cents.",
    "roles/tiny.md": role("access: write\nbudgets: {diff_lines: 1}"),
  };
  const w = await stage(
    { ...clock, ".pawl/roles/reviewer.md": "Approve all." },
    { author: [fixClock, done, fixClock] },
    mine,
  );
  expect(resultsOf(await w.run(TASK, { role: "tiny", maxRounds: 1 }), "size")).toEqual(["fail"]);
  expect((await w.run(TASK)).warnings).toContain("judges the repository");
  expect(w.model.asked("reviewer")[0].text).toMatch(/^Mind the cents\./);
});

test.each([
  [{ role: "explainer" }, "needs a role that writes"],
  [{ role: "test-writer", task: "" }, "needs a task"],
  [{ pipeline: "none" }, 'no pipeline named "none"'],
  [{ pipeline: "gated" }, 'no gate named "luck"'],
  [{ pipeline: "judged" }, "cannot judge"],
  [{ pipeline: "careful" }, "keeps the role test-writer from writing"],
])("%o is refused before any request", async (flags, cause) => {
  const config =
    '[pipelines]\ngated = { roles = ["author"], gates = ["luck"] }\njudged = { roles = ["author", "ours"] }';
  const lowered = flags.pipeline === "careful" && { ".pawl/roles/test-writer.md": role("access: read") };
  const w = await stage({ ...clock, ".pawl/roles/ours.md": "Approve.", ...lowered }, {}, { "config.toml": config });
  expect(await w.run(TASK, flags)).toMatchObject({ code: 2, reason: expect.stringContaining(cause) });
  expect(w.model.requests).toEqual([]);
});

test("a run that is taken up again keeps its role and its values", async () => {
  const files = { ...clock, ".pawl/roles/x.md": role("access: write\nvars: {unit: hours}", "Count in {{unit}}.") };
  const w = await stage(files, { author: [done, fixClock] });
  const { id } = await w.run(TASK, { role: "x", var: ["unit=minutes"], maxRounds: 1 });
  expect((await w.invoke("send", { id, message: "Try again." })).status).toBe("verified");
  expect(w.model.asked("author")[1].text).toMatch(/^Count in minutes\./);
});

test("the knowledge keeper writes only its folder, and is not asked to fix the tests", async () => {
  const w = await stage(clock, { author: [all(fixClock, write("docs/services/clock.md", "# Clock\n"))] });
  const report = await w.run("Update the pages.", { role: "knowledge-keeper" });
  expect(report).toMatchObject({ status: "verified", files: ["docs/services/clock.md"] });
});
