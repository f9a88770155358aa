import fs from "node:fs";
import { expect, test } from "vitest";
import { folder } from "../../support/folders.ts";
import { clock } from "../../support/projects.ts";
import { role, stage } from "./support.ts";

test("list shows each value with its source, and no key", async () => {
  const config = '[lanes.author]\napi_key = "hunter2"\n[mcp.a]\ncommand = "a"\nenv.TOKEN = "hunter2"';
  const files = {
    "pawl.toml": 'test = "make"',
    ".pawl/roles/bad.md": role("acess: read"),
    ".pawl/rules/ours.md": "Tabs.",
  };
  const w = await stage(files, {}, { "config.toml": config, "roles/author.md": role("description: Mine", "") });
  const shown = {};
  for (const topic of ["roles", "rules", "lanes", "config"]) shown[topic] = (await w.invoke(`list ${topic}`)).shown;
  expect(shown.roles).toMatch(/description +Mine +\S+\.config\/pawl\/roles\/author\.md/);
  expect(shown.roles).toMatch(/bad\n.*acess/);
  expect(shown.rules).toMatch(/ours .*\.pawl\/rules\/ours\.md\)\n +text +Tabs\./);
  expect(shown.lanes).toMatch(/plan \(the environment, through lane author\)\n +model +qwen2\.5-coder/);
  expect(shown.config).toMatch(/^config \(default\).*test +make .*pawl\.toml.*budgets\.rounds +12\n/s);
  expect(shown.lanes + shown.config).not.toContain("hunter2");
});

test("doctor lists each broken role, pipeline and extension, and no sound one", async () => {
  const files = { ...clock, ".pawl/roles/bad.md": "---\noops", ".pawl/roles/good.md": "In {{unit}}." };
  const w = await stage(files, {}, { "config.toml": 'pipelines.p.roles = ["nobody"]\nmcp.dead.command = "false"' });
  const { checks } = await w.invoke("doctor", { connectOnly: true });
  const failed = checks.filter(({ result }) => result === "fail").map(({ name }) => name);
  expect(failed).toEqual(["role:bad", "pipeline:p", "mcp:dead"]);
});

test("skills are installed for both kinds of agent, and never over an edit or outside the repository", async () => {
  const w = await stage({ ".claude/skills/pawl/SKILL.md": "Mine." });
  const { files } = await w.invoke("init", { skills: true });
  expect([files.length, files.filter(({ written }) => written).length]).toEqual([8, 7]);
  expect(w.read(".claude/skills/pawl/SKILL.md")).toBe("Mine.");
  expect(w.read(".agents/skills/pawl/SKILL.md")).toMatch(/think.*spec.*plan.*build.*review.*ship.*reflect/s);
  fs.rmSync(`${w.repo}/.agents`, { recursive: true });
  fs.symlinkSync(folder(), `${w.repo}/.agents`);
  await expect(w.invoke("init", { skills: true })).rejects.toThrow("outside the repository");
});
