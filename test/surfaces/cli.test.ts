import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test, vi } from "vitest";
import { Progress } from "../../src/surfaces/cli/progress.ts";
import { Screen } from "../../src/surfaces/cli/screen.ts";
import { call } from "../support/model.ts";
import { clock, fixClock } from "../support/projects.ts";
import { world } from "../support/world.ts";

const giveUp = () => call("finish", { summary: "No\x1b[2J way", blocked: true });

function terminal(env = {}) {
  for (const [name, value] of Object.entries({ TERM: "xterm", NO_COLOR: "", ...env })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const written = [];
  return { written, screen: new Screen({ isTTY: true, columns: 60, on() {}, write: (text) => written.push(text) }) };
}

test.each([
  [["run", "--bogus"], /unknown option '--bogus'/],
  [["run", "--max-rounds", "many"], /--max-rounds: .*number/],
  [["run", "--plan", "maybe"], /auto, always, never/],
  [["run", "two", "tasks"], /too many arguments/],
  [["run", "--file", "missing.md"], /missing\.md cannot be read/],
  [["run", "-"], /Standard input.*empty/],
  [["rnu"], /Did you mean run/],
])("%j is one JSON error and exit 2", async (args, reason) => {
  const { code, json } = await (await world(clock)).pawl(...args);
  expect([code, json.status]).toEqual([2, "error"]);
  expect(json.reason).toMatch(reason);
});

test("a task from a file or from standard input reads the same", async () => {
  const text = "\uFEFFFirst line.\r\nSecond line.\r\n";
  const w = await world({ ...clock, "task.md": text }, { author: giveUp });
  await w.pawl("run", "--file", "task.md", "--plan", "never");
  await w.cli(["run", "-", "--plan", "never"], { input: text });
  expect(w.model.requests.map((request) => request.text.includes("Task: First line.\nSecond line."))).toEqual([
    true,
    true,
  ]);
});

test("piped, a run ends with its diff summary, its proof and the next command", async () => {
  const { stdout, stderr } = await (await world(clock, { author: [fixClock] })).cli(["run"]);
  expect(stdout).toMatch(/src\/time\.js {2}\+1 -1.*verified {2}Proof: a starting test.*pawl apply \w+ --undo/s);
  expect(stderr).toContain("baseline\n  tests: 1 passed, 1 failed\n");
});

test("a model's words cannot steer the terminal", async () => {
  const { stdout, stderr } = await (await world(clock, { author: giveUp })).cli(["run"]);
  expect(stdout).toContain("No way");
  expect(stdout + stderr).not.toContain("\x1b");
});

test("help has examples", async () => {
  const { code, stdout } = await (await world({})).cli(["run", "--help"]);
  expect([code, /Examples:\n {2}pawl run/.test(stdout)]).toEqual([0, true]);
});

test("a terminal gets Pawl's colours alone, and none under NO_COLOR", () => {
  for (const [NO_COLOR, expected] of [
    ["", "\x1b[32mab\x1b[0m\n"],
    ["1", "ab\n"],
  ]) {
    const { screen, written } = terminal({ NO_COLOR });
    screen.print(screen.paint("good", "a\x1b[31mb"));
    expect(written).toEqual([expected]);
  }
});

test("a warning that repeats is shown once", () => {
  const { screen, written } = terminal({ TERM: "dumb" });
  const progress = new Progress(screen);
  for (const text of ["Down.", "Down.", "Up."]) progress.show({ type: "warning", text });
  expect(written).toEqual(["warning  Down.\n", "warning  Up.\n"]);
});

test("a terminal gets one live line", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { screen, written } = terminal();
  const progress = new Progress(screen);
  progress.show({ type: "phase", phase: "code", round: 2 });
  progress.show({ type: "reply", usage: { inputTokens: 1000, outputTokens: 200 } });
  vi.advanceTimersByTime(3000);
  expect(written.at(-1)).toContain("code, round 2 · 1,200 tokens · 3 s");
});

test("bash completes commands, subcommands, flags and choices", async () => {
  const { stdout: script } = await (await world({})).cli(["completion", "bash"]);
  const complete = (line) => {
    const press = `COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _pawl; echo "\${COMPREPLY[@]}"`;
    return execFileSync("bash", ["-c", `${script}\n${press}`], { encoding: "utf8" }).trim();
  };
  const lines = ["pawl doc", "pawl memory se", "pawl run task --no-a", "pawl run --plan a"];
  expect(lines.map(complete)).toEqual(["doctor", "search", "--no-apply", "auto always"]);
});

test("the config's JSON Schema refuses unknown keys, and requires none", async () => {
  const { json } = await (await world({})).pawl("schema");
  expect([json.additionalProperties, json.required]).toEqual([false, undefined]);
  expect(json.properties.budgets.properties.rounds.default).toBe(12);
});
