import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { digestBasis, overlayFile, writeOverlays } from "../../src/config/overlay.ts";
import { folder } from "../support/folders.ts";

function promoted(values) {
  const [root, home] = [folder(), folder()];
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("XDG_STATE_HOME", path.join(home, "state"));
  vi.stubEnv("XDG_CONFIG_HOME", path.join(home, "config"));
  vi.stubEnv("PAWL_MODEL", "small");
  writeOverlays(root, [{ values, basis: digestBasis(values, loadConfig(root).config), run: "r" }]);
  return root;
}

test("an overlay holds, says that it does, and loses to flags", () => {
  const root = promoted({ attempts: 3, "lanes.author.model": "large", "budgets.rounds": 4 });
  const { config, sources, warnings } = loadConfig(root, { attempts: 2 });
  expect(config).toMatchObject({ attempts: 2, lanes: { author: { model: "large" } }, budgets: { rounds: 4 } });
  expect(sources.get("budgets.rounds")).toBe(overlayFile(root));
  expect(warnings).toEqual([]);
});

const rewrite = (change) => (root) =>
  fs.writeFileSync(overlayFile(root), change(fs.readFileSync(overlayFile(root), "utf8")));

test.each([
  ["digest", {}, rewrite((text) => text.replace('"attempts": 3', '"attempts": 4'))],
  ["cannot be read", {}, rewrite((text) => text.slice(0, 20))],
  ["changed since", {}, () => vi.stubEnv("PAWL_MODEL", "another")],
  ["only tighten", { "budgets.rounds": 13 }],
  ["cannot be tuned", { "lanes.author.base_url": "http://elsewhere.invalid" }],
  ["cannot be tuned", { test: "true" }],
  ["cannot be tuned", { "budgets.diff_lines": 1 }],
  ["embedded engine", { "lanes.author.model": "embedded:owner/name" }],
])("an overlay is ignored with a warning: %s %o", (why, values, spoil = () => {}) => {
  const root = promoted({ attempts: 3, ...values });
  spoil(root);
  const { config, warnings } = loadConfig(root);
  expect(config).toEqual(loadConfig(root, {}, { tuned: false }).config);
  expect(warnings).toEqual([expect.stringContaining(why)]);
});
