import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";

const ROWS = [
  "core",
  "os",
  "config",
  "models workspace languages",
  "testing context edits memory",
  "tools review",
  "agent acp",
  "gates",
  "run",
  "features",
  "server",
  "cli",
];
const folderOf = (file) => file.split("/")[0];
const rowOf = (file) => ROWS.findIndex((row) => row.split(" ").includes(folderOf(file)));

/** Each source file with the files that it imports, types and `import()` included. */
const imports = new Map(
  fs
    .readdirSync("src", { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => {
      const found = fs.readFileSync(path.join("src", file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g);
      const targets = [...found].map(([, target]) => path.join(path.dirname(file), target));
      return [file, targets.filter((target) => !target.startsWith("../probes/"))];
    }),
);

function findCycles(graph) {
  const cycles = [];
  const done = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(" > "));
    if (trail.includes(file) || done.has(file)) return;
    for (const target of new Set(graph.get(file))) visit(target, [...trail, file]);
    done.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

test("a folder imports only from itself and from the rows above it", () => {
  const isAllowed = (file, target) =>
    folderOf(file) === folderOf(target) || (rowOf(target) >= 0 && rowOf(target) < rowOf(file));
  const wrong = [...imports].flatMap(([file, targets]) =>
    targets.filter((target) => !isAllowed(file, target)).map((target) => `${file} imports ${target}`),
  );
  expect(imports.size).toBeGreaterThan(50);
  expect(wrong).toEqual([]);
});

test("no file imports itself, however indirectly", () => {
  expect(findCycles(new Map(Object.entries({ a: ["b"], b: ["a"] })))).toEqual(["a > b > a"]);
  expect(findCycles(imports)).toEqual([]);
});

test("no two files export a type of the same name", () => {
  const names = [...imports.keys()].flatMap((file) =>
    [...fs.readFileSync(path.join("src", file), "utf8").matchAll(/^export (?:interface|type|class) (\w+)/gm)].map(
      ([, name]) => name,
    ),
  );
  expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
});
