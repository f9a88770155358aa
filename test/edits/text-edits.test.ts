import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { enoughAfterEdit, enoughAfterFence } from "../../src/agent/reply.ts";
import { fence } from "../../src/core/text.ts";
import { parseBlocks } from "../../src/edits/blocks.ts";
import { mergeDefinitions } from "../../src/edits/merge.ts";
import { textEdits } from "../../src/edits/text-edits.ts";
import { readTextFile, resolveExisting } from "../../src/tools/paths.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { folder, never, plainSite } from "../support/folders.ts";

const AREA = "export function area(w, h) {\n  return w + h;\n}";
const FIXED = AREA.replace("+", "*");
const SHAPES = `const UNIT = "cm";\n\n/** In square units. */\n${AREA}\n\nexport function unit() {\n  return UNIT;\n}\n`;
const FILES = {
  "src/shapes.js": SHAPES,
  "test/shapes.test.js":
    'import { area } from "../src/shapes.js";\ntest("a", () => area(2, 3));\ntest("b", () => area(1, 1));\n',
  "config.yml": "a: 1\nb: 2\nc: 3\nd: 4\n",
};
const swap = "<<<<<<< SEARCH\n  return w + h;\n=======\n  return w * h;\n>>>>>>> REPLACE";
const hunk = "@@ -9,3 +9,3 @@\n export function area(w, h) {\n-  return w + h;\n+  return w * h;\n }";
const diff = `--- a/src/shapes.js\n+++ b/src/shapes.js\n${hunk}`;
const patch = `*** Begin Patch\n*** Update File: src/shapes.js\n${hunk}\n*** End Patch`;

async function after(reply) {
  const dir = folder(FILES);
  const context = { site: plainSite(dir), access: "write", signal: never, tree: async () => "", emit() {} };
  const { calls, problem } = await textEdits(parseBlocks(reply), {
    focus: ["test/shapes.test.js", "src/shapes.js"],
    open: (name) => resolveExisting(name, context).then(readTextFile, () => undefined),
    shown: [],
  });
  for (const call of calls) await new Toolbox(context).run(call, { maxChars: 2000 });
  const names = fs.readdirSync(dir, { recursive: true }).filter((name) => name.includes("."));
  return {
    problem,
    files: Object.fromEntries(names.map((name) => [name, fs.readFileSync(path.join(dir, name), "utf8")])),
  };
}

test.each(
  Object.entries({
    "a SEARCH block": `src/shapes.js\n${swap}`,
    "a fenced SEARCH block": `**src/shapes.js**\n${fence(swap, "js")}`,
    "a SEARCH block named inside its fence": fence(`src/shapes.js\n${swap}`),
    "a SEARCH block with no name": fence(swap),
    "a diff": fence(diff, "diff"),
    "a bare diff": `Here:\n${diff}\n\nDone.`,
    "a patch": patch,
    "a fenced patch": `I will fix it.\n${fence(patch, "diff")}`,
    "a patch in a command": fence(`apply_patch <<'EOF'\n${patch}\nEOF`, "bash"),
    "a hunk": fence(hunk, "diff"),
    "the whole file": `src/shapes.js\n${fence(SHAPES.replace(AREA, FIXED), "js")}`,
    "a function under the file's name": `### \`shapes.js\`:\n${fence(FIXED, "js")}`,
    "a function named in a comment": fence(`// src/shapes.js\n${FIXED}`, "js"),
    "a function under an invented name": `main.js\n${fence(FIXED, "js")}`,
    "a function with no export, and other indentation": fence("function area(w, h) {\n    return w * h;\n}"),
    "a function with no fence": FIXED,
    "a function in a fence left open": `\`\`\`js\n${FIXED}`,
    "a function in a list item": `1. Change it:\n   \`\`\`js\n${FIXED.replace(/^/gm, "   ")}\n   \`\`\``,
    "a function with an example": fence(
      `import { area } from "./shapes.js";\n${FIXED}\nconst w = 2;\nconsole.log(area(w, 3));\nfunction testArea() {}`,
    ),
    "the whole file with an example": `src/shapes.js\n${fence(`${SHAPES.replace(AREA, FIXED)}console.log(area(2, 3));`)}`,
    "before, after and output": `${fence(AREA)}\nbecomes\n${fence(FIXED)}\n${fence("6", "text")}\n${fence("area(2, 3)", "js")}`,
    "after, then before": `${fence(FIXED)}\nIt was:\n${fence(AREA)}`,
    "a function and echoed tests": `${fence(FIXED)}\ntest/shapes.test.js\n${fence('test("a", () => area(2, 3));')}`,
    CRLF: `src/shapes.js\n${fence(FIXED)}`.replaceAll("\n", "\r\n"),
  }),
)("%s lands, and nothing else changes", async (_, reply) => {
  expect(await after(reply)).toEqual({ files: { ...FILES, "src/shapes.js": SHAPES.replace(AREA, FIXED) } });
});

test.each([
  [fence(AREA), /same as the code/],
  [fence("return w * h;", "js"), /whole changed function/],
  [`src/shapes.js\n${fence("return w * h;")}`, /only a part/],
  [`config.yml\n${fence("b: 5")}`, /only a part/],
  [fence("function area(w, h) {\n  return (w * h;\n}"), /syntax error/],
  [fence("function area(w, h) {\n  // ...\n}"), /would delete/],
  [`src/shapes.js\n${swap.slice(0, -20)}`, /cut off/],
])("%j changes nothing, and says why", async (reply, problem) => {
  expect(await after(reply)).toEqual({ files: FILES, problem: expect.stringMatching(problem) });
});

test("a file is created or rewritten when it is named, and not when it is mentioned", async () => {
  const [notes, config] = ["# Use\n```sh\nrun\n```\n", "a: 1\nb: 5\nc: 3\nd: 4\n"];
  const reply = `docs/use.md\n\`\`\`md\n${notes}\`\`\`\nconfig.yml\n${fence(config)}\nYou could try it in demo.js:\n${fence("go();")}`;
  expect((await after(reply)).files).toEqual({ ...FILES, "docs/use.md": notes, "config.yml": config });
});

test.each([
  [
    "a docstring and decorator stay",
    "a.py",
    '@cache\ndef f(x):\n    """Doc."""\n    return x\n',
    "def f(x):\n  # why\n  return -x\n",
    '@cache\ndef f(x):\n    """Doc."""\n    # why\n    return -x\n',
  ],
  [
    "imports, constants and helpers come along",
    "a.py",
    "import os\n\n\n# About f.\ndef f(x):\n    return x\n",
    "import math\nimport unittest\nK = 2\ndef g(x):\n    return math.floor(x) * K\ndef f(x):\n    return g(x)\nx = 3\nprint(f(x))\n",
    "import os\nimport math\n\n\nK = 2\n\n\ndef g(x):\n    return math.floor(x) * K\n\n\n# About f.\ndef f(x):\n    return g(x)\n",
  ],
  [
    "a method is indented, and its strings are not",
    "a.py",
    "class A:\n    def f(self):\n        return 1\n",
    'def f(self):\n    return """a\nb"""\n',
    'class A:\n    def f(self):\n        return """a\nb"""\n',
  ],
  [
    "an indented method",
    "a.py",
    "class A:\n    def f(self):\n        return 1\n",
    "    def f(self):\n        return 2\n",
    "class A:\n    def f(self):\n        return 2\n",
  ],
  [
    "a class keeps the methods left out",
    "a.py",
    "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 1\n",
    "class A:\n    def f(self):\n        return 2\n",
    "class A:\n    def f(self):\n        return 2\n\n    def g(self):\n        return 1\n",
  ],
  [
    "a bare method",
    "a.js",
    "class A {\n  f() {\n    return 1;\n  }\n}\n",
    "f() {\n  return 2;\n}\n",
    "class A {\n  f() {\n    return 2;\n  }\n}\n",
  ],
  [
    "an arrow function becomes a declaration",
    "a.js",
    "/* Doc */\nconst f = (x) => {\n  return x\n}\nmodule.exports = { f }\n",
    "export function f(x) {\n  return -x;\n}\n",
    "/* Doc */\nfunction f(x) {\n  return -x;\n}\nmodule.exports = { f }\n",
  ],
  [
    "an assigned export stays one",
    "a.js",
    "exports.f = function (x) {\n  return x;\n};\n",
    "function f(x) {\n  return -x;\n}\n",
    "exports.f = function f(x) {\n  return -x;\n};\n",
  ],
  [
    "no name is imported twice",
    "a.js",
    'import { a } from "m";\nexport const f = () => a;\n',
    'import { a, b } from "m";\nconst f = () => a + b;\n',
    'import { a } from "m";\nimport { b } from "m";\nexport const f = () => a + b;\n',
  ],
  [
    "Go",
    "a.go",
    "package a\n\nfunc F() float64 {\n\treturn 1\n}\n",
    'package main\nimport (\n"fmt"\n"math"\n)\nfunc F() float64 {\n    return math.Pi\n}\nfunc main() { fmt.Println(F()) }\n',
    'package a\n\nimport "math"\n\nfunc F() float64 {\n\treturn math.Pi\n}\n',
  ],
  [
    "Rust",
    "a.rs",
    "#[inline]\npub fn f() -> i32 {\n    1\n}\n",
    "fn f() -> i32 {\n    2\n}\n",
    "#[inline]\npub fn f() -> i32 {\n    2\n}\n",
  ],
  [
    "a Java overload",
    "A.java",
    "class A {\n  int f(int a) { return 1; }\n  int f() { return 1; }\n}\n",
    "int f() { return 2; }\n",
    "class A {\n  int f(int a) { return 1; }\n  int f() { return 2; }\n}\n",
  ],
])("%s", (_, file, text, code, wanted) => {
  expect(mergeDefinitions({ path: file, text }, code, false)).toEqual({ text: wanted });
});

test("a name that two classes share is not guessed at", () => {
  const method = "    def f(self):\n        return 1\n";
  expect(
    mergeDefinitions({ path: "a.py", text: `class A:\n${method}class B:\n${method}` }, method, true).problem,
  ).toMatch(/more than one f/);
});

test("replacing any of a file's functions leaves the others as they were", () => {
  const define = (at, result, step) => `def f${at}(x):\n${step}if x:\n${step}${step}return ${result}\n`;
  fc.assert(
    fc.property(
      fc.shuffledSubarray([0, 1, 2, 3], { minLength: 1 }),
      fc.constantFrom("\t", "  ", "    "),
      (chosen, step) => {
        const file = (changed) =>
          [0, 1, 2, 3].map((at) => define(at, changed.includes(at) ? 2 : 1, "    ")).join("\n# é\n");
        const code = `${chosen.map((at) => define(at, 2, step)).join("")}print(f0(1))\n`;
        expect(mergeDefinitions({ path: "a.py", text: file([]) }, code, false)).toEqual({ text: file(chosen) });
      },
    ),
    { seed: 7, numRuns: 60 },
  );
});

test("a reply is enough once it rambles after a new edit, and not before", () => {
  const enough = (text) => enoughAfterEdit([SHAPES], true)(text);
  const talk = "\nThis multiplies the two sides together. ".repeat(8);
  expect(enough(fence(FIXED) + talk)).toBe(true);
  expect(enough(`${fence(FIXED)}\nExample usage:`)).toBe(true);
  expect(enough(fence(AREA) + talk)).toBe(false);
  expect(enough(`${fence(FIXED)}${talk}\nsrc/other.js`)).toBe(false);
  expect(enough(fence(FIXED).slice(0, -4))).toBe(false);
  expect(enough(`src/shapes.js\n${fence(FIXED)}\nNow src/shapes.js passes test/shapes.test.js.${talk}`)).toBe(true);
  expect(enoughAfterEdit([SHAPES], false)(fence(AREA) + talk)).toBe(true);
});

test("a reply that is to be only code is enough when its fence closes", () => {
  expect(["```", fence(FIXED).slice(0, -1), fence(FIXED)].map(enoughAfterFence)).toEqual([false, false, true]);
});
