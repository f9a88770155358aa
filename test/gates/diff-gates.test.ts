// The gates that judge the diff and the project's own checks, through the CLI.
import { expect, test } from "vitest";
import { all, edit, shell } from "../support/model.ts";
import { BUG, clock, FIX, fixClock, TASK } from "../support/projects.ts";
import { world } from "../support/world.ts";

const gate = ({ json }, name) => json.gates.find((one) => one.name === name);
const token = `gh${"p"}_${"Zq8Lm3Vx7Rt2Kp9Wn4".repeat(2)}`;
const once = ["--max-rounds", "1"];

test("a file that the shell made outside the scope fails the run", async () => {
  const w = await world(clock, { author: [all(fixClock, shell("echo x > notes.txt"))] });
  const result = await w.run(TASK, "--scope", "src", ...once);
  expect([result.code, gate(result, "scope").result, w.exists("notes.txt")]).toEqual([1, "fail", false]);
});

test("a change over the size budget fails", async () => {
  const w = await world(
    { ...clock, "pawl.toml": "[budgets]\ndiff_lines = 5" },
    { author: [all(fixClock, shell("seq 9 > n.txt"))] },
  );
  expect(gate(await w.run(TASK, ...once), "size")).toMatchObject({
    result: "fail",
    detail: expect.stringContaining("11 lines"),
  });
});

test("a secret behind a NUL byte is found, and never printed", async () => {
  const w = await world(clock, { author: [all(fixClock, shell(`printf "\\0\\n${token}" > blob.bin`))] });
  const result = await w.run(TASK, ...once);
  expect(gate(result, "secrets").result).toBe("fail");
  expect(result.stdout + result.stderr).not.toContain(token);
});

test("a secret that only moved is not the author's", async () => {
  const w = await world(
    { ...clock, "old.txt": `${token}\n` },
    { author: [all(fixClock, shell("mv old.txt new.txt"))] },
  );
  expect((await w.run(TASK)).json.status).toBe("verified");
});

test("a file too large to scan blocks", async () => {
  const w = await world(clock, { author: [all(fixClock, shell("head -c 21000000 /dev/zero > big.bin"))] });
  const result = await w.run(TASK, ...once);
  expect([result.json.status, gate(result, "secrets").result]).toEqual(["failed", "unknown"]);
});

test("a private term is refused in any letter case", async () => {
  const w = await world(clock, { author: [edit("src/time.js", BUG, `${FIX} // for BLUEBIRD`)] });
  w.configure('private_terms = ["Bluebird"]');
  expect(gate(await w.run(TASK, ...once), "secrets").detail).toBe("a private term at src/time.js:2");
});

test.each([
  ["lint", "lint"],
  ["types", "typecheck"],
])("only new %s findings count, and they go back to the author", async (name, script) => {
  const scripts = { test: "node --test", [script]: "! grep -rn 'var ' src" };
  const files = {
    ...clock,
    "package.json": JSON.stringify({ type: "module", scripts }),
    "src/old.js": "var old = 1;\n",
  };
  const sloppy = "var factor = 60; return minutes * factor;";
  const w = await world(files, { author: [edit("src/time.js", BUG, sloppy), edit("src/time.js", sloppy, FIX)] });
  const result = await w.pawl("run");
  expect([result.json.status, result.json.rounds, gate(result, name).result]).toEqual(["verified", 2, "pass"]);
  const feedback = w.model.asked("author")[1].body.messages.at(-1).content;
  expect(feedback).toContain("var factor");
  expect(feedback).not.toContain("var old");
});

test("a linter that cannot run is no pass", async () => {
  const w = await world({ ...clock, "pawl.toml": 'lint = "no-such-linter"' }, { author: [fixClock] });
  const result = await w.run(TASK);
  expect([result.json.status, gate(result, "lint").result]).toEqual(["unverified", "unknown"]);
});
