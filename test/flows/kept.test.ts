import path from "node:path";
import { expect, test } from "vitest";
import { edit, hang } from "../support/model.ts";
import { BUG, clock, fixClock, fixedTime, TASK } from "../support/projects.ts";
import { world } from "../support/world.ts";

test("a change can be undone and applied again, but never over the user's edit", async () => {
  const w = await world(clock, { author: [fixClock] });
  const { id } = (await w.run(TASK)).json;
  expect((await w.pawl("apply", id.slice(-4), "--undo")).code).toBe(0);
  expect([w.git("status", "--short"), (await w.pawl("show")).json.applied]).toEqual(["", false]);

  w.write({ "src/time.js": "mine\n" });
  expect([(await w.pawl("apply")).code, w.read("src/time.js")]).toEqual([3, "mine\n"]);
  w.git("checkout", ".");
  expect([(await w.pawl("apply")).code, w.read("src/time.js")]).toEqual([0, fixedTime]);
  expect((await w.pawl("verify", "--rerun")).json.checks.map((check) => `${check.name} ${check.result}`)).toEqual([
    "receipt ok",
    "trees ok",
    "tests ok",
  ]);
});

test("an altered receipt or log is noticed, and its change is not applied", async () => {
  const w = await world(clock, { author: [edit("src/time.js", BUG, "return 1;")] });
  const { receipt } = (await w.pawl("run", "--max-rounds", "1")).json;
  expect([(await w.pawl("verify")).code, (await w.pawl("verify", "--rerun")).code]).toEqual([0, 1]);
  for (const file of [receipt, path.join(path.dirname(receipt), "events.jsonl")]) {
    const text = w.read(file);
    w.write({ [file]: text.replace('"failed"', '"verified"') });
    expect([(await w.pawl("verify")).code, (await w.pawl("apply")).code]).toEqual([1, 2]);
    w.write({ [file]: text });
  }
});

test("a run that was killed is shown as dead, and its last attempt can be taken", async () => {
  const w = await world(clock, { author: [fixClock], reviewer: () => running.child.kill("SIGKILL") && hang() });
  const running = w.run(TASK);
  await running;
  expect((await w.pawl("show")).json.status).toBe("died");
  await w.pawl("apply");
  expect(w.read("src/time.js")).toBe(fixedTime);
});

test("clean spares young runs and changes that were never applied", async () => {
  const w = await world(clock, { author: [fixClock, fixClock] });
  const waiting = (await w.pawl("run", "--no-apply")).json.id;
  const applied = (await w.pawl("run")).json.id;
  expect((await w.pawl("clean")).json.removed).toEqual([]);
  expect((await w.pawl("clean", "--older-than", "0")).json).toEqual({ removed: [applied], waiting: [waiting] });
  expect((await w.pawl("verify", waiting)).code).toBe(0);
  expect((await w.pawl("clean", "--all")).json.removed).toEqual([waiting]);
  expect((await w.pawl("show", waiting)).json.reason).toMatch(/no run/);
});
