// An ACP agent that follows the script in its folder, and writes all that it is told to log.jsonl there.
// It shares no code with Pawl's side of the protocol.
import { execSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";

const folder = process.argv[2];
const script = JSON.parse(fs.readFileSync(path.join(folder, "script.json"), "utf8"));
const logFile = path.join(folder, "log.jsonl");
const log = (entry) => fs.appendFileSync(logFile, `${JSON.stringify(entry)}\n`);
const sessionId = "s1";
const options = Object.entries(script.offers ?? {}).map(([category, values]) => ({
  type: "select",
  id: `the-${category}`,
  name: category,
  category,
  currentValue: values[0],
  options: values.map((value) => ({ value, name: value })),
}));

const die = (words) => {
  fs.writeSync(2, words);
  process.exit(7);
};

const send = (message) => void process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const answers = [];
const ask = (method, params) =>
  new Promise((resolve, reject) => {
    const id = answers.push(({ result, error }) => (error ? reject(error) : resolve(result))) - 1;
    send({ id, method, params: { sessionId, ...params } });
  });
const update = (update) => send({ method: "session/update", params: { sessionId, update } });

const actions = {
  die,
  update,
  say: (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } }),
  print: (text, times) => void process.stdout.write(text.repeat(times)),
  hang: () => new Promise(() => {}),
  read: (file, range) => ask("fs/read_text_file", { path: path.resolve(file), ...range }),
  write: (file, content) => ask("fs/write_text_file", { path: path.resolve(file), content }),
  own: (command) => execSync(command, { encoding: "utf8", stdio: "pipe" }),
  daemon: (command) => void spawn("sh", ["-c", command], { detached: true, stdio: "ignore" }).unref(),
  async terminal(command, { kill, ...more } = {}) {
    const terminal = await ask("terminal/create", { command, ...more });
    if (kill) await ask("terminal/kill", terminal);
    await ask("terminal/wait_for_exit", terminal);
    return ask("terminal/output", terminal);
  },
  async permission(kind, file) {
    const toolCall = { toolCallId: "c1", kind, locations: file ? [{ path: path.resolve(file) }] : [] };
    const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({
      kind,
      name: kind,
      optionId: kind,
    }));
    return (await ask("session/request_permission", { toolCall, options })).outcome.optionId;
  },
};

const handlers = {
  async initialize() {
    log({ env: process.env, args: process.argv.slice(3) });
    if (script.start === "die") die("no licence\n");
    if (script.start === "hang") await actions.hang();
    const agentInfo = { name: "scripted", version: "1.2" };
    return { result: { protocolVersion: 1, agentInfo, agentCapabilities: { loadSession: script.loads ?? true } } };
  },
  "session/new"() {
    if (script.start === "login") return { error: { code: -32000, message: "Authentication required" } };
    return { result: { sessionId, configOptions: options } };
  },
  "session/load"() {
    if (script.forgets) return { error: { code: -32002, message: "Resource not found" } };
    actions.say("Replayed history. ");
    return { result: { configOptions: options } };
  },
  "session/set_config_option"({ configId, value }) {
    options.find(({ id }) => id === configId).currentValue = value;
    return { result: { configOptions: options } };
  },
  async "session/prompt"({ prompt }) {
    const turn = fs.readFileSync(logFile, "utf8").split('{"prompt"').length - 1;
    log({ prompt: prompt[0].text });
    for (const [action, ...args] of script.turns?.[turn] ?? [["say", "Done."]]) {
      try {
        const result = await actions[action](...args);
        if (result !== undefined) log({ result });
      } catch (error) {
        log({ result: { error: error.message } });
      }
    }
    return { result: { stopReason: script.stopReason ?? "end_turn", usage: script.usage } };
  },
};

createInterface(process.stdin)
  .on("line", async (line) => {
    const { id, method, params, ...answer } = JSON.parse(line);
    if (method) send({ id, ...(await handlers[method](params)) });
    else answers[id]?.(answer);
  })
  .on("close", () => process.exit());
