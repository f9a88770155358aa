import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { shellQuote } from "../../../src/core/text.ts";
import { stopRun } from "../../../src/features/background/stop.ts";
import { nearWorld } from "../../cli/support.ts";
import { lamp, lightLamp } from "../../support/lamp.ts";
import { approve, hang, say, shell, write } from "../../support/model.ts";
import { needs } from "../../support/toolchains.ts";
import { CLI } from "../../support/world.ts";
import { finishing, giveUp, latch } from "../goal/support.ts";

const PATIENCE = { timeout: 60_000, interval: 100 };
const TASK = "Light the lamp.";

async function detached(w, task = TASK) {
  const { json } = await w.cli(["run", "-", "--plan", "never", "--detach", "--json"], { input: task });
  onTestFinished(() => stopRun(json.id, 1000));
  return json.id;
}

test("a detached run is steered, followed, reported to on_end, and counted", async () => {
  const [asked, sent] = [latch(), latch()];
  const wrong = finishing(write("lamp.txt", "dim\n"));
  const author = [() => sent.then(() => say("Done."), asked.open()), wrong, finishing(write("lamp.txt", "on\n"))];
  const w = await nearWorld(lamp, { author });
  w.configure(`on_end = 'cat > "$HOME/$PAWL_RUN_STATUS.json"'\n[lanes.author]\nprice = { input = 1, output = 1 }`);
  const id = await detached(w);
  await asked;
  expect((await w.plain("show", id)).stdout).toMatch(/^running +code/);
  expect((await w.pawl("send", id, "Mind the padding.")).json).toEqual({ id, status: "running" });
  sent.open();

  const followed = await w.pawl("show", id, "--follow", "--events");
  expect([followed.code, followed.stderr]).toEqual([0, expect.stringContaining("heard: Mind the padding.")]);
  expect(followed.json.events.at(-1).type).toBe("ended");
  expect(w.model.asked("author")[1].text).toContain("Mind the padding.");
  await vi.waitFor(() => expect(JSON.parse(w.read(`${w.home}/verified.json`)).id).toBe(id), PATIENCE);

  const { json: stats } = await w.pawl("stats", "--here", "--days", "1");
  expect(stats).toMatchObject({ runs: 1, outcomes: { verified: 1 }, failingGates: { tests: 1 }, requests: 4 });
  expect(stats.models["qwen2.5-coder"]).toMatchObject({ requests: 3, outcomes: { verified: 1 } });
  expect([stats.roles.author.cost > 0, stats.roles.reviewer.runs]).toEqual([true, 0]);
  expect((await w.pawl("stats", "--days", "0.0000001")).json.runs).toBe(0);
});

test("what keeps a detached run from starting is an error of the launch", async () => {
  const w = await nearWorld(lamp);
  const noFile = await w.pawl("run", "--file", "missing.md", "--detach");
  expect([noFile.code, noFile.json.reason]).toEqual([2, expect.stringContaining("missing.md")]);
  w.model.close();
  const noServer = await w.pawl("run", TASK, "--detach");
  expect([noServer.code, noServer.json.reason]).toEqual([2, expect.stringContaining("127.0.0.1")]);
});

test("stop ends a run's commands too, even when its process does not answer", async () => {
  const marks = ["4242.1", "4242.2"].map((seconds) => `sleep ${seconds}${process.pid}`);
  const isSleeping = (mark) => spawnSync("pgrep", ["-xf", mark]).status === 0;
  const w = await nearWorld(lamp, { author: marks.map((mark) => shell(`${mark} & wait`)) });
  for (const [at, status] of ["stopped", "died"].entries()) {
    const id = await detached(w);
    await vi.waitFor(() => expect(isSleeping(marks[at])).toBe(true), PATIENCE);
    if (status === "died") process.kill((await w.pawl("show", id, "--events")).json.events[0].pid, "SIGSTOP");
    const stopped = status === "died" ? await stopRun(id, 300) : (await w.pawl("stop", id)).json;
    expect(stopped).toEqual({ id, status, wasRunning: true });
    await vi.waitFor(() => expect(isSleeping(marks[at])).toBe(false), PATIENCE);
    expect((await w.pawl("show", id, "--wait")).code).toBe(status === "died" ? 2 : 130);
  }
});

test("send goes on from a failed run's attempt with its flags, and acts on a message that came too late", async () => {
  const [reviewing, sent] = [latch(), latch()];
  const author = [write("note.txt", "kept\n"), giveUp, finishing(lightLamp), finishing(write("late.txt", "x\n"))];
  const w = await nearWorld(lamp, { author, reviewer: [() => sent.then(() => approve, reviewing.open())] });
  const failed = await w.pawl("run", TASK, "--plan", "never", "--scope", "*.txt", "--no-apply");
  const { json: second } = await w.pawl("send", failed.json.id, "Use sixty.", "--detach");
  await reviewing;
  expect((await w.pawl("send", failed.json.id)).json.reason).toContain(`${second.id} is continuing`);
  await w.pawl("send", second.id, "Add late.txt.");
  sent.open();
  const { json } = await w.pawl("show", second.id, "--wait");
  expect(json).toMatchObject({ status: "verified", applied: false, continues: failed.json.id });
  expect(json.reason).toContain("came too late");
  expect(w.model.asked("author")[2].text).toMatch(/Use sixty[\s\S]*Change only: \*\.txt/);

  const third = await w.pawl("send", second.id);
  expect([third.code, third.json.files]).toEqual([0, ["lamp.txt", "late.txt", "note.txt"]]);
  expect(w.model.asked("author")[3].text).toContain("Add late.txt.");
});

test("ps --watch opens and stops a run from its keys", async (context) => {
  needs(context, "script -qec true /dev/null");
  const w = await nearWorld(lamp, { author: [hang] });
  const id = await detached(w);
  const command = [process.execPath, CLI, "ps", "--watch"].map(shellQuote).join(" ");
  const terminal = spawn("script", ["-qec", command, "/dev/null"], { env: { ...w.env, TERM: "xterm" } });
  onTestFinished(() => terminal.kill());
  let shown = "";
  terminal.stdout.on("data", (chunk) => (shown += chunk));
  const steps = { "": `> ${id}`, d: "made no change", "\r": "Steer it", q: `> ${id}`, s: "y/n", y: `${id}: stopped` };
  for (const [key, words] of Object.entries(steps)) {
    shown = "";
    terminal.stdin.write(key);
    await vi.waitFor(() => expect(shown).toContain(words), PATIENCE);
  }
  terminal.stdin.write("q");
  expect(await once(terminal, "close")).toEqual([0, null]);
});
