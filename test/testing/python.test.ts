import { expect, test } from "vitest";
import { couldNotStart } from "../../src/testing/needs.ts";
import { needs } from "../support/toolchains.ts";
import { runIn, siteWith, untilHanging } from "./support.ts";

const source = { "src/calc.py": "def half(n):\n    return n / 0\n" };

test("pytest reports each test behind make, despite -x, a new PYTHONPATH and a masked exit code", async (context) => {
  needs(context, "command -v pytest && command -v make");
  const run = await runIn(
    siteWith({
      ...source,
      Makefile: "test:\n\tPYTHONPATH=src pytest -x -q | tee log\n",
      "tests/test_a.py": "import missing_module\n",
      "tests/test_b.py": `import pytest
from calc import half
def test_sum():
    assert sum([1, 1]) == 3
def test_half():
    half(2)
class TestGroup:
    @pytest.mark.parametrize("n", [1, 2])
    def test_odd(self, n):
        assert n % 2
@pytest.mark.xfail
def test_known(): assert False
@pytest.mark.skip
def test_later(): pass
@pytest.fixture
def leaky():
    yield
    raise OSError("leak")
def test_teardown(leaky): pass
def test_exits():
    import os; os._exit(0)
`,
    }),
  );
  expect(run.statuses).toEqual({
    "tests/test_a.py": "unloaded",
    "tests/test_b.py::test_sum": "fail",
    "tests/test_b.py::test_half": "fail",
    "tests/test_b.py::TestGroup::test_odd[1]": "pass",
    "tests/test_b.py::TestGroup::test_odd[2]": "fail",
    "tests/test_b.py::test_known": "skip",
    "tests/test_b.py::test_later": "skip",
    "tests/test_b.py::test_teardown": "fail",
    "tests/test_b.py::test_exits": "fail",
  });
  expect(run.test("tests/test_a.py").message).toBe("ModuleNotFoundError: No module named 'missing_module'");
  expect(run.test("tests/test_b.py::test_sum").message).toContain("assert 2 == 3");
  expect(run.test("tests/test_b.py::test_half").trace).toEqual([
    { path: "src/calc.py", line: 2 },
    { path: "tests/test_b.py", line: 6 },
  ]);
  expect(couldNotStart(run)).toBeUndefined();
});

test("pytest: a conftest that does not load stands for every test", async (context) => {
  needs(context, "command -v pytest");
  const run = await runIn(siteWith({ "conftest.py": "import calc", "calc.py": "\ndef (", "test_a.py": "" }));
  expect(run.tests).toMatchObject([{ unloaded: true, file: "", message: expect.stringContaining("SyntaxError") }]);
  expect(run.tests[0].trace[0]).toEqual({ path: "calc.py", line: 2 });
});

test("pytest narrows, loads the caller's plugin too, and names the test that hangs", async (context) => {
  needs(context, "command -v pytest");
  const site = siteWith({
    "extra/plugin.py": "import builtins; builtins.EXTRA = 1",
    "test_a.py": "def test_a(): pass",
    "test_b.py": "def test_b(): assert EXTRA\ndef test_loops():\n    open('hanging', 'w')\n    while True: pass",
  });
  const env = { PYTHONPATH: `${site.dir}/extra`, PYTEST_PLUGINS: "plugin" };
  const run = await runIn(untilHanging(site), { env, only: [{ name: "test_b", file: "test_b.py" }] });
  expect(run.statuses).toEqual({ "test_b.py::test_b": "pass", "test_b.py::test_loops": "fail" });
});

test("unittest reports each test, despite --failfast", async (context) => {
  needs(context, "command -v python3");
  const site = siteWith({
    "calc.py": source["src/calc.py"],
    "shop/__init__.py": "",
    "shop/cart/__init__.py": "def (",
    "tests/__init__.py": "",
    "tests/test_a.py": "import missing_module\n",
    "tests/test_b.py": `import unittest, calc
class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_never(self): pass
class Calc(unittest.TestCase):
    def test_half(self): calc.half(2)
    def test_fine(self): pass
    def test_each(self):
        for n in (1, 2, 1):
            with self.subTest(n=n): self.assertEqual(n, 1)
    @unittest.expectedFailure
    def test_known(self): self.fail()
`,
  });
  const run = await runIn(site, { command: "python3 -m unittest -f" });
  expect(run.statuses).toEqual({
    "import shop.cart": "unloaded",
    "tests/test_a.py": "unloaded",
    "tests/test_b.py::setUpClass (tests.test_b.Broken)": "unloaded",
    "tests/test_b.py::Calc.test_half": "fail",
    "tests/test_b.py::Calc.test_fine": "pass",
    "tests/test_b.py::Calc.test_each": "fail",
    "tests/test_b.py::Calc.test_known": "skip",
  });
  expect(run.test("tests/test_a.py").trace).toEqual([{ path: "tests/test_a.py", line: 1 }]);
  expect(run.test("import shop.cart")).toMatchObject({ file: "", trace: [{ path: "shop/cart/__init__.py" }] });
  expect(run.test("tests/test_b.py::Calc.test_each").message).toBe("(n=2)\nAssertionError: 2 != 1");
  expect(run.test("tests/test_b.py::Calc.test_half").trace[0]).toEqual({ path: "calc.py", line: 2 });
  const narrowed = await runIn(site, { command: "python3 -m unittest", only: [run.test("tests/test_a.py")] });
  expect(narrowed.statuses).toEqual({ "tests/test_a.py": "unloaded" });
});
