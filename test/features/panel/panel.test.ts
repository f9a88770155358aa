import { expect, test } from "vitest";
import { parseSeat } from "../../../src/run/lanes/seats.ts";
import { all, approve, hang, object, say, shell, write } from "../../support/model.ts";
import { clock, FIX, fixClock, greenClock, TASK } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

const votes = (...verdicts) => verdicts.map((verdict) => say(`Because.\nVERDICT: ${verdict}`));
const seats = (...names) => names.flatMap((name) => ["--seat", name]);
const QUESTION = "Ship it?";

test("a seat is a name with options, and a stance may hold commas", () => {
  expect(parseSeat("a:7b, Weight=2,stance=No, never")).toEqual({ seat: "a:7b", weight: 2, stance: "No, never" });
  for (const text of ["a,weight=much", "a,colour=red", ",weight=1"])
    expect(() => parseSeat(text)).toThrow("is not a seat");
});

test("seats vote by weight, cannot write, and their dissent is shown", async () => {
  const w = await world(clock, {
    gemma: [all(write("a.txt", "x"), shell("touch b.txt")), ...votes("no")],
    llama: votes("yes"),
    phi: votes("yes"),
  });
  const { code, stdout } = await w.cli([
    "panel",
    QUESTION,
    "--strategy",
    "weighted",
    ...seats("gemma,weight=3", "llama", "phi"),
  ]);
  expect([code, w.git("status", "--short")]).toEqual([0, ""]);
  expect(stdout).toMatch(/llama llama dissents.*majority: no.*3 lineages/s);
  expect(w.model.asked("gemma")[0].body.tools.map((tool) => tool.function.name)).not.toContain("write");
  expect((await w.cli(["stats"])).stdout).toMatch(/google and llama agreed in 0 of 1.*llama and phi agreed in 1 of 1/s);
});

test("a time budget keeps the answers that are in, and one lineage is a warning", async () => {
  const w = await world(clock, { "qwen3-8b": votes("yes"), "qwen3-32b": votes("yes"), phi: hang });
  const { json, stderr } = await w.pawl(
    "panel",
    QUESTION,
    "--strategy",
    "majority",
    "--max-seconds",
    "4",
    ...seats("qwen3-8b", "qwen3-32b", "phi"),
  );
  expect(json).toMatchObject({ outcome: "majority", verdict: "yes", lineages: 1 });
  expect(json.seats[2].error).toContain("--max-seconds");
  expect(stderr).toContain("one model family");
});

test("a saved panel debates, and leaves a transcript but no words in its receipt", async () => {
  const w = await world(clock, { gemma: votes("no", "yes"), llama: votes("yes", "yes") });
  w.configure('[panels.pair]\nstrategy = "unanimous"\nseats = ["gemma", { seat = "llama", stance = "Be bold." }]');
  const { json } = await w.pawl("panel", QUESTION, "--panel", "pair", "--rounds", "4");
  expect(json).toMatchObject({ outcome: "unanimous", debate: { ending: "converged", rounds: 2 } });
  expect(w.model.asked("llama")[1].body.messages.at(-1).content).toMatch(/VERDICT: no.*Be bold/s);
  expect(w.read(json.transcript)).toContain("## Round 2: gemma");
  expect(w.read(json.receipt)).not.toContain("Because");
});

test("seats rank answers without knowing whose they are", async () => {
  const prefer = ({ body }) => {
    const shown = [...body.messages.at(-1).content.matchAll(/^([AB]):\n```\n(\d)/gm)].sort((a, b) => b[2] - a[2]);
    return say(`VERDICT: ${shown.map(([, label]) => label).join(" > ")}`);
  };
  const w = await world(clock, { gemma: [say("1"), prefer], llama: [say("3"), prefer], phi: [say("2"), prefer] });
  const { json } = await w.pawl("panel", QUESTION, "--strategy", "rank", ...seats("gemma", "llama", "phi"));
  expect([json.verdict, json.ranking.map(({ seat }) => seat)]).toEqual(["llama", ["llama", "phi", "gemma"]]);
  expect(w.model.asked("gemma")[1].text).not.toMatch(/llama|phi/);
});

test("every healthy lane sits by default, and a judge among them is flagged or refused", async () => {
  const w = await world(clock, { author: [say("One."), say("Both.")], reviewer: [say("Two.")] });
  const { json } = await w.pawl("panel", QUESTION, "--judge", "author");
  expect(json.seats.map(({ seat, answer }) => [seat, answer])).toEqual([
    ["author", "One."],
    ["reviewer", "Two."],
  ]);
  expect(json.synthesis).toMatchObject({ text: "Both.", judgeTookPart: true });
  expect((await w.pawl("panel", QUESTION, "--judge", "author", "--independent-judge")).code).toBe(2);
  expect(w.model.requests).toHaveLength(3);
});

test.each([
  ["majority", '"gemma", "llama", "phi"', "verified", "independent"],
  ["unanimous", '"gemma", "llama", "phi"', "unverified", "independent"],
  ["majority", '"gemma", "author", "phi"', "verified", "self"],
])("a %s of %s as the reviewer leaves a run %s", async (strategy, names, status, independence) => {
  const objects = () => object({ path: "src/time.js", line: 2, quote: FIX, problem: "Leap seconds are ignored." });
  const w = await world(clock, { author: [fixClock], gemma: () => approve, llama: () => approve, phi: objects });
  w.configure(`[panels.jury]\nstrategy = "${strategy}"\nseats = [${names}]`);
  const { json } = await w.run(TASK, "--review-model", "panel:jury", "--max-rounds", "1");
  expect([json.status, json.review.independence]).toEqual([status, independence]);
});

test.each([
  ["", "majority"],
  ["discount_families = true", "no_majority"],
  ["quorum = 4", "no_quorum"],
])("a saved panel with %j ends as %s", async (setting, outcome) => {
  const kin = { "qwen3-4b": votes("yes"), "qwen3-8b": votes("yes"), "qwen3-32b": votes("yes") };
  const w = await world(clock, { ...kin, phi: [{ status: 401 }] });
  w.configure(
    `[panels.kin]\nstrategy = "majority"\nseats = ${JSON.stringify([...Object.keys(kin), "phi"])}\n${setting}`,
  );
  expect((await w.pawl("panel", QUESTION, "--panel", "kin")).json.outcome).toBe(outcome);
});

test("answers that hold no vote are named as the cause of no quorum", async () => {
  const w = await world(clock, { phi: () => say("It depends."), gemma: () => say("Hard to say.") });
  const { code, json } = await w.pawl("panel", QUESTION, "--seat", "phi", "--seat", "gemma", "--strategy", "majority");
  expect([code, json.reason]).toEqual([1, expect.stringContaining("Too few answers had a vote")]);
});

test("a panel is calibrated as one reviewer, and one that fails vouches for nothing", async () => {
  const w = await world(greenClock, {
    author: [write("notes.md", "A note.\n")],
    gemma: () => approve,
    phi: () => approve,
  });
  w.configure('[panels.jury]\nseats = ["gemma", "phi"]');
  w.env.PAWL_REVIEWER_MODEL = "panel:jury";
  const { code, json } = await w.pawl("calibrate");
  expect([code, json.recall.value, json.availability.value]).toEqual([1, 0, 1]);
  expect((await w.run("Add a note.")).json.status).toBe("unverified");
});
