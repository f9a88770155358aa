import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect } from "../../src/models/connect.ts";
import { discoverLanes } from "../../src/models/discover.ts";
import { userPath } from "../../src/os/paths.ts";
import { runProcess } from "../../src/os/process.ts";
import { folder, never } from "../support/folders.ts";
import { engines, WINDOW } from "./engines.ts";

const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");

describe.each(Object.keys(engines))("%s", (engine) => {
  const stop = new AbortController();
  let home: string;
  let settings: { model: string; base_url?: string };
  beforeAll(async () => {
    home = fs.mkdtempSync(path.join(tmpdir(), "pawl-live-"));
    settings = await engines[engine](home, stop.signal);
  });
  afterAll(() => {
    stop.abort();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  });

  const model = (effort = "none", options = {}) =>
    connect({ name: "author", fallback: [], effort, ...settings }, { emit() {}, ...options });
  const ask = (content, more = {}) =>
    model().chat({ messages: [{ role: "user", content }], sampling: "greedy", maxTokens: 40, signal: never, ...more });

  async function pawl(cwd, ...args) {
    const env = {
      PATH: process.env.PATH,
      HOME: folder(),
      XDG_CACHE_HOME: path.dirname(userPath("cache")),
      PAWL_MODEL: settings.model,
      PAWL_BASE_URL: settings.base_url,
      PAWL_EFFORT: args[0] === "doctor" ? "none" : undefined,
    };
    let stdout = "";
    const onOutput = (chunk, stream) => {
      if (stream === "stdout") stdout += chunk;
    };
    const { code, output } = await runProcess("node", [CLI, ...args, "--json"], { cwd, env, onOutput });
    return { code, output, json: JSON.parse(stdout) };
  }

  async function shop() {
    const dir = folder();
    fs.cpSync("examples/shop", dir, { recursive: true });
    const commit = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm start";
    expect((await runProcess("sh", ["-c", commit], { cwd: dir })).code).toBe(0);
    return dir;
  }

  test("the real window is known", async () => {
    expect(await model().facts(never)).toMatchObject({ window: WINDOW, slots: 1 });
  });

  test.skipIf(engine === "embedded")("discovery finds the server", async () => {
    const servers = [new URL(settings.base_url).origin];
    const { author } = await discoverLanes({}, { emit() {}, signal: never, confirm: async () => false, servers });
    expect(author.base_url).toBe(settings.base_url);
  });

  test("a question is answered", async () => {
    const reply = await ask("What is the capital of France? Answer in one short sentence.");
    expect(reply).toMatchObject({ text: expect.stringContaining("Paris"), end: "complete", caveats: [] });
    expect(reply.usage.inputTokens).toBeGreaterThan(10);
  });

  test("thinking stays out of the answer, and leaves time for one", async () => {
    const messages = [{ role: "user", content: "What is the capital of France? Answer in one short sentence." }];
    const reply = await model("", { deadline: Date.now() + 30_000 }).chat({ messages, signal: never });
    expect(reply).toMatchObject({ text: expect.stringMatching(/^[^<]*Paris/), end: "complete" });
  });

  test("a reply ends at its limit, or when it is enough", async () => {
    const story = "Tell a long story about a lighthouse.";
    expect(await ask(story, { maxTokens: 5 })).toMatchObject({ end: "length", usage: { outputTokens: 5 } });
    const { text, end } = await ask(story, { enough: (soFar) => soFar.length > 10 });
    expect([end, text.length < 30]).toEqual(["complete", true]);
  });

  test("a schema is obeyed", async () => {
    const properties = { colour: { type: "string", enum: ["teal", "mauve"] }, sure: { type: "boolean" } };
    const schema = { type: "object", properties, required: ["colour", "sure"], additionalProperties: false };
    const { text } = await ask("Name a colour.", { schema });
    expect(JSON.parse(text)).toEqual({ colour: expect.stringMatching(/^(teal|mauve)$/), sure: expect.any(Boolean) });
  });

  // Each digit is a token, so this passes Pawl's estimate and only the engine can refuse it.
  test("a prompt beyond the window is refused, not cut", async () => {
    await expect(ask("1 2 3 4 ".repeat(WINDOW / 4))).rejects.toMatchObject({ kind: "overflow" });
    expect((await model().facts(never)).window).toBe(WINDOW);
  });

  test("pawl doctor passes the lane", async () => {
    const { json, output } = await pawl(await shop(), "doctor");
    const results = Object.fromEntries(json.checks.map(({ name, result }) => [name, result]));
    expect(results, output).toMatchObject({
      "author:reachable": "ok",
      "author:model": "ok",
      "author:tools": expect.stringMatching(/ok|warn/),
    });
  });

  test("pawl run ends honestly", async () => {
    const dir = await shop();
    const { code, json, output } = await pawl(dir, "run", "--max-seconds", process.env.PAWL_LIVE_SECONDS ?? "300");
    console.log(output);
    expect(code, output).toBe({ verified: 0, failed: 1, unverified: 3 }[json.status]);
    expect(json.usage.outputTokens, output).toBeGreaterThan(0);
    const passes = (await runProcess("npm", ["test"], { cwd: dir })).code === 0;
    const changed = (await runProcess("git", ["status", "--porcelain"], { cwd: dir })).output !== "";
    expect([passes, changed], output).toEqual([code === 0, code === 0]);
  });
});
