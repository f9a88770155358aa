import { expect, test } from "vitest";
import { emptyFunctions } from "../../src/languages/definitions.ts";

test.for([
  ["a.py", "def f(x):\n    return x\n", "def f(x):\n    return\n    return x\n"],
  ["a.js", "export const f = (x) => x + 1;", "export const f = (x) => (undefined && (x + 1));"],
  ["a.go", "func f() int { return 1 }", "func f() int {defer func() { recover() }(); if true { panic(0) }; return 1 }"],
  ["a.rs", "fn f() -> u8 { 1 }", "fn f() -> u8 {if true { return Default::default(); } 1 }"],
  ["A.java", "class A { int f() { return 1; } }", "class A { int f() {if (true) return 0; return 1; } }"],
])("only the chosen functions in %s return at once", ([path, text, emptied]) => {
  expect(emptyFunctions(path, text, ({ name }) => name === "f")).toBe(emptied);
  expect(emptyFunctions(path, text, ({ name }) => name === "g")).toBe(text);
});
