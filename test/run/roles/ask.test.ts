import path from "node:path";
import { expect, test, vi } from "vitest";
import { all, call, say, shell, write } from "../../support/model.ts";
import { BUG, clock, fixClock, TASK } from "../../support/projects.ts";
import { role, stage, toolsOf } from "./support.ts";

const withRole = (matter, body) => ({ ...clock, ".pawl/roles/x.md": role(matter, body) });
const SCHEMA = "output: {type: object, required: [factor], properties: {factor: {type: number}}}";

const server = path.resolve("node_modules/@modelcontextprotocol/server-memory/dist/index.js");
const memoryServer = `[mcp.notes]\ncommand = "${process.execPath}"\nargs = ["${server}"]\n`;

test("a reader is offered and allowed no more, and an invented quote is flagged", async () => {
  const answer = `It has \`${BUG}\` and \`return hours * 9;\``;
  const w = await stage(clock, { author: [all(write("a.txt", "x"), shell("touch b.txt")), say(answer)] });
  const asked = await w.ask("explainer");
  expect(asked).toMatchObject({ code: 0, answer, ungrounded: ["return hours * 9;"] });
  expect(toolsOf(w.model.requests[0])).toEqual(["read", "search", "finish"]);
  expect(w.model.requests[1].text).not.toMatch(/saved|exit/i);
  expect(w.read(asked.receipt)).not.toContain(BUG);
});

test("a writer that is asked may run commands, whose changes are dropped", async () => {
  const w = await stage(clock, { author: [shell("echo made-$((6*7)) > b.txt; cat b.txt"), say("Seen.")] });
  expect((await w.ask("debugger")).answer).toBe("Seen.");
  expect(toolsOf(w.model.requests[0])).toEqual(["read", "search", "shell", "finish"]);
  expect([w.model.requests[1].text.includes("made-42"), w.git("status", "--short")]).toEqual([true, ""]);
});

test("an answer must fit the role's schema, at the second try at most", async () => {
  const wrong = say({ factor: "six" });
  const w = await stage(withRole(SCHEMA), { author: [wrong, say({ factor: 6 }), wrong, wrong] });
  expect(await w.ask("x")).toMatchObject({ code: 0, answer: { factor: 6 } });
  expect(await w.ask("x")).toMatchObject({ code: 1, answer: undefined, reason: expect.stringContaining("factor") });
});

test.each([
  ["tools: [teleport]", 'unknown tool "teleport"'],
  ["tools: [mail.send]", 'unknown tool "mail.send"'],
  ["lane: hosted", 'no lane named "hosted"'],
  ["scripts: echo {{day}}", "{{day}}"],
  ["output: {type: object, properties: {a: {type: colour}}}", "JSON Schema"],
  ["tools: [notes.forget_all]", 'unknown tool "notes.forget_all"'],
])("`%s` stops before any request", async (matter, cause) => {
  const w = await stage(clock, {}, { "roles/x.md": role(matter), "config.toml": memoryServer });
  expect(await w.ask("x")).toMatchObject({ code: 2, reason: expect.stringContaining(cause) });
  expect(w.model.requests).toEqual([]);
});

test("a required script that fails stops the role, with its output bounded", async () => {
  const w = await stage(withRole('scripts: ["seq 100000; exit 3"]'));
  const { code, reason, warnings } = await w.ask("x");
  expect([code, reason, w.model.requests]).toEqual([2, expect.stringContaining("exited with 3"), []]);
  expect(warnings).toMatch(/^1\n.{3000,4100}100000$/s);
});

test("scripts are shown to the role, an optional one may fail, and a value stays text", async () => {
  const scripts = 'scripts:\n- echo bare {{who}}\n- echo "quoted {{who}}"\n- {run: "exit 4", required: false}';
  const w = await stage(withRole(scripts));
  expect((await w.ask("x", { var: ["who=$(echo a=b); true"] })).code).toBe(0);
  expect(w.model.requests[0].text).toMatch(/\nbare \$\(echo a=b\); true\n.*\nquoted \$\(echo a=b\); true\n.*with 4/s);
});

test("a role's lane, budget and choice of tools hold", async () => {
  const mine = {
    "roles/x.md": role("lane: cheap\naccess: exec\ntools: Read\nbudgets: {turns: 2}"),
    "config.toml": '[lanes.cheap]\nmodel = "phi"',
  };
  const w = await stage(clock, { phi: [shell("true"), call("read", { path: "package.json" })] }, mine);
  expect(await w.ask("x")).toMatchObject({ code: 1, reason: expect.stringContaining("2 model turns") });
  expect(toolsOf(w.model.asked("phi")[0])).toEqual(["read", "finish"]);
  expect(w.model.asked("phi")[1].text).toMatch(/shell.*read, finish/);
});

test("a real MCP server gives a role the tools that it names and its access allows", async () => {
  const entities = [{ name: "Clock", entityType: "project", observations: ["counts in minutes"] }];
  const author = [call("notes__create_entities", { entities }), say("Kept."), call("notes__read_graph", {})];
  const tools = "tools: [notes.create_entities, notes.read_graph, dead.*]";
  const w = await stage(clock, { author }, { "roles/a.md": role(`access: exec\n${tools}`), "roles/b.md": role(tools) });
  const dead = '[mcp.dead]\ncommand = "sh"\nargs = ["-c", "echo Saw $no_proxy$PAWL_MODEL. >&2; read _"]';
  vi.stubEnv("no_proxy", "intranet");
  w.configure(`${memoryServer}env = { MEMORY_FILE_PATH = "${w.home}/notes.jsonl" }\n${dead}`);
  expect((await w.ask("a")).warnings).toMatch(/extension dead is down.*It said: Saw intranet\./);
  await w.ask("b");
  const extras = (at) => toolsOf(w.model.requests[at]).filter((name) => name.includes("__"));
  expect([extras(0), extras(2)]).toEqual([["notes__create_entities", "notes__read_graph"], ["notes__read_graph"]]);
  expect(w.model.requests[3].text).toContain("counts in minutes");
});

test("two specs of one package are an error, and a repository's servers and hooks are ignored", async () => {
  const fetching = (name, spec) => `[mcp.${name}]\ncommand = "/absent/npx"\nargs = ["-y", "${spec}"]\n`;
  const mine = { "roles/x.md": role("tools: a.*"), "config.toml": fetching("a", "@s/p@1") + fetching("b", "@s/p@2") };
  const w = await stage({ ...clock, "pawl.toml": `${memoryServer}[[hooks]]\ncommand = "false"` }, {}, mine);
  const { code, reason, warnings } = await w.ask("x");
  expect([code, reason, w.model.requests]).toEqual([2, expect.stringContaining("both @s/p@1 and @s/p@2"), []]);
  expect(warnings).toMatch(/Ignored mcp.*Ignored hooks/s);
});

test("a hook denies a call and the model reads why, also when the hook hangs", async () => {
  const hooks = `[[hooks]]
command = "if grep -q notes.txt; then echo No notes here.; exit 1; fi"
[[hooks]]
tools = ["shell"]
command = "sleep 60"
seconds = 0.2`;
  const author = [all(write("notes.txt", "x"), shell("touch b.txt")), fixClock];
  const w = await stage(clock, { author }, { "config.toml": hooks });
  expect((await w.run(TASK)).files).toEqual(["src/time.js"]);
  expect(w.model.requests[1].text).toMatch(/No notes here\..*did not answer in time/s);
});

test("reflect is shown past runs and drifted designs", async () => {
  const memories = [{ text: "Minutes have 60 seconds.", evidence: "a run" }];
  const w = await stage({ ...clock, "a.md": "One." }, { author: [fixClock, say("Done."), say({ memories })] });
  const { id } = await w.run(TASK);
  await w.invoke("spec approve", { file: "a.md", withoutReview: true });
  w.write({ "a.md": "Two." });
  expect((await w.ask("reflect")).answer).toEqual({ memories });
  expect(w.model.requests.at(-1).text).toMatch(new RegExp(`${id}, verified: ${TASK}.*a.md has changed`, "s"));
});
