import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { needs } from "../support/toolchains.ts";
import { runIn, siteWith } from "./support.ts";

const LIB = `const LIMIT = 10;
function sign(n) {
  if (n < 0) {
    return "minus";
  }
  return n > LIMIT ? "big" : "plus";
}
const unused = (n) => n + 1;
`;
const cases = `describe("sign", () => {
  it("minus", () => { sign(-1); });
  it("plus", async () => { await new Promise((done) => setTimeout(done)); sign(1); });
  it("idle", () => {});
});`;
const commonJs = (head = "") => ({
  "lib.js": `${LIB}module.exports = { sign, unused };\n`,
  "test/a.test.js": `${head}\nconst { sign } = require("../lib.js");\n${cases}`,
});
const NODE_TEST = 'const { describe, it } = require("node:test");';
/** The types shift the lines, so only the source map can give the right ones. */
const TYPED = `interface Unused {\n  a: number;\n}\n${LIB.replaceAll("(n)", "(n: number)")}export { sign, unused };\nsign(20);\n`;

/** The tests that ran each of `lines`, with `?` where the runtime could not tell. */
async function whoRan(files, command, file, lines) {
  const run = await runIn(siteWith({ "package.json": "{}", ...files }, { modules: true }), {
    command,
    coverage: [file],
  });
  const found = run.coverage[file];
  expect(run.exitCode, run.output).toBe(0);
  if (!found.measured) return found.reason;
  const names = ({ tests, exact }) => tests.map((id) => id.replace(/.*(::| > |\.)/, "") + (exact ? "" : "?"));
  return lines.map((line) =>
    [
      ...(found.atImport.includes(line) ? ["import"] : []),
      ...found.runs.filter((one) => one.lines.includes(line)).flatMap(names),
    ].join(" "),
  );
}

test.for([
  ["node --test", commonJs(NODE_TEST)],
  ["node_modules/.bin/mocha", commonJs()],
  ["node_modules/.bin/jest --no-cache", commonJs()],
])("%s: each test's lines", async ([command, files]) => {
  expect(await whoRan(files, command, "lib.js", [1, 3, 4, 6, 8])).toEqual([
    "import",
    "minus plus",
    "minus",
    "plus",
    "",
  ]);
});

test("vitest: each test's lines, in TypeScript", async () => {
  const files = { "lib.ts": TYPED, "a.test.ts": `import { sign } from "./lib.ts";\n${cases}` };
  const ran = await whoRan(files, "node_modules/.bin/vitest run --globals", "lib.ts", [4, 6, 7, 9, 11]);
  expect(ran).toEqual(["import", "import minus plus", "minus", "import plus", ""]);
});

test("a build counts through its source map, and without one the file is not measured", async () => {
  const stdin = { contents: TYPED, loader: "ts", sourcefile: "../lib.ts" };
  const build = (sourcemap) => ({
    "lib.ts": TYPED,
    "dist/lib.js": buildSync({ stdin, format: "cjs", sourcemap, write: false }).outputFiles[0].text,
    "a.test.js": `${NODE_TEST}\nconst { sign } = require("./dist/lib.js");\n${cases}`,
  });
  expect(await whoRan(build("inline"), "node --test", "lib.ts", [7, 9, 11])).toEqual(["minus", "import plus", ""]);
  expect(await whoRan(build(false), "node --test", "lib.ts", [])).toContain("no source map");
});

test("a child process counts for its test file, and a file that nothing loads has no lines", async () => {
  const child = `require("node:child_process").execFileSync("node", ["-e", "require('./lib.js').sign(-1)"])`;
  const files = {
    "lib.js": commonJs()["lib.js"],
    "other.js": LIB,
    "a.test.js": `${NODE_TEST}\nit("cli", () => { ${child}; });`,
  };
  expect(await whoRan(files, "node --test", "lib.js", [4, 6])).toEqual(["cli?", ""]);
  expect(await whoRan(files, "node --test", "other.js", [1])).toEqual([""]);
  expect(await whoRan(files, "true", "other.js", [])).toContain("no test ran");
});

test("the project's own V8 coverage still sees every line that ran", async () => {
  const site = siteWith(commonJs(NODE_TEST));
  const run = await runIn(site, { command: "node --test --experimental-test-coverage", coverage: ["lib.js"] });
  expect(run.output).toMatch(/lib\.js +\| +100\.00/);
  expect(run.coverage["lib.js"].runs).toMatchObject([{ exact: false, lines: expect.arrayContaining([4, 6]) }]);
});

const PYTHON = {
  "lib.py":
    'LIMIT = 10\ndef sign(n):\n    if n < 0:\n        return "minus"\n    return "plus"\ndef unused():\n    return 1\n',
  "test_a.py": `import unittest
from lib import sign
class T(unittest.TestCase):
    def test_minus(self): sign(-1)
    def test_plus(self): sign(1)
`,
};

test.for(["pytest", "unittest"])("%s: each test's lines", async (runner, context) => {
  needs(context, `python3 -c "import ${runner}"`);
  const ran = await whoRan(PYTHON, `python3 -m ${runner}`, "lib.py", [1, 3, 4, 5, 7]);
  expect(ran).toEqual(["import", "test_minus test_plus", "test_minus", "test_plus", ""]);
});

test("go test: each package's lines, also in the packages that it imports", async (context) => {
  needs(context, "go version");
  const files = {
    "go.mod": "module example.com/m\n\ngo 1.20\n",
    "lib/lib.go":
      "package lib\n\nconst Limit = 10\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\treturn 1\n}\n",
    "a_test.go": 'package m\nimport ("testing"; "example.com/m/lib")\nfunc TestMinus(t *testing.T) { lib.Sign(-1) }\n',
  };
  expect(await whoRan(files, "go test ./...", "lib/lib.go", [3, 7, 9])).toEqual(["import", "TestMinus?", ""]);
});
