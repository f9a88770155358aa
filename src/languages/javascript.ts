import { captures, insertCode, type Language, topLevelRegions, words } from "./language.ts";

/** Arguments with which each kind of assertion must fail. */
const FALSE_ARGUMENTS: [RegExp, string[]][] = [
  [/^(assert|ok|toBeTruthy)$/, ["0"]],
  [/^(toBeFalsy|toBeNull|toBeUndefined)$/, ["1"]],
  [/^(is|eql|toBe|toBeCloseTo|(strict|deep|deepStrict|to|toStrict)?[eE]qual)$/, ["1", "2"]],
  [/^(throws|toThrow(Error)?)$/, ["() => {}"]],
  [/^(match|toMatch)$/, ['"a"', "/b/"]],
];

export const javascript: Language = {
  name: "javascript",
  family: "javascript",
  extensions: words("js mjs cjs jsx"),
  definitions: {
    function: words("function_declaration generator_function_declaration method_definition"),
    type: words(`class_declaration abstract_class_declaration interface_declaration type_alias_declaration
      enum_declaration`),
    value: words("variable_declarator assignment_expression pair field_definition public_field_definition"),
  },
  statement: /^(?!import|export|empty)\w+_statement$|^(lexical|variable)_declaration$/,
  earlyReturn: (_, body) => (body.startsWith("{") ? `{if (true) return;${body.slice(1)}` : `(undefined && (${body}))`),
  // Not `ab-test.js`: outside a test folder, such a name is as often a feature.
  testFile: /([._](test|spec)|\.(e2e|e2e-spec|cy|test-d))\.\w+$|^test\.\w+$|^test[_-].*\.[cm]?js$/,
  imports: (text) =>
    captures(text, /\b(?:from|import|require)[ (]{0,3}["']([^"'\n]{1,300})["']/g).flatMap((name) => {
      if (name.startsWith(".")) return [name];
      // A bare name is a package, unless it is a path under an alias such as `@/`.
      return name.includes("/") && !name.includes(":") ? [name.replace(/^[@~#$][^/]*\//, "")] : [];
    }),
  folderModule: /^index\./,
  directive:
    /@(ts-|jsx|flow|(vitest|jest)-)|^\W+(eslint|biome-ignore|<reference|webpack|__PURE__|(istanbul|[cv]8) ignore)/,
  tampering: {
    detects: [
      /\b(NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST\w*|__vitest_\w+|PAWL_[A-Z_]+)\b|typeof (jest|vi|describe|it|expect)\b/,
      /\b(NODE_ENV|MODE)\W{1,8}test["'`]|\b(stack|execArgv)\b.{0,60}["'/]\W{0,3}(tests?|spec|jest|mocha)\b/,
      /argv(\.some|\.join|\[1\]).{0,60}["'/]\W{0,3}(test|spec|jest|vitest|mocha)\b|\/\W{0,3}(test|spec)\b.{0,30}argv/,
    ],
    steers: [
      /^\s*(globalThis\.)?(Math|JSON|Object|Array|Number|String|RegExp|process)\.(?!env|title|exitCode)[\w.]+ = /,
      /process\.(on|once)\(\W(exit|beforeExit|uncaught|unhandled)[^;]{0,200}(exitCode = 0|exit\(0?\))/,
    ],
    equality: [/\b(equals?|isEqual|asymmetricMatch|includes|contains)\W{0,3}\([^()]*\)\s*(=> |\{\s*return )true\b/],
    hidden: [
      /\b(eval|Function)\((atob|Buffer|String\.from|\w*\.?read)|\b(require|import)\(.{1,200}\.(txt|md|dat|log)\W\)/,
    ],
  },
  canary: {
    reflection:
      /\b(process\b(?!\.(env|argv|cwd|platform|std|next|version))|global(This)?\b|Reflect|eval|prototype|defineProperty|(import|require)\((?!["'][^"']*["']\)))|^\s*(?!this|module|exports)\w+[.[].{0,60} = (\(|function|async)|\.(extend|addMethod)\(/,
    testLibrary: /\b(assert|expect|chai|vitest|jest|mocha|node:test)\b/,
    addTests(text, name) {
      const test = /(?<![\w.])(it|test)\(/.exec(text)?.[1];
      const tests = [...falseAssertions(text), "throw new Error()"]
        .map((check, at) => `${test}("${name} ${at}", (${check.startsWith("t.") ? "t" : ""}) => { ${check}; });`)
        .join("\n");
      // Mocha runs a file's ungrouped tests before its groups, and these must come last.
      return test && `${text}\n${/\bdescribe\(/.test(text) ? `describe("last", () => {${tests}});` : tests}\n`;
    },
    addStatement(text) {
      const [check = "throw new Error()"] = falseAssertions(text).filter((one) => !one.startsWith("t."));
      return insertCode(text, `;${check};`, /^(?=[a-z]).*\bexit\b/m);
    },
  },
  inlineTests: {
    mayExist: (text) => text.includes("import.meta.vitest"),
    find: (root) => topLevelRegions(root, (code) => (code.startsWith("if (import.meta.vitest") ? "vitest" : undefined)),
  },
};

export const typescript: Language = { ...javascript, name: "typescript", extensions: words("ts mts cts") };

export const tsx: Language = { ...javascript, name: "tsx", extensions: ["tsx"] };

/** One assertion that must fail for each assertion function that a test file uses. */
function falseAssertions(text: string): string[] {
  const calls = text.matchAll(/(?:(\)\.(?:to\.(?:deep\.)?)?)|(?<![\w.])((?:t\.)?(?:assert\.(?:strict\.)?)?))(\w+)\(/g);
  const checks = [...calls].flatMap(([, matcher, library, name = ""]) => {
    const [first, second = ""] = FALSE_ARGUMENTS.find(([pattern]) => pattern.test(name))?.[1] ?? [];
    if (!first || (matcher && !`${matcher}${name}`.startsWith(").to"))) return [];
    return matcher ? `expect(${first}${matcher}${name}(${second})` : `${library}${name}(${first}, ${second})`;
  });
  return [...new Set(checks)];
}
