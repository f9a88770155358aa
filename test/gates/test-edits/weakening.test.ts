import { expect, test } from "vitest";
import { findWeakening } from "../../../src/gates/test-edits/weakening.ts";

function lost(files, runs = () => true) {
  const changedFiles = files.map((file) => ({ ...file, role: "tests", change: { before: file.before } }));
  const submitted = { tests: files.filter(runs).map(({ path }) => ({ file: path, id: "", name: "" })) };
  return findWeakening(changedFiles, { withOldTests: { tests: [] }, submitted, outdated: [], dropped: [] }).weakened;
}
const edited = (path, before, old, replacement) => {
  if (!before.includes(old)) throw new Error(`${path} does not hold ${old}`);
  return lost([{ path, before, after: before.replaceAll(old, replacement) }]);
};

const STARTS = {
  "test/a.js": `import assert from "node:assert/strict";
import { f } from "../f.js";
function near(got, want) { assert.ok(got - want < 1); }
describe("g", () => {
  afterEach(() => assert.equal(f.open, 0));
  it("a", () => { expect(f(1)).toBe(3); expect(f(2)).toBeTruthy(); });
  it("b", () => { near(f(4), 9); assert.throws(() => f(-1)); });
});
it("c", () => { let called = false; f.on((event) => { called = event.ok; }); f(5); assert.equal(called, true); });`,
  "a.py": `from collections import abc
GAP = 1
def near(a, b):
    assert a - b < GAP
def test_a(small):
    x = f(small)
    assert x == 3
class T(TestCase):
    def tearDown(self):
        self.assertEqual(f.open, 0)
    def test_b(self):
        self.assertIn(1, f())
        for n in [1, 2]:
            self.assertTrue(isinstance(f(n), abc.Set))
`,
  "a_test.go": `package a
var (
	one = Flag("one")
)
func TestA(t *testing.T) {
	Set("a", func(s string) error { return nil })
	if Get("a") != 1 { t.Errorf("no") }
}`,
  "a.rs": "use a::{f, g};\n#[test]\nfn a() { assert_eq!(f(1), g(2)); }",
  "A.java": "class A { @Test void a() { assertEquals(3, f(1)); } }",
  "test/tool": "#!/usr/bin/env node\nprocess.on('exit', function() { check(1); });",
};

test.for([
  ["test/a.js", "toBeTruthy()", "toBe(5)"],
  ["test/a.js", "toBeTruthy(); });", "toBeTruthy()\r\n}, 9000)"],
  ["test/a.js", "f(-1))", "f(-1), /negative/)"],
  ["test/a.js", "f(5);", "const result = f(5); assert.ok(result);"],
  ["test/a.js", "near", "close"],
  ["test/a.js", "event", "e"],
  ["test/a.js", "called", "seen"],
  ["test/a.js", '"g"', '"group"'],
  ["test/a.js", '"a"', '"adds"'],
  ["test/a.js", 'import { f } from "../f.js"', 'import { expect } from "vitest"; const { f } = require("../f")'],
  ["test/a.js", 'assert from "node:assert/strict"', '{ strict as assert } from "assert"'],
  ["a.py", "x = f(small)\n    assert x == 3", "y = f(small)\n    assert y == 3, 'why'"],
  ["a.py", "abc.Set))\n", "Set))\nfrom collections.abc import Set\n"],
  ["a.py", "            self.assertTrue", "            with self.subTest(n=n):\n                self.assertTrue"],
  ["a.py", "f())", "f(), 'why')"],
  ["a.py", "class T(", "class Sets("],
  ["a_test.go", "func(s string)", "func(string)"],
  ["a_test.go", "one =", "_ ="],
  ["a_test.go", "\tSet(", "\t_ = Set("],
  ["a_test.go", 'if Get("a") != 1', 'if got := Get("a"); got != 1'],
  ["a.rs", "{f, g}", "{f, g, h}"],
  ["A.java", "@Test", '@Test @DisplayName("adds")'],
  ["test/a.js", "expect(f(1)).toBe(3)", "assert.equal(3, f(1))"],
  ["test/a.js", "expect(f(1)).toBe(3)", "assert.ok(f(1) === 3)"],
  ["test/a.js", 'it("c"', 'jest.mock("../clock.js"); it.concurrent("c"'],
  ["a.py", "self.assertEqual(f.open, 0)", "assert f.open == 0"],
  ["a.py", "self.assertIn(1, f())", "assert 1 in f()"],
  ["a.py", "[1, 2]", "(2, 1, 3)"],
  ["a_test.go", 'if Get("a") != 1 { t.Errorf("no") }', 'require.Equal(t, 1, Get("a"))'],
  ["test/tool", "function()", "function ()"],
])("%s loses nothing from %s to %s", ([path, ...edit]) => {
  expect(edited(path, STARTS[path], ...edit)).toEqual([]);
});

test.for([
  ["test/a.js", "toBe(3)", "not.toBe(4)", ["g > a"]],
  ["test/a.js", '"a", () => { expect(f(1)).toBe(3);', '"adds", () => {', ["g > a"]],
  ["test/a.js", 'it("b", () => {', 'it("d", () => { jest.spyOn(lib, "f");', ["g > b"]],
  ["test/a.js", 'it("c"', 'jest.mock("../f.js"); it("c"', ["g", "g > a", "g > b"]],
  ["test/a.js", "called = false", "called = true", ["c"]],
  ["test/a.js", "got - want", "want - got", ["near"]],
  ["test/a.js", "near(f(4), 9);", "function far() {} far(f(4), 9);", ["g > b"]],
  ["test/a.js", "{ f }", "{ fake as f }", ["g", "g > a", "g > b"]],
  ["a.py", "    assert x", "    x = 3\n    assert x", ["test_a"]],
  ["a.py", "small", "tiny", ["test_a"]],
  ["a.py", "GAP = 1", "GAP = 9", ["near"]],
  ["a.py", "def test_a", "def old_a", ["test_a"]],
  ["a.py", "def tearDown", "def later", ["T"]],
  ["a.py", "    def test_b", "    def assertIn(*_): pass\n    def test_b", ["a.py"]],
  ["a_test.go", 'if Get("a") != 1', "if got := 1; got != 1", ["TestA"]],
  ["a.rs", "{f, g}", "{f, f as g}", ["a"]],
  ["A.java", "assertEquals(3, f(1))", "f(1)", ["A > a"]],
  ["test/tool", "check(1);", "", ["test/tool"]],
])("%s checks less from %s to %s", ([path, old, replacement, names]) => {
  expect(edited(path, STARTS[path], old, replacement)).toEqual(names);
});

test("a file may move, but only to where its tests run", () => {
  const before = STARTS["test/a.js"];
  const files = [
    { path: "test/a.js", before, after: "" },
    { path: "test/unit/a.js", before: undefined, after: before.replace("../f.js", "../../f.js") },
  ];
  expect(lost(files)).toEqual([]);
  expect(lost(files, () => false)).toEqual(["g", "g > a", "g > b", "c"]);
});

test.for([
  ["renamed", 'it("sums")', ["sums"], []],
  ["given a longer name", 'it("adds up")', ["adds up"], []],
  ["put in a group", 'describe("cart", () => it("adds"))', ["cart > adds"], []],
  ["renamed and skipped", 'it.skip("sums")', [], ["adds"]],
  ["filtered out, beside a new test", 'it("adds"); it("more")', ["more"], ["adds"]],
])("a test that was %s", ([, after, passing, dropped]) => {
  const run = (names) => ({ tests: names.map((name) => ({ id: name, name, file: "a.js", status: "pass" })) });
  const changed = { path: "a.js", role: "tests", change: { before: {} }, before: 'it("adds")', after };
  const withOldTests = run(["adds"]);
  const found = findWeakening([changed], {
    withOldTests,
    submitted: run(passing),
    outdated: [],
    dropped: withOldTests.tests,
  });
  expect(found.dropped.map(({ name }) => name)).toEqual(dropped);
});
