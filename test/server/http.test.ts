import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { lamp, lightLamp } from "../support/lamp.ts";
import { needs } from "../support/toolchains.ts";
import { world } from "../support/world.ts";

async function serve(w, ...flags) {
  const { child } = w.cli(["serve", "--http", "--port", "0", ...flags]);
  onTestFinished(() => child.kill("SIGKILL"));
  const [, url, token] = /(http:\S+) with the token (\S+)/.exec((await once(child.stderr, "data"))[0]);
  return async (path, body, headers) => {
    const options = {
      method: body ? "POST" : "GET",
      agent: false,
      headers: { authorization: `Bearer ${token}`, ...headers },
    };
    const [response] = await once(request(url + path, options).end(body), "response");
    return { status: response.statusCode, body: await text(response) };
  };
}

test("a trusted folder must exist", async () => {
  const { code, json } = await (await world({})).pawl("serve", "--http", "--port", "0", "--trust", "missing");
  expect([code, json.reason]).toEqual([2, "There is no folder missing. Check --trust."]);
});

test("it wants its token and a loopback Host, and is read-only by default", async () => {
  const w = await world(lamp);
  const ask = await serve(w, "--trust", ".");
  const statuses = await Promise.all([
    ask("/commands"),
    ask("/commands", undefined, { authorization: "Bearer wrong" }),
    ask("/commands", undefined, { host: "rebound.invalid" }),
    ask("/commands/run", "{}"),
    ask("/commands/show", "{nope"),
    ask("/commands/show", "{}", { "content-length": 3_000_000 }),
    ask("/commands/spec/approve", "{}"),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([200, 401, 403, 403, 400, 413, 404]);
  expect(w.model.requests).toEqual([]);
});

test("once allowed it runs a task, streams its events and counts it", async (context) => {
  const w = await world(lamp, { author: [lightLamp] });
  const ask = await serve(w, "--trust", ".", "--allow-writes");
  const { id } = JSON.parse((await ask("/commands/run", '{"detach":true}')).body);
  expect((await ask(`/runs/${id}/events`)).body).toMatch(/^event: started\n.*event: ended\ndata: .*"verified"/s);
  expect(w.read("lamp.txt")).toBe("on\n");

  await ask("/metrics");
  const { body } = await ask("/metrics");
  expect(body).toContain('pawl_runs_total{kind="run",status="verified"} 1');
  expect(body).not.toContain(id);
  needs(context, "promtool --version");
  expect(spawnSync("promtool", ["check", "metrics"], { input: body, encoding: "utf8" })).toMatchObject({ status: 0 });
});
