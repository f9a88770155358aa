import { expect, test } from "vitest";
import { isTestPath } from "../../src/languages/test-paths.ts";

const TESTS = `test/helper.js src/cart.test.tsx src/cart.spec.ts test.js test-cart.mjs src/setupTests.ts src/__mocks__/fs.js
  src/__snapshots__/a.js.snap packages/cart/test/data.json spec/support/db.rb cypress/a.js conftest.py shop/tests/data/a.csv
  shop/test_cart.py shop/tests.py testing/helpers.py numpy/testing/tests/a.py cart_test.go cart/testdata/in.txt
  internal/testutil/db.go src/cart/tests.rs core/src/test/java/Helper.java CartIT.java src/cart_unittest.cc Tests/Cart.swift
  tests/sample/src/main/java/A.java test.py
  lib/testing_utils.py data/expected.json test/ab-test.js`;
const SOURCES = `src/contest.js src/latest.py src/test-paths.ts src/api-spec.ts django/test/client.py numpy/testing/utils.py
  src/_pytest/fixtures.py src/flask/testing.py src/fixtures/league.ts src/main/java/org/test/LoadTest.java src/Contest.java
  src/commit.java specs/checkout.md spec/openapi.yaml attestation/sign.go README.md app/commands/test.py
  src/ab-test.js src/expected.js`;

test("tests, and their helpers and data", () => {
  expect(TESTS.split(/\s+/).filter((path) => !isTestPath(path))).toEqual([]);
});

test("source that only sounds like a test", () => {
  expect(SOURCES.split(/\s+/).filter(isTestPath)).toEqual([]);
});
