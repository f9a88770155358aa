import { parse, type SyntaxNode } from "../languages/syntax.ts";
import { languageFamily } from "../languages/table.ts";

const IMPORT =
  /^(import_(from_)?statement|future_import_statement|import_declaration|use_declaration|preproc_include)$/;
const REQUIRE = /^(const|let|var) [^=]{1,300}= ?require\(/;
const PREAMBLE = /^(hash_bang_line|package_clause|package_declaration|inner_attribute_item)$/;

export function identifiers(text: string): Set<string> {
  return new Set(text.match(/[\p{L}_$][\p{L}\d_$]*/gu));
}

/** Adds to `text` those imports of `code` that bind a `needed` name. */
export function withImports(path: string, text: string, code: string, needed: (name: string) => boolean): string {
  const offered = (parse(path, code)?.children ?? []).filter(isImport).flatMap((node) => statements(path, node));
  if (offered.length === 0) return text;
  const top = parse(path, text)?.children ?? [];
  const present = top.filter(isImport).flatMap((node) => statements(path, node));
  const bound = new Set(present.flatMap(namesBound));
  const isNew = (name: string): boolean => !bound.has(name) && (name === "*" || needed(name));
  const added = offered
    .filter((line) => !present.includes(line) && (line.startsWith("#") || namesBound(line).some(isNew)))
    .map((line) => withoutNames(line, bound));
  if (added.length === 0) return text;

  const opening = top.find((node) => node.type !== "comment");
  const anchor =
    top.findLast((node) => isImport(node) || PREAMBLE.test(node.type)) ??
    (opening?.firstChild?.type === "string" ? opening : top.find((node) => node.text.startsWith("#!")));
  if (!anchor) return `${added.join("\n")}\n\n${text}`;
  const lineEnd = text.indexOf("\n", anchor.endIndex - 1);
  const at = lineEnd < 0 ? text.length : lineEnd;
  return `${text.slice(0, at)}\n${isImport(anchor) ? "" : "\n"}${added.join("\n")}${text.slice(at)}`;
}

function isImport(node: SyntaxNode): boolean {
  return IMPORT.test(node.type) || (node.type.endsWith("declaration") && REQUIRE.test(node.text));
}

/** Go groups its imports, and rejects one that is repeated or unused. */
function statements(path: string, node: SyntaxNode): string[] {
  if (languageFamily(path) !== "go") return [node.text.trim()];
  return node.descendantsOfType("import_spec").map((spec) => `import ${spec.text}`);
}

/** The last word of each item in the statement's list, or the first of Python's `import a.b`. */
function namesBound(statement: string): string[] {
  const list = statement
    .slice(0, 2000)
    .replace(/^from \S+ import|\bfrom ?["'].*|= ?require\(.*/s, "")
    .replace(/^import (\w+) ".*|^import (\w+)\.[\w.]+$/, "$1$2");
  return list
    .split(/[,{]/)
    .flatMap((item) => item.match(/[\w$]+|\*/g)?.at(-1) ?? [])
    .filter((name) => !/^(import|const|let|var|type)$/.test(name));
}

/** To bind a name twice is an error in JavaScript and Rust. */
function withoutNames(statement: string, bound: Set<string>): string {
  return statement.replace(/\{([^{}]*)\}/, (all, list: string) => {
    const items = list
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
    const kept = items.filter((item) => !bound.has(item.split(/\s/).at(-1) ?? ""));
    return kept.length === items.length ? all : `{ ${kept.join(", ")} }`;
  });
}
