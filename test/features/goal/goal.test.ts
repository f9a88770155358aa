import fs from "node:fs";
import { expect, test } from "vitest";
import { configSchema } from "../../../src/config/schema.ts";
import { scaleBudgets } from "../../../src/features/goal/goal.ts";
import { all, hang, object, say, write } from "../../support/model.ts";
import { world } from "../../support/world.ts";
import * as support from "./support.ts";

const { author, broken, finishing, giveUp, latch, mend, PACKAGE, source, statuses, task, taskFile, testOf } = support;
const asked = (w, name) => w.model.asked("author").filter(({ text }) => text.includes(`Task: Mend ${name}`));

test("a bad plan is sent back; a good one is saved and drawn, with no command and no write of the planner's", async () => {
  const good = [{ ...task("a"), test: "true", targets: ["no such test", "a doubles"] }, task("b", "a")];
  const planner = [write("src/a.js", "x"), say({ tasks: [task("a", "nowhere")] }), say({ tasks: good })];
  const w = await world(broken("a", "b"), { planner, author: author() });
  w.env.PAWL_PLAN_MODEL = "planner";
  const planned = await w.pawl("goal", "Double everything.", "--plan-only");
  expect(w.model.asked("planner")[2].text).toContain('needs "nowhere"');
  expect(w.model.asked("planner")[0].body.tools.map((tool) => tool.function.name)).not.toContain("write");
  expect(JSON.parse(w.read(planned.json.plan)).tasks[0]).toEqual({ ...task("a"), targets: ["a doubles"] });
  expect([planned.code, planned.json.drawing.mermaid, w.model.asked("author")]).toEqual([
    0,
    expect.stringContaining("t1 --> t2"),
    [],
  ]);

  const done = await w.pawl("send", planned.json.id);
  expect([done.code, statuses(done)]).toEqual([0, { a: "verified", b: "verified" }]);
  expect(asked(w, "b")[0].text).toContain("- Mend a. (src/a.js)");
  expect([w.read("src/a.js"), w.read("src/b.js")]).toEqual([source(2), source(2)]);
  expect((await w.pawl("verify", done.json.id)).json.valid).toBe(true);
});

test("a design reaches the planner only once it is approved", async () => {
  const w = await world(
    { ...broken("a"), "design.md": "# Doubling\n\nIt doubles.\n" },
    { planner: [say({ tasks: [task("a")] })] },
  );
  w.env.PAWL_PLAN_MODEL = "planner";
  const plan = () => w.pawl("goal", "--spec", "design.md", "--plan-only");
  expect([(await plan()).code, w.model.requests]).toEqual([1, []]);
  await w.pawl("spec", "review", "design.md");
  await w.pawl("spec", "approve", "design.md");
  expect([(await plan()).code, w.model.asked("planner")[0]?.text]).toEqual([0, expect.stringContaining("It doubles.")]);
});

test("a planner that writes no graph is asked for a list", async () => {
  const w = await world({}, { planner: [say("Sure."), say("Code."), say({ steps: ["One.", "Two.", "One."] })] });
  w.env.PAWL_PLAN_MODEL = "planner";
  const { json } = await w.pawl("goal", "Count.", "--plan-only");
  expect(json.tasks).toMatchObject([
    { task: "One.", needs: [] },
    { task: "Two.", needs: ["1"] },
  ]);
});

test("a plan that stays cyclic is refused", async () => {
  const w = await world(broken("a"), { planner: () => say({ tasks: [task("a", "a")] }) });
  w.env.PAWL_PLAN_MODEL = "planner";
  const { code, json } = await w.pawl("goal", "Double.");
  expect([code, json.reason, w.model.requests.length]).toEqual([2, expect.stringContaining("cycle: a needs a"), 2]);
});

test("an unfinished goal keeps its good parts on a branch, and is continued without redoing them", async () => {
  const steps = { b: giveUp };
  const w = await world(broken("a", "b", "c"), { author: author(steps) });
  const failed = await w.pawl("goal", "--tasks", taskFile(w, [task("b"), task("c", "b"), task("a")]));
  expect([failed.code, statuses(failed)]).toEqual([3, { a: "verified", b: "waiting", c: "skipped" }]);
  expect(w.git("log", "--format=%s", `main..${failed.json.branch}`)).toBe("Mend a\n");
  expect(w.git("status", "--porcelain")).toBe("");
  expect((await w.cli(["show"])).stdout).toMatch(
    /skipped +Mend c.\nverified +Mend a.\n\nwaiting +Mend b.\n +I cannot.\n +Answer it: pawl send/,
  );

  delete steps.b;
  w.write({ "notes.txt": "mine" });
  await w.pawl("clean", "--older-than", "0");
  const resumed = await w.pawl("send", failed.json.id, "Try harder.");
  expect([resumed.code, asked(w, "a").length, w.read("notes.txt")]).toEqual([0, 1, "mine"]);
  expect(asked(w, "b")[1].text).toContain("Try harder.");
  expect(resumed.json.files).toEqual(["src/a.js", "src/b.js", "src/c.js"]);
});

test("a conflict is redone on the merged tree, and a fault of the whole is repaired", async () => {
  const both = latch();
  let begun = 0;
  const step = (name) => async () => {
    if (++begun === 2) both.open();
    const isRedo = begun > 2;
    await both;
    return all(write("NEWS", isRedo ? "a and b\n" : `${name}\n`), write(`${name}.txt`, "x\n".repeat(6)), mend(name));
  };
  const whole = finishing(write("a.txt", "x\n"), write("b.txt", "x\n"));
  const w = await world(broken("a", "b"), { author: author({ a: step("a"), b: step("b"), whole }) });
  w.configure("jobs = 2\n[budgets]\ndiff_lines = 14");
  const { code, json } = await w.pawl("goal", "Double.", "--tasks", taskFile(w, [task("a"), task("b")]));
  expect([code, json.rounds, begun]).toEqual([0, 1, 3]);
  expect([w.read("NEWS"), w.read("a.txt")]).toEqual(["a and b\n", "x\n"]);
});

test("a task that lacks only proof lets the others go on; one that a reviewer opposes does not", async () => {
  const steps = { docs: finishing(write("README", "Hello\n")), b: finishing(write("b.txt", "doubtful words\n")) };
  const objection = object({ path: "b.txt", line: 1, quote: "doubtful words", problem: "It is wrong." });
  const reviewer = ({ text }) => (text.includes("doubtful words") ? objection : undefined);
  const w = await world(broken("a"), { author: author(steps), reviewer });
  delete w.env.PAWL_REVIEWER_MODEL;
  const unproven = await w.pawl("goal", "Double.", "--tasks", taskFile(w, [task("docs"), task("a", "docs")]));
  expect([unproven.code, statuses(unproven)]).toEqual([3, { docs: "unverified", a: "verified" }]);
  expect(w.git("log", "--format=%s", `main..${unproven.json.branch}`)).toBe("Mend a\nMend docs\n");
  expect(w.exists("README")).toBe(false);

  const opposed = await w.pawl("goal", "--tasks", taskFile(w, [task("b"), task("a", "b")]), "--max-rounds", "1");
  expect([opposed.code, statuses(opposed)]).toEqual([3, { b: "unverified", a: "skipped" }]);
});

test("a stuck task is split once, and judged whole", async () => {
  const planner = [say({ tasks: [task("a"), task("b", "a")] })];
  const w = await world(broken("a", "b"), { planner, author: author({ both: say("Done.") }) });
  w.env.PAWL_PLAN_MODEL = "planner";
  const { code, json } = await w.pawl("goal", "--tasks", taskFile(w, [{ ...task("both"), targets: ["test"] }]));
  expect([code, json.files, w.model.asked("planner").length]).toEqual([0, ["src/a.js", "src/b.js"], 1]);
});

test("one budget covers the goal, and a plan cannot widen the scope", async () => {
  const w = await world(broken("a", "b"), { author: author() });
  const spent = await w.pawl("goal", "--tasks", taskFile(w, [task("a"), task("b")]), "--max-turns", "2");
  expect([spent.code, statuses(spent), w.model.requests.length]).toEqual([1, { a: "verified", b: "skipped" }, 2]);
  expect(spent.json.reason).toContain("--max-turns");

  const wide = taskFile(w, [{ ...task("a"), scope: ["**", "src"] }]);
  const kept = await w.pawl("goal", "--tasks", wide, "--scope", "docs", "--max-turns", "2");
  expect([kept.code, kept.json.files]).toEqual([1, []]);
});

test("default budgets grow with the plan; those that the user set, and money, do not", () => {
  const config = configSchema.parse({ budgets: { tokens: 500 } });
  const budgets = scaleBudgets({ config, sources: new Map([["budgets.tokens", "the flags"]]) }, 39);
  expect(budgets).toEqual({ rounds: 12, turns: 4800, tokens: 500, cost: 5, seconds: 144_000, diff_lines: 80_000 });
});

test("in an empty folder, later tasks are held to the tests of earlier ones", async () => {
  const pair = (name) => [write(`src/${name}.js`, source(2)), write(`test/${name}.test.js`, testOf(name))];
  const careless = finishing(...pair("b"), write("src/a.js", source(5)));
  const steps = {
    a: finishing(write("package.json", PACKAGE["package.json"]), ...pair("a")),
    b: ({ text }) => (text.includes("20 !== 8") ? mend("a") : careless),
  };
  const w = await world({}, { author: author(steps) });
  fs.rmSync(`${w.repo}/.git`, { recursive: true });
  const { code } = await w.cli(["goal", "--tasks", "-", "--kind", "change"], {
    input: "\ufeff- [ ] Mend a.\r\n- [ ] Mend b.\r\n",
  });
  expect([code, asked(w, "b").length, w.read("src/a.js")]).toEqual([0, 2, source(2)]);
});

test("a goal that was killed is shown as dead, and resumed where it was", async () => {
  const reached = latch();
  const steps = { b: () => hang(reached.open()) };
  const w = await world(broken("a", "b"), { author: author(steps) });
  const going = w.pawl("goal", "--tasks", taskFile(w, [task("a"), task("b", "a")]));
  await reached;
  const [goal, child] = (await w.pawl("ps")).json.runs;
  expect([goal.status, child.parent]).toEqual(["running", goal.id]);
  going.child.kill("SIGKILL");
  await going;
  expect((await w.pawl("ps")).json.runs.map(({ status }) => status)).toEqual(["died"]);

  delete steps.b;
  const resumed = await w.pawl("send", goal.id);
  expect([resumed.code, asked(w, "a").length, (await w.pawl("ps")).json.runs]).toEqual([0, 1, []]);
});
