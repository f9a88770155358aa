import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";

const ROWS = [
  "core",
  "os",
  "config",
  "models workspace runs code suites",
  "memory tools",
  "agent",
  "panel",
  "gates",
  "flows",
  "commands",
  "surfaces",
];
const rowOf = (folder) => ROWS.findIndex((row) => row.split(" ").includes(folder));

test("a folder imports only from itself and from the rows above it", () => {
  const files = fs.readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts"));
  const wrong = files.flatMap((file) => {
    const imports = [...fs.readFileSync(path.join("src", file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)];
    const own = file.split("/")[0];
    const folders = imports.map(([, target]) => path.join(path.dirname(file), target).split("/")[0]);
    return folders
      .filter((folder) => folder !== own && !(rowOf(folder) >= 0 && rowOf(folder) < rowOf(own)))
      .map((folder) => `${file} imports ${folder}`);
  });
  expect(files.length).toBeGreaterThan(50);
  expect(wrong).toEqual([]);
});
