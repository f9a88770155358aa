import fc from "fast-check";
import { expect, test } from "vitest";
import { definitions, outermost, outlineLine } from "../../src/languages/definitions.ts";
import { MAX_PARSED_CHARS, parse, syntaxErrors } from "../../src/languages/syntax.ts";
import { findLanguage } from "../../src/languages/table.ts";

const SAMPLES = {
  "a.ts": [
    "export const add = (a: number) => a + 1;\n@sealed\nexport class Cart<T> {\n  size = 0;\n  @log\n  total(): number { const local = 1; return local; }\n}\ninterface Item { price: number }\n",
    ["function add", "type Cart", "value Cart.size", "function Cart.total", "type Item"],
  ],
  "a.tsx": ["export const View = () => <p>hi</p>;\n", ["function View"]],
  "a.js": [
    "Cart.prototype.add = function () {};\nconst api = { get() {}, put: () => 1, port: 80 };\n(function () { var local = 1; function inner() {} })();\nmodule.exports = function total() {};\n",
    ["function Cart.add", "value api", "function api.get", "function api.put", "function inner", "function total"],
  ],
  "a.py": [
    "RATE = 2\nclass Cart:\n    @property\n    def total(self):\n        self.seen = 1\n        def inner(): pass\n",
    ["value RATE", "type Cart", "function Cart.total", "function total.inner"],
  ],
  "a.go": [
    "package a\n\ntype Cart struct{}\n\nconst Rate = 2\n\nfunc (c *Cart) Total() int { var local = 1; return local }\n",
    ["type Cart", "value Rate", "function Cart.Total"],
  ],
  "a.rs": [
    "struct Cart<T>(T);\nimpl<T> fmt::Display for Cart<T> {\n    #[inline]\n    fn fmt(&self) {}\n}\n",
    ["type Cart", "type Cart", "function Cart.fmt"],
  ],
  "A.java": [
    "class Cart { int size = 1; Cart() {} @Override public int total() { int local = 1; return local; } }\n",
    ["type Cart", "value Cart.size", "function Cart.Cart", "function Cart.total"],
  ],
  "a.c": [
    "#define RATE 2\nstruct cart { int size; };\nstatic int *total(struct cart c) { int local = 1; return 0; }\n",
    ["value RATE", "type cart", "function total"],
  ],
  "a.cpp": [
    "template <class T> T &Cart<T>::total() {}\nclass Item { bool operator<(Item other) { return true; } };\n",
    ["function Cart.total", "type Item", "function Item.operator<"],
  ],
};
const listed = (path, text) =>
  definitions(path, text).map(({ kind, parent, name }) => `${kind} ${parent ? `${parent}.` : ""}${name}`);

test.each(Object.entries(SAMPLES))(
  "%s: its definitions, however it was saved, and its errors",
  (path, [text, expected]) => {
    for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`]) {
      expect(listed(path, saved)).toEqual(expected);
      expect(syntaxErrors(path, saved)).toEqual([]);
    }
    expect(syntaxErrors(path, `${text}) ) ]\n`)).toContainEqual({ line: text.split("\n").length, text: ") ) ]" });
  },
);

test("offsets index the string, and cover the export, decorators and attributes", () => {
  const cut = (path, text) =>
    definitions(path, text).map(({ start, end, body }) => [text.slice(start, end), text.slice(body.start, body.end)]);
  expect(cut("a.js", "// é😀\nexport const f = () => { g(); };\n")).toEqual([
    ["export const f = () => { g(); };", "{ g(); }"],
  ]);
  expect(cut("a.py", "@cache\ndef f():\n    return 1\n")).toEqual([["@cache\ndef f():\n    return 1", "return 1"]]);
  expect(cut("a.rs", "#[test]\nfn f() {}\n")).toEqual([["#[test]\nfn f() {}", "{}"]]);
  expect(cut("a.js", "const f = () => 1, g = () => 2;").map(([whole]) => whole)).toEqual([
    "f = () => 1",
    "g = () => 2",
  ]);
});

test("an outline has lines and signatures, and nothing from inside a function", () => {
  const text = "class Cart:\n    @property\n    def total(\n        self,\n    ):\n        def inner(): pass\n";
  const outline = outermost(definitions("a.py", text)).map((one) => outlineLine(one, text));
  expect(outline).toEqual(["1-6 class Cart:", "2-6   def total(self):"]);
});

test("a missing bracket is an error", () => {
  expect(syntaxErrors("a.js", "function f() {\n  return (1;\n}\n")).toEqual([{ line: 2, text: "return (1;" }]);
});

test("long files are parsed, up to the limit", () => {
  expect(definitions("a.py", "def f(): pass\n".repeat(5000))).toHaveLength(5000);
  expect(parse("a.py", "#".repeat(MAX_PARSED_CHARS + 1))).toBeUndefined();
});

test("other languages have no tree, errors or definitions", () => {
  expect(["A.PY", "a.rb", "py"].map((path) => findLanguage(path)?.name)).toEqual(["python", undefined, undefined]);
  expect([parse("a.rb", "def ("), syntaxErrors("a.rb", "def ("), definitions("a.rb", "def f; end")]).toEqual([
    undefined,
    [],
    [],
  ]);
});

test("in damaged code, every definition still lies within the text, and its body within it", () => {
  const damage = fc.tuple(
    fc.constantFrom(...Object.keys(SAMPLES)),
    fc.nat(150),
    fc.nat(20),
    fc.string({ unit: "binary" }),
  );
  fc.assert(
    fc.property(damage, ([path, at, length, noise]) => {
      const text = SAMPLES[path][0].slice(0, at) + noise + SAMPLES[path][0].slice(at + length);
      for (const { start, end, startLine, body = { start, end } } of definitions(path, text)) {
        const offsets = [0, start, body.start, body.end, end, text.length];
        expect(offsets).toEqual(offsets.toSorted((a, b) => a - b));
        expect(startLine).toBe(text.slice(0, start).split("\n").length);
      }
    }),
    { seed: 1, numRuns: 400 },
  );
});
