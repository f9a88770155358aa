import fs from "node:fs";
import path from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { resolveLane } from "../../src/config/lanes.ts";
import { Halt } from "../../src/core/errors.ts";
import { cooldownEnd, recordResult } from "../../src/models/fallback.ts";
import { startConversation } from "../../src/run/converse.ts";
import { Budget } from "../../src/run/log/budget.ts";
import { openProject } from "../../src/run/project.ts";
import { WorkspacePool } from "../../src/run/workspaces.ts";
import { folder } from "../support/folders.ts";
import { AUTHOR, say, scriptedModel } from "../support/model.ts";
import { scriptedAgent } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

/** A conversation with the agent "fake" in a real workspace. */
async function meet(script, { part, lane, lanes, agents, entry, settings, home = folder() } = {}) {
  vi.stubEnv("HOME", home);
  for (const kind of ["CONFIG", "STATE", "CACHE", "DATA"]) vi.stubEnv(`XDG_${kind}_HOME`, "");
  const cwd = folder({ "a.txt": "one\ntwo\nthree\n", "src/b.txt": "b\n" });
  const agent = scriptedAgent(script, entry);
  const [events, stop] = [[], new AbortController()];
  const caller = { cwd, signal: stop.signal, emit: (event) => events.push(event), confirm: async () => false };
  const project = await openProject(caller, {
    agents: { fake: agent.settings, ...agents },
    lanes: { author: { agent: "fake", ...lane }, ...lanes },
    ...settings,
  });
  const budget = new Budget(project.config.budgets, stop.signal);
  const run = { ...project, ...caller, budget, dir: folder(), model: () => ({}) };
  const workspaces = new WorkspacePool(run, await project.store.snapshot());
  const workspace = await workspaces.open();
  onTestFinished(() => budget.close());
  const author = resolveLane(project.config.lanes, "author");
  const talk = startConversation(run, workspace, { lane: author, system: "Be careful.", access: "write", ...part });
  const inWorkspace = (file) => path.join(workspace.author.dir, file);
  const replies = () => events.filter(({ type }) => type === "reply");
  return { ...agent, talk, author, cwd, events, budget, stop, inWorkspace, replies };
}

const read = (file) => fs.readFileSync(file, "utf8");
const refused = (words) => ({ error: expect.stringMatching(words) });

test("an author's files and commands land in the workspace, and never in the checkout", async () => {
  const turn = [
    ["read", "a.txt", { line: 2, limit: 1 }],
    ["write", "new dir/it's.txt", "é $HOME\n"],
    ["own", "echo own > a.txt"],
    ["terminal", "printf", { args: ["%s", "a b; éé"], outputByteLimit: 3 }],
    ["terminal", 'echo "$X"; ls; exit 3', { env: [{ name: "X", value: "$y" }], cwd: "src" }],
    ["terminal", "sleep 600", { kill: true }],
    ["say", "Let me look."],
    ["update", { sessionUpdate: "tool_call", toolCallId: "t", title: "Edit a.txt", kind: "edit" }],
    ["update", { sessionUpdate: "tool_call_update", toolCallId: "t", status: "completed" }],
    ["say", "All "],
    ["say", "done."],
  ];
  const { talk, logged, cwd, inWorkspace, events } = await meet({ turns: [turn] });
  expect(await talk.send("Go.")).toEqual({ kind: "finished", summary: "All done." });
  expect(logged("result")).toMatchObject([
    { content: "two\n" },
    {},
    "",
    { output: "é", truncated: true },
    { output: "$y\nb.txt\n", exitStatus: { exitCode: 3 } },
    { exitStatus: { signal: "SIGKILL" } },
  ]);
  expect([read(inWorkspace("a.txt")), read(inWorkspace("new dir/it's.txt"))]).toEqual(["own\n", "é $HOME\n"]);
  expect([fs.readdirSync(cwd), read(`${cwd}/a.txt`)]).toEqual([["a.txt", "src"], "one\ntwo\nthree\n"]);
  expect(events).toContainEqual({ type: "tool", name: "edit", subject: "Edit a.txt", ok: true });
  expect(talk.sources).toContain("two\n");
});

test("requests outside the workspace, the scope or the guard are refused", async () => {
  const outside = folder({ "notes.txt": "private" });
  const turn = [
    ["read", `${outside}/notes.txt`],
    ["write", `${outside}/notes.txt`, "x"],
    ["own", `ln -s ${outside} src/link`],
    ["write", "src/link/notes.txt", "x"],
    ["terminal", "true", { cwd: outside }],
    ["write", "a.txt", "x"],
    ["terminal", "make clean"],
    ["read", "src/none.txt"],
    ["permission", "edit", `${outside}/notes.txt`],
    ["permission", "edit", "src/b.txt"],
  ];
  const guard = async (call) => (call.arguments.command === "make clean" ? "not that" : undefined);
  const { talk, logged } = await meet({ turns: [turn] }, { part: { scope: ["src"], guard } });
  await talk.send("Go.");
  const out = refused(/outside/);
  expect(logged("result")).toEqual([
    ...[out, out, "", out, out, refused(/src/), refused(/not that/), refused(/not found/)],
    ...["reject_once", "allow_once"],
  ]);
  expect(read(`${outside}/notes.txt`)).toBe("private");
});

test.each(["bubblewrap", "unshare"])(
  "under %s it has its login and the network, which its terminals lack, and no other secrets",
  async (backend) => {
    const server = await scriptedModel();
    onTestFinished(server.close);
    const home = folder({ ".fake/login": "in", ".fake/hooks": "", "diary.txt": "dear" });
    vi.stubEnv("FAKE_TOKEN", "mine");
    vi.stubEnv("OTHER_TOKEN", "not mine");
    const entry = (dir) => ({ pass: ["FAKE_*"], read: ["~/.fake/hooks"], write: [dir, "~/.fake"] });
    const probe = `cat ~/.fake/login ~/diary.txt 2>/dev/null; echo " $FAKE_TOKEN $OTHER_TOKEN $PAWL_DEPTH"
    node -e 'http.get("${server.url}/models", (r) => console.log(r.resume().statusCode)).on("error", () => console.log("offline"))'`;
    const turn = [
      ["own", probe],
      ["terminal", probe],
      ["own", "echo new > ~/.fake/login; echo x > ~/.fake/hooks"],
      // Were it sticky, only root could write to /dev/null.
      ["own", "stat -c %a /dev"],
    ];
    const { talk, logged } = await meet({ turns: [turn] }, { home, entry, settings: { sandbox: { backend } } });
    await talk.send("Go.");
    expect(logged("result")).toMatchObject([
      "in mine  1\n200\n",
      { output: "   1\noffline\n" },
      refused(/Read-only/),
      "755\n",
    ]);
    expect(read(`${home}/.fake/login`)).toBe("new\n");
  },
);

test("a read-only role is denied every kind of write", async () => {
  const turn = [
    ["write", "a.txt", "x"],
    ["terminal", "true"],
    ["own", "echo x > a.txt"],
    ...["edit", "execute", "other", "read"].map((kind) => ["permission", kind]),
  ];
  const { talk, logged } = await meet({ turns: [turn] }, { part: { access: "read" } });
  expect((await talk.send("Look.")).kind).toBe("finished");
  expect(logged("result")).toEqual([
    ...[refused(/may not/), refused(/may not/), refused(/Read-only/)],
    ...["reject_once", "reject_once", "reject_once", "allow_once"],
  ]);
});

test.each([
  ["ends well", "exec", "auto", ["say", "Fine."]],
  ["fails", "read", "none", ["die", "crash"]],
])("a changed tree fails a read-only turn that %s", async (_, access, backend, last) => {
  const turns = [[["own", "echo x > a.txt"], last]];
  const { talk } = await meet({ turns }, { part: { access }, settings: { sandbox: { backend } } });
  await expect(talk.send("Look.")).rejects.toThrow("changed files in a read-only role");
});

test.each([
  ["loads its session is sent only what is new", {}, false],
  ["cannot load is sent everything, and that is said", { loads: false }, true],
  ["has lost its session is sent everything", { forgets: true }, true],
])("an agent that %s", async (_, script, resent) => {
  const { talk, logged, replies } = await meet({ ...script, turns: [[["say", "First answer."]]] });
  await talk.send("One.");
  expect(await talk.send("Two.")).toEqual({ kind: "finished", summary: "Done." });
  expect(logged("prompt")[1]).toMatch(resent ? /^Be careful.*One\..*First answer\..*Two\.$/s : /^Two\.$/);
  expect(/could not load/.test(replies()[1].caveats.join())).toBe(resent);
});

test("model and effort are set, and turns are metered", async () => {
  const spent = (amount) => [
    ["update", { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency: "USD" } }],
  ];
  const script = {
    offers: { model: ["gpt-5", "claude-opus"], thought_level: ["low", "high"] },
    usage: { inputTokens: 100, outputTokens: 10, totalTokens: 110 },
    turns: [spent(2), spent(5)],
  };
  const { talk, replies, budget } = await meet(script, { lane: { model: "Claude-Opus", effort: "high" } });
  await talk.send("One.");
  await talk.send("Two.");
  expect(replies()[1].model).toEqual({ name: "claude-opus", family: "claude", agent: "fake 1.2", effort: "high" });
  expect(budget.spending).toMatchObject({ requests: 2, inputTokens: 200, outputTokens: 20, cost: 5 });
  await expect(talk.send("Three.")).rejects.toThrow("--max-cost");
});

test("a turn that has spent the budget is ended at its next tool call", async () => {
  const turn = [
    ["update", { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount: 6, currency: "USD" } }],
    ["update", { sessionUpdate: "tool_call", toolCallId: "t", title: "More" }],
    ["hang"],
  ];
  const { talk, budget } = await meet({ turns: [turn] });
  await expect(talk.send("Go.")).rejects.toMatchObject({ kind: "budget" });
  expect(budget.spending.cost).toBe(6);
});

test("chatter on its output is passed over, and an endless line fails the turn", async () => {
  const { talk } = await meet({
    turns: [
      [
        ["print", "Loaded!\n", 1],
        ["say", "Fine."],
      ],
      [["print", "x", 40e6], ["hang"]],
    ],
  });
  expect(await talk.send("One.")).toEqual({ kind: "finished", summary: "Fine." });
  await expect(talk.send("Two.")).rejects.toThrow("The agent fake failed");
});

test("what the agent does not offer is reported, a mistyped model is refused, and a success ends a lane's cooldown", async () => {
  const plain = await meet({}, { lane: { model: "opus", effort: "high" } });
  for (const _ of [1, 2, 3]) recordResult(plain.author, false);
  await plain.talk.send("Go.");
  expect(cooldownEnd(plain.author)).toBe(0);
  expect(plain.replies()[0].caveats.join()).toMatch(/model opus was not applied.*effort high was not applied/);
  const picky = await meet({ offers: { model: ["gpt-5"] } }, { lane: { model: "gtp" } });
  await expect(picky.talk.send("Go.")).rejects.toThrow("no model gtp, only gpt-5");
});

test.each([
  [{ turns: [[["say", "**BLOCKED:** no spec"]]] }, { kind: "blocked", summary: "no spec" }],
  [{ stopReason: "max_turn_requests" }, { kind: "stuck" }],
])("%j ends as %j", async (script, ending) => {
  expect(await (await meet(script)).talk.send("Go.")).toMatchObject(ending);
});

test("a death after the prompt is reported in the agent's words, less its keys, with no fallback", async () => {
  vi.stubEnv("FAKE_API_KEY", "sk-0123456789");
  const spare = scriptedAgent();
  const { talk } = await meet(
    { turns: [[["die", "quota spent for sk-0123456789"]]] },
    {
      entry: () => ({ pass: ["FAKE_*"] }),
      lane: { fallback: ["spare"] },
      lanes: { spare: { agent: "spare" } },
      agents: { spare: spare.settings },
    },
  );
  await expect(talk.send("Go.")).rejects.toThrow("exited with code 7. quota spent for [key]");
  expect(spare.logged("env")).toEqual([]);
});

test("before the prompt, work passes down the chain, past a failing lane, with what the user said", async () => {
  const server = await scriptedModel({ author: [say("From the model.")] });
  onTestFinished(server.close);
  const failing = scriptedAgent();
  const said = ["Also this."];
  const { talk, events, author } = await meet(
    { start: "die" },
    {
      part: { access: "read", inbox: () => said.splice(0) },
      lane: { fallback: ["absent", "failing", "local"] },
      lanes: {
        absent: { agent: "absent" },
        failing: { agent: "failing" },
        local: { model: AUTHOR, base_url: server.url },
      },
      agents: { absent: { command: "/nowhere/agent" }, failing: failing.settings },
    },
  );
  for (const lane of [author.fallback[1], author]) for (const _ of [1, 2]) recordResult(lane, false);
  recordResult(author.fallback[1], false);
  expect(await talk.send("Go.")).toEqual({ kind: "finished", summary: "From the model." });
  expect(events.filter(({ type }) => type === "warning").map(({ text }) => text)).toEqual([
    expect.stringMatching(/no licence.*Trying lane absent/),
    expect.stringMatching(/not installed.*Trying lane local/),
  ]);
  expect(server.requests[0].text).toContain("Also this.");
  expect(failing.logged("env")).toEqual([]);
  expect((cooldownEnd(author) - Date.now()) / 60_000).toBeCloseTo(15, 0);
});

test.each(["ends", "is interrupted"])("no process outlives a turn that %s", async (how) => {
  const mark = `sleep 600.${process.pid}`;
  const living = () =>
    fs.readdirSync("/proc").filter((pid) => {
      try {
        return read(`/proc/${pid}/cmdline`).replaceAll("\0", " ").includes(mark);
      } catch {
        return false;
      }
    });
  const wait = ["own", "until [ -e go ]; do sleep 0.05; done"];
  const { talk, stop, inWorkspace } = await meet({ turns: [[["daemon", mark], wait]] });
  const ended = talk.send("Go.").catch((error) => error);
  await vi.waitFor(() => expect(living()).not.toEqual([]), { timeout: 30_000, interval: 100 });
  if (how === "ends") fs.writeFileSync(inWorkspace("go"), "");
  else stop.abort(new Halt("interrupt", "Stopped."));
  expect((await ended).kind).toBe(how === "ends" ? "finished" : "interrupt");
  expect(living()).toEqual([]);
});
