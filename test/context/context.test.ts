import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { selectContext } from "../../src/context/select.ts";
import { estimateTokens } from "../../src/core/text.ts";
import { project } from "./project.ts";

const PRICE = "export function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n";
const FAILING = 'test("adds up", () => {\n  assert.equal(total([{ price: 2, count: 3 }]), 6);\n});';
const SHOP = {
  "README.md": "A shop. Run the test to see the total pass.\n",
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "src/price.js": PRICE,
  "src/mail.js": "export function send(letter) {}\n",
  "test/shop.test.js": `import { total } from "../src/price.js";\n\n${FAILING}\n\ntest("is quiet", () => {});\n`,
};
const failure = (file, name, more = {}) => ({ id: name, name, file, status: "fail", ...more });
const ADDS_UP = failure("test/shop.test.js", "adds up", { message: "2 !== 6" });
const filler = (count, word) =>
  Array.from({ length: count }, (_, at) => `def ${word}_${at}(value):\n    return value + ${at}\n\n\n`).join("");
const LARGE = `${filler(200, "before")}def rounded(cents):\n    return int(cents)\n\n\n${filler(50, "between")}def refund(order):\n    return rounded(order.paid)\n\n\n${filler(200, "after")}`;

const choose = (options, about) => selectContext({ ...options, task: "", failures: [], tokens: 1200, ...about });
const select = async (files, about) => choose(await project(files), about);
const paths = (context) => context.files.map((file) => file.path);

test("the failing test, then the file that it tests, and nothing else, from one read", async () => {
  const options = await project(SHOP);
  const context = await choose(options, { task: "Make the failing test pass.", failures: [ADDS_UP] });
  expect(context.text).toBe(
    `test/shop.test.js (lines 3-5)\n\`\`\`\n${FAILING}\n\`\`\`\n\nsrc/price.js\n\`\`\`\n${PRICE}\`\`\``,
  );
  expect(context.files[0]).toEqual({ path: "src/price.js", text: PRICE, whole: true });
  expect(options.reads).toHaveLength(1);
});

test("CRLF and a BOM change nothing", async () => {
  const windows = Object.entries(SHOP).map(([file, text]) => [file, `\uFEFF${text.replaceAll("\n", "\r\n")}`]);
  const about = { failures: [ADDS_UP] };
  expect(await select(Object.fromEntries(windows), about)).toEqual(await select(SHOP, about));
});

test("with nothing to go on, only a tiny project is shown", async () => {
  const about = { task: "Improve kerning" };
  expect(paths(await select(SHOP, about))).toEqual(["src/mail.js", "src/price.js"]);
  expect(await select({ ...SHOP, "src/third.js": "\n" }, about)).toEqual({ text: "", files: [] });
  expect(await select({}, { task: "Write a shop", failures: [ADDS_UP] })).toEqual({ text: "", files: [] });
});

test("what the tested function takes from another file is shown too", async () => {
  const files = {
    ...SHOP,
    "src/price.js": `import { vat } from "./levy.js";\nimport { send } from "./mail.js";\nexport const total = (items) => vat(items);\nexport const bill = () => send();\n`,
    "src/levy.js": "export const vat = (net) => net * 12;\n",
  };
  expect(paths(await select(files, { failures: [ADDS_UP] }))).toEqual([
    "src/price.js",
    "src/levy.js",
    "test/shop.test.js",
  ]);
});

test("a large file gives the function, its helper and an outline", async () => {
  const { text, files } = await select({ "orders.py": LARGE }, { task: "refund() loses a cent" });
  expect(text).toContain("orders.py (lines 1005-1006)\n```\ndef refund(order):\n    return rounded(order.paid)\n```");
  expect(text).toContain("return int(cents)");
  expect(text).toContain("1009-1010 def after_0(value):");
  expect(text).not.toContain("return value");
  expect(files[0].whole).toBe(false);
});

test.each([
  ["a failure's trace", { failures: [failure(undefined, "x", { trace: [{ path: "app/orders.py", line: 30 }] })] }],
  ["a command's output", { failures: [failure(undefined, "make check", { message: "app/orders.py:30: boom" })] }],
  [
    "a pasted traceback",
    {
      task: 'Traceback (most recent call last):\n  File "C:\\x\\app\\main.py", line 1\n  File "C:\\x\\app\\orders.py", line 30\nBoom',
    },
  ],
])("%s leads to the line", async (_, about) => {
  const context = await select({ "app/main.py": "go()\n", "app/orders.py": LARGE, "old/orders.py": LARGE }, about);
  expect(context.files[0].path).toBe("app/orders.py");
  expect(context.files[0].text).toContain("return value + 7\n");
});

test("a file that the task names comes first, whatever its kind", async () => {
  expect(paths(await select(SHOP, { task: "In readme.md, describe total(items) and its price sum." }))[0]).toBe(
    "README.md",
  );
});

test("other languages are found by their words", async () => {
  const ruby = `${"x = 1\n".repeat(3000)}def shipping_cost\n  0\nend\n`;
  const context = await select({ ...SHOP, "lib/a.rb": ruby }, { task: "The shipping costs are wrong" });
  expect(paths(context)).toEqual(["lib/a.rb"]);
  expect(context.text).toContain("def shipping_cost");
});

test("an issue template's own words count for nothing", async () => {
  const template = "Which version of the installer, platform and browser do you use?\nWhat happened?\n";
  const files = {
    ...SHOP,
    "src/installer.js": "// installer platform browser version\n",
    ".github/ISSUE_TEMPLATE.md": template,
  };
  expect(paths(await select(files, { task: `${template}\nA letter is lost.\n` }))).toEqual(["src/mail.js"]);
});

test.each([
  [
    "a.test.js",
    "b > works",
    'describe("a", () => {\n  it("works", () => no());\n});\ndescribe("b", () => {\n  it("works", () => yes());\n});\n',
  ],
  ["b.test.js", "it's fine", "test('fine', () => no());\n\n\n\ntest('it\\'s fine', () => {\n  yes();\n});\n"],
  [
    "test_a.py",
    "TestB::test_it[1-2]",
    "class TestA:\n    def test_it(self): no()\nclass TestB:\n    def test_it(self): yes()\n",
  ],
  ["a_test.go", "TestSum/empty", "package a\nfunc TestSumAll(t *T) { no() }\nfunc TestSum(t *T) { yes() }\n"],
  ["ATest.java", "ATest.adds()", "class ATest {\n  @Test void other() { no(); }\n  @Test void adds() { yes(); }\n}\n"],
  ["tests/a.rs", "adds", "#[test]\nfn other() { no() }\n#[test]\nfn adds() { yes() }\n"],
])("of %s, only the test %s is shown", async (file, name, source) => {
  const { text } = await select({ [file]: source }, { failures: [failure(file, name)] });
  expect([text.includes("yes()"), text.includes("no()")]).toEqual([true, false]);
});

test("a test file that did not load shows its imports, and what they lead to", async () => {
  const context = await select(SHOP, { failures: [failure(ADDS_UP.file, ADDS_UP.file, { unloaded: true })] });
  expect(context.text).toContain("import { total }");
  expect(paths(context)[0]).toBe("src/price.js");
});

test("a test beside its code is not shown twice", async () => {
  const source = "pub fn add() -> u8 { 1 }\n#[test]\nfn adds() { assert_eq!(add(), 2) }\n";
  const context = await select({ "src/lib.rs": source }, { failures: [failure("src/lib.rs", "adds")] });
  expect(context.files).toEqual([{ path: "src/lib.rs", text: source, whole: true }]);
});

test("secret, generated and binary files and links are never shown, even when they are named", async () => {
  const word = "walrus\n";
  const names = [
    ".env",
    "a/.env.local",
    "prod.env",
    "a.pem",
    ".npmrc",
    "config/secrets.yml",
    "yarn.lock",
    "package-lock.json",
    "dist/a.js",
    "a.min.js",
  ];
  const barred = {
    ...Object.fromEntries(names.map((name) => [name, word])),
    "packed.js": `${"walrus();".repeat(500)}\n`,
    "made.go": `// Code generated by stringer. DO NOT EDIT.\n${word}`,
    "deploy.txt": `${word}${["-----BEGIN", "PRIVATE", "KEY-----"].join(" ")}\n${"A".repeat(64)}\n`,
    "data.raw": `${word}\0`,
    "huge.js": word.repeat(200_000),
  };
  const options = await project({ ...barred, "src/secrets.js": word }, (dir) =>
    fs.symlinkSync("walrus", path.join(dir, "link.js")),
  );
  for (const file of [...Object.keys(barred), "link.js"]) {
    const about = {
      task: `walrus in ${file}`,
      failures: [failure(file, "walrus", { trace: [{ path: file, line: 1 }] })],
    };
    expect(paths(await choose(options, about))).toEqual(["src/secrets.js"]);
  }
});

test("the text always fits, and every fence holds the lines that it says", async () => {
  const files = {
    ...SHOP,
    "orders.py": LARGE,
    "long.py": `def total():\n${"    price = refund(1)\n".repeat(110)}${"#\n".repeat(4000)}`,
  };
  const options = await project(files);
  const task = fc.array(
    fc.oneof(fc.constantFrom("refund()", "total", "after", "long.py:90", "orders.py:99999"), fc.string()),
  );
  await fc.assert(
    fc.asyncProperty(fc.nat(1500), task, fc.subarray([ADDS_UP]), async (tokens, words, failures) => {
      const { text } = await choose(options, { tokens, task: words.join(" "), failures });
      expect(estimateTokens(text)).toBeLessThanOrEqual(tokens);
      for (const [, file, start, end, code] of text.matchAll(/^(\S+) \(lines (\d+)-(\d+)\)\n```\n(.*?)\n```/gms))
        expect(code).toBe(
          files[file]
            .split("\n")
            .slice(start - 1, end)
            .join("\n"),
        );
    }),
    { seed: 1, numRuns: 40 },
  );
});
