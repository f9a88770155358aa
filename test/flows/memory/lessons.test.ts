import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { embeddingServer } from "../../memory/support.ts";
import { all, edit, object, say, shell } from "../../support/model.ts";
import { BUG, clock, FIX, fixClock, TASK } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

const WRONG = "return minutes * 61;";
const done = say("Done.");
const memoryDir = (w) => {
  const repos = path.join(w.home, ".local/state/pawl/repos");
  return path.join(repos, fs.readdirSync(repos)[0], "memory");
};

test("a run teaches what failed, what the reviewer had changed and a command, and the next run is told", async () => {
  const finding = { path: "src/time.js", line: 2, quote: FIX, problem: "Name the factor." };
  const w = await world(clock, {
    author: [
      all(...["", "Z=1 ", "", "Z=1 PGPASSWORD=hunter2 "].map((env) => shell(`${env}node -e process.env.Z.length`))),
      ...[edit("src/time.js", BUG, WRONG), done, edit("src/time.js", WRONG, FIX), done],
      ...[edit("src/time.js", FIX, "const perMinute = 60;\n  return minutes * perMinute;"), done, fixClock],
    ],
    reviewer: [object(finding)],
  });
  // Node names each module that it loads.
  w.env.NODE_DEBUG = "module";
  const first = await w.run(TASK, "--no-apply");
  delete w.env.NODE_DEBUG;
  expect(first.json).toMatchObject({ status: "verified", rounds: 3 });
  expect(first.stderr).toContain("tree-sitter");
  expect(first.stderr).not.toContain("lancedb");

  const { entries } = (await w.pawl("memory", "list")).json;
  expect(Object.fromEntries(entries.map(({ kind, text }) => [kind, text]))).toEqual({
    command: expect.stringContaining("`Z=1 node -e process.env.Z.length` works"),
    fix: expect.stringMatching(/seconds in src\/time.js failed the tests check.*seconds converts minutes/),
    review: "A reviewer had src/time.js changed: Name the factor.",
  });
  expect(entries.map(({ run }) => run)).toEqual([first.json.id, first.json.id, first.json.id]);

  w.write({ "src/time.js": `// Times.\n${clock["src/time.js"]}` });
  const { json } = await w.run(TASK);
  const fix = entries.find(({ kind }) => kind === "fix");
  expect(json.memory).toContain(fix.id);
  expect(json.memory).not.toContain(entries.find(({ kind }) => kind === "command").id);
  expect(w.model.asked("author")[7].text).toContain(`${fix.text} (The code has changed since.)`);
});

test("a success is remembered only if the user asks, whatever the repository says", async () => {
  const w = await world({ ...clock, "pawl.toml": "[memory]\nsuccesses = true\n" }, { author: [fixClock, fixClock] });
  expect((await w.run("", "--no-apply")).code).toBe(0);
  expect(fs.existsSync(memoryDir(w))).toBe(false);
  w.configure("[memory]\nsuccesses = true\n");
  await w.run("");
  const { entries } = (await w.pawl("memory", "list")).json;
  expect(entries.map(({ kind }) => kind).sort()).toEqual(["command", "success"]);
});

test("a request keeps to the limit and the tokens, and no fault of memory ends a run", async () => {
  const w = await world(clock, { author: () => fixClock });
  const server = await embeddingServer();
  Object.assign(w.env, { PAWL_EMBED_MODEL: "embed-a", PAWL_EMBED_BASE_URL: server.url });
  const texts = ["Seconds are whole.", "Minutes are short.", `Seconds convert minutes${" and minutes".repeat(30)}.`];
  const input = JSON.stringify({ entries: [...texts, "Minutes never wrap."].map((text) => ({ text })) });
  expect((await w.cli(["memory", "import", "-"], { input })).stdout).toContain("4 entries");

  w.configure("[memory]\nlimit = 2\ntokens = 60\n");
  w.env.PAWL_EMBED_MODEL = "embed-b";
  const mismatched = await w.run("", "--no-apply");
  expect(mismatched.stderr).toMatch(/without vectors.*embed-a/);
  expect(mismatched.json.memory).toHaveLength(2);
  expect(w.model.asked("author")[0].text).not.toContain(texts[2]);

  fs.rmSync(path.join(memoryDir(w), "entries.lance", "data"), { recursive: true });
  const broken = await w.run("");
  expect(broken.stderr).toContain("This run has no memory");
  expect(broken.json).toMatchObject({ status: "verified", memory: [] });
});

test("worktrees share a memory, an export can be imported again, and a bad one changes nothing", async () => {
  const w = await world(clock);
  const other = path.join(w.home, "other");
  w.git("worktree", "add", "-q", other);
  const { id } = (await w.cli(["memory", "add", "Prices", "are cents.", "--json"], { cwd: other })).json;
  await w.pawl("memory", "export", "all.json");
  await w.pawl("memory", "forget", id.toUpperCase());
  w.write({ "bom.json": `\ufeff${w.read("all.json")}`, "bad.json": '{"entries":[{"text":"Fine."},{"text":7}]}' });
  expect((await w.cli(["memory", "import", "bad.json"])).stderr).toMatch(/Nothing was imported.*entry 2/);
  await w.pawl("memory", "import", "bom.json");
  const { versions } = (await w.pawl("memory", "history")).json;
  expect(versions.map(({ entries }) => entries)).toEqual([1, 0, 1]);
  const { results } = (await w.pawl("memory", "search", "price")).json;
  expect(results).toMatchObject([{ id, text: "Prices are cents.", score: 1 }]);
});
