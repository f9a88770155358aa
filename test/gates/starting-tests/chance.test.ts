// Tests whose result varies. The runner is a script that writes JUnit, so that many repeats cost little.

import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { proofGate } from "../../../src/gates/proof.ts";
import { usesChance } from "../../../src/gates/starting-tests/outcomes.ts";
import { testsGate } from "../../../src/gates/tests.ts";
import { folder } from "../../support/folders.ts";
import { judged } from "../project.ts";

/** `steady` passes once the source says "fixed". `wobbles` fails where `failing`, shell in the `$run`th run, succeeds. */
function play({ start, source, failing, note = "" }) {
  const counter = path.join(folder(), "runs");
  fs.writeFileSync(counter, "");
  const runner = `# ${note}
printf x >> ${counter}; run=$(wc -c < ${counter})
report() { printf '<testcase name="%s" file="test/run.sh">%s</testcase>' "$1" "$2"; }
{
  echo '<testsuite>'
  report steady "$(grep -q fixed app.txt || echo '<failure/>')"
  report wobbles "$(${failing} && echo '<failure/>')"
  echo '</testsuite>'
} > report.xml
`;
  return judged([testsGate, proofGate], {
    before: { "app.txt": start, "test/run.sh": runner },
    after: { "app.txt": source },
    test: "sh test/run.sh",
    junit: "report.xml",
    write: [path.dirname(counter)],
  });
}

test("a test that failed at the start by chance is no proof", async () => {
  const { tests, proof, flaky } = await play({ start: "fixed", source: "fixed still", failing: "[ $run = 1 ]" });
  expect(tests.detail).toContain("flaky: wobbles");
  expect(proof).toMatchObject({ result: "unknown", effect: "hold" });
  expect(flaky).toEqual(["test/run.sh::wobbles"]);
});

test("a test that fails once does not block a fix", async () => {
  const { tests, proof } = await play({ start: "broken", source: "fixed", failing: "[ $run = 2 ]" });
  expect(tests).toMatchObject({ result: "pass", detail: expect.stringContaining("flaky: wobbles") });
  expect(proof.proof.by).toEqual(["steady"]);
});

test.for([
  ["nothing suggests chance", "", "mended", "verified"],
  ["its file uses random numbers", "random", "mended", "failed"],
  ["the change brings them in", "", "mended at random", "failed"],
])("a fix that fails in its fifth run, where %s", async ([, note, change, status]) => {
  const failing = "{ ! grep -q mended app.txt || [ $run = 6 ]; }";
  const ruling = await play({ start: "fixed", source: `fixed, ${change}`, failing, note });
  expect(ruling.status).toBe(status);
  if (status === "failed") expect(ruling.tests.feedback).toContain("only some of the time");
  else expect(ruling.runs).toHaveLength(3);
});

test("a test that the change itself made unsteady is not excused", async () => {
  const { tests } = await play({ start: "broken", source: "fixed at random", failing: "[ $run = 2 ]" });
  expect(tests.detail).toBe("failing or no longer run: wobbles");
});

test("chance in a helper counts, and chance in another test does not", async () => {
  const suspects = (code) =>
    usesChance([{ name: "test_sum", file: "test_a.py" }], "", {
      store: { read: async () => `import random\ndef test_sum(): f()\n${code}: random.choice([1])\n` },
    });
  expect([await suspects("def f()"), await suspects("def test_other()")]).toEqual([true, false]);
});
