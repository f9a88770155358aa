import { expect, test } from "vitest";
import { nearWorld } from "../../cli/support.ts";
import { approve, object } from "../../support/model.ts";
import { clock, FIX, fixedTime } from "../../support/projects.ts";

test("reviews the working tree, the index or a range", async () => {
  const w = await nearWorld(clock);
  expect((await w.pawl("review")).json.reason).toMatch(/no change/);
  const commit = (name) => {
    w.write({ [`${name}.js`]: `export const ${name} = 1;\n` });
    w.git("add", "-A");
    w.git("commit", "-qm", name);
  };
  w.git("checkout", "-qb", "side");
  commit("onSide");
  w.git("checkout", "-q", "main");
  commit("onMain");
  w.write({ "staged.js": "export const staged = 1;\n", "loose.js": "export const loose = 1;\n" });
  w.git("add", "staged.js");

  const seen = async (...args) => {
    expect((await w.pawl("review", ...args)).code).toBe(0);
    return w.model.requests.at(-1).text.match(/(?<=const )\w+/g);
  };
  expect(await seen()).toEqual(["loose", "staged"]);
  expect([await seen("loose.js"), await seen("onMain.js")]).toEqual([["loose"], ["onMain"]]);
  expect(await seen("side", "on*.js")).toEqual(["onMain", "onSide"]);
  expect(await seen("--staged")).toEqual(["staged"]);
  expect(await seen("main..side")).toEqual(["onMain", "onSide"]);
  expect(await seen("main...side")).toEqual(["onSide"]);
});

test("prints findings as text or SARIF, and exits 2 with no review", async () => {
  const objection = object({ path: "time.js", line: 1, quote: FIX, problem: "It \u001b[2Jis wrong." });
  const w = await nearWorld(clock, { reviewer: [objection, objection, { status: 401 }, approve] });
  w.write({ "src/time.js": fixedTime });
  expect(await w.plain("review")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("src/time.js:2  high  It is wrong."),
  });
  const [result] = JSON.parse((await w.plain("review", "--sarif")).stdout).runs[0].results;
  expect(result.locations[0].physicalLocation).toMatchObject({
    artifactLocation: { uri: "src/time.js" },
    region: { startLine: 2 },
  });
  expect(await w.pawl("review")).toMatchObject({ code: 2, json: { verdict: "unknown" } });
});
