import { expect, test } from "vitest";
import { nearWorld } from "../cli/support.ts";
import { lamp, lightLamp } from "../support/lamp.ts";
import { all, write } from "../support/model.ts";

const TASK = ["run", "Light the lamp.", "--plan", "never"];

test("a change that does not build is rejected, and the author gets the output", async () => {
  const w = await nearWorld(
    { ...lamp, "build.sh": "true\n" },
    { author: [all(lightLamp, write("build.sh", "no-such-tool"))] },
  );
  w.configure('setup = "sh build.sh"');
  const { json } = await w.pawl(...TASK, "--max-rounds", "2");
  expect([json.status, json.gates.at(-1)]).toMatchObject(["failed", { name: "setup", effect: "reject" }]);
  expect(JSON.stringify(w.model.asked("author").at(-1))).toContain("no-such-tool: not found");
});

test("a package that the task does not name waits for the user, unless sandbox.install is set", async () => {
  const add = all(lightLamp, write("requirements.txt", "tidy\n"));
  const reasons = [];
  for (const install of [false, true]) {
    const w = await nearWorld(lamp, { author: [add] });
    w.configure(`sandbox = { backend = "none", install = ${install} }`);
    const { json } = await w.pawl(...TASK);
    expect([json.status, json.gates.at(-1).name]).toEqual(["unverified", "setup"]);
    reasons.push(json.reason);
  }
  expect(reasons).toEqual([
    expect.stringMatching(/tidy.*does not name/),
    expect.stringMatching(/no private layer.*pip install tidy/),
  ]);
});
