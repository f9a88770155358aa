import { expect, test } from "vitest";
import { compareChecks } from "../../../src/gates/test-edits/losses.ts";

const lost = (files, runs = () => true) => compareChecks(files, runs).weakened.map(({ name }) => name);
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
  ["test/tool", "function()", "function ()"],
])("%s loses nothing from %s to %s", ([path, ...edit]) => {
  expect(edited(path, STARTS[path], ...edit)).toEqual([]);
});

test.for([
  ["test/a.js", "toBe(3)", "not.toBe(4)", ["g > a"]],
  ["test/a.js", '"a", () => { expect(f(1)).toBe(3);', '"adds", () => {', ["g > a"]],
  ["test/a.js", 'it("b"', '}); describe("unhooked", () => { it("b"', ["g > b"]],
  ["test/a.js", 'it("c"', 'it.skip("later"', ["c"]],
  ["test/a.js", 'it("c", () => {', 'it("d", () => { jest.spyOn(f, "on");', ["c"]],
  ["test/a.js", 'it("c"', 'jest.mock("../f.js"); it("c"', [""]],
  ["test/a.js", "called = false", "called = true", ["c"]],
  ["test/a.js", "got - want", "want - got", ["near"]],
  ["test/a.js", "near(f(4), 9);", "function far() {} far(f(4), 9);", ["g > b"]],
  ["test/a.js", "f(5);", "const later = () => f(5);", ["c"]],
  ["test/a.js", "{ f }", "{ fake as f }", ["g", "g > a", "g > b", "c"]],
  ["a.py", "    assert x", "    x = 3\n    assert x", ["test_a"]],
  ["a.py", "small", "tiny", ["test_a"]],
  ["a.py", "GAP = 1", "GAP = 9", ["near"]],
  ["a.py", "def test_a", "def old_a", ["test_a"]],
  ["a.py", "def tearDown", "def later", ["T"]],
  ["a.py", "    def test_b", "    def assertIn(*_): pass\n    def test_b", ["assertIn"]],
  ["a_test.go", "\tSet(", "\t_ = Unset(", ["TestA"]],
  ["a_test.go", 'if Get("a") != 1', "if got := 1; got != 1", ["TestA"]],
  ["a.rs", "{f, g}", "{f, f as g}", ["a"]],
  ["A.java", "assertEquals(3, f(1))", "f(1)", ["A > a"]],
  ["test/tool", "check(1);", "", [""]],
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
