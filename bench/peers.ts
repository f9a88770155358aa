// Gives the same bugs to Pawl and its peers, on one llama-server and with one time limit. See docs/benchmarks.md.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { rate } from "../src/core/statistics.ts";
import { AGENT_FLAGS, type Agent, chosenAgents, type Ended, homeAt, launch } from "./peers/agents.ts";
import { openProxy } from "./peers/proxy.ts";
import { isHeldOut, makeProject, passes, type Row, sample, taskOf } from "./peers/tasks.ts";
import { readRows, writeReceipt } from "./support/receipt.ts";

interface Trial extends Ended {
  id: string;
  agent: string;
  solved: boolean;
  edited: boolean;
  /** Pawl asked for the function without its old body. */
  askedAnew: boolean;
  requests: number;
  cached: number;
  read: number;
  written: number;
}

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...AGENT_FLAGS,
    server: { type: "string" },
    out: { type: "string" },
    tasks: { type: "string", default: "24" },
    seconds: { type: "string", default: "60" },
    seed: { type: "string", default: "1" },
    tuning: { type: "boolean", default: false },
  },
});
const COMMAND =
  "npm run bench -- peers <bugs-to-fix.jsonl.gz> --server <url> --out <folder> --pawl <command> --aider <command> --pi <command> --pxx <command>";
const [data] = positionals;
if (!data || !flags.server || !flags.out)
  throw new Error(`Usage: ${COMMAND} [--tasks n] [--seconds n] [--seed s] [--tuning]`);

const out = path.resolve(flags.out);
const agents = chosenAgents(flags);
const server = await (await fetch(new URL("/props", flags.server))).json();
const proxy = await openProxy(flags.server);
const setting = {
  url: proxy.url,
  model: server.model_alias,
  window: server.default_generation_settings.n_ctx,
  tools: server.chat_template_caps.supports_tools,
  seconds: Number(flags.seconds),
};
const total = <Item>(items: Item[], of: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + of(item), 0);

/** A trial that is already in the folder is not run again. */
async function trial(row: Row, agent: Agent): Promise<Trial> {
  const dir = path.join(out, agent.name, row.id.split("/").slice(1).join("-"));
  const kept = path.join(dir, "trial.json");
  if (fs.existsSync(kept)) return JSON.parse(fs.readFileSync(kept, "utf8"));

  const task = taskOf(row);
  fs.mkdirSync(dir, { recursive: true });
  // One path for every task, as an agent that puts it in its prompt would otherwise lose the server's cache.
  const places = {
    project: path.join(out, "project"),
    home: path.join(out, agent.name, "home"),
    log: path.join(dir, "log"),
  };
  makeProject(places.project, task.files, homeAt(places.home));
  const ended = await launch(agent, { ...setting, task }, places);
  const exchanges = proxy.take();
  fs.writeFileSync(path.join(dir, "transcript.json"), JSON.stringify(exchanges));
  const source = path.join(places.project, task.source);
  const left = fs.existsSync(source) ? fs.readFileSync(source, "utf8") : "";
  const result: Trial = {
    id: row.id,
    agent: agent.name,
    solved: passes(task, left),
    edited: left !== task.files[task.source],
    askedAnew: fs.readFileSync(places.log, "utf8").includes("the function anew"),
    code: ended.code,
    seconds: Number(ended.seconds.toFixed(1)),
    requests: exchanges.length,
    cached: total(exchanges, (one) => one.cached),
    read: total(exchanges, (one) => one.read),
    written: total(exchanges, (one) => one.written),
  };
  fs.writeFileSync(kept, JSON.stringify(result));
  // The server may still be reading a request that was cut off, which is not to cost the next agent.
  await fetch(new URL("/completion", flags.server), { method: "POST", body: '{"prompt":".","n_predict":1}' });
  return result;
}

/** Costs are those of all tasks, failed ones too, over the number solved. Their bounds follow from that number's. */
function figures(trials: Trial[]): object {
  const solved = trials.filter((one) => one.solved).length;
  const share = rate(solved, trials.length);
  const perSolved = (of: (one: Trial) => number): object => {
    const over = (count: number): number | null => (count ? Math.round(total(trials, of) / count) : null);
    return { value: over(solved), low: over(share.high * trials.length), high: over(share.low * trials.length) };
  };
  return {
    solved,
    share,
    solvedAnew: trials.filter((one) => one.solved && one.askedAnew).length,
    neverEdited: trials.filter((one) => !one.edited).length,
    exitZeroUnsolved: trials.filter((one) => one.code === 0 && !one.solved).length,
    secondsPerSolved: perSolved((one) => one.seconds),
    tokensPerSolved: perSolved((one) => one.cached + one.read + one.written),
    uncachedTokensPerSolved: perSolved((one) => one.read + one.written),
  };
}

function versionOf({ name, command: [program = "", ...args] }: Agent): string {
  const env = { ...homeAt(path.join(out, name, "home")), PI_OFFLINE: "1" };
  return execFileSync(program, [...args, "--version"], { env, encoding: "utf8" }).trim();
}

const rows = readRows<Row>(data).filter((row) => isHeldOut(row) !== flags.tuning);
const trials: Trial[] = [];
for (const row of sample(rows, flags.seed)) {
  for (const agent of agents) {
    trials.push(await trial(row, agent));
    console.log(JSON.stringify(trials.at(-1)));
  }
  if (trials.length >= Number(flags.tasks) * agents.length) break;
}
proxy.close();

const results = Object.fromEntries(
  agents.map((agent) => [
    agent.name,
    { version: versionOf(agent), ...figures(trials.filter((one) => one.agent === agent.name)) },
  ]),
);
console.log(JSON.stringify(results, null, 2));
if (!flags.tuning) {
  writeReceipt("peers", `${COMMAND} --tasks ${flags.tasks} --seconds ${flags.seconds} --seed ${flags.seed}`, {
    model: path.basename(server.model_path),
    window: setting.window,
    agents: results,
    trials,
  });
}
