import fs from "node:fs";
import path from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { optionalLane, resolveLane } from "../../src/config/lanes.ts";
import { loadConfig } from "../../src/config/load.ts";
import { explain } from "../../src/core/errors.ts";
import { folder } from "../support/folders.ts";

afterEach(() => vi.unstubAllEnvs());

function load({ user = "", repo = "", env = {}, flags }) {
  const home = folder({ "pawl/config.toml": user });
  for (const [name, value] of Object.entries({ XDG_CONFIG_HOME: home, ...env })) vi.stubEnv(name, value);
  return loadConfig(folder({ "pawl.toml": repo }), flags);
}

function errorOf(layers) {
  try {
    load(layers);
  } catch (error) {
    return explain(error);
  }
}

const lane = (layers, name) => resolveLane(load(layers).config.lanes, name);
const hosted = '[lanes.author]\nmodel = "big"\nbase_url = "https://a.invalid/v1"\napi_key = "k"\nwindow = 9000\n';

test("flags beat the environment, which beats the files", () => {
  const layers = { user: `test = "user"\n${hosted}`, repo: 'test = "repo"', env: { PAWL_MODEL: "env" } };
  const { config, sources } = load(layers);
  expect([config.test, config.lanes.author.model]).toEqual(["repo", "env"]);
  expect(sources.get("lanes.author.model")).toBe("the environment");
  expect(load({ ...layers, flags: { lanes: { author: { model: "flag" } } } }).config.lanes.author.model).toBe("flag");
});

test("a repository sets no lane, sandbox or looser budget", () => {
  const repo = `private_terms = []\n[budgets]\nrounds = 2\nseconds = 99999\n[sandbox]\nnetwork = true\n${hosted}`;
  const { config, warnings } = load({ user: 'private_terms = ["x"]', repo });
  expect(config).toMatchObject({
    private_terms: ["x"],
    budgets: { rounds: 2, seconds: 3600 },
    sandbox: { network: false },
  });
  expect(config.lanes).toEqual({});
  expect(warnings.map((text) => text.split(" ")[1]).sort()).toEqual([
    "budgets.seconds",
    "lanes",
    "private_terms",
    "sandbox",
  ]);
});

test("a user file that links into the repository is not trusted", () => {
  const [root, home] = [folder({ "mine.toml": hosted }), folder({ "pawl/other": "" })];
  fs.symlinkSync(path.join(root, "mine.toml"), path.join(home, "pawl/config.toml"));
  vi.stubEnv("XDG_CONFIG_HOME", home);
  expect(loadConfig(root).config.lanes).toEqual({});
});

test("a key follows a lane to the same endpoint, and never to another", () => {
  expect(lane({ user: hosted, env: { PAWL_REVIEWER_MODEL: "other" } }, "reviewer")).toMatchObject({
    api_key: "k",
    model: "other",
  });
  expect(
    lane({ user: hosted, env: { PAWL_REVIEWER_BASE_URL: "http://b.invalid" } }, "reviewer").api_key,
  ).toBeUndefined();
  expect(
    lane({ user: hosted, flags: { lanes: { author: { base_url: "http://b.invalid" } } } }, "author").api_key,
  ).toBeUndefined();
});

test("a window stays with its model", () => {
  expect(lane({ user: hosted }, "plan").window).toBe(9000);
  expect(lane({ user: hosted, env: { PAWL_PLAN_MODEL: "small" } }, "plan").window).toBeUndefined();
});

test("a key may come from a variable, which must be set", () => {
  const user = '[lanes.author]\napi_key_env = "MY_KEY"';
  expect(() => lane({ user }, "author")).toThrow("MY_KEY");
  expect(lane({ user, env: { MY_KEY: "k2" } }, "author").api_key).toBe("k2");
});

test("lanes with no default stay unset, and an unknown one is an error", () => {
  const { lanes } = load({ user: `${hosted}fallback = ["spare"]` }).config;
  expect(optionalLane(lanes, "embed")).toBeUndefined();
  expect(() => resolveLane(lanes, "author")).toThrow('no lane named "spare"');
});

test("a file saved on Windows reads the same", () => {
  expect(load({ repo: '\uFEFF\r\ntest = "make check"\r\n\r\n[budgets]\r\nrounds = 3\r\n' }).config).toEqual(
    load({ repo: 'test = "make check"\n[budgets]\nrounds = 3' }).config,
  );
});

test("settings may be spelled in any way that means one thing", () => {
  const typed =
    'Scope\u00a0= "src"\rtest = "make\u00a0check"\r[Sandbox]\nNetwork = "True"\n[lanes.Author]\nProvider = "Ollama"\nbaseURL = "http://a.invalid"\napi-key = "K"';
  const clean =
    'scope = ["src"]\ntest = "make check"\n[sandbox]\nnetwork = true\n[lanes.author]\nprovider = "ollama"\nbase_url = "http://a.invalid"\napi_key = "K"';
  const { config } = load({ user: typed, env: { PAWL_WINDOW: "9000" } });
  expect(config).toEqual(load({ user: clean }).config);
  expect(config.lanes.author.window).toBe(9000);
  expect(load({ repo: "[SANDBOX]\nNetwork = true" }).config.sandbox.network).toBe(false);
});

test("a lane called review is the reviewer, unless there is one", () => {
  expect(lane({ user: hosted, env: { PAWL_REVIEW_MODEL: "other" } }, "reviewer").model).toBe("other");
  expect(lane({ user: `${hosted}[lanes.reviewer]\nslots = 1` }, "reviewer").model).toBe("big");
});

test("a repository's file that never ends is refused", () => {
  const root = folder();
  fs.symlinkSync("/dev/zero", path.join(root, "pawl.toml"));
  vi.stubEnv("XDG_CONFIG_HOME", folder());
  expect(() => loadConfig(root)).toThrow("it is not a file");
});

test.each([
  [{ repo: "tset = 1" }, /pawl\.toml: unknown key tset/],
  [{ repo: 'Test = "x"\ntest = "y"' }, /unknown key Test/],
  [{ repo: 'scope = "src, docs"' }, /scope: expected array/],
  [{ repo: '[budgets]\ntokens = "1.000"' }, /budgets\.tokens: expected number/],
  [{ user: "[lanes.Hosted]" }, /lanes\.Hosted must be lower-case/],
  [{ user: Buffer.from('\nprivate_terms = ["Müller"]', "latin1") }, /config\.toml.*line 2 is not UTF-8/],
  [{ repo: "[budgets]\nrounds = 0" }, /budgets\.rounds/],
  [{ user: '\n[lanes.author]\napi_key = "hunter2' }, /config\.toml:3:\d+ is not valid TOML(?!.*hunter2)/s],
  [{ env: { PAWL_BASE_URL: "localhost:1" } }, /environment: lanes\.author\.base_url must be a URL/],
])("bad settings name their place: %j", (layers, message) => {
  expect(errorOf(layers)).toMatch(message);
});

test("a project's own sandbox settings add to the user's, and reach no other project", () => {
  const [mine, other] = [folder(), folder()];
  const own = `[projects.${JSON.stringify(`${mine}/`)}.sandbox]\nports = [5432]\nenv = ["B"]\nprocesses = 9\n`;
  vi.stubEnv("XDG_CONFIG_HOME", folder({ "pawl/config.toml": `[sandbox]\nenv = ["A"]\n${own}` }));
  expect(loadConfig(mine).config.sandbox).toMatchObject({ ports: [5432], env: ["A", "B"], processes: 9 });
  fs.writeFileSync(path.join(other, "pawl.toml"), own.replace(mine, other));
  expect(loadConfig(other).config.sandbox).toMatchObject({ ports: [], env: ["A"] });
  expect(errorOf({ user: "[projects.shop.sandbox]" })).toContain("not a full path");
});

const tuned = `${hosted}temperature = 0.6\nbody = { top_k = 20, provider = { zdr = true } }\nheaders = { x-team = "shop" }\n`;

test("the reviewer inherits the author's routing and headers, but none of its sampling", () => {
  expect(lane({ user: tuned }, "plan")).toMatchObject({ temperature: 0.6, body: { top_k: 20 } });
  const { temperature, body, headers } = lane({ user: tuned }, "reviewer");
  expect([temperature, body, headers]).toEqual([undefined, { provider: { zdr: true } }, { "x-team": "shop" }]);
});

test("headers stay with their endpoint", () => {
  const base_url = "https://b.invalid";
  expect(lane({ user: tuned, flags: { lanes: { author: { base_url } } } }, "author").headers).toBeUndefined();
  expect(lane({ user: tuned, flags: { lanes: { reviewer: { base_url } } } }, "reviewer").headers).toBeUndefined();
});

test.each([
  ['headers = { x-a = "one\\ntwo" }', /headers.x-a: must be one line/],
  ['headers = { "x a" = "b" }', /not a valid name for a header/],
  ["body = { stream = false }", /body: may not set/],
  ['effort = "low."', /effort: must be a word/],
  ["temperature = 7", /temperature: too big/],
])("%s is refused", (line, words) => expect(errorOf({ user: hosted + line })).toMatch(words));
