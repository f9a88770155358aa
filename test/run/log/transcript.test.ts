import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { transcribed } from "../../../src/run/log/transcript.ts";
import { folder } from "../../support/folders.ts";
import { shell } from "../../support/model.ts";
import { clock, fixClock, TASK } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

function recorder() {
  const dir = folder();
  const reply = { text: "Hello.", calls: [], model: { name: "m" } };
  const model = transcribed({ chat: async () => reply }, { name: "author", api_key: "lane-secret" }, dir);
  const file = path.join(dir, "transcript.txt");
  return { file, tell: (content) => model.chat({ messages: [{ role: "user", content }] }) };
}

test("show --transcript gives each message, call and result once", async () => {
  const w = await world(clock, { author: [shell("echo $((6 * 7))-looked"), fixClock] });
  const { json } = await w.run(TASK);
  const { stdout } = await w.cli(["show", json.id, "--transcript"]);
  expect(stdout).toMatch(
    /author \w+: was told.*Task: Make.*> shell.*result of shell\n {2}42-looked.*reviewer \w+: devstral said/s,
  );
  expect(stdout.split("42-looked")).toHaveLength(2);
  expect(fs.readFileSync(json.receipt, "utf8")).not.toContain("looked");
});

test("keys and escape codes never reach the file, which only the user can read", async () => {
  vi.stubEnv("DEPLOY_TOKEN", "plainwords");
  onTestFinished(() => vi.unstubAllEnvs());
  const { file, tell } = recorder();
  const pem = ["-----BEGIN RSA PRIVATE", "KEY-----\nMIIE/body/x\n-----END"].join(" ");
  await tell(
    `lane-secret plainwords sk-${"a1B2".repeat(8)} pg://ann:opensesame@db password = "hunter22" ${pem} \x1b[2J kept`,
  );
  const text = fs.readFileSync(file, "utf8");
  expect(text).not.toMatch(/lane-secret|plainwords|a1B2a1B2|opensesame|hunter22|body|\[2J/);
  expect([text.includes("kept"), fs.statSync(file).mode & 0o777]).toEqual([true, 0o600]);
});

test("a long transcript keeps its start and its end", async () => {
  const { file, tell } = recorder();
  for (let at = 0; at < 45; at++) await tell(`message ${at} ${"word ".repeat(19_000)}`);
  const text = fs.readFileSync(file, "utf8");
  expect(text.length).toBeLessThan(4_000_000);
  expect([0, 20, 44].map((at) => text.includes(`message ${at} `))).toEqual([true, false, true]);
});
