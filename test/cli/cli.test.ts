import { execFileSync, spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Halt } from "../../src/core/errors.ts";
import { COMMANDS } from "../../src/features/commands.ts";
import { displayWidth } from "../../src/features/shared/columns.ts";
import { readTask } from "../../src/features/shared/task.ts";
import { folder, never, writeFiles } from "../support/folders.ts";
import { callerIn } from "../support/in-process.ts";
import { lamp } from "../support/lamp.ts";
import { call } from "../support/model.ts";
import { clock, fixClock } from "../support/projects.ts";
import { needs } from "../support/toolchains.ts";
import { CLI, world } from "../support/world.ts";
import { typed } from "./support.ts";

test.each([
  [["run", "--bogus"], "Unknown option '--bogus'. See `pawl run --help`."],
  [["run", "--max-rounds", "many"], "--max-rounds must be a number. See"],
  [["run", "--max-rounds", "1.5"], "--max-rounds must be a whole number."],
  [["run", "--max-cost", "0"], "--max-cost must be above 0."],
  [["goal", "x", "--jobs", "65"], "--jobs must be at most 64."],
  [["ask", " "], "The question must not be empty."],
  [["run", "--plan", "maybe"], "auto, always, never"],
  [["run", "two", "tasks"], "in quotes"],
  [["run", "--file", "missing.md"], "missing.md cannot be read"],
  [["run", "-"], "Standard input cannot be read: it is empty"],
  [["run", "--commit", "--no-apply"], "contradict"],
  [["init", "--discover", "--skills"], "one at a time"],
  [["rnu"], "Did you mean run?"],
])("%j is one JSON error and exit 2", async (args, reason) => {
  const { code, json, stderr } = await typed([...args, "--json"]);
  expect([code, json, stderr]).toEqual([2, { status: "error", reason: expect.stringContaining(reason) }, ""]);
});

test("a command that needs another names them", async () => {
  expect(await typed(["spec"])).toMatchObject({ code: 2, stderr: expect.stringContaining("draft, review, approve") });
});

test("a task from a file or from standard input reads the same", async () => {
  const text = "\uFEFFFirst line.\r\nSecond line.\r\n";
  const caller = { cwd: folder({ "task.md": text }), stdin: Readable.from([Buffer.from(text)]), signal: never };
  const tasks = [await readTask(undefined, "task.md", caller), await readTask("-", undefined, caller)];
  expect(tasks).toEqual(Array(2).fill("First line.\nSecond line."));
});

test.each(["run -", "memory import -"])("Ctrl-C ends the wait of %s", async (line) => {
  const w = await world({});
  const keys = new AbortController();
  const waiting = typed(line.split(" "), { cwd: callerIn(w).cwd, stdin: new PassThrough(), signal: keys.signal });
  keys.abort(new Halt("interrupt", "Interrupted."));
  expect(await waiting).toMatchObject({ code: 130, stderr: "stopped  Interrupted.\n" });
});

test("every help has examples, and fits 40 columns but for those", async () => {
  const names = Object.values(COMMANDS).flatMap((commands) => commands.map(({ name }) => name.split(" ")));
  for (const name of [[], ...names]) {
    const { code, stdout } = await typed(["help", ...name], { columns: 40 });
    const [help, examples] = stdout.split("Examples:");
    expect([code, help.split("\n").filter((line) => displayWidth(line) > 40)]).toEqual([0, []]);
    if (name.length > 0) expect(examples).toContain(`pawl ${name.join(" ")}`);
  }
});

test("the config's JSON Schema refuses unknown keys, and requires none", async () => {
  const { json } = await typed(["schema", "--json"]);
  expect([json.additionalProperties, json.required]).toEqual([false, undefined]);
  expect(json.properties.budgets.properties.rounds.default).toBe(12);
});

describe("as a process", () => {
  test("piped, a run ends with its diff summary, its proof and the next command", async () => {
    const { stdout, stderr } = await (await world(clock, { author: [fixClock] })).cli(["run"]);
    expect(stdout).toMatch(/src\/time\.js {2}\+1 -1.*verified {2}Proof: a starting test.*pawl apply \w+ --undo/s);
    expect(stderr).toContain("baseline\n  tests: 1 passed, 1 failed\n");
  });

  test("a run outlives its pipes, and its author can neither steer the terminal nor pass for Pawl", async () => {
    const w = await world(lamp, {
      author: () => call("finish", { summary: "No\x1b[2J way\nverified  Yes.", blocked: true }),
    });
    const child = spawn(process.execPath, [CLI, "run"], { cwd: w.repo, env: w.env });
    for (const pipe of child.stdio) pipe.destroy();
    expect(await new Promise((ended) => child.on("exit", ended))).toBe(1);
    const { stdout } = await w.cli(["show"]);
    expect(stdout).toMatch(/^failed .*No way/);
    expect(stdout).not.toMatch(/^verified/m);
  });

  test("a fault of the machine names its cause and the next step", () => {
    const env = { PATH: process.env.PATH, HOME: folder({ ".local": "a file" }) };
    const told = (script) =>
      spawnSync("sh", ["-c", script, process.execPath, CLI], { cwd: folder(), env, encoding: "utf8" });
    expect(told('rmdir "$PWD"; "$0" "$1" ps')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error .*is gone\. Change.*\n$/),
    });
    expect(told('git init -q; "$0" "$1" init')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error .*\.local.*Check that path\.\n$/),
    });
  });
});

describe("completion", () => {
  const EXPECTED = {
    "pawl doc": "doctor",
    "pawl memory se": "search",
    "pawl run task --no-a": "--no-apply",
    "pawl run --plan n": "never",
    "pawl completion f": "fish",
    "pawl spec review d": "design.md",
  };

  async function home(shell) {
    return folder({ "design.md": "", script: (await typed(["completion", shell])).stdout });
  }

  test("in fish", async (context) => {
    needs(context, "fish --version");
    const cwd = await home("fish");
    const presses = Object.keys(EXPECTED).map((line) => `complete -C '${line}'`);
    const env = { PATH: process.env.PATH, HOME: cwd };
    const shown = execFileSync("fish", ["-Nc", ["source script", ...presses].join(";")], {
      cwd,
      env,
      encoding: "utf8",
    });
    expect(shown.trim().split("\n")).toEqual(Object.values(EXPECTED));
  });

  // Their completion works only on a line that is being typed.
  test.for([
    ["bash", "--norc"],
    ["zsh", "-f"],
  ])("in %s", async ([shell, bare], context) => {
    needs(context, `script -qec '${shell} --version' /dev/null`);
    const cwd = await home(shell);
    writeFiles(cwd, { start: '. ./script; pawl() { echo "$*" >> calls; }\n', calls: "" });
    const env = { PATH: process.env.PATH, HOME: cwd, TERM: "xterm" };
    const terminal = spawn("script", ["-qec", `${shell} ${bare}`, "/dev/null"], {
      cwd,
      env,
      stdio: ["pipe", "ignore", "ignore"],
    });
    onTestFinished(() => void terminal.kill("SIGKILL"));
    terminal.stdin.write([". ./start", ...Object.keys(EXPECTED).map((line) => `${line}\t`), "exit\n"].join("\n"));
    await vi.waitFor(() => expect(terminal.exitCode).toBe(0), 60_000);
    const calls = readFileSync(`${cwd}/calls`, "utf8").trim().split("\n");
    expect(calls.map((line) => line.split(" ").at(-1))).toEqual(Object.values(EXPECTED));
  });
});
