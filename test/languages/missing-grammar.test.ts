import { expect, test, vi } from "vitest";
import { selectContext } from "../../src/context/select.ts";
import { checkGrammars } from "../../src/features/doctor/doctor.ts";
import { parse, syntaxErrors } from "../../src/languages/syntax.ts";
import { project } from "../context/project.ts";

// As in an install that lost its Python grammar.
vi.mock("../../src/core/package.ts", async (original) => {
  const { packageFile } = await original();
  return { packageFile: (...parts) => packageFile(...parts).replace("python.wasm", "lost.wasm") };
});

test("a grammar that does not load leaves the others, and its files are found by their words", async () => {
  expect([parse("a.py", "x = 1"), syntaxErrors("a.py", "def (")]).toEqual([undefined, []]);
  expect(syntaxErrors("a.js", "f(")).toHaveLength(1);
  const options = await project({ "a.py": `${"x = 1\n".repeat(3000)}def refund(): pass\n` });
  const { text } = await selectContext({ ...options, task: "Fix refunds", failures: [], tokens: 1200 });
  expect(text).toContain("def refund()");
});

test("doctor names it", async () => {
  expect(await checkGrammars()).toMatchObject({ result: "fail", detail: "These do not load: python." });
});
