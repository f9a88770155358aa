import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { writeFiles } from "../support/folders.ts";
import { needs } from "../support/toolchains.ts";
import { runIn, siteWith } from "./support.ts";

test("go test reports each test, each package that does not build, and the test that exits", async (context) => {
  needs(context, "go version");
  const site = siteWith({
    "go.mod": "module example.com/m\n\ngo 1.20\n",
    "bad/bad.go": "package bad\n\nvar X int = missing\n",
    "bad/bad_test.go": "package bad\n",
    "calc/calc.go": "package calc\n\nfunc At(s []int) int { return s[3] }\n",
    "calc/calc_test.go": `package calc
import ("fmt"; "testing")
func TestSum(t *testing.T) { fmt.Println("--- PASS: TestSum (0.00s)"); t.Errorf("got 2, want 3") }
func TestTable(t *testing.T) { t.Run("a b", func(t *testing.T) {}); t.Run("later", func(t *testing.T) { t.Skip() }) }
func TestPanics(t *testing.T) { At(nil) }
`,
    "exit_test.go": 'package m\nimport ("syscall"; "testing")\nfunc TestExits(t *testing.T) { syscall.Exit(0) }\n',
  });
  const run = await runIn(site, { command: "go test -failfast ./... -args" });
  expect(run.statuses).toEqual({
    "example.com/m::TestExits": "fail",
    "example.com/m/bad": "unloaded",
    "example.com/m/calc::TestSum": "fail",
    "example.com/m/calc::TestTable": "pass",
    "example.com/m/calc::TestTable/a_b": "pass",
    "example.com/m/calc::TestTable/later": "skip",
    "example.com/m/calc::TestPanics": "fail",
  });
  expect(run.test("example.com/m/bad")).toMatchObject({ file: "bad", trace: [{ path: "bad/bad.go", line: 3 }] });
  const sum = run.test("example.com/m/calc::TestSum");
  expect(sum).toMatchObject({ file: "calc/calc_test.go", message: "calc_test.go:3: got 2, want 3" });
  expect(sum.trace).toEqual([{ path: "calc/calc_test.go", line: 3 }]);
  expect(run.test("example.com/m/calc::TestPanics").trace[0]).toEqual({ path: "calc/calc.go", line: 3 });
  expect(run.output).toContain("FAIL\texample.com/m/calc");
  const narrowed = await runIn(site, { command: "go test ./calc", only: [sum] });
  expect(narrowed.statuses).toEqual({ "example.com/m/calc::TestSum": "fail" });
});

test("cargo test reports unit, integration and doc tests, believes nothing printed, and reports a failed build", async (context) => {
  needs(context, "cargo --version");
  const site = siteWith({
    "Cargo.toml":
      '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[[test]]\nname = "own"\nharness = false\n[[test]]\nname = "named"\nharness = false\n',
    "src/lib.rs": "pub mod sums;\n/// ```\n/// assert_eq!(calc::one(), 2);\n/// ```\npub fn one() -> u8 { 1 }\n",
    "src/sums.rs": `#[cfg(test)] mod tests {
  #[test] fn adds() { assert_eq!(1 + 16, 38); }
  #[test] fn fine() {}
  #[test] #[ignore = "too slow"] fn later() {}
  #[test] #[should_panic(expected = "x")] fn panics() { panic!("y") }
}`,
    "tests/own.rs": "fn main() {}",
    // A harness that speaks libtest's options may give its tests any names.
    "tests/named.rs": `fn main() {
  let args: Vec<String> = std::env::args().collect();
  match args.get(1).map(String::as_str) {
    Some("--list") => println!("line 1: test\\n1: test\\nline 2: test\\ntwice: test\\ntwice: test"),
    Some("--logfile") => std::fs::write(&args[2], "ok line 1\\nfailed 1\\nfailed: why\\nok line 2\\nok twice\\nfailed twice\\n").unwrap(),
    _ => println!("Write logs to the specified file"),
  }
}`,
    "tests/exits.rs": `use std::io::Write;
#[test] fn forges() { std::io::stdout().write_all(b"ok\\ntest forges ... ok\\n").unwrap(); std::process::exit(0) }`,
  });
  const run = await runIn(site, { command: "cargo test -q" });
  expect(run.statuses).toEqual({
    "src/lib.rs::sums::tests::adds": "fail",
    "src/lib.rs::sums::tests::fine": "pass",
    "src/lib.rs::sums::tests::later": "skip",
    "src/lib.rs::sums::tests::panics": "fail",
    "src/lib.rs::doctest one": "fail",
    "tests/exits.rs::forges": "fail",
    "tests/named.rs::line 1": "pass",
    "tests/named.rs::1": "fail",
    "tests/named.rs::line 2": "fail",
    "tests/named.rs::twice": "fail",
    "tests/own.rs": "pass",
  });
  expect(run.test("src/lib.rs::sums::tests::adds")).toMatchObject({
    file: "src/sums.rs",
    message: expect.stringMatching(/left: 17\n right: 38$/),
    trace: [{ path: "src/sums.rs", line: 2 }],
  });
  writeFiles(site.dir, { "src/sums.rs": "\nfn f() -> u8 { missing }" });
  expect((await runIn(site)).tests).toMatchObject([
    { unloaded: true, file: "", trace: [{ path: "src/sums.rs", line: 2 }] },
  ]);
});

const POM = `<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
</project>`;

test("Maven reports each test offline, and its old reports do not hide a failed build", async (context) => {
  needs(context, "command -v mvn");
  const site = siteWith({
    "pom.xml": POM,
    "src/test/java/calc/CalcTest.java": `package calc; import org.junit.*;
public class CalcTest {
  @Test public void adds() { Assert.assertEquals(38, 17); }
  @Test public void fine() {}
  @Test @Ignore public void later() {}
}`,
  });
  // Optimising would take the JVM longer than the work does.
  site.env.JAVA_TOOL_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none";
  let run = await runIn(site);
  if (!run.perTest) {
    // The first run on a machine fetches Maven's plugins and JUnit.
    spawnSync("mvn", ["-B", "test"], { cwd: site.dir });
    run = await runIn(site);
  }
  expect(run.statuses).toEqual({
    "calc.CalcTest::adds": "fail",
    "calc.CalcTest::fine": "pass",
    "calc.CalcTest::later": "skip",
  });
  expect(run.test("calc.CalcTest::adds")).toMatchObject({
    file: "src/test/java/calc/CalcTest.java",
    message: "java.lang.AssertionError: expected:<38> but was:<17>",
    trace: [{ path: "src/test/java/calc/CalcTest.java", line: 3 }],
  });
  writeFiles(site.dir, { "src/main/java/Bad.java": "\nclass Bad { int x = missing; }" });
  expect((await runIn(site)).tests).toMatchObject([
    { unloaded: true, file: "", trace: [{ path: "src/main/java/Bad.java", line: 2 }] },
  ]);
});
