import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { endpoints } from "../../src/server/endpoints.ts";
import { folder } from "../support/folders.ts";
import { lamp, lightLamp } from "../support/lamp.ts";
import { CLI, world } from "../support/world.ts";

async function connect(w, ...flags) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, "serve", "--mcp", ...flags],
      cwd: w.repo,
      env: w.env,
    }),
  );
  onTestFinished(() => client.close());
  return { client, use: (name, input, options) => client.callTool({ name, arguments: input }, options) };
}

test("every input that is offered is one that its command has", () => {
  const missing = endpoints().flatMap(({ command, input }) =>
    Object.entries(input.shape).flatMap(([key, schema]) => (schema ? [] : `${command.name} ${key}`)),
  );
  expect(missing).toEqual([]);
});

test("the official client drives a run in a trusted folder, with progress or by its id", async () => {
  const w = await world(lamp, { author: [lightLamp, lightLamp] });
  w.configure(`trusted_folders = [${JSON.stringify(w.repo)}]`);
  const { client, use } = await connect(w);
  const { tools } = await client.listTools();
  expect(tools.map((tool) => tool.name).sort()).toEqual([
    "accept",
    "ask",
    "goal",
    "memory",
    "panel",
    "ps",
    "review",
    "run",
    "send",
    "show",
    "stop",
  ]);

  const steps = [];
  const kept = await use("run", { apply: false }, { onprogress: ({ message }) => steps.push(message) });
  expect([kept.structuredContent.status, steps.includes("baseline")]).toEqual(["verified", true]);
  const { id } = (await use("run", { detach: true })).structuredContent;
  expect((await use("show", { id, wait: true })).structuredContent.status).toBe("verified");
  expect(w.read("lamp.txt")).toBe("on\n");

  const { json: unsandboxed } = await w.pawl("run", "--no-sandbox");
  expect((await use("send", { id: unsandboxed.id, message: "More." })).content[0].text).toContain("Only its user");
  expect((await use("send", { id })).content[0].text).toContain("in your files already");
  await w.cli(["run", "--json"], { cwd: folder() });
  const listed = (await use("ps", { all: true })).structuredContent.runs;
  expect([listed.length, (await w.pawl("ps", "--all")).json.runs.length]).toEqual([3, 4]);
});

test("without trust a caller can only read, and only here", async () => {
  const w = await world(lamp);
  const { use } = await connect(w);
  const refusals = [
    use("run", {}),
    use("memory", { action: "add", text: "x" }),
    use("ask", { question: "?", folder: folder() }),
  ];
  for (const { isError, content } of await Promise.all(refusals))
    expect([isError, content[0].text]).toEqual([true, expect.stringContaining("not a trusted folder")]);
  expect((await use("run", { sandbox: false })).content[0].text).toContain("sandbox");
  expect((await use("memory", { action: "search", query: "x" })).structuredContent).toMatchObject({ results: [] });
  expect(w.model.requests).toEqual([]);
});
