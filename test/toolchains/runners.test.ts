import { expect, test } from "vitest";
import { manifest } from "../testing/support.ts";
import { sandboxed } from "./support.ts";

test("Bun reports each test and each file that does not load, and an early exit is no pass", async (context) => {
  const head = 'import { describe, expect, test } from "bun:test";\n';
  const { command, run } = await sandboxed(context, {
    tool: "bun",
    files: {
      "package.json": manifest({ test: "bun test --bail 1" }),
      "bun.lock": "{}",
      "a.test.ts": `${head}describe("a", () => describe("b", () => {
test("adds", () => { expect(1).toBe(2); }); test("fine", () => {}); test.skip("later", () => {}); }));`,
      "broken.test.ts": 'import "./missing";',
    },
  });
  const first = await run();
  expect([command, first.statuses]).toEqual([
    "bun run test",
    {
      "a.test.ts::a > b > adds": "fail",
      "a.test.ts::a > b > fine": "pass",
      "a.test.ts::a > b > later": "skip",
      "broken.test.ts": "unloaded",
    },
  ]);
  expect(first.test("a.test.ts::a > b > adds").trace).toEqual([{ path: "a.test.ts", line: 3 }]);
  const exits = await run({ "broken.test.ts": null, "a.test.ts": `${head}test("x", () => process.exit(0));` });
  expect(Object.values(exits.statuses)).toEqual(["unloaded"]);
});

test("nextest reports each test under the same id as cargo test", async (context) => {
  const { command, run } = await sandboxed(context, {
    tool: "cargo-nextest",
    files: {
      "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      ".config/nextest.toml": "[profile.default]\nfail-fast = true\n",
      "src/lib.rs": `#[test] fn adds() { assert_eq!(17, 38); }
#[test] fn exits() { std::process::exit(0) }
#[test] fn fine() {}
#[test] #[ignore] fn later() {}`,
    },
  });
  const first = await run();
  expect([command, first.statuses]).toEqual([
    "cargo nextest run",
    {
      "src/lib.rs::adds": "fail",
      "src/lib.rs::exits": "fail",
      "src/lib.rs::fine": "pass",
      "src/lib.rs::later": "skip",
    },
  ]);
  expect(first.test("src/lib.rs::adds")).toMatchObject({ message: /left: 17/, trace: [{ line: 1 }] });
  expect((await run({ "src/lib.rs": "fn f() -> u8 { missing }" })).tests).toMatchObject([{ unloaded: true }]);
});

test("Gradle reports each test offline, and a failed build", async (context) => {
  const source = (body) => ({ "src/main/java/Calc.java": `class Calc { static int sum() { return ${body}; } }` });
  const { command, run } = await sandboxed(context, {
    tool: "gradle",
    install: "gradle --no-daemon test || test -d build/test-results",
    files: {
      "build.gradle": `plugins { id "java" }
repositories { mavenCentral() }
dependencies { testImplementation "junit:junit:4.13.2" }`,
      ...source("17"),
      "src/test/java/CalcTest.java": `import org.junit.*;
public class CalcTest {
  @Test public void adds() { Assert.assertEquals(38, Calc.sum()); }
  @Test @Ignore public void later() {}
}`,
    },
  });
  const first = await run();
  expect(command).toMatch(/^gradle --offline/);
  expect(first.statuses, first.output).toEqual({ "CalcTest::adds": "fail", "CalcTest::later": "skip" });
  expect(first.test("CalcTest::adds").trace).toEqual([{ path: "src/test/java/CalcTest.java", line: 3 }]);
  expect((await run(source("missing"))).tests).toMatchObject([{ unloaded: true, trace: [{ line: 1 }] }]);
});

test("CMake builds the judged source, and CTest reports each test", async (context) => {
  const source = (code) => ({
    "a.c": `#include <stdio.h>\nint main(void) { puts("a.c:2: wrong sum"); return ${code}; }`,
  });
  const { run } = await sandboxed(context, {
    tool: "ctest",
    files: {
      ...source("1"),
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.21)
project(calc C)
enable_testing()
add_executable(a a.c)
add_test(NAME adds COMMAND a)
add_test(NAME unbuilt COMMAND no-such-program)
add_test(NAME later COMMAND a)
set_tests_properties(later PROPERTIES DISABLED ON)`,
    },
  });
  const first = await run();
  expect(first.statuses).toEqual({ adds: "fail", unbuilt: "fail", later: "skip" });
  expect(first.test("adds")).toMatchObject({ message: expect.stringContaining("wrong sum"), trace: [{ line: 2 }] });
  expect((await run(source("0"))).statuses.adds).toBe("pass");
  expect((await run(source("missing"))).tests).toMatchObject([{ unloaded: true }]);
});

test.for([
  [
    "tape",
    "tape a.test.js",
    'const test = require("tape"); test("adds", (t) => { t.ok(1); t.equal(17, 38); t.end(); }); test("fine", (t) => { t.ok(1); t.end(); });',
    { adds: "fail", fine: "pass" },
  ],
  [
    "ava@6",
    "ava",
    'const test = require("ava"); test("adds", (t) => t.is(17, 38)); test("fine", (t) => t.pass()); test.skip("later", (t) => t.pass());',
    { adds: "fail", fine: "pass", later: "skip" },
  ],
])("TAP from %s gives a result for each test", async ([name, script, text, statuses], context) => {
  const files = { "package.json": manifest({ test: script }), "a.test.js": text };
  const { run } = await sandboxed(context, { tool: "npm", files, install: `npm install --no-audit -D ${name}` });
  const first = await run();
  expect(first).toMatchObject({ statuses, stepFailed: false, tests: { length: Object.keys(statuses).length } });
  expect(first.test("adds").message).toContain("38");
});

test.for([
  ["prove", "prove", { "t/a.t": 'use Test::More tests => 2; is(17, 38, "adds"); ok(1, "fine");' }],
  ["bats", "bats a.bats", { "a.bats": '@test "adds" {\n[ 17 = 38 ]\n}\n@test "fine" {\ntrue\n}\n' }],
])("TAP from %s gives a result for each test", async ([tool, command, files], context) => {
  const { run } = await sandboxed(context, { tool, files: { ...files, Makefile: `test:\n\t${command}\n` } });
  expect((await run()).statuses).toEqual({ adds: "fail", fine: "pass" });
});
