import { expect, test } from "vitest";
import { checkLane } from "../../../src/features/doctor/lanes.ts";
import { delta, lane, listing, ollama, refusal, says, server, sse } from "../../models/server.ts";
import { never } from "../../support/folders.ts";

const check = (on, connectOnly = false) => checkLane(lane(on), { connectOnly, signal: never, emit() {} });
const results = async (...args) => (await check(...args)).map(({ name, result }) => `${name} ${result}`);
const served = listing({ id: "m", max_model_len: 32_768 });
const calling = sse(delta({ tool_calls: [{ function: { name: "read", arguments: '{"path":"notes.txt"}' } }] }, "stop"));

test("a working lane passes", async () => {
  const names = ["reachable", "model", "window", "tools"];
  expect(await results(await server([calling], served))).toEqual(names.map((name) => `author:${name} ok`));
});

test.each([
  ["author:tools warn", [says("I cannot.")], served],
  ["author:tools warn", [refusal(400, "m does not support tools")], served],
  ["author:tools fail", [refusal(401, "No.")], served],
  ["author:window warn", [calling], listing({ id: "m", max_model_len: 2048 })],
  ["author:window warn", [calling], listing({ id: "m" })],
  ["author:model warn", [calling], {}],
  ["author:tools ok", [calling], { "*": refusal(401, "No.") }],
  ["author:tools fail", [refusal(401, "No.")], { "*": refusal(401, "No.") }],
])("%s (%#)", async (expected, steps, routes) => {
  expect(await results(await server(steps, routes))).toContain(expected);
});

test("a model that Ollama lacks comes with the command that gets it", async () => {
  const checks = await check(await server([], ollama([{ name: "other" }])));
  expect(checks.at(-1)).toMatchObject({ result: "fail", fix: expect.stringContaining("ollama pull m") });
});

test("a stopped server fails", async () => {
  const on = await server();
  on.close();
  expect(await results(on)).toEqual(["author:reachable fail"]);
});

test("connect-only sends no completion", async () => {
  const on = await server([calling], served);
  expect([(await results(on, true)).length, on.chats]).toEqual([3, []]);
});
