import { expect, test } from "vitest";
import { fence } from "../../src/core/text.ts";
import { object, say } from "../support/model.ts";
import { BUG, clock, FIX } from "../support/projects.ts";
import { world } from "../support/world.ts";

const DOC = "/** Gives the number of seconds that there are in so many minutes. */\n";
const documented = { ...clock, "src/time.js": DOC + clock["src/time.js"] };
const seconds = (body) => say(fence(`export function seconds(minutes) {\n  ${body}\n}`));

async function withoutTools(files, scripts) {
  const w = await world(files, scripts);
  w.configure('[lanes.author]\nedits = "text"');
  return w;
}

test("a model that copies the fault is asked anew without it, until a sample passes", async () => {
  const author = [seconds(BUG), seconds("return 1;"), seconds("return (;"), seconds(FIX)];
  const w = await withoutTools({ ...documented, "AGENTS.md": "No globals." }, { author });
  await w.run("Minutes come out wrong.");
  expect(w.read("src/time.js")).toBe(documented["src/time.js"].replace(BUG, FIX));

  const [first, ...samples] = w.model.asked("author");
  expect([first.text.includes(BUG), first.text.includes('test("seconds')]).toEqual([true, false]);
  expect(new Set(samples.map(({ text }) => text)).size).toBe(1);
  expect(new Set(samples.map(({ body }) => body.seed)).size).toBe(3);
  expect(samples[0].text).not.toContain(BUG);
  for (const part of [DOC, "No globals.", "Minutes come out wrong."]) expect(samples[0].text).toContain(part);
});

test("a function with no documentation is repaired, not asked for anew", async () => {
  const w = await withoutTools(clock, { author: [seconds("return 1;"), seconds(FIX)] });
  expect((await w.pawl("run")).json.status).toBe("verified");
  expect(w.model.asked("author")[1].body.messages).toHaveLength(4);
});

test.each([BUG, "return 1;"])("a model that always gives `%s` is soon stopped", async (body) => {
  const w = await withoutTools(documented, { author: () => seconds(body) });
  expect((await w.pawl("run")).json.reason).toMatch(/^Stuck/);
  expect(w.model.asked("author").length).toBeLessThanOrEqual(6);
});

test("Python's docstring outlives a model that garbles it, and one that leaves it out", async () => {
  const doc = '    """Gives the number of seconds that there are in so many minutes."""\n';
  const source = (docstring, factor) =>
    `import math\n\ndef seconds(minutes):\n${docstring}    return minutes * ${factor}\n`;
  const tests = "from clock import seconds\n\ndef test_seconds():\n    assert seconds(2) == 120\n";
  const author = [source('    """In minutes."""\n', 6), source("", 60)].map((code) => say(fence(code)));
  const w = await withoutTools({ "clock.py": source(doc, 6), "test_clock.py": tests }, { author });
  const { json } = await w.pawl("run");
  expect([w.read("clock.py"), json.rounds]).toEqual([source(doc, 60), 2]);
  expect(w.model.asked("author")[1].text).toContain("so many minutes.\ndef seconds(minutes):\n    # TODO\n");
});

test("a model without tools does not review its own proven fix, but another model does", async () => {
  const objection = object({ path: "src/time.js", line: 2, quote: FIX, problem: "It overflows for large values." });
  const alone = await withoutTools(clock, { author: [seconds(FIX)], reviewer: () => objection });
  alone.env.PAWL_REVIEWER_MODEL = undefined;
  const { json } = await alone.pawl("run");
  expect([json.status, json.gates.find(({ name }) => name === "review").result]).toEqual(["verified", "unknown"]);
  expect(alone.model.asked("reviewer")).toEqual([]);

  const watched = await withoutTools(clock, { author: () => seconds(FIX), reviewer: () => objection });
  expect((await watched.pawl("run")).json.status).toBe("unverified");
});
