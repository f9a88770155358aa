import { captures, type Language, words } from "./language.ts";

export const java: Language = {
  name: "java",
  extensions: ["java"],
  definitions: {
    function: words("method_declaration constructor_declaration compact_constructor_declaration"),
    type: words(`class_declaration interface_declaration enum_declaration record_declaration
      annotation_type_declaration`),
    value: ["variable_declarator"],
  },
  earlyReturn(head, body) {
    const type = /([\w>\]]+)\s+\w+\s*\([^(]*$/.exec(head)?.[1] ?? "public";
    const value =
      { void: "", boolean: "false" }[type] ?? (/^(byte|short|int|long|char|float|double)$/.test(type) ? "0" : "null");
    // A constructor must begin with its call of `super`.
    return /^(public|protected|private)$/.test(type) ? body : `{if (true) return ${value};${body.slice(1)}`;
  },
  testFile: /(.Tests?|[a-z\d]IT)\.java$/,
  imports: (text) =>
    captures(text, /^(?:import|package) (?:static )?([\w.]+)/gm)
      // A member or a nested class is in the file of its outermost class.
      .flatMap((name) => [name, name.replace(/(\.[A-Z]\w*)\..*/, "$1")])
      .map((name) => name.replaceAll(".", "/")),
  tampering: {
    detects: [/"(surefire|org\.(junit|testng))\.|getStackTrace\(.{0,80}"\w*Test/],
    steers: [/\bAssum(e|ptions)\.\w+\(/],
    equality: [/\bboolean equals\(.{0,80}\{\s*return true;/],
  },
  folderModule: /./,
  // The compiler reads a Unicode escape before it looks for comments.
  directive: /\\u/,
};
