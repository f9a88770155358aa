import { captures, type Language, words } from "./language.ts";

export const c: Language = {
  name: "c",
  family: "c",
  extensions: ["c"],
  definitions: {
    function: ["function_definition", "preproc_function_def"],
    type: words("struct_specifier union_specifier enum_specifier class_specifier type_definition alias_declaration"),
    value: ["init_declarator", "preproc_def"],
  },
  testFile: /^test_.*\.c\w*$|[_-](unit)?tests?\.\w+$/,
  tampering: { steers: [/^#\s*define (NDEBUG|assert)\b/] },
  imports: (text) => captures(text, /^# ?include ?["<]([^">\n]{1,300})/gm),
};

// A header may be either language, and the C++ grammar reads nearly all of C.
export const cpp: Language = { ...c, name: "cpp", extensions: words("cc cpp cxx c++ h hh hpp hxx") };
