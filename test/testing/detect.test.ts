import fc from "fast-check";
import { expect, test } from "vitest";
import { shellQuote } from "../../src/core/text.ts";
import { detectSuite } from "../../src/testing/detect.ts";
import { simpleCommands } from "../../src/testing/scripts.ts";
import { manifest, siteWith } from "./support.ts";

const detect = (files, options = {}) => detectSuite(siteWith(files), { subdir: "", ...options });
const npm = (scripts, more) => ({ "package.json": manifest(scripts, more) });

test.each([
  ["npm test", ["jest"], npm({ test: "cross-env A=1 nyc pnpm unit", unit: "jest", other: "mocha" })],
  ["npm test", ["vitest", "mocha"], npm({ pretest: "mocha", test: "run-s test:*", "test:a": "vitest" })],
  ["npm test", ["node:test"], { ...npm({ test: "./t.sh && npm test" }), "t.sh": "# jest\nnode --test\n" }],
  ["npm test", ["jest"], { "package.json": `\uFEFF${manifest({ test: "jest" })}\r\n` }],
  [
    "npm test --workspaces --if-present",
    ["jest"],
    { ...npm({}, { workspaces: ["a"] }), "a/package.json": manifest({ test: "jest" }) },
  ],
  ["npm test", ["node:test"], npm({ test: "pnpm run /^test:/", "test:a": "c8 bnt", other: "jest" })],
  ["make test", ["pytest"], { Makefile: "RUN = uv run\r\ntest: unit\r\nunit:\r\n\t@$(RUN) pytest || true\r\n" }],
  ["go test ./...", ["go"], { "go.mod": "", Makefile: "test:\n\tdocker run go test\n" }],
  [
    "go test ./a/... ./b/c/...",
    ["go"],
    { "go.work": "go 1.22\nuse ./a\nuse (\n\t./b/c // why\n\t../outside\n)\n", "a/go.mod": "", "b/c/go.mod": "" },
  ],
  ["cargo test --workspace", ["cargo"], { "Cargo.toml": "[workspace]\n" }],
  ["node --test", ["node:test"], { "a.test.js": 'import "node:test";' }],
])("finds %s running %j", (command, runners, files) => {
  expect(detect(files)).toMatchObject({ command, runners, cwd: "" });
});

test("npm's placeholder is no suite", () => {
  expect(detect(npm({ test: 'echo "Error: no test specified" && exit 1' }))).toBeUndefined();
});

test("the nearest project wins, and a given command runs where its files are", () => {
  const files = { ...npm({ test: "jest" }), "check.sh": "", "api/go.mod": "", "api/db/a.go": "" };
  expect(detect(files, { subdir: "api/db" })).toMatchObject({ command: "go test ./...", cwd: "api" });
  expect(detect(files, { subdir: "api/db", command: "sh check.sh" }).cwd).toBe("");
  expect(detect(files, { subdir: "api/db", command: "npm test" })).toMatchObject({
    cwd: "",
    scripts: ["package.json"],
  });
});

test("notices the report of a runner that it does not know", () => {
  expect(detect({}, { command: "phpunit --log-junit out/r.xml" }).junit).toBe("out/r.xml");
});

test("reads back any quoted words", () => {
  const words = fc.array(
    fc.string({ minLength: 1 }).filter((word) => !word.includes("'")),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(fc.array(words), (commands) => {
      expect(simpleCommands(commands.map((one) => one.map(shellQuote).join(" ")).join(" && "))).toEqual(commands);
    }),
    { seed: 1 },
  );
});
