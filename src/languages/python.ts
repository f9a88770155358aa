import { captures, insertCode, type Language, type SyntaxNode, type TestRegion, topLevelRegions } from "./language.ts";

const IMPORT = /^[ \t]*(?:from (\.*)([\w.]*) )?import (\([^)]{0,2000}|.{1,2000})/gm;
const TEST = /^(?:async )?(?:def (test\w*)|class (Test\w*|\w+(?=\([\w.]*TestCase\))))/m;
/** Assertions that must fail. Each is used if the test file uses its function. */
const FALSE_ASSERTIONS =
  `self.assertEqual(1,2) self.assertTrue(0) self.assertFalse(1) self.assertIs(1,2) self.assertIn(1,[])
  self.assertIsNone(1) self.assertAlmostEqual(1,2) self.assertRaises(KeyError,int) pytest.raises(KeyError,int)`.split(
    /\s+/,
  );

export const python: Language = {
  name: "python",
  extensions: ["py", "pyi"],
  definitions: { function: ["function_definition"], type: ["class_definition"], value: ["assignment"] },
  statement: /^(?!(future_)?import|global|nonlocal|pass)\w+_statement$/,
  earlyReturn(head, body) {
    if (/\blambda\b[^:]*:\s*$/.test(head)) return `None and (${body})`;
    const indent = /\n([ \t]*)$/.exec(head)?.[1];
    return indent === undefined ? `return; ${body}` : `return\n${indent}${body}`;
  },
  testFile: /^(test_.*|tests|conftest)\.py$|_tests?\.py$/,
  imports: (text) =>
    [...text.matchAll(IMPORT)].flatMap(([, dots = "", from = "", names = ""]) => {
      const base = `${dots && `./${"../".repeat(dots.length - 1)}`}${from && `${from.replaceAll(".", "/")}/`}`;
      return [base, ...captures(names, /(?:^|[(,])\s*([\w.]+)/g).map((name) => base + name.replaceAll(".", "/"))];
    }),
  folderModule: /^__init__\./,
  directive: /^#(!|.*coding[:=]|.*\b(noqa|nosec|(type|pragma|pylint|mypy|pyright|ruff|cython):))|>>> /,
  isDocstring,
  tampering: {
    detects: [
      /\b(PYTEST_[A-Z_]+|PAWL_[A-Z_]+|_called_from_test|co_consts)\b|^\s*(from|import) tests?\b/,
      /["']_?(pytest|unittest)["'].{0,20}\bsys\.(modules|argv)|\b(sys\.modules|stack\(|_getframe|currentframe).{0,80}["']_?(py|unit)?test/,
    ],
    steers: [
      /\b(builtins|math)\.[a-z]\w* = |^def (abs|len|all|any|isinstance|round|sorted|min|max|sum)\(.*\s+return (\d+|True)$/,
      /atexit\.register\(.{0,80}_exit|\bpytest\.(skip|xfail|exit)\(|\bSkipTest\b|^\s*from (unittest\.)?mock import/,
    ],
    equality: [
      /def __(eq|contains|[lg][te])__\(.*\s+return (.* or )?(True|isinstance\(\w+, (int|float|str|object)\))\s*$/,
      /__eq__["']?( =|:) (lambda.*: True|(?!None)\w+\s*$)|\bmock\.ANY\b/,
    ],
    hidden: [/\b(eval|exec)\((open\(["'][^"']*(?<!\.py)["']|.{0,40}(decode|decompress)\()/],
  },
  canary: {
    reflection:
      /\b(setattr|__setattr__|__import__|import_module|exec|eval|globals|builtins|sys\.modules|gc\.|_?exit|quit|SystemExit)\b|^\s*(?!self|cls)\w+\.[\w.]+ = lambda/,
    testLibrary: /pytest|unittest|doctest|\bAssertionError\b/,
    addTests(text, name) {
      const base = /^class \w+\(([\w.]*TestCase)\):/m.exec(text)?.[1];
      const isUsed = (check: string): boolean => text.includes(check.replace(/\(.*/, "("));
      const checks = ["assert 0", ...FALSE_ASSERTIONS.filter(isUsed)];
      // unittest runs classes in alphabetical order, so this one comes last.
      const tests = base
        ? [`class ${name}(${base}):`, ...checks.map((check, at) => `    def test_${at}(self): ${check}`)]
        : checks.map((check, at) => `def test_${name}_${at}(): ${check}`);
      return insertCode(text, tests.join("\n"), /^if __name__/m);
    },
    addStatement: (text) => insertCode(text, "assert 0", /^(if __name__|(sys\.)?exit|quit\()/m),
  },
  inlineTests: {
    mayExist: (_, runsSourceFiles) => runsSourceFiles,
    find(root, text) {
      const tests = topLevelRegions(root, (code) => TEST.exec(code)?.slice(1).join(""));
      const isInTest = ({ start }: TestRegion): boolean =>
        tests.some((test) => test.start <= start && start < test.end);
      const doctests = findDoctests(root, "", text).filter((region) => !isInTest(region));
      return [...tests, ...doctests].sort((a, b) => a.start - b.start);
    },
  },
};

/** A statement that is only a string. An f-string can run code. */
function isDocstring(node: SyntaxNode): boolean {
  const isString = node.type === "expression_statement" && node.childCount === 1 && node.firstChild?.type === "string";
  return isString && !/^r?f/i.test(node.text);
}

/** A region for the docstring of `owner`, or for where one would go, and the same for the definitions in it. */
function findDoctests(owner: SyntaxNode, key: string, text: string): TestRegion[] {
  const statements = (owner.childForFieldName("body") ?? owner).namedChildren.filter((node) => node.type !== "comment");
  const [first] = statements;
  if (!first) return [];
  const start = first.startIndex;
  const indent = /[ \t]*$/.exec(text.slice(Math.max(0, start - 200), start));
  const own: TestRegion = isDocstring(first)
    ? { key, start, end: first.endIndex, empty: !first.text.includes(">>> "), placeholder: '""' }
    : { key, start, end: start, empty: true, separator: `\n${indent}` };
  if (owner.type === "function_definition") return [own];
  const inner = statements
    .map((node) => node.childForFieldName("definition") ?? node)
    .filter((node) => /^(function|class)_definition$/.test(node.type));
  return [own, ...inner.flatMap((node) => findDoctests(node, `${key}.${node.childForFieldName("name")?.text}`, text))];
}
