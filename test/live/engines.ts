// Real engines on the GGUF in PAWL_LIVE_GGUF. Each gives the settings of a lane, and a way to stop it.

import fs from "node:fs";
import path from "node:path";
import { expect, vi } from "vitest";
import { discoverLanes } from "../../src/models/discover.ts";
import { runProcess } from "../../src/os/process.ts";
import { never } from "../support/folders.ts";
import { freePort } from "../support/ports.ts";

export const WINDOW = 4096;

if (!process.env.PAWL_LIVE_GGUF) throw new Error("Set PAWL_LIVE_GGUF to the path of an instruction model's GGUF file.");
const gguf = path.resolve(process.env.PAWL_LIVE_GGUF);

export const engines = {
  async Ollama(home, signal) {
    const port = await freePort();
    const env = { PATH: process.env.PATH, HOME: home, OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1" };
    await serve("ollama", ["serve"], `http://127.0.0.1:${port}/api/version`, { env, signal });
    const more = process.env.PAWL_LIVE_MODELFILE ? fs.readFileSync(process.env.PAWL_LIVE_MODELFILE, "utf8") : "";
    fs.writeFileSync(path.join(home, "Modelfile"), `FROM ${gguf}\nPARAMETER num_ctx ${WINDOW}\n${more}`);
    const created = await runProcess("ollama", ["create", "live"], { cwd: home, env });
    expect(created.code, created.output).toBe(0);
    return { model: "live", base_url: `http://127.0.0.1:${port}/v1` };
  },

  async "llama-server"(_home, signal) {
    const port = await freePort();
    const args = ["-m", gguf, "--port", `${port}`, "-c", `${WINDOW}`, "-np", "1"];
    await serve("llama-server", args, `http://127.0.0.1:${port}/health`, { signal });
    return { model: "live", base_url: `http://127.0.0.1:${port}/v1` };
  },

  async embedded() {
    const lanes = { author: { model: `embedded:${gguf}`, window: WINDOW } };
    return (await discoverLanes(lanes, { emit() {}, signal: never, confirm: async () => true, servers: [] })).author;
  },
};

async function serve(program, args, healthUrl, options) {
  const ended = runProcess(program, args, options).then(({ output }) => {
    throw new Error(`${program} ended:\n${output}`);
  });
  const ready = vi.waitFor(async () => expect((await fetch(healthUrl)).ok).toBe(true), {
    timeout: 120_000,
    interval: 200,
  });
  await Promise.race([ended, ready]);
}
