// store.tar.gz is a project and a home folder as the first release left them, with a scripted model: two runs, a goal,
// a note in memory, an approved design, a failed calibration and an overlay. Never regenerate it.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { withLock } from "../../src/os/lock.ts";
import { readCalibration } from "../../src/review/calibration.ts";
import { CLI } from "../support/world.ts";

// Stored state is keyed by the project's path, so it must be unpacked where it was written.
const BASE = "/tmp/pawl-released-store";
const env = { PATH: process.env.PATH, HOME: `${BASE}/home`, PAWL_MODEL: "qwen2.5-coder" };
const [GOAL, WAITING] = ["myhmx1fk3a87", "myhmxny4cdca"];

function pawl(...args) {
  const { status, stdout } = spawnSync(process.execPath, [CLI, ...args, "--json"], { cwd: `${BASE}/shop`, env });
  expect(status, `${args}: ${stdout}`).toBe(0);
  return JSON.parse(stdout);
}

test.runIf(process.platform === "linux")("all that the first release stored still opens", async () => {
  vi.stubEnv("XDG_STATE_HOME", `${BASE}/home/.local/state`);
  onTestFinished(() => vi.unstubAllEnvs());
  await withLock(`${BASE}.${process.getuid()}.lock`, async () => {
    fs.rmSync(BASE, { recursive: true, force: true });
    execFileSync("tar", ["-xzf", path.join(import.meta.dirname, "store.tar.gz"), "-C", "/tmp"]);
    try {
      expect(pawl("verify", GOAL)).toMatchObject({ valid: true, status: "verified" });
      expect(pawl("show", GOAL).tasks).toMatchObject([{ id: "mul", status: "verified" }]);
      expect(pawl("apply", WAITING).files).toEqual(["neg.js"]);
      expect(pawl("memory", "search", "cents").results).toMatchObject([{ text: "Prices are whole cents." }]);
      expect(JSON.stringify(pawl("spec", "check"))).toContain("design.md is approved by User");
      expect(pawl("tune").settings).toEqual({ attempts: 3 });
      // It goes stale when the reviewer's prompt changes, but must never be lost.
      expect(["failed", "stale"]).toContain(readCalibration({ name: "devstral", family: "mistral" }));
    } finally {
      fs.rmSync(BASE, { recursive: true });
    }
  });
});
