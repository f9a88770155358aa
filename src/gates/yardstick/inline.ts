// Tests that live inside source files.
import { languageOf, parse, type SyntaxNode } from "../../languages/syntax.ts";
import type { Part } from "./parts.ts";

const RUST_TEST = /^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest|test_case)\b)/;
const ASSERTING_HELPER = /^(?:export )?(?:async )?(?:def|function|const|func) ((?:assert|check|expect|verify)\w*)/i;
const PYTHON_TEST = /^(?:async )?(?:def (test\w*)|class (Test\w*|\w+(?=\([\w.]*TestCase\))))/m;

export function inlineTests(path: string, text: string): Part[] {
  const root = parse(path, text);
  if (!root) return [];
  const language = languageOf(path);
  if (language === "rust") return rustParts(root, "");
  const statements = (keyOf: (code: string) => string | undefined): Part[] => topLevel(root, keyOf);
  if (language !== "python")
    return statements((code) => (code.startsWith("if (import.meta.vitest") ? "vitest" : undefined));
  const tests = statements((code) => PYTHON_TEST.exec(code)?.slice(1).join(""));
  const docs = docstrings(root, "", text).filter(
    ({ start }) => !tests.some((test) => test.start <= start && start < test.end),
  );
  return [...tests, ...docs].sort((a, b) => a.start - b.start);
}

/** In a file of helpers outside the test folders: the functions that only assert. */
export function assertingHelpers(path: string, text: string): Part[] {
  const root = parse(path, text);
  const onlyAsserts = (code: string): boolean =>
    /\bassert\b|\bexpect\(|\bt\.(Error|Fatal)/.test(code) && !/\breturn \S/.test(code);
  return root ? topLevel(root, (code) => (onlyAsserts(code) ? ASSERTING_HELPER.exec(code)?.[1] : undefined)) : [];
}

function topLevel(root: SyntaxNode, keyOf: (code: string) => string | undefined): Part[] {
  return root.namedChildren.flatMap((node) => {
    const key = keyOf(node.text);
    return key ? [{ key, start: node.startIndex, end: node.endIndex, loose: true }] : [];
  });
}

function docstrings(owner: SyntaxNode, key: string, text: string): Part[] {
  const statements = (owner.childForFieldName("body") ?? owner).namedChildren.filter((node) => node.type !== "comment");
  const [first] = statements;
  if (!first) return [];
  const start = first.startIndex;
  const own: Part =
    first.type === "expression_statement" && first.firstChild?.type === "string"
      ? { key, start, end: first.endIndex, vacant: !first.text.includes(">>> "), remnant: '""' }
      : {
          key,
          start,
          end: start,
          vacant: true,
          gap: `\n${/[ \t]*$/.exec(text.slice(Math.max(0, start - 200), start))}`,
        };
  const inner =
    owner.type === "function_definition" ? [] : statements.map((node) => node.childForFieldName("definition") ?? node);
  const definitions = inner.filter((node) => /^(function|class)_definition$/.test(node.type));
  return [
    own,
    ...definitions.flatMap((node) => docstrings(node, `${key}.${node.childForFieldName("name")?.text}`, text)),
  ];
}

function rustParts(holder: SyntaxNode, scope: string): Part[] {
  const parts: Part[] = [];
  let lead: SyntaxNode[] = [];
  const docs = (key: string, comments: SyntaxNode[], at: number): Part => ({
    key: `doc ${key}`,
    start: comments[0]?.startIndex ?? at,
    end: comments.at(-1)?.endIndex ?? at,
    vacant: !comments.some((comment) => comment.text.includes("```")),
  });
  const nodes = holder.namedChildren;
  const isInner = (node: SyntaxNode): boolean => node.text.startsWith("//!");
  if (scope === "") parts.push(docs("crate", nodes.filter(isInner), 0));
  for (const item of nodes.filter((node) => !isInner(node) && node.type !== "inner_attribute_item")) {
    if (/comment$|^attribute_item$/.test(item.type)) {
      lead.push(item);
      continue;
    }
    const names = ["trait", "name", "type", "argument"].map((name) => item.childForFieldName(name)?.text);
    const key = `${scope}/${item.type} ${names.join(" ")}`;
    const marks = lead.filter((node) => node.type === "attribute_item" || /^\/(\/\/|\*\*)/.test(node.text));
    const start = marks[0]?.startIndex ?? item.startIndex;
    const body = /^(mod|impl|trait)_item$/.test(item.type) ? item.childForFieldName("body") : null;
    if (marks.some((node) => RUST_TEST.test(node.text)))
      parts.push({ key, start, end: item.endIndex, loose: scope === "" });
    else
      parts.push(
        docs(
          key,
          marks.filter((node) => node.type !== "attribute_item"),
          start,
        ),
        ...(body ? rustParts(body, key) : []),
      );
    lead = [];
  }
  return parts;
}
