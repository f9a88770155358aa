import { expect, test } from "vitest";
import { matchTests, namedIn } from "../../src/testing/select.ts";

const tests = [
  ["test/price.test.js", "total"],
  ["test/price.test.js", "label > shows euros with cents"],
  ["py/test_stats.py", "TestMean::test_empty[a]"],
  ["py/test_stats.py", "test_median"],
].map(([file, name]) => ({ id: `${file}::${name}`, file, name, status: "fail" }));
const indexes = (found) => found.map((one) => tests.indexOf(one));

test.each([
  ["total", [0]],
  ["label", [1]],
  ["./test/", [0, 1]],
  ["test_stats.py", [2, 3]],
  ["py/test_stats.py::TestMean", [2]],
  ["test_stats.py::test_empty", [2]],
  ["**/*.py", [2, 3]],
  ["*euros*", [1]],
  ["tot", []],
  ["", []],
])("the pattern %j", (pattern, expected) => expect(indexes(matchTests(tests, pattern))).toEqual(expected));

test.each([
  ["Fix the bug behind test/price.test.js.", [0, 1]],
  ["Fix test_median in test_stats.py", [3]],
  ["test_empty fails", [2]],
  ["Make 'Shows euros with cents' pass", [1]],
  ["Fix the total test", [0]],
  ["The `total` is wrong, and the label works", []],
  ["Fix other/price.test.js and test_median_two", []],
])("the task %j", (task, expected) => expect(indexes(namedIn(task, tests))).toEqual(expected));
