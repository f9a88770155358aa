import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { afterAll, expect, test } from "vitest";
import { applyChange, recover } from "../../src/workspace/apply.ts";
import { needs } from "../support/toolchains.ts";
import { contents, edited, project } from "./project.ts";

const victim = path.resolve("dist", `victim-${randomUUID()}.mjs`);
const entryPoints = [path.join(import.meta.dirname, "victim.ts")];
buildSync({ entryPoints, outfile: victim, bundle: true, format: "esm", platform: "node", packages: "external" });
afterAll(() => fs.rmSync(victim));

const BEFORE = { a: "1", "d/b": "1", e: "1" };
const AFTER = { a: "2", d: "2", "e/f": "2" };

async function interrupted() {
  const p = project(BEFORE);
  const { store, start } = await p.open();
  const to = await edited(store, start, { "d/b": null, e: null, ...AFTER });
  const dieAt = (write) => spawnSync(process.execPath, [victim, "apply", start, to, write], { cwd: p.root }).signal;
  return { p, store, start, to, dieAt };
}

test("killed after any write, an apply is recovered to all or nothing", async () => {
  const { p, store, start, to, dieAt } = await interrupted();
  const outcomes = [];
  while (dieAt(outcomes.length + 1)) {
    await recover(store);
    outcomes.push(contents(p.root));
    if (p.read("a") === "2") await applyChange(store, to, start);
  }
  expect(outcomes.length).toBeGreaterThan(8);
  expect(outcomes).toEqual([...outcomes.slice(1).map(() => BEFORE), AFTER]);
});

test("recovery keeps what the user wrote after the crash", async () => {
  const { p, store, dieAt } = await interrupted();
  dieAt(8);
  expect(contents(p.root)).toMatchObject({ a: "2", d: "2" });
  p.write({ a: "mine" });
  await recover(store);
  expect(contents(p.root)).toEqual({ ...BEFORE, a: "mine" });
});

test("a full disk changes nothing", async (context) => {
  needs(context, "unshare -Urm true");
  const p = project({ a: "1", z: "1" }, { git: false });
  const { store, start } = await p.open();
  const to = await edited(store, start, { a: "2", z: "x".repeat(200_000) });
  const script = `mount -t tmpfs -o size=64k tmpfs "$PWD"; cd "$PWD"; printf 1 | tee a > z; "$@"; ls -A; cat a z`;
  const args = ["-Urm", "sh", "-ec", script, "sh", process.execPath, victim, "apply", start, to];
  expect(execFileSync("unshare", args, { cwd: p.root, encoding: "utf8" })).toMatch(/false.*ENOSPC.*\na\nz\n11$/);
});

test.for([
  ["bubblewrap", "bwrap --unshare-all --ro-bind / / true", "setsid"],
  ["unshare", "unshare -Urmnpf true", "setsid"],
  ["none", "true", ""],
])("kill -9 leaves no process behind with %s", async ([backend, probe, detach], context) => {
  needs(context, probe);
  const p = project({ a: "" });
  const marker = randomUUID();
  const command = `${detach} sh -c 'echo started; sleep 60; : ${marker}' & sleep 60`;
  const child = spawn(process.execPath, [victim, "run", backend, command], { cwd: p.root });
  const running = () => execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" }).includes(marker);
  await once(child.stdout, "data");
  expect(running()).toBe(true);
  child.kill("SIGKILL");
  await expect.poll(running, { timeout: 20_000 }).toBe(false);
});
