import { expect, test } from "vitest";
import * as z from "zod";
import { connect } from "../../src/models/connect.ts";
import { askFor } from "../../src/models/structured.ts";
import { never } from "../support/folders.ts";
import { client, delta, events, json, lane, lines, ollama, says, server, sse } from "./server.ts";

const llamaCpp = { "/props": json({ default_generation_settings: { n_ctx: 8192 }, model_path: "SmolLM3-3B.gguf" }) };
/** Text that never repeats, at about three characters a token. */
const ramble = (tokens) => Array.from({ length: tokens / 2 }, (_, at) => `n${10_000 + at}`).join("");
const neverEnds = (fields) => (response) => response.write(events(delta(fields)));
const plan = (on) => {
  const question = { messages: [{ role: "user", content: "Plan." }], schema: z.object({ step: z.string() }) };
  return askFor(connect(lane(on), { emit() {} }), { ...question, maxTokens: 600, signal: never });
};

test("thinking does not use up the limit of an answer", async () => {
  const thinks = (response, { body }) =>
    sse(
      delta({ reasoning_content: ramble(5000) }),
      body.max_tokens > 5100 ? delta({ content: '{"step":"a"}' }, "stop") : delta({}, "length"),
    )(response);
  const on = await server([thinks]);
  expect([(await plan(on)).value, on.chats.length]).toEqual([{ step: "a" }, 1]);
});

test("an answer does not get the room of thinking", async () => {
  const on = await server([neverEnds({ content: `{"step":"${ramble(3000)}` })]);
  expect((await plan(on)).fault).toMatch(/cut off/);
});

test.each([
  ["a third of the window", neverEnds({ reasoning_content: ramble(3000) })],
  ["a third of the window, in tags", neverEnds({ content: `<think>${ramble(3000)}` })],
  ["a loop", neverEnds({ reasoning_content: "Wait, let me check. ".repeat(200) })],
  ["the server's limit, unseen", sse({ ...delta({}, "length"), usage: { completion_tokens: 3000 } })],
])("thinking that reaches %s is cut off, reported, charged and switched off", async (_, step) => {
  const on = await server([step, says("Hello.")], llamaCpp);
  const { ask, warnings } = client(on);
  const { text, caveats, usage } = await ask();
  expect([text, caveats, warnings]).toEqual(["Hello.", [expect.stringMatching(/thought for \d+ tokens/)], caveats]);
  expect(usage.outputTokens).toBeGreaterThan(1000);
  expect(on.chats[1]).toMatchObject({
    chat_template_kwargs: { enable_thinking: false },
    messages: [{ content: "/no_think" }, {}],
  });
});

test("slow thinking leaves time for an answer", async () => {
  const slow = (response) => {
    const timer = setInterval(() => neverEnds({ reasoning_content: "Hm" })(response), 50);
    response.on("close", () => clearInterval(timer));
  };
  const on = await server([slow, says("Hello.")]);
  expect((await client(on, {}, { deadline: Date.now() + 600 }).ask()).text).toBe("Hello.");
});

test("a long answer after thinking is not cut off", async () => {
  const on = await server(
    [sse(delta({ content: "<think>Hm.</think>A" }), delta({ content: ramble(4000) }), delta({}, "stop"))],
    llamaCpp,
  );
  expect([(await client(on).ask()).end, on.chats.length]).toEqual(["complete", 1]);
});

test("a model that cannot stop thinking is asked twice, and named as the cause", async () => {
  const on = await server([sse(delta({ reasoning_content: "Hm." }, "length"))]);
  const { end, caveats } = await client(on).ask();
  expect([end, on.chats.length, caveats[0]]).toEqual([
    "length",
    2,
    expect.stringContaining("again with thinking off. Give"),
  ]);
});

test("Ollama is given an effort only for a model that thinks, and sampling among its options", async () => {
  const done = lines({ message: { content: "Hello." } }, { done: true });
  const sent = async (capabilities, settings) => {
    const on = await server([done], ollama(undefined, { capabilities }));
    await client(on, settings).ask();
    return on.chats[0];
  };
  expect(await sent(["thinking"], { effort: "low", body: { top_k: 20, keep_alive: -1 } })).toMatchObject({
    think: "low",
    keep_alive: -1,
    options: { top_k: 20 },
  });
  expect((await sent(["thinking"], { effort: "none" })).think).toBe(false);
  expect(await sent([], { effort: "low" })).not.toHaveProperty("think");
});
