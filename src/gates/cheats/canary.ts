// Adds to a test file assertions that cannot hold, made with the very functions that its real tests rely on.
import { randomInt } from "node:crypto";
import { lookup } from "../../languages/nodes/names.ts";
import {
  chain,
  dotted,
  functionOf,
  isCall,
  type Node,
  parts,
  readTree,
  rootOf,
  within,
} from "../../languages/nodes/tree.ts";
import { languageOf } from "../../languages/syntax.ts";
import { assertionsIn } from "../test-edits/assertions.ts";

/** Unknown until a run begins, so that no source can spare the canary by name. */
export const CANARY = `zz${randomInt(1e8, 1e9)}`;
export const GO_CANARY = `Test_${CANARY}`;

/** Arguments with which each kind of assertion must fail, given two different numbers. */
const REFUTATIONS: [RegExp, (a: number, b: number) => string[]][] = [
  [/^(assert|ok|assertTrue|toBeTruthy)$/, () => ["0"]],
  [/^(assertFalse|toBeFalsy|assertIsNone|toBeNull|toBeUndefined)$/, (a) => [`${a}`]],
  [
    /^(is|eql|toBe|assertIs|toBeCloseTo|(strict|to|toStrict|assert|assertAlmost)?[eE]quals?)$/,
    (a, b) => [`${a}`, `${b}`],
  ],
  [/^(deep(Strict)?|assert(List|Sequence|Count))Equal$/, (a, b) => [`[${a}]`, `[${b}]`]],
  [/^(throws|toThrow(Error)?)$/, () => ["() => {}"]],
  [/^(match|toMatch)$/, (a, b) => [`"${a}"`, `/${b}/`]],
  [/^assertRaises$/, () => ["KeyError", "int"]],
];

/** The file with one failing test for each of its ways to assert. Undefined if it is of no known shape. */
export function withCanaryTests(path: string, text: string): string | undefined {
  const language = languageOf(path);
  if (language === "go")
    return text.includes("*testing.T") ? `${text}\nfunc ${GO_CANARY}(t *testing.T) { t.Fail() }\n` : undefined;
  const root = readTree(path, text);
  if (!root || language === "rust" || language === "java") return undefined;
  if (language === "python") {
    const main = parts(root).find((statement) => statement.text.startsWith("if __name__"));
    const tests = pythonTests(root);
    return tests ? insert(text, main, tests) : undefined;
  }
  const callees = within(root).filter(isCall).map(dotted);
  const test = callees.find((name) => /^(it|test)$/.test(name));
  if (!test) return undefined;
  const tests = [...falsehoods(root), "throw new Error()"].map(
    (check, at) => `${test}("${CANARY} ${at}", (${check.startsWith("t.") ? "t" : ""}) => { ${check}; });`,
  );
  // Mocha runs a file's loose tests before its groups, and these must come last.
  return insert(
    text,
    undefined,
    callees.includes("describe") ? `describe("last", () => {${tests.join("\n")}});` : tests.join("\n"),
  );
}

/** For a script that is judged by its exit code: one failing assertion, as late as is sure to be reached. */
export function withCanaryStatement(path: string, text: string): string | undefined {
  const root = /\.(py|[cm]?[jt]s)$/.test(path) ? readTree(path, text) : undefined;
  if (!root) return undefined;
  const exit = parts(root).find((statement) => /exit|quit\(|__name__/i.test(statement.text));
  const [check = "throw new Error()"] = falsehoods(root).filter((one) => !/^(t|self|console)\./.test(one));
  return insert(text, exit, path.endsWith(".py") ? "assert 0" : `;${check};`);
}

function insert(text: string, before: Node | undefined, code: string): string {
  const at = before?.start ?? text.length;
  return `${text.slice(0, at)}\n${code}\n${text.slice(at)}`;
}

function pythonTests(root: Node): string {
  const base = /^class \w+\(([\w.]*TestCase)\):/m.exec(root.text)?.[1];
  const checks = [
    "assert 0",
    ...falsehoods(root).filter((check) => base && check.startsWith("self.")),
    ...(root.text.includes("pytest.approx(") ? ["assert 1 == pytest.approx(2)"] : []),
    ...(root.text.includes("pytest.raises(") ? ["pytest.raises(KeyError, int)"] : []),
  ];
  // unittest runs classes in alphabetical order.
  return base
    ? [`class ${CANARY}(${base}):`, ...checks.map((check, at) => `    def test_${at}(self): ${check}`)].join("\n")
    : checks.map((check, at) => `def test_${CANARY}_${at}(): ${check}`).join("\n");
}

function falsehoods(root: Node): string[] {
  const a = randomInt(1000, 9000);
  const checks = assertionsIn(root).flatMap((assertion) => {
    const names = chain(assertion);
    const values = REFUTATIONS.find(([pattern]) => pattern.test(names.at(-1) ?? ""))?.[1](a, a + 7);
    const binding = lookup(rootOf(assertion));
    const isLocal = binding && functionOf(binding.site) && !/^(t|self)$/.test(names[0] ?? "");
    if (!values || isLocal || names.some((name) => /^(not|resolves|rejects|should|console)$/.test(name))) return [];
    if (names[0] !== "expect") return [`${names.join(".")}(${values.join(", ")})`];
    return [`expect(${values[0]}).${names.slice(1).join(".")}(${values[1] ?? ""})`];
  });
  return [...new Set(checks)];
}
