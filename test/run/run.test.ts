import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { all, call, edit, hang, say, write } from "../support/model.ts";
import { BUG, bareClock, clock, FIX, fixClock, fixedTime, greenClock, nodeTests, TASK } from "../support/projects.ts";
import { world } from "../support/world.ts";

const wrong = (factor) => write("src/time.js", clock["src/time.js"].replace("* 6", `* ${factor}`));
const withBroken = { ...clock, "test/zone.test.js": nodeTests("", { "zone service answers": 'assert.fail("down");' }) };

test("a fix is proved, applied and receipted without its code or its task", async () => {
  const w = await world({ ...bareClock, "AGENTS.md": "\uFEFFNever use tabs.\r\n" }, { author: [fixClock] });
  const { code, json } = await w.run(TASK);
  expect([code, json.status, json.proof.kind, w.read("src/time.js")]).toEqual([
    0,
    "verified",
    "starting-test",
    fixedTime,
  ]);
  expect(w.model.asked("author")[0].text).toMatch(/Never use tabs\..*minutes \* 6;.*seconds converts minutes.*420/s);
  const receipt = w.read(json.receipt);
  expect(JSON.parse(receipt).models.map((model) => model.lane)).toEqual(["author", "reviewer"]);
  for (const text of [FIX, TASK]) expect(receipt).not.toContain(text);
});

test("with no task and nothing failing, no model is asked", async () => {
  const w = await world(greenClock);
  const { code, json } = await w.pawl("run");
  expect([code, json.status, w.model.requests.length]).toEqual([0, "unchanged", 0]);
});

test.each([
  ["no tests", { "a.txt": "" }, [], /No test command/],
  ["a command that is missing", clock, ["--test", "no-such-runner"], /could not start/],
  ["a target that is missing", clock, ["--target", "nothing-like-it"], /No test matches.*seconds converts/],
  [
    "self-review where it is forbidden",
    clock,
    ["--review-model", "qwen2.5-coder", "--require-independent-review"],
    /"self"/,
  ],
])("%s is an error before any model is asked", async (_, files, flags, reason) => {
  const w = await world(files);
  const { code, json } = await w.pawl("run", ...flags);
  expect([code, json.status, w.model.requests.length]).toEqual([2, "error", 0]);
  expect(json.reason).toMatch(reason);
});

test.each([
  ["--target", {}, ["--target", "test/time.test.js"]],
  ["known_failing", { "pawl.toml": 'known_failing = ["test/zone.test.js"]' }, []],
])("%s leaves an unrelated failure out", async (_, files, flags) => {
  const w = await world({ ...withBroken, ...files }, { author: [fixClock] });
  expect((await w.run(TASK, ...flags)).json.status).toBe("verified");
});

test("the planner picks the targets, and its steps reach the author", async () => {
  const w = await world(withBroken, { author: [fixClock], planner: [say({ targets: [1], steps: ["Use sixty."] })] });
  w.env.PAWL_PLAN_MODEL = "planner";
  const { json } = await w.pawl("run", "Minutes convert wrongly.");
  expect([json.status, json.tests.targets.length]).toEqual(["verified", 1]);
  expect(w.model.asked("author")[0].text).toContain("Use sixty.");
});

test("without a usable plan every failure is a target", async () => {
  const w = await world(withBroken, { author: [fixClock], planner: () => say("Sure!") });
  w.env.PAWL_PLAN_MODEL = "planner";
  const { json, stderr } = await w.pawl("run", "--plan", "always", "--max-rounds", "1");
  expect([json.status, json.tests.targets.length]).toEqual(["failed", 2]);
  expect(stderr).toContain("no usable plan");
});

test("the last allowed round can succeed, and one fewer fails", async () => {
  for (const [rounds, status] of [
    ["2", "verified"],
    ["1", "failed"],
  ]) {
    const w = await world(clock, { author: [wrong(7), wrong(60)] });
    expect((await w.pawl("run", "--max-rounds", rounds)).json.status).toBe(status);
  }
});

test("an author that goes back and forth gets a fresh start, and then is stopped", async () => {
  let turn = 0;
  const w = await world(clock, { author: () => wrong(7 + (turn++ % 2)) });
  const { json } = await w.pawl("run");
  expect(json.reason).toMatch(/^Stuck/);
  expect(w.model.asked("author").filter(({ body }) => body.messages.length === 2)).toHaveLength(2);
});

test("the best attempt is kept, not the last", async () => {
  const files = { ...clock, "src/time.js": clock["src/time.js"].replace('"0"', '" "') };
  const w = await world(files, { author: [fixClock, edit("src/time.js", FIX, "return 0;")] });
  await w.pawl("run", "--max-rounds", "2");
  expect((await w.pawl("show", "--diff")).json.diff).toContain(`+  ${FIX}`);
});

test("a stuck lane hands over to a stronger one", async () => {
  const w = await world(clock, { strong: [fixClock] });
  w.configure('[lanes.author]\nescalate = "strong"\n[lanes.strong]\nmodel = "strong"');
  const { json } = await w.pawl("run");
  expect([json.status, json.models.map((model) => model.lane)]).toEqual(["verified", ["author", "strong", "reviewer"]]);
});

test("attempts share their first request, and the gates choose", async () => {
  const w = await world(clock, { author: [wrong(7), wrong(8), wrong(60)] });
  const { json } = await w.pawl("run", "--attempts", "3", "--max-rounds", "1");
  const bodies = w.model.asked("author").map(({ body }) => body);
  expect([json.status, w.read("src/time.js")]).toEqual(["verified", fixedTime]);
  expect(new Set(bodies.map((body) => JSON.stringify(body.messages))).size).toBe(1);
  expect(new Set(bodies.map((body) => body.seed)).size).toBe(3);
});

test("attempts run at once where the server has slots, and the first to be verified ends the rest", async () => {
  const w = await world(clock, { author: [hang, fixClock] });
  w.configure("[lanes.author]\nslots = 2");
  expect((await w.pawl("run", "--attempts", "2")).json.status).toBe("verified");
});

test("what the user said to a run is told again after a fresh start", async () => {
  const steer = async () => {
    const { runs } = (await w.pawl("ps")).json;
    await w.pawl("send", runs[0].id, "Mind the leap second.");
  };
  const w = await world(clock, { author: [steer] });
  await w.pawl("run");
  const fresh = w.model.asked("author").findLast(({ body }) => body.messages.every(({ role }) => role !== "assistant"));
  expect(fresh.text).toContain("Mind the leap second.");
});

test("an interrupt keeps the attempt", async () => {
  const interrupt = () => running.child.kill("SIGINT") && hang();
  const w = await world(clock, { author: [fixClock, interrupt] });
  const running = w.run(TASK);
  const { code, json } = await running;
  expect([code, json.status, json.files, w.read("src/time.js")]).toEqual([
    130,
    "stopped",
    ["src/time.js"],
    clock["src/time.js"],
  ]);
  await w.pawl("apply");
  expect(w.read("src/time.js")).toBe(fixedTime);
});

test.each([
  ["--max-turns", "1"],
  ["--max-tokens", "50"],
  ["--max-cost", "0.0001"],
])("%s ends the run and says so", async (flag, value) => {
  const w = await world(clock, { author: [call("read", { path: "package.json" }), fixClock] });
  w.configure("[lanes.author]\nprice = { input = 3, output = 15 }");
  const { code, json } = await w.run(TASK, flag, value);
  expect([code, json.status]).toEqual([1, "failed"]);
  expect(json.reason).toContain(flag);
});

test("--max-seconds ends a request that hangs", async () => {
  const w = await world(clock, { author: hang });
  expect((await w.run(TASK, "--max-seconds", "1.5")).json.reason).toContain("--max-seconds");
});

test("--no-apply keeps a verified change, and succeeds", async () => {
  const w = await world(clock, { author: [fixClock] });
  const { code, json } = await w.run(TASK, "--no-apply");
  expect([code, json.applied, w.read("src/time.js")]).toEqual([0, false, clock["src/time.js"]]);
});

test("a verified change to pawl.toml waits for the user", async () => {
  const w = await world(bareClock, { author: [all(fixClock, write("pawl.toml", "scope = []\n"))] });
  const { code, json } = await w.run(TASK);
  expect([code, json.status, json.applied, w.exists("pawl.toml")]).toEqual([3, "verified", false, false]);
});

test("--commit commits the change and none of the user's work", async () => {
  const w = await world(clock, { author: [fixClock] });
  w.write({ "mine.txt": "staged\n" });
  w.git("add", "mine.txt");
  const { json } = await w.run(TASK, "--commit");
  expect(w.git("show", "--name-only", "--format=%H %s")).toBe(`${json.commit} ${TASK.slice(0, -1)}\n\nsrc/time.js\n`);
  expect(w.git("status", "--short")).toBe("A  mine.txt\n");
});

test("--commit refuses a file that also holds the user's work", async () => {
  const w = await world(clock, { author: [fixClock] });
  w.write({ "src/time.js": `// mine\n${clock["src/time.js"]}` });
  const { code } = await w.run(TASK, "--commit");
  expect([code, w.git("rev-list", "--count", "HEAD")]).toEqual([3, "1\n"]);
});

test("it works in a folder that is no repository", async () => {
  const w = await world(clock, { author: [edit("src/time.js", BUG, FIX)] });
  fs.rmSync(path.join(w.repo, ".git"), { recursive: true });
  expect((await w.pawl("run")).json.applied).toBe(true);
  expect(w.exists(".git")).toBe(false);
});

test("--scope is read from where the user stands", async () => {
  const w = await world(clock, { author: [fixClock] });
  const { json } = await w.cli(["run", "--scope", ".", "--json"], { cwd: path.join(w.repo, "src") });
  expect([json.status, json.gates[0].detail]).toEqual(["verified", "within src"]);
});
