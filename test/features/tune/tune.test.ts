import { expect, test } from "vitest";
import { loadConfig } from "../../../src/config/load.ts";
import { addNote, list } from "../../../src/features/memory/manage.ts";
import { pickRun } from "../../../src/features/runs/show.ts";
import { rollBack, tune } from "../../../src/features/tune/tune.ts";
import { openProject } from "../../../src/run/project.ts";
import { recordRun } from "../../../src/run/record.ts";
import { runTask } from "../../../src/run/run.ts";
import { callerIn } from "../../support/in-process.ts";
import { call, say, write } from "../../support/model.ts";
import { world } from "../../support/world.ts";

const CONFIG = 'test = "grep -q on lamp.txt"\n[sandbox]\nbackend = "none"\n[memory]\nsuccesses = true\n';
const giveUp = call("finish", { summary: "No.", blocked: true });

/** A user with a verified run and `copies` of it under other tasks, whose author gives up when it is told to hurry. */
async function history(copies = 0) {
  const author = ({ text, body }) =>
    text.includes("Hurry") ? giveUp : body.messages.length > 2 ? say("Done.") : write("lamp.txt", "on\n");
  const w = await world({ "lamp.txt": "off\n" }, { author });
  w.configure(CONFIG);
  const caller = callerIn(w);
  const project = await openProject(caller);
  const job = { plan: "never", target: [], editTests: [], apply: false };
  const { status, reason, trees, tests } = await runTask(project, caller, { ...job, task: "Light the lamp." });
  for (let at = 0; at < copies; at++) {
    await recordRun(project, caller, { kind: "run", task: `Light lamp ${at}.` }, async ({ emit }) => {
      emit({ type: "tree", role: "start", tree: trees.start });
      return { status, reason, trees, tests };
    });
  }
  const attempt = (changes, promote = false) => tune(caller, { changes, promote, sample: 20, flags: {} });
  return { w, caller, attempt };
}

test("a replay starts where the run did, is not told its lessons, and leaves no trace", async () => {
  const { w, caller, attempt } = await history();
  const { id } = await pickRun(caller);
  await addNote(caller, "The lamp is brass.");
  const entries = await list(caller);
  expect(entries.map(({ text }) => text).join()).toContain("Changing lamp.txt");
  w.write({ "lamp.txt": "on, by hand\n" });

  const asked = w.model.asked("author").length;
  const { comparison, promoted } = await attempt(["prompt=Hurry up, a=b."]);
  expect({ promoted, ...comparison }).toMatchObject({
    promoted: false,
    current: { solved: 1 },
    candidate: { solved: 0 },
  });
  expect(comparison.current.tokens).toBeGreaterThan(comparison.candidate.tokens);
  const { text } = w.model.asked("author")[asked];
  expect(text).toContain("The lamp is brass.");
  expect(text).not.toContain("Changing lamp.txt");
  expect(w.model.asked("author").at(-1).text).toContain("Hurry up, a=b.");
  expect([await list(caller), w.read("lamp.txt"), (await pickRun(caller)).id]).toEqual([entries, "on, by hand\n", id]);

  expect(await attempt(["attempts=2"], true)).toMatchObject({
    promoted: false,
    reason: expect.stringMatching(/Too few/),
  });
  await expect(attempt(["attempts=many"])).rejects.toThrow(/attempts/);
  await expect(attempt(["rounds=99"])).rejects.toThrow(/only tighten/);
  await expect(attempt(["lanes.reviewer.model=x"])).rejects.toThrow(/cannot be tuned/);
});

test("a candidate that is no worse on the held-out runs is promoted, until it is rolled back", async () => {
  const { w, caller, attempt } = await history(19);
  w.configure(`${CONFIG}limit = 0\n`);
  expect((await attempt(["prompt=Take care."], true)).promoted).toBe(true);
  expect(loadConfig(w.repo).config.instructions).toBe("Take care.");
  await rollBack(caller);
  expect(loadConfig(w.repo).config.instructions).toBeUndefined();
  await expect(rollBack(caller)).rejects.toThrow(/nothing to roll back/);
});
