import { captures, type Language, type SyntaxNode, type TestRegion, words } from "./language.ts";

const IMPORT = /^[ \t]*(?:pub )?(?:use|mod) ([^;]{1,500});/gm;
const TEST_ATTRIBUTE = /^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest|test_case)\b)/;

export const rust: Language = {
  name: "rust",
  extensions: ["rs"],
  definitions: {
    function: ["function_item", "macro_definition"],
    type: words("struct_item enum_item union_item trait_item type_item impl_item"),
    value: ["const_item", "static_item"],
  },
  earlyReturn(head, body) {
    const hasDefault =
      !head.includes("->") ||
      /-> (bool|char|[iuf](\d+|size)|String|&('\w+ )?str|(Vec|Option|HashMap)<.*>)\s*$/.test(head);
    return /\bconst fn\b/.test(head)
      ? body
      : `{if true { ${hasDefault ? "return Default::default()" : "panic!()"}; }${body.slice(1)}`;
  },
  testFile: /(^|_)tests?\.rs$/,
  imports: (text) => captures(text, IMPORT).flatMap((tree) => ["src/lib", ...captures(tree, /\b([a-z]\w*)/g)]),
  folderModule: /^mod\./,
  // The lines of a doctest.
  directive: /^\/[/*][/!*].*(```|\bassert\w*!|;\s*$)/s,
  expandMacros: (text) =>
    text.replace(/\bvec!(?=\[)/g, "    ").replace(/(?<=\w)(?<!\b(?:if|while|return))!(?=\()/g, "_"),
  tampering: {
    detects: [/\bcfg!\(.{0,40}\btest\b|#\[cfg\(.{0,40}\bnot\(\s*test\b|\bRUST_TEST_\w+/],
    steers: [/\bmacro_rules! ((debug_)?assert\w*|panic)\b|\bas assert\w*;|"test (result: ok|\S+ \.\.\. ok)/],
    equality: [/\bfn eq\(.{0,200}\{\s*true\s*\}/],
    hidden: [/\binclude!\("[^"]*(?<!\.rs)"/],
  },
  inlineTests: { mayExist: () => true, find: (root) => findTests(root, "") },
};

/** The test items in a file or a block, and each other item's doc comments, which may hold doctests. */
function findTests(holder: SyntaxNode, scope: string): TestRegion[] {
  const nodes = holder.namedChildren;
  const isInnerDoc = (node: SyntaxNode): boolean => node.text.startsWith("//!");
  const regions = scope === "" ? [docRegion("crate", nodes.filter(isInnerDoc), 0)] : [];
  let prefix: SyntaxNode[] = [];
  for (const item of nodes.filter((node) => !isInnerDoc(node) && node.type !== "inner_attribute_item")) {
    if (/comment$|^attribute_item$/.test(item.type)) {
      if (item.type === "attribute_item" || /^\/(\/\/|\*\*)/.test(item.text)) prefix.push(item);
      continue;
    }
    const names = ["trait", "name", "type", "argument"].map((name) => item.childForFieldName(name)?.text);
    const key = `${scope}/${item.type} ${names.join(" ")}`;
    const start = prefix[0]?.startIndex ?? item.startIndex;
    const docs = prefix.filter((node) => node.type !== "attribute_item");
    const body = /^(mod|impl|trait)_item$/.test(item.type) ? item.childForFieldName("body") : null;
    if (prefix.some((node) => TEST_ATTRIBUTE.test(node.text)))
      regions.push({ key, start, end: item.endIndex, movable: scope === "" });
    else regions.push(docRegion(key, docs, start), ...(body ? findTests(body, key) : []));
    prefix = [];
  }
  return regions;
}

function docRegion(key: string, comments: SyntaxNode[], at: number): TestRegion {
  return {
    key: `doc ${key}`,
    start: comments[0]?.startIndex ?? at,
    end: comments.at(-1)?.endIndex ?? at,
    empty: !comments.some((comment) => comment.text.includes("```")),
  };
}
