import fs from "node:fs";
import { parse } from "smol-toml";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { discoverAgents, isAgentName } from "../../../src/acp/catalog.ts";
import { prepareLaunch } from "../../../src/acp/launch.ts";
import { resolveLane } from "../../../src/config/lanes.ts";
import { loadConfig } from "../../../src/config/load.ts";
import { configSchema } from "../../../src/config/schema.ts";
import { checkLane } from "../../../src/features/doctor/lanes.ts";
import { independence } from "../../../src/models/identity.ts";
import { modelFor } from "../../../src/run/lanes/model.ts";
import { withModels } from "../../../src/run/project.ts";
import { scriptedAgent } from "../../acp/support.ts";
import { folder, never, writeFiles } from "../../support/folders.ts";

let home: string;
beforeEach(() => {
  home = folder();
  vi.stubEnv("HOME", home);
  for (const kind of ["CONFIG", "STATE", "CACHE", "DATA"]) vi.stubEnv(`XDG_${kind}_HOME`, "");
});
afterEach(() => vi.unstubAllEnvs());

const configure = (toml) => writeFiles(home, { ".config/pawl/config.toml": toml });
const lanesWith = (flags) => loadConfig(folder(), { lanes: flags }).config.lanes;
const SERVER = "http://server.invalid";

/** Puts programs on PATH that leave a mark if they are run. */
function install(...names) {
  const bin = folder(Object.fromEntries(names.map((name) => [name, `#!/bin/sh\n: > ${home}/ran\n`])));
  for (const name of names) fs.chmodSync(`${bin}/${name}`, 0o755);
  vi.stubEnv("PATH", bin);
  return bin;
}

test("an agent is named by a key, a variable or a model, and the later layer replaces it whole", () => {
  configure('[lanes.author]\nagent = "claude"\nmodel = "opus"\n');
  expect(resolveLane(lanesWith({}), "plan").model).toBe("agent:claude/opus");
  expect(lanesWith({ author: { model: "devstral" } }).author).toEqual({ model: "devstral" });
  vi.stubEnv("PAWL_AGENT", "codex");
  vi.stubEnv("PAWL_REVIEWER_AGENT", "gemini");
  vi.stubEnv("PAWL_REVIEWER_EFFORT", "high");
  expect(lanesWith({})).toEqual({
    author: { model: "agent:codex" },
    reviewer: { model: "agent:gemini", effort: "high" },
  });
});

test("an agent gets neither the author's server nor its key", () => {
  const lanes = { author: { model: "m", base_url: SERVER, api_key: "k" }, reviewer: { agent: "claude" } };
  expect(resolveLane(lanes, "reviewer")).toEqual({ name: "reviewer", model: "agent:claude", fallback: [] });
});

test("a repository cannot define an agent", () => {
  const { config, warnings } = loadConfig(folder({ "pawl.toml": '[agents.claude]\ncommand = "/bin/sh"\n' }));
  expect([config.agents, warnings.length]).toEqual([{}, 1]);
});

test.each([
  { author: { model: "agent:claude" }, reviewer: { model: "devstral", base_url: SERVER } },
  { author: { model: "m", base_url: SERVER, fallback: ["spare"] }, spare: { model: "agent:codex" } },
])("no server is looked for on an agent's behalf", async (lanes) => {
  // Aborted, so that a search would throw before it sent anything.
  const caller = { signal: AbortSignal.abort(), emit: () => {} };
  expect((await withModels({ config: { lanes } }, caller)).config.lanes).toEqual(lanes);
});

test("an agent with no model leaves an earlier layer's server alone, and refuses one named with it", async () => {
  configure(`[lanes.author]\nmodel = "m"\nbase_url = "${SERVER}"\n`);
  const settle = (author) =>
    withModels(loadConfig(folder(), { lanes: { author } }), { signal: AbortSignal.abort(), emit: () => {} });
  await expect(settle({ agent: "claude" })).resolves.toBeDefined();
  await expect(settle({ agent: "claude", base_url: SERVER })).rejects.toThrow("a server but no model");
});

test("an entry is given the folders of its program, and never those of a mere name", () => {
  install("qwen", "mine");
  writeFiles(home, { ".local/file": "", ".mine/login": "" });
  const writable = (name, command) => prepareLaunch({ model: `agent:${name}` }, { [name]: { command } }).write;
  expect([writable("local", "qwen"), writable("local", "mine"), writable("mine", "mine")]).toEqual([
    [`${home}/.qwen`],
    [],
    [`${home}/.mine`],
  ]);
});

test("a lane's server is passed on, without any cloud key, or else refused", () => {
  install("opencode", "gemini");
  vi.stubEnv("ANTHROPIC_API_KEY", "cloud");
  vi.stubEnv("PAWL_API_KEY", "pawl's");
  const launch = (model, base_url?) => prepareLaunch({ name: "author", model, base_url, api_key: 'a"b' }, {});
  expect(launch("agent:opencode").env).toMatchObject({ ANTHROPIC_API_KEY: "cloud" });
  expect(launch("agent:opencode").env).not.toHaveProperty("PAWL_API_KEY");
  const { env, choice } = launch("agent:opencode/org/qwen3:8b", SERVER);
  expect([env.ANTHROPIC_API_KEY, choice]).toEqual([undefined, "pawl/org/qwen3:8b"]);
  expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT).provider.pawl.options).toEqual({
    baseURL: `${SERVER}/v1`,
    apiKey: 'a"b',
  });
  expect(() => launch("agent:gemini/m", SERVER)).toThrow("cannot point gemini");
  expect(launch("agent:opencode", SERVER).served).toBeUndefined();
  expect(() => launch("agent:opencod")).toThrow('no agent named "opencod"');
  vi.stubEnv("PAWL_DEPTH", "2");
  expect(() => launch("agent:opencode")).toThrow("nested 2 deep");
});

test("opencode finds the file that it dies without, and no other is made or replaced", () => {
  install("opencode");
  writeFiles(home, { ".config/opencode/opencode.json": "{}" });
  const ignores = `${home}/.config/opencode/.gitignore`;
  prepareLaunch({ model: "agent:opencode" }, {});
  expect([fs.readFileSync(ignores, "utf8"), fs.existsSync(`${home}/.opencode`)]).toEqual([
    expect.stringContaining("node_modules"),
    false,
  ]);
  fs.writeFileSync(ignores, "mine");
  prepareLaunch({ model: "agent:opencode" }, {});
  expect(fs.readFileSync(ignores, "utf8")).toBe("mine");
});

test("discovery finds known agents, Zed's and the user's, runs none, and proposes lanes that load", () => {
  const bin = install("qwen", "goose", "zedded", "mine");
  const zed = `\uFEFF// Zed\r\n{ "agent_servers": { "My Agent": { "command": "${bin}/zedded" }, "gemini": { "type": "registry" }, } }`;
  writeFiles(home, { ".config/zed/settings.json": zed });
  configure('[agents.fast]\ncommand = "mine"\n[lanes.reviewer]\nagent = "goose"\n');
  const { agents, toml } = discoverAgents();
  expect(agents.map(({ name, source }) => `${name} ${source}`)).toEqual([
    "qwen known",
    "goose known",
    "my-agent zed",
    "fast config",
  ]);
  expect(configSchema.parse(parse(toml)).lanes).toEqual({
    qwen: { agent: "qwen" },
    "my-agent": { agent: "my-agent" },
    "agent-fast": { agent: "fast" },
  });
  expect(fs.existsSync(`${home}/ran`)).toBe(false);
  expect(["Claude", "my-agent", "agent:x", "qwen3", "constructor"].map((name) => isAgentName(name))).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
});

function reviewer(script, { entry, backend = "auto" } = {}) {
  const agent = scriptedAgent(script, () => entry);
  const lanes = { author: { model: "devstral" }, reviewer: { agent: "fake" } };
  const config = configSchema.parse({ agents: { fake: agent.settings }, lanes, sandbox: { backend } });
  const lane = resolveLane(config.lanes, "reviewer");
  return { lane, config, model: modelFor(lane, { config }, { emit: () => {} }) };
}
const question = { messages: [{ role: "user", content: "Well?" }], sampling: "greedy", schema: {}, signal: never };

test("as a model, an agent says what it cannot promise, and is not independent while its model is unknown", async () => {
  const { text, caveats, model } = await reviewer({}).model.chat(question);
  expect([text, caveats.join()]).toEqual(["Done.", expect.stringMatching(/greedy decoding.*schema.*no known family/)]);
  expect(independence([{ name: "devstral", family: "mistral" }], [model])).toBe("related");
});

test("as a model, an agent that leaves a file has not answered", async () => {
  const { model } = reviewer({ turns: [[["own", "touch left"]]] }, { backend: "none" });
  await expect(model.chat(question)).rejects.toThrow("changed files");
});

test.each([
  [["installed fail"], {}, { command: "/nowhere/agent" }, /not installed/],
  [["handshake fail"], { start: "login" }, {}, /Log in to fake/],
  [["handshake fail"], { start: "hang" }, { start_seconds: 0.2 }, /no answer in 0.2 s/],
  [["reachable ok", "working fail"], { turns: [[["say", "Error 429"]]] }, {}, /Error 429/],
  [["reachable ok", "working ok"], { turns: [[["say", "PAWL"]]] }, {}, /fake 1.2/],
])("doctor finds %j", async (expected, script, entry, words) => {
  const { lane, config } = reviewer(script, { entry });
  const checks = await checkLane(lane, { config, connectOnly: false, signal: never, emit: () => {} });
  expect(checks.map(({ name, result }) => `${name.replace("reviewer:", "")} ${result}`)).toEqual(expected);
  expect(JSON.stringify(checks)).toMatch(words);
});
