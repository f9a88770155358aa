import { expect, test } from "vitest";
import { discoverLanes, usualServers } from "../../src/models/discover.ts";
import { never } from "../support/folders.ts";
import { json, listing, ollama, server } from "./server.ts";

async function settle(lanes, ...running) {
  const notes = [];
  const servers = running.map(({ root }) => root);
  const options = { emit: ({ text }) => notes.push(text), signal: never, confirm: async () => false, servers };
  return { ...(await discoverLanes(lanes, options)), notes };
}

const pulled = (...names) => server([], ollama(names.map((name) => ({ name }))));

test("a lane with a model and an endpoint costs no request", async () => {
  const on = await pulled("m");
  const author = { model: "m", base_url: on.url };
  expect([(await settle({ author }, on)).author, on.requests]).toEqual([author, []]);
});

test("the best coding model on any local server is chosen and named", async () => {
  const stopped = await server();
  stopped.close();
  const gateway = await server([], listing({ id: "qwen3-coder-480b" }));
  const small = await server([], listing({ id: "gemma-2b", owned_by: "vllm" }));
  const on = await pulled("qwen3-embedding:80b", "qwen3-coder:480b-cloud", "llama3.1:8b", "qwen2.5-coder:7b");
  const { author, notes } = await settle({ author: { api_key: "sk-for-another" } }, stopped, gateway, small, on);
  expect(author).toEqual({ model: "qwen2.5-coder:7b", base_url: on.url });
  expect(notes).toEqual([`Using qwen2.5-coder:7b on Ollama at ${on.root}.`]);
  expect(JSON.stringify(on.requests)).not.toContain("sk-for-another");
});

test("a model that does not fit in memory is passed over", async () => {
  const on = await server(
    [],
    ollama([
      { name: "qwen3-coder:480b", size: 1e15 },
      { name: "gemma3:4b", size: 1e6 },
    ]),
  );
  expect((await settle({}, on)).author.model).toBe("gemma3:4b");
});

test("a named model is looked for, and never swapped for another", async () => {
  const props = json({ default_generation_settings: { n_ctx: 4096 }, model_path: "/m/gemma-27b.gguf" });
  const [other, on] = [await server([], { "/props": props }), await pulled("devstral:latest")];
  expect((await settle({ author: { model: "devstral" } }, other, on)).author.base_url).toBe(on.url);
  await expect(settle({ author: { model: "gpt-4o" } }, other, on)).rejects.toThrow(
    "No server on this machine has gpt-4o",
  );
});

test("a named endpoint is asked for its model", async () => {
  const on = await server([], listing({ id: "text-embedding-3" }, { id: "devstral" }));
  expect((await settle({ author: { base_url: on.url } })).author.model).toBe("devstral");
});

test("OLLAMA_HOST counts only when it is this machine", () => {
  const first = (host) => usualServers(host)[0];
  expect(["0.0.0.0:7", ":7", "http://127.0.0.1:7"].map(first)).toEqual(Array(3).fill("http://127.0.0.1:7"));
  expect(["gpu.example:7", "not a host"].map(first)).toEqual([first(""), first("")]);
});
