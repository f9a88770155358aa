// What an agent itself costs for a one-line fix, when the model and the tests take no time. See docs/benchmarks.md.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { BUG, bareClock, FIX } from "../test/support/projects.ts";
import { AGENT_FLAGS, type Agent, type AgentName, chosenAgents, homeAt, launch } from "./peers/agents.ts";
import { makeProject } from "./peers/tasks.ts";
import { writeReceipt } from "./support/receipt.ts";

const { values: flags } = parseArgs({ options: { ...AGENT_FLAGS, runs: { type: "string", default: "7" } } });
const SOURCE = "src/time.js";
const TASK = "Converting minutes gives the wrong number. Fix it.";
const INSTANT_TEST = `grep -qF '${FIX}' ${SOURCE}`;

/** The fewest calls with which each can see the code, fix it and have it tested. Pawl is shown it, and Pawl and pxx test. */
const CALLS: Partial<Record<AgentName, [string, object][]>> = {
  pawl: [["edit", { path: SOURCE, old: BUG, new: FIX }]],
  pi: [
    ["read", { path: SOURCE }],
    ["edit", { path: SOURCE, edits: [{ oldText: BUG, newText: FIX }] }],
    ["bash", { command: INSTANT_TEST }],
  ],
  pxx: [
    ["read_file", { path: SOURCE }],
    ["edit_file", { path: SOURCE, old_string: BUG, new_string: FIX }],
  ],
};

let script: [string, object][] = [];
let bytes = 0;

function replyTo(body: { response_format?: object; max_tokens?: number; max_completion_tokens?: number }): object {
  const isPlanner = JSON.stringify(body).includes("changesTests");
  if (body.response_format || isPlanner) {
    const isReview = JSON.stringify(body.response_format ?? "").includes("verdict");
    const plan = { targets: [1], steps: [`Correct the factor in ${SOURCE}.`] };
    return { content: JSON.stringify(isReview ? { findings: [], verdict: "approve" } : plan) };
  }
  const [name, args] = ((body.max_tokens ?? body.max_completion_tokens) !== 1 && script.shift()) || [];
  const call = {
    index: 0,
    id: `call0000${script.length}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  };
  return name ? { tool_calls: [call] } : { content: "Done." };
}

const server = createServer(async (request, response) => {
  const raw = await text(request).catch(() => "");
  if (request.url === "/v1/models") return response.end('{"data":[{"id":"scripted"}]}');
  if (request.url !== "/v1/chat/completions" || !raw) return response.writeHead(404).end("{}");
  bytes += Buffer.byteLength(raw);
  const body = JSON.parse(raw);
  const message = { role: "assistant", ...replyTo(body) };
  const choice = {
    index: 0,
    [body.stream ? "delta" : "message"]: message,
    finish_reason: "tool_calls" in message ? "tool_calls" : "stop",
  };
  const json = JSON.stringify({
    model: body.model,
    choices: [choice],
    usage: { prompt_tokens: 1, completion_tokens: 1 },
  });
  response.writeHead(200, { "content-type": body.stream ? "text/event-stream" : "application/json" });
  return response.end(body.stream ? `data: ${json}\n\ndata: [DONE]\n\n` : json);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const base = fs.mkdtempSync(path.join(tmpdir(), "overhead-"));

/** Throws unless the agent succeeds. The memory is that of its largest process, by GNU time. */
async function fix(
  agent: Agent,
  task: string,
  test: string,
): Promise<{ seconds: number; bytes: number; megabytes: number }> {
  const places = {
    project: path.join(base, "project"),
    home: path.join(base, agent.name),
    log: path.join(base, "log"),
  };
  makeProject(places.project, { ...bareClock, "pawl.toml": `test = ${JSON.stringify(test)}\n` }, homeAt(places.home));
  [script, bytes] = [[...(CALLS[agent.name] ?? [])], 0];
  const peak = path.join(base, "peak");
  const timed = { ...agent, command: ["time", "-f", "%M", "-o", peak, ...agent.command] };
  const setting = {
    url,
    model: "scripted",
    window: 32_768,
    tools: true,
    seconds: 60,
    task: { text: task, source: SOURCE, test },
  };
  const { code, seconds } = await launch(timed, setting, places);
  if (code !== 0 || !fs.readFileSync(path.join(places.project, SOURCE), "utf8").includes(FIX))
    throw new Error(`${agent.name} did not make the fix:\n${fs.readFileSync(places.log, "utf8")}`);
  return { seconds, bytes, megabytes: Number(fs.readFileSync(peak, "utf8")) / 1024 };
}

function timeOf([program = "", ...args]: string[]): { seconds: number } {
  const began = performance.now();
  if (spawnSync(program, args, { env: homeAt(path.join(base, "pawl")) }).status !== 0)
    throw new Error(`${program} failed.`);
  return { seconds: (performance.now() - began) / 1000 };
}

const agents = chosenAgents({ pawl: "node dist/pawl.js", ...flags }).filter(({ name }) => name in CALLS);
const [pawl] = agents as [Agent];
type Cost = { seconds: number; megabytes?: number };
const cases: Record<string, () => Cost | Promise<Cost>> = {
  "node -e 0": () => timeOf(["node", "-e", "0"]),
  "pawl --version": () => timeOf([...pawl.command, "--version"]),
  "pawl, no task": () => fix(pawl, "", INSTANT_TEST),
  ...Object.fromEntries(agents.map((agent) => [agent.name, () => fix(agent, TASK, INSTANT_TEST)])),
};

// The cases take turns, so that a busy spell slows them all. The first turn only warms caches.
const costs = new Map(Object.keys(cases).map((name) => [name, [] as Cost[]]));
for (let turn = 0; turn <= Number(flags.runs); turn++) {
  for (const [name, measure] of Object.entries(cases)) costs.get(name)?.push(await measure());
}
const median = (name: string, key: keyof Cost): number => {
  const values = (costs.get(name) ?? []).slice(1).map((cost) => cost[key] ?? 0);
  return values.sort((a, b) => a - b)[Math.floor(values.length / 2)] ?? 0;
};
const runs = Object.keys(cases).map((name) => ({
  name,
  timesNode: Number((median(name, "seconds") / median("node -e 0", "seconds")).toFixed(1)),
  peakMegabytes: Math.round(median(name, "megabytes")) || undefined,
}));

// With the real runner, as its failures are part of what is sent.
const requestBytes: Record<string, number> = { "pawl, no task": (await fix(pawl, "", "npm test")).bytes };
for (const agent of agents) requestBytes[agent.name] = (await fix(agent, TASK, "npm test")).bytes;

server.close().closeAllConnections();
fs.rmSync(base, { recursive: true });
console.table(runs);
console.table(requestBytes);
const nodeMilliseconds = Math.round(median("node -e 0", "seconds") * 1000);
writeReceipt("overhead", "npm run bench -- overhead --pi <command> --pxx <command>", {
  nodeMilliseconds,
  runs,
  requestBytes,
});
