// What each command and route costs when the model and the tests take no time. See docs/commands.md.

import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { COMMANDS } from "../src/features/commands.ts";
import { endpoints } from "../src/server/endpoints.ts";
import { call, hang, say, scriptedModel, write } from "../test/support/model.ts";
import { type Client, overHttp, overMcp } from "./commands/servers.ts";
import { SIZES, Stage, times } from "./commands/stage.ts";
import { writeReceipt } from "./support/receipt.ts";

const { values: flags } = parseArgs({ options: { turns: { type: "string", default: "3" } } });

type Request = { text: string; body: { messages: unknown[]; tools?: { function: { name: string } }[] } };

function author({ text, body }: Request): unknown {
  const mayWrite = body.tools?.some((tool) => tool.function.name === "write");
  if (text.includes("Wait for word")) return hang();
  if (text.includes("Have a note") && !mayWrite)
    return say({ tasks: [{ id: "note", task: "Write note.txt", needs: [] }] });
  if (text.includes("notes.txt")) return call("read", { path: "notes.txt" });
  if (!mayWrite || body.messages.length > 2) return say("# Yes\n\nIt is so.");
  return write(/Write (\w+\.txt)/.exec(text)?.[1] ?? "lamp.txt", "on\n");
}

const model = await scriptedModel({ author });
const stages = Object.values(SIZES).map((size) => new Stage(size, model.url));
const milliseconds = new Map<string, number[][]>();

/** Does `work` at both sizes in turn, so that a busy spell slows both. */
async function time<Result>(name: string, work: (stage: Stage, at: number) => Result): Promise<Awaited<Result>[]> {
  const samples = milliseconds.get(name) ?? stages.map(() => []);
  milliseconds.set(name, samples);
  const results: Awaited<Result>[] = [];
  for (const [at, stage] of stages.entries()) {
    const began = performance.now();
    results.push(await work(stage, at));
    samples[at]?.push(performance.now() - began);
  }
  console.log(`${name}: ${samples.map((ofSize) => Math.round(ofSize.at(-1) ?? 0)).join(" and ")} ms`);
  model.requests.length = 0;
  return results;
}

const command = (name: string, ...args: string[]) => time(name, (stage) => stage.pawl([...name.split(" "), ...args]));
const FIX = ["--test", "grep -qx on lamp.txt"];
const seats = ({ size }: Stage): string[] => times(size.seats, (at) => `seat${at}`);

/** Those that are slow, or that cannot be done twice. */
async function first(): Promise<void> {
  await time("run, the first here", (stage) => stage.pawl(["run", ...FIX, "--no-apply"]));
  await command("memory import", "../notes.json");
  await command("goal", "--tasks", "../tasks.md", "--no-apply");
  // A reviewer that approves everything fails, so it is not the one that the runs use.
  await time("calibrate", (stage) =>
    stage.pawl(["calibrate", "--cases", "../cases.json", "--review-model", "qwen2.5-coder"], 1),
  );
  await command("tune --try", "attempts=1", "--sample", "1");
}

async function commands(turn: number): Promise<string[]> {
  await time("node -e 0", () => spawnSync(process.execPath, ["-e", "0"], { env: {} }));
  const runs = await command("run", ...FIX, "--no-apply");
  for (const name of ["show", "show --diff", "apply", "apply --undo", "verify", "verify --rerun"]) await command(name);
  const live = await command("run --detach", "Wait for word", "--plan", "never");
  await command("ps");
  await time("send", (stage, at) => stage.pawl(["send", live[at]?.id ?? "", "Go on."]));
  await time("stop", (stage, at) => stage.pawl(["stop", live[at]?.id ?? ""]));
  for (const name of ["ps --all", "stats", "stats --here", "tune", "clean", "review", "doctor", "init", "schema"])
    await command(name);
  await command("completion", "bash");
  for (const topic of ["roles", "rules", "skills", "lanes", "config"]) await command(`list ${topic}`);
  await command("ask", "Where is price7x1 worked out?");
  await time("panel", (stage) =>
    stage.pawl(["panel", "Is it so?", ...seats(stage).flatMap((seat) => ["--seat", seat])]),
  );

  await command("spec draft", "Lamps", "--out", `draft${turn}.md`);
  for (const step of ["review", "approve", "check"]) await command(`spec ${step}`, "design.md");
  // An approval holds a verdict, and the scripted reviewer cannot show that it is not echoing that.
  for (const { scene } of stages) rmSync(`${scene.root}/.pawl`, { recursive: true });

  const notes = await command("memory add", `Lamp ${turn} is brass.`);
  await command("memory search", "rounded totals");
  await time("memory forget", (stage, at) => stage.pawl(["memory", "forget", notes[at]?.id ?? ""]));
  for (const step of ["list", "history", "restore", "reindex", "export"]) await command(`memory ${step}`);
  return runs.map(({ id }) => id);
}

async function routes(ids: string[]): Promise<void> {
  const serving = async (name: string, start: typeof overHttp) => {
    const clients = await time(name, start);
    const send = (label: string, what: (at: number) => Parameters<Client["send"]>) =>
      time(label, (_, at) => clients[at]?.send(...what(at)));
    return { send, close: () => Promise.all(clients.map((client) => client.close())) };
  };
  const inputs = (at: number): Record<string, object> => ({
    show: { id: ids[at] },
    stop: { id: ids[at] },
    run: { task: "Write note.txt", plan: "never", apply: false },
    goal: { goal: "Have a note", apply: false },
    ask: { question: "Where is price7x1 worked out?" },
    review: {},
    panel: { question: "Is it so?", seat: seats(stages[at] as Stage) },
    "memory search": { query: "rounded totals" },
    "memory add": { text: "Lamps are lit at dusk." },
  });
  const offered = endpoints().map(({ command }) => command.name);

  const http = await serving("serve --http", overHttp);
  for (const route of ["/commands", "/runs", "/metrics"]) await http.send(`GET ${route}`, () => [route]);
  await http.send("GET /metrics, again", () => ["/metrics"]);
  await http.send("GET /runs/<id>/events", (at) => [`/runs/${ids[at]}/events`]);
  for (const name of offered) {
    const route = `/commands/${name.replace(" ", "/")}`;
    await http.send(`POST ${route}`, (at) => [route, inputs(at)[name]]);
  }
  await http.close();

  const mcp = await serving("serve --mcp", overMcp);
  await mcp.send("MCP tools/list", () => ["tools/list"]);
  for (const name of offered) {
    const [tool, action] = name.split(" ");
    await mcp.send(`MCP ${name}`, (at) => ["tools/call", { name: tool, arguments: { action, ...inputs(at)[name] } }]);
  }
  await mcp.close();
}

try {
  await first();
  let ids: string[] = [];
  for (let turn = 0; turn < Number(flags.turns); turn++) ids = await commands(turn);
  await routes(ids);
  await command("clean --all");
} finally {
  model.close();
  for (const { scene } of stages) scene.remove();
}

const median = (samples: number[] = []): number => samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? 0;
const node = median(milliseconds.get("node -e 0")?.flat());
const rows = [...milliseconds].map(([name, samples]) => {
  const [small, large] = samples.map((ofSize) => Number((median(ofSize) / node).toFixed(1)));
  return { name, samples: samples[0]?.length, small, large };
});
const untimed = Object.values(COMMANDS).flatMap((group) =>
  group.map(({ name }) => name).filter((name) => !milliseconds.has(name)),
);
console.table(rows);
const unit = "times `node -e 0`";
writeReceipt("commands", "npm run bench -- commands", {
  unit,
  nodeMilliseconds: Math.round(node),
  sizes: SIZES,
  untimed,
  rows,
});
