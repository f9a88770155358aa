// Hosted services, each as a mock that refuses what the real one is documented to refuse.
import { describe, expect, test } from "vitest";
import { client, delta, json, lane, listing, refusal, says, server, sse } from "./server.ts";

const tools = [{ name: "read", description: "Reads.", parameters: { type: "object" } }];
const read = (id, more = {}) => ({
  tool_calls: [{ index: 0, id, function: { name: "read", arguments: "{}" }, ...more }],
});
const assistants = (body) => body.messages.filter(({ role }) => role === "assistant");
/** A conversation that another model began. */
const begun = [
  { role: "user", content: "Hi." },
  { role: "assistant", content: "", calls: [{ id: "other", name: "read", arguments: "{}" }], echo: { model: "other" } },
  { role: "tool", callId: "other", name: "read", content: "Text." },
];

/** Plays `turns` requests of a conversation with tools, and returns the replies. */
async function converse({ ask }, turns, messages = [{ role: "user", content: "Hi." }]) {
  const replies = [];
  for (let turn = 0; turn < turns; turn++) {
    const reply = await ask({ messages, tools });
    const results = reply.calls.map(({ id, name }) => ({ role: "tool", callId: id, name, content: "Text." }));
    const next = results.length > 0 ? results : [{ role: "user", content: "Go on." }];
    messages = [...messages, { role: "assistant", content: reply.text, calls: reply.calls, echo: reply.echo }, ...next];
    replies.push(reply);
  }
  return replies;
}

/** Answers with the step for this turn of the conversation, unless `rule` returns a refusal. */
const enforcing =
  (rule, ...steps) =>
  (response, { body }) =>
    (rule(body) || steps[assistants(body).length] || says("Done."))(response);

describe("DeepSeek", () => {
  const rule = (body) =>
    body.tools &&
    assistants(body).some((turn) => typeof turn.reasoning_content !== "string") &&
    refusal(400, { message: "The `reasoning_content` in the thinking mode must be passed back to the API." });

  test("gets its reasoning back on every turn, with or without calls, empty or not", async () => {
    const steps = [
      sse(delta({ reasoning_content: "Look." }), delta(read("a"), "tool_calls")),
      sse(delta(read("b"), "tool_calls")),
      sse(delta({ reasoning_content: "Hm." }), delta({ content: "Fine." }, "stop")),
    ];
    const on = await server([enforcing(rule, ...steps)]);
    await converse(client(on), 4);
    expect(on.chats).toHaveLength(4);
    expect(assistants(on.chats[3]).map((turn) => turn.reasoning_content)).toEqual(["Look.", "", "Hm."]);
  });

  test("takes over another model's conversation", async () => {
    const [reply] = await converse(client(await server([enforcing(rule)])), 1, begun);
    expect(reply.text).toBe("Done.");
  });
});

describe("OpenRouter", () => {
  const models = listing({ id: "anthropic/claude", canonical_slug: "anthropic/claude-1" });
  const claude = { model: "anthropic/claude" };
  const detail = (fields) => delta({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });

  test("gets each block of Claude's thinking back whole, with its signature", async () => {
    const rule = (body) =>
      assistants(body).some((turn) => turn.reasoning_details.some(({ text, signature }) => text && !signature)) &&
      refusal(400, {
        message: "Provider returned error",
        metadata: { raw: "Invalid `signature` in `thinking` block" },
      });
    const fragments = [
      { text: "Let" },
      { text: " me.", signature: "" },
      { signature: "A" },
      { text: "More", signature: "B" },
    ];
    const hidden = detail({ type: "reasoning.encrypted", data: "x" });
    const on = await server([enforcing(rule, sse(...fragments.map(detail), hidden, hidden, delta(read("a"), "stop")))]);
    await converse(client(on), 2);
    expect(assistants(on.chats[1])[0].reasoning_details).toMatchObject([
      { text: "Let me.", signature: "A" },
      { text: "More", signature: "B" },
      { data: "x" },
      { data: "x" },
    ]);
  });

  test("is asked to cache a conversation with Claude, and never to shorten a prompt", async () => {
    const on = await server(undefined, models);
    await client(on, { ...claude, effort: "low" }).ask();
    await client(on, claude).ask({ schema: { type: "object" } });
    await client(on, { model: "qwen/qwen3" }).ask();
    expect(on.chats.map((body) => body.cache_control)).toEqual([{ type: "ephemeral" }, undefined, undefined]);
    const plugins = [{ id: "context-compression", enabled: false }];
    expect(on.chats[0]).toMatchObject({ plugins, reasoning: { effort: "low" } });
  });

  test("an empty reply is retried, and the provider's own error is shown", async () => {
    const raw = JSON.stringify({ error: { message: "No images." } });
    const on = await server(
      [says(""), refusal(400, { message: "Provider returned error", metadata: { raw } })],
      models,
    );
    await expect(client(on, claude).ask()).rejects.toThrow("(Provider returned error: No images.)");
  });
});

describe("Gemini", () => {
  const error = (code, message, details?) => json([{ error: { code, message, details } }], code);
  const signatureOf = (turn) => turn.tool_calls?.[0].extra_content?.google.thought_signature;

  test("gets its own signatures back, and a stand-in on another model's calls", async () => {
    const rule = (body) =>
      !assistants(body).every(signatureOf) &&
      error(400, "Function call is missing a thought_signature in functionCall parts.");
    const signed = sse(delta(read("a", { extra_content: { google: { thought_signature: "own" } } }), "stop"));
    const on = await server([enforcing(rule, undefined, signed)]);
    await converse(client(on), 2, begun);
    expect(assistants(on.chats.at(-1)).map(signatureOf)).toEqual(["skip_thought_signature_validator", "own"]);
  });

  test("the message and the wait are read from its list of errors", async () => {
    const on = await server([error(429, "Resource exhausted.", [{ retryDelay: "90s" }])]);
    const reply = client(on, {}, { deadline: Date.now() + 60_000 }).ask();
    await expect(reply).rejects.toThrow(/\(Resource exhausted\.\).* 90 s/);
  });
});

describe("OpenAI's Responses API", () => {
  const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "secret" };
  const call = { type: "function_call", id: "fc_1", call_id: "a", name: "read", arguments: "{}" };
  const usage = { input_tokens: 1000, output_tokens: 100, input_tokens_details: { cached_tokens: 900 } };
  const completed = { type: "response.completed", response: { model: "m", usage } };
  const done = (item, output_index) => ({ type: "response.output_item.done", item, output_index });

  function responses(response, { body }) {
    const refuse = (param, message) => refusal(400, { param, message })(response);
    const at = body.input.findIndex(({ type }) => type === "reasoning");
    if ("temperature" in body) return refuse("temperature", "Unsupported parameter.");
    if (body.max_output_tokens < 16) return refuse("max_output_tokens", "Below the minimum.");
    if (at >= 0 && !body.store && !body.input[at].encrypted_content) return refuse("input", "Item not found.");
    if (at >= 0 && !body.input[at + 1]?.id) return refuse("input", "Provided without its required following item.");
    if (!body.tools || body.input.length > 1)
      return sse({ type: "response.output_text.delta", delta: "Done." }, completed)(response);
    const item = body.include?.includes("reasoning.encrypted_content")
      ? reasoning
      : { ...reasoning, encrypted_content: null };
    sse(done(item, 0), done(call, 1), completed)(response);
  }
  const onlyResponses = refusal(404, {
    message: "This model is only supported in v1/responses and not in v1/chat/completions.",
  });
  const message =
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
  const open = (step = onlyResponses, route = responses) => server([step], { "/v1/responses": route });

  test.each([onlyResponses, refusal(400, { param: "reasoning_effort", message })])(
    "is used once Chat Completions asks for it, and reasoning is replayed (%#)",
    async (step) => {
      const on = await open(step);
      const price = { input: 10, cached: 1, output: 20 };
      const [first, second] = await converse(client(on, { effort: "high", price }), 2);
      expect([first.calls[0].id, second.text, second.usage.cost, on.chats.length]).toEqual(["a", "Done.", 0.0039, 1]);
      expect(on.requests.at(-1).body).toMatchObject({
        store: false,
        reasoning: { effort: "high" },
        tools: [{ name: "read", strict: false }],
        input: [{ role: "user" }, reasoning, call, { type: "function_call_output", call_id: "a" }],
      });
    },
  );

  test("a turn whose call was dropped from the history goes back without its reasoning", async () => {
    const model = client(await open());
    const [{ echo }] = await converse(model, 1);
    const messages = [begun[0], { role: "assistant", content: "Cut.", echo }, { role: "user", content: "Again." }];
    expect((await model.ask({ messages, tools })).text).toBe("Done.");
  });

  test("a schema is strict where it can be, and a warm-up keeps its limit", async () => {
    const on = await open();
    const closed = {
      type: "object",
      properties: { default: { type: "string", default: "" } },
      additionalProperties: false,
    };
    const formatFor = async (schema) => {
      await client(on).ask({ schema, sampling: "greedy", maxTokens: 1 });
      return on.requests.at(-1).body.text.format;
    };
    const { strict, schema } = await formatFor({ ...closed, required: ["default"] });
    expect([strict, schema.properties]).toEqual([true, { default: { type: "string" } }]);
    expect((await formatFor(closed)).strict).toBeUndefined();
    expect(on.requests.at(-1).body.max_output_tokens).toBe(16);
  });

  test.each([
    { type: "response.failed", response: { error: { code: "insufficient_quota", message: "No." } } },
    { type: "error", code: "insufficient_quota", message: "No." },
  ])("$type in the stream is an error", async (event) => {
    await expect(client(await open(undefined, sse(event))).ask()).rejects.toThrow("quota");
  });
});

test.each([
  ["cached tokens have their own price", { prompt_tokens_details: { cached_tokens: 900 } }, 0.0039],
  ["also under DeepSeek's name", { prompt_cache_hit_tokens: 900 }, 0.0039],
  ["thinking that shows only in the total is charged", { total_tokens: 1600 }, 0.022],
  ["the server's own cost wins", { cost: 0 }, 0],
  ["with the provider's share", { cost: 1, is_byok: true, cost_details: { upstream_inference_cost: 2 } }, 3],
])("cost: %s", async (_, more, cost) => {
  const on = await server([says("Hello.", { usage: { prompt_tokens: 1000, completion_tokens: 100, ...more } })]);
  expect((await client(on, { price: { input: 10, cached: 1, output: 20 } }).ask()).usage.cost).toBe(cost);
});

test("a service's usual window is a default, which a lane can raise", async () => {
  const on = await server([], listing({ id: "m", owned_by: "deepseek" }));
  const windowWith = async (settings) => (await client(on, settings).facts()).window;
  expect([await windowWith({}), await windowWith({ window: 900_000 })]).toEqual([128_000, 900_000]);
});

test("a lane's settings reach its own server only, and never change greedy decoding", async () => {
  const [on, spare] = [await server([says("A"), says("B"), refusal(500, "bad header team-secret")]), await server()];
  const settings = { temperature: 0.6, effort: "low", body: { top_k: 20 }, headers: { "x-team": "team-secret" } };
  const { ask, warnings } = client(on, { ...settings, fallback: [lane(spare, { name: "spare" })] });
  for (const sampling of [{ temperature: 0.8, seed: 2 }, "greedy", undefined]) await ask({ sampling });
  expect(on.chats.slice(0, 2)).toMatchObject([
    { temperature: 0.6, seed: 2, reasoning_effort: "low", top_k: 20 },
    { temperature: 0 },
  ]);
  expect(on.requests.at(-1).headers["x-team"]).toBe("team-secret");
  expect(JSON.stringify([spare.requests, warnings])).not.toMatch(/team-secret|top_k|temperature/);
});
