import { captures, type Language, topLevelRegions, words } from "./language.ts";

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
  // Not `ab-test.js`: outside a test folder, such a name is as often a feature.
  earlyReturn: (_, body) => (body.startsWith("{") ? `{if (true) return;${body.slice(1)}` : `(undefined && (${body}))`),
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
  inlineTests: {
    mayExist: (text) => text.includes("import.meta.vitest"),
    find: (root) => topLevelRegions(root, (code) => (code.startsWith("if (import.meta.vitest") ? "vitest" : undefined)),
  },
};

export const typescript: Language = { ...javascript, name: "typescript", extensions: words("ts mts cts") };

export const tsx: Language = { ...javascript, name: "tsx", extensions: ["tsx"] };
