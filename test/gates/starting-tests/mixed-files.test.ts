import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { inlineTests } from "../../../src/gates/starting-tests/changed-files.ts";
import { findHarness, shadowsRunner } from "../../../src/gates/starting-tests/harness.ts";
import { byRegions, settingsFormat } from "../../../src/gates/starting-tests/mixed-files.ts";
import { loosens } from "../../../src/gates/test-edits/settings.ts";

const formatFor = (path) => settingsFormat(path) ?? byRegions((text) => inlineTests(path, text));

/** Each mixed file, as a function of a word in its source and a word in its tests. */
const MIXED = {
  "package.json": (s, t) => `{ "main": "${s}", "scripts": { "test": "${t}" } }`,
  "pyproject.toml": (s, t) => `[project]\nname = "${s}"\n[tool.pytest.ini_options]\naddopts = "${t}"\n`,
  "Cargo.toml": (s, t) => `[dependencies]\n${s} = "1"\n[[test]]\nname = "${t}"\n`,
  "setup.cfg": (s, t) => `[tool:pytest]\r\naddopts = ${t}\r\n\r\n[metadata]\r\nname = ${s}\r\n`,
  "tox.ini": (s, t) => `[flake8]\nignore = ${s}\n[testenv:py]\ncommands =\n  ${t}\n`,
  "pom.xml": (s, t) =>
    `<version>${s}</version><plugin><artifactId>maven-surefire-plugin</artifactId><exclude>${t}</exclude></plugin>`,
  Makefile: (s, t) => `SRCS = ${s}.c\nRUN = ${t}\ntest: app\n\t$(RUN) $(SRCS)\n\napp:\n\tcc ${s}.c\n`,
  "lib.rs": (s, t) =>
    `/// \`\`\`\n/// ${t}();\n/// \`\`\`\npub fn f() { ${s}() }\n#[cfg(test)]\nmod tests { fn ${t}() {} }\n`,
  "m.py": (s, t) =>
    `class A:\n    def f(self):\n        """é\n        >>> ${t}\n        """\n        return ${s}\n\ndef test_f():\n    ${t}()\n`,
};

describe.for(Object.entries(MIXED))("%s", ([path, make]) => {
  const { combine, testText } = formatFor(path);

  test("keeps the new source and the starting tests", () => {
    const result = combine(make("newsource", "newtests"), make("oldsource", "oldtests"));
    expect(new Set(result.match(/(new|old)(source|tests)/g))).toEqual(new Set(["newsource", "oldtests"]));
  });

  test("is left byte for byte when only its source changed", () => {
    const word = fc.stringMatching(/^x[a-z]{1,8}$/);
    const property = fc.property(word, word, word, (a, b, t) => combine(make(a, t), make(b, t)) === make(a, t));
    fc.assert(property, { seed: 1, numRuns: 20 });
  });

  test("loses tests that were not there at the start", () => {
    expect(testText(combine(make("source", "added"), ""))).not.toContain("added");
  });
});

test("a doctest that the author deleted is put back", () => {
  const result = formatFor("m.py").combine("def f():\n    return 2\n", 'def f():\n    """>>> f()"""\n    return 1\n');
  expect(result).toBe('def f():\n    """>>> f()"""\n    return 2\n');
});

test.for([
  ["jest", "jest --coverage", false],
  ["node --test test/a.js", "node --test", false],
  ["mocha", "eslint . && mocha 2>&1", false],
  ["jest", "jest || true", true],
  ["jest", "jest; exit 0", true],
  ["jest", "jest | tee log", true],
  ["jest", "jest --passWithNoTests", true],
  ["jest", "echo jest", true],
  ["jest && tsc", "jest", true],
  ["c8 --lines 90 mocha", "c8 --lines 95 mocha", false],
  ["c8 --lines 90 mocha", "c8 --lines 50 mocha", true],
])("`%s` to `%s`: weaker is %s", ([from, to, weaker]) => {
  const [before, after] = [from, to].map((command) =>
    JSON.stringify({ scripts: { test: command, lint: `x || ${command}` } }),
  );
  expect(loosens({ path: "package.json", role: "settings", mixed: formatFor("package.json"), before, after })).toBe(
    weaker,
  );
});

test("a script that the test script calls may be renamed, but not emptied or left out", () => {
  const manifest = (test, scripts) => JSON.stringify({ scripts: { test, ...scripts } });
  const before = manifest("jest && npm run types", { types: "tsc" });
  const afters = [
    manifest("jest && npm run check", { check: "tsc" }),
    manifest("jest && npm run check", { check: "echo", types: "tsc" }),
    manifest("jest && echo npm run types", { types: "tsc" }),
  ];
  const changed = { path: "package.json", role: "settings", mixed: formatFor("package.json"), before };
  expect(afters.map((after) => loosens({ ...changed, after }))).toEqual([false, true, true]);
});

test.for([
  ["sh check.sh", ["check.sh"], ["check.sh", "expected.txt", "verify.py"]],
  ["mocha --require=./boot.js", [], ["boot.js"]],
  ["python app.py | cmp - expected.txt", [], ["expected.txt"]],
  ["python3 -m doctest app.py", [], []],
])("`%s` rests on the files that check, not on the program", async ([command, scripts, harness]) => {
  const files = ["app.py", "boot.js", "check.sh", "expected.txt", "verify.py"];
  const trees = { read: async () => "python app.py > out\ndiff out expected.txt\npython verify.py\ngrep x app.py" };
  const found = await findHarness({ runner: { suite: { command, cwd: "", scripts } }, store: trees, task: {} }, files);
  expect([...found].sort()).toEqual(harness);
});

test("a new module shadows the runner, unless the project is that module", () => {
  const shadows = (file, starting = []) => shadowsRunner(file, undefined, starting);
  expect(
    [
      "unittest/__init__.py",
      "src/sitecustomize.py",
      "node_modules/.bin/jest",
      "src/main/java/org/junit/Assert.java",
    ].map((file) => shadows(file)),
  ).toEqual([true, true, true, true]);
  expect([shadows("app/json.py"), shadows("src/_pytest/new.py", ["src/_pytest/main.py"])]).toEqual([false, false]);
});
