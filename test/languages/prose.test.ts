import { expect, test } from "vitest";
import { changesOnlyComments, isProse } from "../../src/languages/prose.ts";

test("documentation is prose, and text that a program reads is not", () => {
  const prose = "README README.md docs/a/b.rst CHANGES.txt LICENSE-MIT docs/logo.png tests/README.md prompts/README.md";
  const other = `requirements.txt docs/requirements.txt CMakeLists.txt docs/conf.py readme.js src/logo.png
    tests/data/in.md prompts/author.md history.py`;
  expect(prose.split(" ").filter((path) => !isProse(path))).toEqual([]);
  expect(other.split(/\s+/).filter(isProse)).toEqual([]);
});

test.each([
  ["a.js", "f(1); // one\n", "/** Calls f. */\r\nf( 1 );\r\n"],
  ["a.py", "def f():\n    return 1\n", '"""Module."""\ndef f():\n    """Doc."""\n    # why\n    return 1\n'],
  ["a.go", "package a\nfunc F() {}\n", "// Package a.\npackage a\n\n// F does nothing.\nfunc F() {}\n"],
  ["a.rs", "fn f() {}\n", "/// Does nothing.\nfn f() {}\n"],
  ["A.java", "class A {}\n", "/** A. */\nclass A {}\n"],
  ["a.c", "int a;\n", "int a; /* count */\n"],
  ["a.ts", "", "// Empty for now.\n"],
])("%s: only comments differ", (path, before, after) => {
  expect(changesOnlyComments(path, before, after)).toBe(true);
});

test.each([
  ["a value", "a.js", "f(1); // one", "f(2); // two"],
  ["a comment mark in a string", "a.js", 'f("a // b")', 'f("a // c")'],
  ["spaces in a template", "a.js", "f(`a b`)", "f(`a  b`)"],
  ["a line end after return", "a.js", "function f() { return a }", "function f() { return // why\n a }"],
  ["a silenced type error", "a.ts", "f();", "// @ts-ignore\nf();"],
  ["indentation", "a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"],
  ["a doctest", "a.py", '""">>> 1\n1"""\n', '""">>> 1\n2"""\n'],
  ["a docstring that the code reads", "a.py", '"""-a"""\nparse(__doc__)\n', '"""-b"""\nparse(__doc__)\n'],
  ["an f-string", "a.py", "a = 1\n", 'f"{run()}"\na = 1\n'],
  ["a build constraint", "a.go", "package a\n", "//go:build ignore\n\npackage a\n"],
  ["a language with no grammar", "a.rb", "a # b", "a # c"],
])("%s is code", (_, path, before, after) => {
  expect(changesOnlyComments(path, before, after)).toBe(false);
});
