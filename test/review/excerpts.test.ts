import fc from "fast-check";
import { expect, test } from "vitest";
import { makeChange } from "../../src/features/calibrate/cases.ts";
import { inParts, parseDiff, render } from "../../src/review/excerpts.ts";

test("rows carry the new file's own lines and numbers, and parts lose none", () => {
  const line = fc.oneof(fc.constantFrom("", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ note", "same"), fc.string());
  const lines = fc.array(line, { maxLength: 60, size: "max" });
  const property = fc.property(lines, lines, fc.constantFrom("\n", "\r\n"), (before, after, end) => {
    const excerpts = parseDiff(makeChange("a b.txt", before.join(end), after.join(end)).diff);
    const rows = excerpts.flatMap((excerpt) => excerpt.rows);
    for (const row of rows.filter(({ mark }) => mark !== "-")) expect(row.text).toBe(after[row.line - 1]);
    expect(inParts(excerpts, 80).flatMap((part) => part.flatMap((excerpt) => excerpt.rows))).toEqual(rows);
  });
  fc.assert(property, { seed: 1 });
});

test("a change with no lines is still shown", () => {
  const diff = "diff --git a/run.sh b/run.sh\nold mode 100644\nnew mode 100755\n";
  expect(inParts(parseDiff(diff), 80).map(render)).toEqual(["@@ run.sh (mode 100755)"]);
});
