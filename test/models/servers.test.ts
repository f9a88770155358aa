import { describe, expect, test } from "vitest";
import { client, json, lines, listing, ollama, refusal, says, server } from "./server.ts";

const tools = [{ name: "read" }];
const long = [{ role: "user", content: "word ".repeat(4000) }];

describe("Ollama", () => {
  const done = lines({ message: { content: "Hello." } }, { done: true, prompt_eval_count: 5, eval_count: 2 });

  test("is called through its own API, with a window and no truncation", async () => {
    const on = await server([done], ollama());
    const reply = await client(on).ask({ sampling: "greedy", maxTokens: 9, schema: { type: "object" } });
    expect(reply).toMatchObject({ text: "Hello.", usage: { inputTokens: 5, outputTokens: 2 } });
    const options = { num_ctx: 32_768, num_predict: 9, temperature: 0 };
    expect(on.chats).toMatchObject([{ truncate: false, shift: false, format: { type: "object" }, options }]);
  });

  test("lanes with different windows do not reload the model", async () => {
    const on = await server([done], ollama());
    const lanes = [client(on, { window: 8192 }), client(on, { window: 65_536, model: "m:latest" })];
    for (const { ask } of lanes) await ask();
    expect(on.chats.map(({ options }) => options.num_ctx)).toEqual([65_536, 65_536]);
    expect((await lanes[0].facts()).window).toBe(8192);
  });

  test("the window is halved until the model fits in memory", async () => {
    const on = await server([refusal(500, "model requires more system memory"), done], ollama());
    await client(on).ask();
    expect([on.chats[1].options.num_ctx, (await client(on).facts()).window]).toEqual([16_384, 16_384]);
  });

  test("is not taken for another server while its proxy cannot reach it", async () => {
    const { "/v1/models": models, "/api/tags": tags, ...routes } = ollama();
    const flaky =
      (route, states = [refusal(502, "Bad gateway")]) =>
      (response) =>
        (states.pop() ?? route)(response);
    const on = await server([done], { ...routes, "/v1/models": flaky(models), "/api/tags": flaky(tags) });
    expect((await client(on).ask()).text).toBe("Hello.");
  });

  test("an alias is known by its weights", async () => {
    const shown = {
      modelfile: `FROM /blobs/sha256-${"a".repeat(64)}\n`,
      details: { family: "qwen2" },
      capabilities: [],
    };
    const facts = await client(await server([], ollama(undefined, shown))).facts();
    expect(facts).toMatchObject({ identity: { family: "qwen", digest: "a".repeat(64) }, tools: false });
  });

  test("calls pass both ways, after an error in the stream", async () => {
    const tool_calls = [{ function: { name: "read", arguments: { path: "a" } } }];
    const calling = lines({ message: { thinking: "Hm.", tool_calls } }, { done: true });
    const on = await server([lines({ error: "runner stopped" }), calling], ollama());
    const { calls, echo } = await client(on).ask({ tools });
    await client(on).ask({
      tools,
      messages: [
        { role: "user", content: "Hi." },
        { role: "assistant", content: "", calls, echo },
      ],
    });
    expect(on.chats[2].messages.slice(1)).toMatchObject([{ tool_calls, thinking: "Hm." }, { tool_name: "read" }]);
  });

  test("a prompt that an old version would cut is refused", async () => {
    const on = await server([lines({ done: true, prompt_eval_count: 4096 })], ollama());
    const { ask } = client(on, { window: 4096 });
    await expect(ask({ messages: long })).rejects.toMatchObject({ kind: "overflow" });
    expect(on.chats).toEqual([]);
    await expect(ask()).rejects.toMatchObject({ kind: "overflow" });
  });
});

test("llama.cpp is waited for, and answers with its one model whatever is asked for", async () => {
  const props = json({
    default_generation_settings: { n_ctx: 8192 },
    total_slots: 2,
    model_path: "/m/Qwen3-8B-Q4_0.gguf",
  });
  const states = [refusal(503, { message: "Loading model" })];
  const on = await server([says("Hello.", { model: "devstral" })], {
    "/props": (response) => (states.pop() ?? props)(response),
  });
  const { ask, facts } = client(on, { model: "devstral" });
  expect(await facts()).toMatchObject({ window: 8192, slots: 2 });
  expect((await ask({ sampling: "greedy" })).model).toEqual({ name: "Qwen3-8B-Q4_0.gguf", family: "qwen" });
  expect(on.chats[0]).toMatchObject({ temperature: 0, top_k: 1 });
});

test("LM Studio, which answers every path, gives its loaded window and gets no prompt beyond it", async () => {
  const loaded_instances = [{ id: "m", config: { context_length: 5000 } }];
  const models = [{ key: "m", max_context_length: 99_999, loaded_instances }];
  const on = await server([], { "/api/v1/models": json({ models }), "*": json({ error: "Unexpected endpoint" }) });
  expect((await client(on).facts()).window).toBe(5000);
  await expect(client(on).ask({ messages: long })).rejects.toMatchObject({ kind: "overflow" });
});

test("LM Studio is told once what window to load a model with", async () => {
  const models = [{ key: "m", max_context_length: 99_999 }];
  const on = await server(undefined, {
    "/api/v1/models": json({ models }),
    "/api/v1/models/load": json({}),
    ...listing(),
  });
  await Promise.all([client(on).ask(), client(on).ask()]);
  const loads = on.requests.filter(({ path }) => path.endsWith("/load"));
  expect(loads.map(({ body }) => body)).toEqual([{ model: "m", context_length: 16_384 }]);
});

test("LM Studio gets no prompt for a model that it could not load", async () => {
  const on = await server(undefined, {
    "/api/v1/models": json({ models: [{ key: "m", max_context_length: 99_999 }] }),
    "*": json({ error: "Unexpected endpoint" }),
  });
  await expect(client(on).ask()).rejects.toThrow("Unexpected endpoint");
  expect(on.chats).toEqual([]);
});

test("a template that leaves calls out of the prompt gets them as text", async () => {
  const chat_template_caps = { supports_tools: true, supports_tool_calls: false };
  const on = await server(undefined, {
    "/props": json({ default_generation_settings: { n_ctx: 8192 }, chat_template_caps }),
  });
  const calls = [{ id: "a", name: "read", arguments: '{"path":"a"}' }];
  await client(on).ask({
    messages: [
      { role: "user", content: "Hi." },
      { role: "assistant", content: "", calls },
    ],
  });
  expect(on.chats[0].messages[1].content).toBe(
    '<tool_call>\n{"name": "read", "arguments": {"path":"a"}}\n</tool_call>',
  );
});

test("vLLM's alias is known by its repository, unless the lane names a family", async () => {
  const on = await server([], listing({ id: "m", owned_by: "vllm", root: "Qwen/Qwen3-8B" }));
  expect((await client(on).facts()).identity).toEqual({ name: "Qwen/Qwen3-8B", family: "qwen" });
  expect((await client(on, { family: "ours" }).facts()).identity.family).toBe("ours");
});

test.each(["", "/v1/", "/v1/chat/completions"])("a base URL may end in %j", async (ending) => {
  const on = await server(undefined, listing({ id: "m" }));
  expect((await client({ url: on.root + ending }).ask()).text).toBe("Hello.");
});
