import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folder } from "../../support/folders.ts";
import { clock, fixClock } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

test("a default run loads neither the YAML parser nor the MCP client", async () => {
  const w = await world(
    { ...clock, ".pawl/roles/other.md": "---\naccess: read\n---\nYou help." },
    { author: [fixClock] },
  );
  const coverage = folder();
  w.env.NODE_V8_COVERAGE = coverage;
  const running = w.pawl("run");
  expect((await running).json.status).toBe("verified");
  const own = fs.readdirSync(coverage).find((name) => name.startsWith(`coverage-${running.child.pid}-`));
  const urls = JSON.parse(fs.readFileSync(path.join(coverage, own), "utf8")).result.map(({ url }) => url);
  const loaded = urls
    .filter((url) => url.startsWith("file:"))
    .map((url) => fs.readFileSync(fileURLToPath(url), "utf8"));
  expect(loaded.some((code) => code.includes("required_rules"))).toBe(true);
  expect(loaded.filter((code) => /YAMLParseError|notifications\/initialized/.test(code))).toHaveLength(0);
});
