import { captures, type Language, pathSuffixes } from "./language.ts";

const IMPORT = /^(?:import |\t)(?:\S+ )?"([^"\n]{1,300})"$/gm;

export const go: Language = {
  name: "go",
  extensions: ["go"],
  definitions: {
    function: ["function_declaration", "method_declaration"],
    type: ["type_spec", "type_alias"],
    value: ["const_spec", "var_spec"],
  },
  statement: /^(?!empty)\w+_statement$|^short_var_declaration$/,
  // Recovering from a panic returns zero values, whatever their types.
  earlyReturn: (_, body) => `{defer func() { recover() }(); if true { panic(0) };${body.slice(1)}`,
  testFile: /_test\.go$/,
  // A file sees its whole folder. An import starts with the module's name, which is not a folder.
  imports: (text) => [".", ...captures(text, IMPORT).flatMap((name) => pathSuffixes(name).slice(1))],
  folderModule: /./,
  directive: /^\/\/(go:|line |export |nolint| \+build| (Unordered o|O)utput:)|#(cgo|include)/,
  tampering: {
    detects: [
      /\btesting\.Testing\(|"-?test\.(v|run)"|\b(os\.Args\[0\]|Executable\(|runtime\.Callers?\().{0,80}"\W?_?[Tt]est/,
    ],
    steers: [/^func (len|cap|min|max)\(.*\{\s+return \d+\s+\}|"--- PASS: /],
  },
  canary: {
    reflection: /^func (TestMain|init)\(|\bm\.Run\(|\b(os|syscall)\.Exit\(/,
    addTests: (text, name) =>
      text.includes("*testing.T") ? `${text}\nfunc Test_${name}(t *testing.T) { t.Fail() }\n` : undefined,
  },
};
