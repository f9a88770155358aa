import fs from "node:fs";
import path from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { memoryCommands } from "../../../src/features/memory/command.ts";
import { correction, memoryDir, recall } from "../../../src/run/memory.ts";
import { openProject } from "../../../src/run/project.ts";
import { embeddingServer } from "../../memory/support.ts";
import { callerIn, runIn } from "../../support/in-process.ts";
import { all, call, edit, object, say, shell } from "../../support/model.ts";
import { BUG, clock, FIX, fixClock, TASK } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

const done = say("Done.");
const memory = (w, verb, ...rest) =>
  runIn(
    w,
    memoryCommands.find(({ name }) => name === `memory ${verb}`),
    ...rest,
  );

test("a change that broke the linter teaches a lesson", async () => {
  const author = [edit("src/time.js", BUG, `var unused; ${FIX}`), done, edit("src/time.js", "var unused; ", ""), done];
  const w = await world({ ...clock, "pawl.toml": `lint = "! grep -rn 'var ' src"\n${clock["pawl.toml"]}` }, { author });
  await w.run(TASK, "--no-apply");

  const { entries } = await memory(w, "list");
  expect(entries).toMatchObject([{ kind: "fix", text: expect.stringMatching(/broke the lint check: .*var unused/) }]);
});

test("a run teaches what it broke, what the reviewer had changed and a command, and the next run is told", async () => {
  const finding = { path: "src/time.js", line: 2, quote: FIX, problem: "Name the factor." };
  const change = (...pairs) => [all(...pairs.map((pair) => edit("src/time.js", ...pair))), done];
  // A repository cannot ask for successes to be remembered.
  const w = await world(
    { ...clock, "pawl.toml": `${clock["pawl.toml"]}[memory]\nsuccesses = true\n` },
    {
      author: [
        all(...["", "Z=1 ", "", "Z=1 PGPASSWORD=hunter2 "].map((env) => shell(`${env}printenv Z`))),
        // The first try only misses its target, which teaches nothing.
        ...change([BUG, "return minutes * 61;"]),
        ...change(["* 61", "* 60"], ["padStart", "padEnd"]),
        ...change(["padEnd", "padStart"]),
        ...change([FIX, "const perMinute = 60;\n  return minutes * perMinute;"]),
        fixClock,
      ],
      reviewer: [object(finding)],
    },
  );
  // Node names each module that it loads.
  w.env.NODE_DEBUG = "module";
  const first = await w.run(TASK, "--no-apply");
  delete w.env.NODE_DEBUG;
  expect(first.json).toMatchObject({ status: "verified", rounds: 4 });
  expect(first.stderr).toContain("tree-sitter");
  expect(first.stderr).not.toContain("lancedb");

  const { entries } = await memory(w, "list");
  expect(Object.fromEntries(entries.map(({ kind, text }) => [kind, text]))).toEqual({
    command: expect.stringContaining("`Z=1 printenv Z` works"),
    fix: expect.stringMatching(/pad in src\/time.js broke the tests check: pad fills two places.*'50'/),
    review: "A reviewer had src/time.js changed: Name the factor.",
  });
  expect(entries.map(({ run }) => run)).toEqual([first.json.id, first.json.id, first.json.id]);

  w.write({ "src/time.js": `// Times.\n${clock["src/time.js"]}` });
  w.configure("[memory]\nsuccesses = true\n");
  const { json } = await w.run(TASK);
  const fix = entries.find(({ kind }) => kind === "fix");
  expect(json.memory).toContain(fix.id);
  expect(json.memory).not.toContain(entries.find(({ kind }) => kind === "command").id);
  expect(w.model.asked("author")[9].text).toContain(`${fix.text} (The code has changed since.)`);
  const taught = (await memory(w, "list")).entries.filter(({ run }) => run === json.id);
  expect(taught.map(({ kind }) => kind).sort()).toEqual(["success"]);
});

test("a request keeps to the limit and the tokens, and no fault of memory ends a run", async () => {
  const w = await world(clock);
  const server = await embeddingServer();
  Object.assign(w.env, { PAWL_EMBED_MODEL: "embed-a", PAWL_EMBED_BASE_URL: server.url });
  const texts = ["Seconds are whole.", "Minutes are short.", `Seconds convert minutes${" and minutes".repeat(30)}.`];
  const input = JSON.stringify({ entries: [...texts, "Minutes never wrap."].map((text) => ({ text })) });
  const stdin = Readable.from([Buffer.from(input)]);
  expect(await memory(w, "import", { file: "-" }, { stdin })).toEqual({ imported: 4 });

  w.configure("[memory]\nlimit = 2\ntokens = 60\n");
  w.env.PAWL_EMBED_MODEL = "embed-b";
  const warnings = [];
  const caller = callerIn(w, { emit: ({ text }) => warnings.push(text) });
  const run = { ...(await openProject(caller)), ...caller };
  const task = { text: "", targets: [{ name: "seconds converts minutes" }] };
  const { ids, notes } = await recall(run, task);
  expect([ids.length, warnings]).toEqual([2, [expect.stringMatching(/without vectors.*embed-a/)]]);
  expect(notes.join()).not.toContain(texts[2]);

  fs.rmSync(path.join(memoryDir(run), "entries.lance", "data"), { recursive: true });
  expect(await recall(run, task)).toEqual({ notes: [], ids: [] });
  expect(warnings.at(-1)).toContain("This run has no memory");
});

test("worktrees share a memory, an export can be imported again, and a bad one changes nothing", async () => {
  const w = await world(clock);
  const other = path.join(w.home, "other");
  w.git("worktree", "add", "-q", other);
  const { id } = (await w.cli(["memory", "add", "Prices", "are cents.", "--json"], { cwd: other })).json;
  await memory(w, "export", { file: "all.json" });
  await memory(w, "forget", { ids: [id.toUpperCase()] });
  w.write({ "bom.json": `\ufeff${w.read("all.json")}`, "bad.json": '{"entries":[{"text":"Fine."},{"text":7}]}' });
  await expect(memory(w, "import", { file: "bad.json" })).rejects.toThrow(/Nothing was imported.*entry 2/);
  await memory(w, "import", { file: "bom.json" });
  expect((await memory(w, "history")).versions.map(({ entries }) => entries)).toEqual([1, 0, 1]);
  const { results } = await memory(w, "search", { query: ["price"] });
  expect(results).toMatchObject([{ id, text: "Prices are cents.", score: 1 }]);
});

test("the user's answer reaches a later task", async () => {
  const ask = call("finish", { summary: "Do minutes count leap seconds?", blocked: true });
  const w = await world(clock, { author: [ask, ask, ask] });
  const { json } = await w.run(TASK);
  await w.cli(["send", json.id, "No, clocks here ignore them."]);
  await w.run("Convert minutes to seconds rightly.");
  expect(w.model.asked("author").at(-1).text).toMatch(/leap seconds.*the user answered: No, clocks here ignore them/);
});

test.each([
  ["Amounts are in cents, never floats.", undefined, /user said.*Amounts are in cents/],
  ["No.", "May I drop Python 3.8?", /drop Python 3.8.*answered: No/],
  ["OK, try again please", undefined, undefined],
  ["go on", "May I drop Python 3.8?", undefined],
])("the message %j after the question %j is kept as %s", (message, question, kept) => {
  const wanted = kept ? [{ kind: "correction", text: expect.stringMatching(kept), files: { "a.py": [] } }] : [];
  expect(correction(message, ["a.py"], question)).toEqual(wanted);
});
