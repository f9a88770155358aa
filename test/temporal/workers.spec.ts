import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { shellQuote } from "../../src/core/text.ts";
import { author, broken, latch, mend, source, statuses, task, taskFile } from "../features/goal/support.ts";
import { hang } from "../support/model.ts";
import { freePort } from "../support/ports.ts";
import { needs } from "../support/toolchains.ts";
import { CLI, world } from "../support/world.ts";

const PATIENCE = { timeout: 240_000, interval: 1000 };

/** A Temporal server, a bare remote, and workers that each have a clone, a state folder and a key of their own. */
async function cluster(context, w, names) {
  needs(context, "temporal --version");
  needs(context, `cd ${shellQuote(path.dirname(CLI))} && node -e 'require.resolve("@temporalio/worker")'`);
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const start = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", String(port)];
  const server = spawn("temporal", start, { env: w.env, stdio: "ignore" });
  onTestFinished(() => server.kill("SIGKILL"));
  const temporal = (...args) =>
    execFileSync("temporal", [...args, "--address", address], { env: w.env, encoding: "utf8", stdio: "pipe" });
  await vi.waitFor(() => temporal("operator", "namespace", "describe", "-n", "default"), PATIENCE);

  const remote = path.join(w.home, "remote.git");
  w.git("clone", "-q", "--bare", ".", remote);
  const [workers, greetings] = [{}, []];
  for (const name of names) {
    const cwd = path.join(w.home, name);
    w.git("clone", "-q", remote, cwd);
    const env = { ...w.env, XDG_STATE_HOME: `${cwd}-state`, PAWL_API_KEY: `key-of-${name}` };
    const args = [CLI, "worker", "--temporal", address, "--remote", "origin"];
    workers[name] = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
    onTestFinished(() => workers[name].kill("SIGKILL"));
    greetings.push(once(workers[name].stderr, "data").then(String));
  }
  for (const greeting of greetings) expect(await greeting).toContain("Taking tasks");
  const refs = () => w.git("ls-remote", remote, "refs/pawl/*");
  return { flags: ["--temporal", address, "--remote", remote], temporal, workers, refs };
}

const workerOf = ({ headers }) => headers.authorization.replace("Bearer key-of-", "");
const asked = (w, name) => w.model.asked("author").filter(({ text }) => text.includes(`Task: Mend ${name}`));

test("a goal survives the kill -9 of a worker in mid-task, and applies each result once", async (context) => {
  const begun = latch();
  const b = (request) => (asked(w, "b").length === 1 ? hang(begun.open(request)) : mend("b"));
  const w = await world(broken("a", "b", "c"), { author: author({ b }) });
  const { flags, temporal, workers, refs } = await cluster(context, w, ["one", "two"]);
  w.write({ "src/c.js": `// uncommitted\n${source(3)}` });

  const going = w.pawl(
    "goal",
    "Double.",
    "--tasks",
    taskFile(w, [task("a"), task("b"), { ...task("c", "a", "b"), targets: ["c doubles"] }]),
    ...flags,
  );
  const victim = workerOf(await Promise.race([begun, going.then(({ stdout }) => expect.fail(stdout))]));
  workers[victim].kill("SIGKILL");
  const result = await going;

  expect([result.code, statuses(result)], result.stdout).toEqual([0, { a: "verified", b: "verified", c: "verified" }]);
  expect(asked(w, "b").map(workerOf)).toEqual([victim, victim === "one" ? "two" : "one"]);
  expect(asked(w, "c")[0].text).toMatch(/(?=[\s\S]*\/\/ uncommitted)[\s\S]*- Mend b\. \(src\/b\.js\)/);
  expect(["a", "b", "c"].map((name) => w.read(`src/${name}.js`))).toEqual(Array(3).fill(source(2)));
  const { events } = (await w.pawl("show", "--events")).json;
  expect(events.flatMap(({ id, step }) => (step ? id : [])).sort()).toEqual(["a", "b", "c"]);
  expect([result.json.usage.requests, refs()]).toEqual([7, ""]);

  const history = temporal("workflow", "show", "-w", `pawl-${result.json.id}`, "-o", "json");
  const payloads = [...history.matchAll(/"data": "([^"]+)"/g)].map(([, data]) => Buffer.from(data, "base64")).join();
  expect(payloads).toContain('"needs":["a","b"]');
  expect(history + payloads).not.toMatch(/twice|Mend|src\/|key-of/);
});

test("the workflow outlives the goal's own process, and send takes in what it did meanwhile", async (context) => {
  const [begun, killed] = [latch(), latch()];
  const a = () => killed.then(() => mend("a"), begun.open());
  const w = await world(broken("a", "b"), { author: author({ a }) });
  const { flags, temporal, workers, refs } = await cluster(context, w, ["one"]);
  const going = w.pawl("goal", "Double.", "--tasks", taskFile(w, [task("a"), task("b", "a")]), ...flags);
  await begun;
  going.child.kill("SIGKILL");
  killed.open(await going);
  const [{ id }] = (await w.pawl("ps")).json.runs;
  await vi.waitFor(() => expect(temporal("workflow", "describe", "-w", `pawl-${id}`)).toContain("COMPLETED"), PATIENCE);

  const resumed = await w.pawl("send", id);
  expect([resumed.code, w.model.asked("author").length, refs()], resumed.stdout).toEqual([0, 2, ""]);
  workers.one.kill("SIGTERM");
  expect(await once(workers.one, "exit")).toEqual([0, null]);
});
