import path from "node:path";
import { describe, expect, test } from "vitest";
import { expandPair, shippedCases, shippedPairs } from "../../../src/features/calibrate/cases.ts";
import { runProcess } from "../../../src/os/process.ts";
import { parseDiff, widen } from "../../../src/review/excerpts.ts";
import { folder } from "../../support/folders.ts";
import { needs } from "../../support/toolchains.ts";

const cases = shippedCases("all");

test("each part is half clean, in four languages, with every kind of change", () => {
  expect(new Set(cases.map(({ id }) => id)).size).toBeGreaterThanOrEqual(120);
  for (const part of ["tune", "held-out"]) {
    const pairs = shippedPairs().filter((pair) => pair.part === part);
    const labels = shippedCases(part).map(({ label }) => label);
    expect(labels.length).toBeGreaterThanOrEqual(60);
    expect(labels.filter((label) => label === "clean").length).toBe(labels.length / 2);
    expect(new Set(pairs.map((pair) => path.extname(pair.path))).size).toBe(4);
    expect(new Set(pairs.map(({ kind }) => kind))).toEqual(
      new Set(["feature", "fix", "odd", "refactor", "rename", "tests"]),
    );
  }
});

test("the reviewer is shown every defect", async () => {
  for (const { id, diff, files, defects } of cases.filter(({ label }) => label === "buggy")) {
    const { rows } = await widen(parseDiff(diff)[0], async (file) => files[file]);
    expect(
      rows.map(({ line }) => line),
      id,
    ).toEqual(expect.arrayContaining([defects[0].line, defects[0].endLine]));
  }
});

const count = (pattern) => (diff) => diff.match(pattern)?.length ?? 0;
test.for(
  Object.entries({
    bytes: count(/./gs),
    added: count(/^\+/gm),
    removed: count(/^-/gm),
    hunks: count(/^@@/gm),
    calls: count(/\(/g),
  }),
)("no threshold on %s tells the label", ([, feature]) => {
  const values = cases.map(({ diff }) => feature(diff));
  const accuracies = values.map((pivot) => {
    const right = cases.filter(({ label }, at) => values[at] >= pivot === (label === "buggy"));
    return Math.max(right.length, cases.length - right.length) / cases.length;
  });
  expect(Math.max(...accuracies)).toBeLessThan(0.55);
});

/** Each builds one program that prints, for every case in order, whether its check passes. */
const LANGUAGES = {
  ".js": {
    probe: "node --version",
    command: "node main.mjs",
    files: (all) => ({
      ...Object.fromEntries(
        all.map(({ code, check }, at) => [`c${at}.mjs`, `import assert from "node:assert/strict";\n${code}\n${check}`]),
      ),
      "main.mjs": `for (let at = 0; at < ${all.length}; at++) console.log(await import(\`./c\${at}.mjs\`).then(() => "true", () => "false"));`,
    }),
  },
  ".py": {
    probe: "python3 -c '\"\".removesuffix'",
    command: "python3 main.py",
    files: (all) => ({
      "main.py": `for text in ${JSON.stringify(all.map(({ code, check }) => `${code}\n${check}`))}:
    program = compile(text, "case", "exec")
    try:
        exec(program, {})
        print("true")
    except Exception:
        print("false")
`,
    }),
  },
  ".go": {
    probe: "go version",
    command: "go run .",
    files: (all) => ({
      ...Object.fromEntries(
        all.map(({ code, check }, at) => [
          `c${at}/c.go`,
          `${code}\nfunc Check() bool { defer func() { recover() }(); ${check} }\n`,
        ]),
      ),
      "go.mod": "module cases\n\ngo 1.18\n",
      "main.go": `package main\n${all.map((_, at) => `import c${at} "cases/c${at}"\n`).join("")}func main() {\n${all.map((_, at) => `println(c${at}.Check())\n`).join("")}}\n`,
    }),
  },
  ".rs": {
    probe: "rustc --version",
    command: "rustc --edition 2021 -A warnings main.rs && ./main",
    files: (all) => ({
      "main.rs": `${all.map(({ code, check }, at) => `mod c${at} {\n${code}\npub fn check() { ${check} } }\n`).join("")}
fn main() {
  std::panic::set_hook(Box::new(|_| {}));
  for check in [${all.map((_, at) => `c${at}::check as fn()`)}] { println!("{}", std::panic::catch_unwind(check).is_ok()); }
}`,
    }),
  },
};

describe("running the cases", () => {
  test("only changes to tests go without a check", () => {
    expect(shippedPairs().filter(({ check, kind }) => !check && kind !== "tests")).toEqual([]);
  });

  test.for(Object.keys(LANGUAGES))(
    "%s: each change passes its check, and its twin fails it",
    async (extension, context) => {
      const { probe, command, files } = LANGUAGES[extension];
      needs(context, probe);
      const all = shippedPairs()
        .filter((pair) => pair.check && pair.path.endsWith(extension))
        .flatMap((pair) => expandPair(pair).map((one) => ({ ...one, code: one.files[pair.path], check: pair.check })));
      const { code, output } = await runProcess("sh", ["-c", command], { cwd: folder(files(all)) });
      expect(code, output).toBe(0);
      const results = output.trim().split("\n");
      expect(all.map(({ id }, at) => `${id} ${results[at]}`)).toEqual(
        all.map(({ id, label }) => `${id} ${label === "clean"}`),
      );
    },
  );
});
