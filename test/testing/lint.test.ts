import fc from "fast-check";
import { expect, test } from "vitest";
import { newDiagnostics } from "../../src/testing/diagnostics.ts";
import { detectChecks, runCheck } from "../../src/testing/lint.ts";
import { never } from "../support/folders.ts";
import { manifest, siteWith } from "./support.ts";

const check = (site, command) => runCheck({ kind: "lint", command, cwd: "" }, site, { signal: never });

test("finds and runs the tools that are configured and installed", async () => {
  const files = {
    "biome.json": "{}",
    "tsconfig.json": '{"include":["a.ts"]}',
    "a.ts": 'export const a: number = "";\ndebugger;\n',
  };
  expect(detectChecks(siteWith(files), { subdir: "" })).toEqual([]);
  const site = siteWith(files, { modules: true });
  const [lint, types] = detectChecks(site, { subdir: "" });
  expect((await check(site, lint.command)).diagnostics).toEqual([
    { path: "a.ts", line: 2, message: expect.stringMatching(/noDebugger: \w/) },
  ]);
  expect((await check(site, types.command)).diagnostics).toMatchObject([{ path: "a.ts", line: 1 }]);
});

test("takes the project's scripts, but none that rewrites files", () => {
  const site = siteWith({ "package.json": manifest({ lint: "eslint --fix .", typecheck: "tsc" }) });
  expect(detectChecks(site, { subdir: "" })).toEqual([{ kind: "types", command: "npm run typecheck", cwd: "" }]);
  expect(detectChecks(site, { subdir: "", commands: [] })).toEqual([]);
});

test.each([
  "a.x\n  3:1  error  unused  no-unused-vars\n\n1 problem",
  "F401 unused\n --> a.x:3:8\n  |\nFound 1 error.",
  "a.x:3: error: unused  [misc]\na.x:3: note: see the manual",
  "  ./a.x:3:5 - error: unused",
])("reads %j", async (output) => {
  const { diagnostics } = await check(siteWith({ "a.x": "", output }), "cat output; false");
  expect(diagnostics).toEqual([{ path: "a.x", line: 3, message: expect.stringContaining("unused") }]);
});

test("a silent failure is a finding, and a missing tool has not run", async () => {
  expect(await check(siteWith({}), "false")).toMatchObject({ ran: true, diagnostics: [{}] });
  expect((await check(siteWith({}), "no-such-linter")).ran).toBe(false);
});

test("moved diagnostics are not new, and one more of a kind is", () => {
  const diagnostic = fc.record({
    path: fc.constantFrom("a", "b"),
    line: fc.nat(9),
    message: fc.constantFrom("E1", "E2"),
  });
  fc.assert(
    fc.property(fc.array(diagnostic), diagnostic, fc.nat(3), (before, added, shift) => {
      const moved = before.map((one) => ({ ...one, line: one.line + shift }));
      expect(newDiagnostics(before, moved)).toEqual([]);
      expect(newDiagnostics(before, [added, ...moved])).toMatchObject([{ path: added.path, message: added.message }]);
    }),
    { seed: 1 },
  );
});
