import { execFileSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { nearWorld } from "../../cli/support.ts";
import { lamp, lightLamp } from "../../support/lamp.ts";
import { all, hang, object, write } from "../../support/model.ts";

test("apply merges with the user's edits and says that it is untested, and an undo goes file by file", async () => {
  const w = await nearWorld({ ...lamp, list: "a\nb\nc\n" }, { author: [all(lightLamp, write("list", "A\nb\nc\n"))] });
  await w.pawl("run", "Light the lamp, and start the list with A.", "--plan", "never", "--no-apply");
  w.write({ list: "a\nb\nmine\n" });
  expect([(await w.plain("apply")).stdout, w.read("list")]).toEqual([
    expect.stringContaining("untested"),
    "A\nb\nmine\n",
  ]);
  w.write({ "lamp.txt": "mine\n" });
  const { code, json } = await w.pawl("apply", "--undo");
  expect([code, json.files, json.reason]).toEqual([3, ["list"], expect.stringContaining("lamp.txt")]);
  expect([w.read("list"), w.read("lamp.txt")]).toEqual(["a\nb\nmine\n", "mine\n"]);
});

test("a change can be undone and applied again, but never over the user's edit", async () => {
  const w = await nearWorld(lamp, { author: [all(lightLamp, write("dos.txt", "one\r\ntwo\r\n"))] });
  const { id } = (await w.pawl("run")).json;
  expect(await w.pawl("apply")).toMatchObject({
    code: 3,
    json: { reason: expect.stringContaining("applied already") },
  });
  expect((await w.pawl("apply", id.slice(-4).toUpperCase(), "--undo")).code).toBe(0);
  expect([w.git("status", "--short"), (await w.pawl("show")).json.applied]).toEqual(["", false]);

  w.write({ "lamp.txt": "mine\n" });
  expect([(await w.pawl("apply")).code, w.read("lamp.txt")]).toEqual([3, "mine\n"]);
  w.git("checkout", ".");
  expect([(await w.pawl("apply")).code, w.read("lamp.txt")]).toEqual([0, "on\n"]);
  const { checks } = (await w.pawl("verify", "--rerun")).json;
  expect(checks.map((check) => `${check.name} ${check.result}`)).toEqual(["receipt ok", "trees ok", "tests ok"]);

  // Its diff is a patch, line ends and all.
  execFileSync("git", ["apply", "--reverse"], {
    cwd: w.repo,
    env: w.env,
    input: (await w.plain("show", "--diff")).stdout,
  });
  expect(w.git("status", "--short")).toBe("");
});

test("an altered receipt or log is noticed, and its change is not applied", async () => {
  const w = await nearWorld(lamp, { author: [write("lamp.txt", "dim\n")] });
  const { receipt } = (await w.pawl("run", "--max-rounds", "1")).json;
  expect([(await w.pawl("verify")).code, (await w.pawl("verify", "--rerun")).code]).toEqual([0, 1]);
  for (const file of [receipt, path.join(path.dirname(receipt), "events.jsonl")]) {
    const text = w.read(file);
    w.write({ [file]: text.replace('"failed"', '"verified"') });
    expect([(await w.pawl("verify")).code, (await w.pawl("apply")).code]).toEqual([1, 2]);
    w.write({ [file]: text });
  }
});

test("show tells what a reviewer objected to", async () => {
  const reviewer = () =>
    object({ path: "lamp.txt", line: 1, quote: "shines at noon", problem: "Nobody needs it then." });
  const w = await nearWorld(lamp, { author: [write("lamp.txt", "on\nshines at noon\n")], reviewer });
  await w.pawl("run", "--max-rounds", "1");
  expect((await w.plain("show")).stdout).toMatch(/✗ review.*Nobody needs it then.*unverified/s);
});

test("a run that was killed is shown as dead, and its last attempt can be taken", async () => {
  const w = await nearWorld(lamp, { author: [lightLamp], reviewer: () => running.child.kill("SIGKILL") && hang() });
  const running = w.cli(["run"]);
  await running;
  expect((await w.pawl("show")).json.status).toBe("died");
  await w.pawl("apply");
  expect(w.read("lamp.txt")).toBe("on\n");
});

test("clean spares young runs and changes that were never applied", async () => {
  const w = await nearWorld(lamp, { author: [lightLamp, lightLamp] });
  const waiting = (await w.pawl("run", "--no-apply")).json.id;
  const applied = (await w.pawl("run")).json.id;
  expect((await w.pawl("clean")).json.removed).toEqual([]);
  expect((await w.pawl("clean", "--older-than", "0")).json).toEqual({ removed: [applied], waiting: [waiting] });
  expect((await w.pawl("verify", waiting)).code).toBe(0);
  expect((await w.pawl("clean", "--all")).json.removed).toEqual([waiting]);
  expect((await w.pawl("show", waiting)).json.reason).toMatch(/no run/);
});
