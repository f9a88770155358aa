import fs from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { PawlError } from "../../src/core/errors.ts";
import { needs } from "../support/toolchains.ts";
import { client, delta, events, json, lane, listing, ollama, refusal, says, server, sse } from "./server.ts";

const KEY = "sk-secret-0123456789";
const schema = { type: "object" };

test("a request holds only what was asked for, and usage is the server's", async () => {
  const on = await server([says("Hello.", { usage: { prompt_tokens: 7, completion_tokens: 2, cost: 0.5 } })]);
  expect(await client(on).ask()).toMatchObject({
    text: "Hello.",
    usage: { inputTokens: 7, outputTokens: 2, cost: 0.5 },
  });
  const messages = [{ role: "user", content: "Hi." }];
  expect(on.chats).toEqual([{ model: "m", messages, stream: true, stream_options: { include_usage: true } }]);
});

test("usage is estimated when it is not reported, and priced by the lane", async () => {
  const { usage } = await client(await server([says("x".repeat(30))]), { price: { input: 0, output: 2 } }).ask();
  expect(usage).toMatchObject({ outputTokens: 10, cost: 0.00002 });
});

test("a server that cannot stream is understood", async () => {
  const on = await server([json({ choices: [{ message: { content: "Whole." }, finish_reason: "stop" }] })]);
  expect((await client(on).ask()).text).toBe("Whole.");
});

describe("retries", () => {
  const partial = delta({ content: "Part" });
  test.each([
    ["a 500", refusal(500, "upstream timed out")],
    ["an error under status 200", json({ error: { code: 502, message: "provider unavailable" } })],
    ["an error in the stream", sse(partial, { error: { code: 502, message: "x" } })],
    ["an error in a choice", sse(partial, delta({}, "error"))],
    ["a stream with no end", sse(partial)],
    ["a cut connection", (response) => response.write(events(partial), () => response.destroy())],
    ["a call that the server cannot parse", refusal(500, "error parsing tool call: raw='{ context_length: 512'")],
  ])("%s is retried, and its partial reply dropped", async (_, step) => {
    const { ask, warnings } = client(await server([step, says("Hello.")]));
    expect((await ask()).text).toBe("Hello.");
    expect(warnings).toEqual([expect.stringContaining("Trying again")]);
  });

  test.each([
    [refusal(429, { code: "insufficient_quota", message: "No." }), /quota/],
    [refusal(402, "No."), /credit/],
    [refusal(401, "No."), /key/],
    [refusal(404, "No."), /model/],
    [json({ error: { code: 401, message: "No." } }), /key/],
    [refusal(429, "Slow down.", { "retry-after": "120" }), /120 s.*budget/],
  ])("a final error stops at once (%#)", async (step, words) => {
    const on = await server([step]);
    const error = await client(on, {}, { deadline: Date.now() + 60_000 })
      .ask()
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(PawlError);
    expect([error.message, on.chats.length]).toEqual([expect.stringMatching(words), 1]);
  });

  test("a fallback answers under its own name and key, and is kept while the lane is down", async () => {
    const [down, spare] = [await server([refusal(503, "down")]), await server()];
    const { ask } = client(down, { api_key: KEY, fallback: [lane(spare, { name: "spare", model: "devstral" })] });
    expect((await ask()).model).toEqual({ name: "devstral", family: "mistral" });
    await ask();
    expect([down.chats.length, spare.chats.length]).toEqual([1, 2]);
    expect(JSON.stringify(spare.requests)).not.toContain(KEY);
  });

  test("a server that was never there is named at once, whatever the budget", async () => {
    const on = await server();
    on.close();
    await expect(client(on, {}, { deadline: Infinity }).facts()).rejects.toThrow(`Cannot reach ${on.url}`);
  });

  test.each([
    ["a silent server", () => {}],
    ["a stalled stream", (response) => response.write(events(partial))],
    ["a wait", refusal(429, "Later.", { "retry-after": "600" })],
  ])("an abort ends %s with its reason", async (_, step) => {
    const [on, stop, reason] = [await server([step]), new AbortController(), new Error("stop")];
    const reply = client(on).ask({ signal: stop.signal });
    await vi.waitUntil(() => on.chats.length, 20_000);
    stop.abort(reason);
    await expect(reply).rejects.toBe(reason);
  });
});

describe("an outage", () => {
  /** Makes every backoff as short as it can be. */
  const hurry = () => {
    const { now } = Date;
    let calls = 0;
    const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + 30_000 * calls++);
    onTestFinished(() => spy.mockRestore());
  };
  const budget = { deadline: Infinity };

  test.each([
    ["5xx", refusal(502, "Bad gateway")],
    ["rate limits", refusal(429, "Slow down.")],
    ["dropped connections", (response) => response.destroy()],
  ])("of %s is waited out under a budget, with few warnings", async (_, step) => {
    hurry();
    const { ask, warnings } = client(await server([...Array(20).fill(step), says("Hello.")]), {}, budget);
    expect([(await ask()).text, warnings.length]).toEqual(["Hello.", 4]);
    expect(warnings[3]).toContain("Waiting until it is back");
  });

  test.each([
    ["with no budget", refusal(502, "Bad gateway"), {}, {}],
    ["on a lane that the work can do without", refusal(502, "Bad gateway"), { failFast: true }, budget],
    ["when the server's replies are malformed", sse(delta({ content: "Part" })), {}, budget],
  ])("is not waited out %s", async (_, step, settings, options) => {
    hurry();
    const on = await server([step]);
    await expect(client(on, settings, options).ask()).rejects.toBeInstanceOf(PawlError);
    expect(on.chats).toHaveLength(6);
  });
});

describe("refusals", () => {
  test.each([
    ["temperature", { param: "temperature", message: "Unsupported value" }, /temperature/],
    ["response_format", { message: "json_schema is not supported with this model" }, /schema/],
    ["stream_options", { message: "Extra inputs are not permitted: stream_options" }, /estimated/],
  ])("%s is dropped, remembered and reported", async (field, error, caveat) => {
    const on = await server([refusal(400, error), says("Hello.")]);
    await client(on).ask({ sampling: "greedy", schema });
    const { caveats } = await client(on).ask({ sampling: "greedy", schema });
    expect(on.chats.map((body) => field in body)).toEqual([true, false, false]);
    expect(caveats).toEqual([expect.stringMatching(caveat)]);
  });

  test("max_tokens takes its newer name", async () => {
    const on = await server([
      refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."),
      says("Hello."),
    ]);
    await client(on).ask({ maxTokens: 9 });
    expect([on.chats[1].max_tokens, on.chats[1].max_completion_tokens]).toEqual([undefined, 9]);
  });

  test("one schema that is refused does not cost another request its own", async () => {
    const on = await server([refusal(400, { param: "response_format", message: "Invalid schema" }), says("{}")]);
    await client(on).ask({ schema });
    await client(on).ask({ schema: { type: "array" } });
    expect(on.chats.map((body) => "response_format" in body)).toEqual([true, false, true]);
  });

  test("a template with no system role gets none", async () => {
    const on = await server([refusal(500, "Jinja Exception: System role not supported"), says("Hello.")]);
    await client(on).ask({
      messages: [
        { role: "system", content: "A" },
        { role: "user", content: "B" },
      ],
    });
    expect(on.chats[1].messages).toEqual([{ role: "user", content: "A\n\nB" }]);
  });

  test.each(["m does not support tools", '"auto" tool choice requires --enable-auto-tool-choice'])(
    "%s",
    async (words) => {
      await expect(client(await server([refusal(400, words)])).ask()).rejects.toMatchObject({ kind: "no-tools" });
    },
  );
});

describe("the window", () => {
  test.each([
    [500, { type: "exceed_context_size_error", n_prompt_tokens: 9000, n_ctx: 4096 }],
    [400, { code: "context_length_exceeded", message: "This model's maximum context length is 4096 tokens." }],
    [400, "Trying to keep the first 9000 tokens. The model is loaded with context length of only 4096 tokens"],
    [400, { message: "prompt is too long: 9000 tokens > 4096 maximum" }],
  ])("is learned from an overflow (%#)", async (status, error) => {
    const on = await server([refusal(status, error)]);
    const { ask, facts } = client(on);
    expect((await facts()).window).toBe(32_768);
    await expect(ask({ maxTokens: 100 })).rejects.toMatchObject({ kind: "overflow" });
    expect([(await facts()).window, on.chats.length]).toEqual([4096, 1]);
  });

  test("lowers the limit on a reply", async () => {
    const on = await server();
    await client(on, { window: 2048 }).ask({
      maxTokens: 4096,
      messages: [{ role: "user", content: "x".repeat(3000) }],
    });
    expect(on.chats[0].max_tokens).toBeGreaterThan(1000);
    expect(on.chats[0].max_tokens).toBeLessThan(1049);
  });

  test("an overflow that only the limit causes is retried without it", async () => {
    const words =
      "maximum context length is 4096 tokens. You requested 4200 (200 in the messages, 4000 in the completion)";
    const on = await server([refusal(400, words), says("Hello.")]);
    expect((await client(on).ask({ maxTokens: 4000 })).text).toBe("Hello.");
    expect(on.chats[1].max_tokens).toBeUndefined();
  });

  test("is asked for once", async () => {
    const on = await server([], listing({ id: "m", max_model_len: 5000 }));
    const all = await Promise.all([client(on).facts(), client(on, { window: 9000 }).facts()]);
    expect(all.map(({ window }) => window)).toEqual([5000, 5000]);
    expect(on.requests.filter(({ path }) => path === "/v1/models")).toHaveLength(1);
  });
});

describe("keys", () => {
  test("are sent, and kept out of errors", async () => {
    const on = await server([refusal(401, `Incorrect key ${KEY}`)]);
    await expect(client(on, { api_key: `${KEY}\n` }).ask()).rejects.toThrow("Incorrect key [key]");
    expect(on.requests.at(-1).headers.authorization).toBe(`Bearer ${KEY}`);
  });

  test("may be a login in the URL, with a bare percent sign", async () => {
    const on = await server();
    await client({ url: on.url.replace("//", "//me:50%@") }).ask();
    expect(on.requests.at(-1).headers.authorization).toBe(`Basic ${btoa("me:50%")}`);
  });

  test("do not follow a redirect to another server", async () => {
    const other = await server();
    const redirect = json({}, 307, { location: `${other.url}/chat/completions` });
    await expect(client(await server([redirect], { "*": redirect }), { api_key: KEY }).ask()).rejects.toThrow(
      "redirects",
    );
    expect(other.requests).toEqual([]);
  });

  test("are not taken from the client library's environment", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ["OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"]) vi.stubEnv(name, KEY);
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", `x-key: ${KEY}`);
    const on = await server();
    await client(on).ask();
    expect(JSON.stringify(on.requests)).not.toContain(KEY);
  });
});

test.each([1, 3])("slots = %i is how many requests an endpoint gets at once", async (slots) => {
  const waiting = [];
  let most = 0;
  const hold = (response) => {
    most = Math.max(most, waiting.push(response));
    if (waiting.length === slots) setTimeout(() => waiting.splice(0).map(says("Hello.")), 30);
  };
  const on = await server([hold]);
  await Promise.all([..."abcdef"].map((model) => client(on, { slots, model }).ask()));
  expect(most).toBe(slots);
});

test("a reply that is enough closes its connection", async () => {
  const closes = vi.fn();
  const endless = (response) => response.on("close", closes).write(events(delta({ content: "One." })));
  const reply = await client(await server([endless])).ask({ enough: (text) => text.endsWith(".") });
  expect(reply).toMatchObject({ text: "One.", end: "complete" });
  await vi.waitUntil(() => closes.mock.calls.length, 20_000);
});

test("a gateway's reply tells which model answered", async () => {
  const on = await server([says("Hello.", { model: "qwen/qwen3-8b" })]);
  expect((await client(on, { model: "auto" }).ask()).model).toEqual({ name: "qwen/qwen3-8b", family: "qwen" });
});

test("a silent connection is kept alive", async (context) => {
  needs(context, "test -r /proc/net/tcp");
  const [on, stop] = [await server([() => {}]), new AbortController()];
  const reply = client(on).ask({ signal: stop.signal });
  await vi.waitUntil(() => on.chats.length, 20_000);
  // The kernel lists an established connection as 01, and its keep-alive timer as 02.
  const port = Number(new URL(on.url).port).toString(16).padStart(4, "0");
  const timed = new RegExp(`:${port} 01 \\S+ 02:`, "i");
  await vi.waitFor(() => expect(fs.readFileSync("/proc/net/tcp", "utf8")).toMatch(timed), 20_000);
  stop.abort();
  await expect(reply).rejects.toThrow();
});

test.each([
  ["an event stream", 200, {}, "line of over 4 MiB"],
  ["Ollama's stream", 200, ollama(), "line of over 4 MiB"],
  ["an error", 500, {}, "response of over 64 MiB"],
])("%s that never ends is dropped at the size limit, and not retried", async (_, status, routes, words) => {
  const mebibyte = Buffer.alloc(2 ** 20, "x");
  const flood = (response) => response.write(mebibyte, (error) => error || flood(response));
  const on = await server([(response) => flood(response.writeHead(status))], routes);
  await expect(client(on).ask()).rejects.toThrow(words);
  expect(on.chats).toHaveLength(1);
});
