import fs from "node:fs";
import { expect, test } from "vitest";
import { writeGrants } from "../../src/config/grants.ts";
import { folder } from "../support/folders.ts";
import { setEnv } from "../workspace/project.ts";

test("grants join those that the project has, and the rest of the file stays as it is", () => {
  const config = (table) =>
    `# mine\n[sandbox]\nenv = ["A"]\n\n[projects."/a $&".sandbox]\n${table}\n[memory]\nlimit = 1\n`;
  const home = folder({ "pawl/config.toml": config('env = [\n  "B",\n]\nread = ["x"]') });
  setEnv({ XDG_CONFIG_HOME: home });
  writeGrants("/a $&", [{ env: ["C"] }, { ports: [1], env: ["B"] }, { network: true }]);
  expect(fs.readFileSync(`${home}/pawl/config.toml`, "utf8")).toBe(
    config('env = ["B", "C"]\nports = [1]\nnetwork = true\nread = ["x"]'),
  );
});
