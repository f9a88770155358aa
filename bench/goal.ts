// How close a goal comes to its ideal schedule, what a task costs in a large plan, and how fast `ps` is.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { homedir, loadavg } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { EventLog } from "../src/run/log/log.ts";
import { AUTHOR, all, call, REVIEWER, scriptedModel, write } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";

const JOBS = 8;
const STORED_RUNS = 5000;
const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");
const { values } = parseArgs({
  options: { seconds: { type: "string", default: "10" }, sizes: { type: "string", default: "40,400" } },
});
const delay = Number(values.seconds);
const round = (number: number): number => Math.round(number * 100) / 100;

fs.mkdirSync(path.join(homedir(), ".cache"), { recursive: true });
const base = fs.mkdtempSync(path.join(homedir(), ".cache", "pawl-bench-"));

async function timed(args: string[], cwd: string, env: object = {}): Promise<{ seconds: number; output: string }> {
  const began = performance.now();
  const child = spawn(process.execPath, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: base, ...env },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, "close")]);
  return { seconds: (performance.now() - began) / 1000, output };
}

/** Layers of eight tasks, each of which needs two of the layer before. Each adds a file, and is proved by review. */
async function goalOf(size: number): Promise<object> {
  const project = path.join(base, `goal-${size}`);
  fs.mkdirSync(project);
  const tasks = Array.from({ length: size }, (_, at) => {
    const above = at - (at % JOBS) - JOBS;
    const needs = above < 0 ? [] : [at, at + 1].map((column) => `t${above + (column % JOBS)}`);
    return { id: `t${at}`, task: `Add constant ${at}.`, needs };
  });
  fs.writeFileSync(`${project}.json`, JSON.stringify({ tasks }));
  const model = await scriptedModel({
    async author(request: { text: string }) {
      const number = /Task: Add constant (\d+)/.exec(request.text)?.[1];
      await sleep(delay * 1000);
      return all(write(`src/c${number}.js`, `export const c = ${number};\n`), call("finish", { summary: "Done." }));
    },
  });
  const env = { PAWL_BASE_URL: model.url, PAWL_MODEL: AUTHOR, PAWL_REVIEWER_MODEL: REVIEWER };
  const args = [CLI, "goal", "Add constants.", "--tasks", `${project}.json`, "--jobs", String(JOBS), "--test", "true"];
  const { seconds, output } = await timed([...args, "--json"], project, env).finally(model.close);
  const { status, reason, files } = JSON.parse(output);
  if (status !== "verified" || files.length !== size) throw new Error(`The goal ended ${status}: ${reason}`);
  const ideal = Math.ceil(size / JOBS) * delay;
  const figures = { seconds: round(seconds), ratio: round(seconds / ideal), secondsPerTask: round(seconds / size) };
  return { tasks: size, ideal, ...figures, load: round(loadavg()[0] ?? 0) };
}

async function ps(): Promise<object> {
  const state = path.join(base, "stored");
  for (let at = 0; at < STORED_RUNS; at++) {
    const id = at.toString(36).padStart(12, "0");
    const log = new EventLog(path.join(state, "pawl", "runs", id));
    log.append({ type: "started", id, kind: "run", task: `Mend function ${at}.`, root: base, pid: process.pid });
    for (let step = 0; step < 10; step++) log.append({ type: "note", text: "step ".repeat(200) });
    log.append({ type: "ended", status: "verified", reason: "Proof: a starting test.", receipt: "" });
  }
  const best = async (...args: string[]): Promise<number> => {
    const times: number[] = [];
    while (times.length < 5) times.push((await timed(args, base, { XDG_STATE_HOME: state })).seconds);
    return Math.round(Math.min(...times) * 1000);
  };
  const [nodeMs, psMs, allMs] = [
    await best("-e", "0"),
    await best(CLI, "ps"),
    await best(CLI, "ps", "--all", "--json"),
  ];
  return { runs: STORED_RUNS, nodeMs, psMs, allMs, load: round(loadavg()[0] ?? 0) };
}

try {
  fs.mkdirSync(path.join(base, ".config", "pawl"), { recursive: true });
  fs.writeFileSync(path.join(base, ".config", "pawl", "config.toml"), `[lanes.author]\nslots = ${JOBS}\n`);
  const figures = { model: `scripted, ${delay} s a task`, jobs: JOBS, ps: await ps(), goals: [] as object[] };
  console.log(figures.ps);
  for (const size of values.sizes.split(",").filter(Boolean)) {
    figures.goals.push(await goalOf(Number(size)));
    console.log(figures.goals.at(-1));
  }
  writeReceipt("goal", `npm run bench -- goal --seconds ${delay} --sizes ${values.sizes}`, figures);
} finally {
  fs.rmSync(base, { recursive: true, force: true });
}
