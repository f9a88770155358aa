// An ACP agent that follows the script in its folder, and writes all that it is told to log.jsonl there.
import { execSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk/unstable";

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

function actions(client) {
  const ask = (method, params) => client.request(method, { sessionId, ...params });
  const update = (update) => client.notify("session/update", { sessionId, update });
  return {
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
}

agent({ name: "scripted" })
  .onRequest("initialize", async () => {
    log({ env: process.env, args: process.argv.slice(3) });
    if (script.start === "die") die("no licence\n");
    if (script.start === "hang") await new Promise(() => {});
    const agentInfo = { name: "scripted", version: "1.2" };
    return { protocolVersion: 1, agentInfo, agentCapabilities: { loadSession: script.loads ?? true } };
  })
  .onRequest("session/new", () => {
    if (script.start === "login") throw RequestError.authRequired();
    return { sessionId, configOptions: options };
  })
  .onRequest("session/load", async ({ client }) => {
    if (script.forgets) throw RequestError.resourceNotFound(sessionId);
    await actions(client).say("Replayed history. ");
    return { configOptions: options };
  })
  .onRequest("session/set_config_option", ({ params }) => {
    options.find(({ id }) => id === params.configId).currentValue = params.value;
    return { configOptions: options };
  })
  .onRequest("session/prompt", async ({ params, client }) => {
    const turn = fs.readFileSync(logFile, "utf8").split('{"prompt"').length - 1;
    log({ prompt: params.prompt[0].text });
    for (const [action, ...args] of script.turns?.[turn] ?? [["say", "Done."]]) {
      try {
        const result = await actions(client)[action](...args);
        if (result !== undefined) log({ result });
      } catch (error) {
        log({ result: { error: error.message } });
      }
    }
    return { stopReason: script.stopReason ?? "end_turn", usage: script.usage };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
  .closed.then(() => process.exit());
