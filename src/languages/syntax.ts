import { createRequire } from "node:module";
import { extname } from "node:path";
import type Parser from "tree-sitter";

export type SyntaxNode = Parser.SyntaxNode;

const EXTENSIONS = {
  typescript: "ts mts cts",
  tsx: "tsx",
  javascript: "js mjs cjs jsx",
  python: "py pyi",
  go: "go",
  rust: "rs",
  java: "java",
  c: "c",
  // A header may be either language, and the C++ grammar reads nearly all of C.
  cpp: "cc cpp cxx c++ h hh hpp hxx",
} as const;

export type Language = keyof typeof EXTENSIONS;

/** Longer text is not parsed. */
export const MAX_PARSED_CHARS = 1_000_000;
/** Recovery from errors can be quadratic. */
const MAX_PARSE_MICROSECONDS = 5_000_000;
const MAX_QUOTED_CHARS = 200;

const languageByExtension = new Map(
  Object.entries(EXTENSIONS).flatMap(([language, extensions]) =>
    extensions.split(" ").map((extension) => [`.${extension}`, language as Language]),
  ),
);
const parsers = new Map<Language, Parser | undefined>();

export function languageOf(path: string): Language | undefined {
  return languageByExtension.get(extname(path).toLowerCase());
}

/** The root of a file's syntax tree, whose offsets index `text`. Undefined when it cannot be had. */
export function parse(path: string, text: string): SyntaxNode | undefined {
  const language = languageOf(path);
  if (!language || text.length > MAX_PARSED_CHARS) return undefined;
  if (!parsers.has(language)) parsers.set(language, loadParser(language));
  const parser = parsers.get(language);
  // A parser that ran out of time would otherwise resume the last file.
  parser?.reset();
  return parser?.parse(text, undefined, { bufferSize: text.length + 2 })?.rootNode;
}

/** The lines that the grammar rejects. Grammars reject some valid code, so compare before and after an edit. */
export function syntaxErrors(path: string, text: string): { line: number; text: string }[] {
  const root = parse(path, text);
  const rows = new Set<number>();
  const pending = root?.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const faulty = node.type === "ERROR" ? [] : node.children.filter((child) => child.hasError || child.isMissing);
    if (faulty.length === 0) rows.add(node.startPosition.row);
    for (const child of faulty) pending.push(child);
  }
  const lines = rows.size > 0 ? text.split("\n") : [];
  return [...rows]
    .sort((a, b) => a - b)
    .map((row) => ({ line: row + 1, text: (lines[row] ?? "").trim().slice(0, MAX_QUOTED_CHARS) }));
}

function loadParser(language: Language): Parser | undefined {
  const load = createRequire(import.meta.url);
  try {
    const parser: Parser = new (load("tree-sitter"))();
    const isTypeScript = language === "typescript" || language === "tsx";
    parser.setLanguage(isTypeScript ? load("tree-sitter-typescript")[language] : load(`tree-sitter-${language}`));
    parser.setTimeoutMicros(MAX_PARSE_MICROSECONDS);
    return parser;
  } catch {
    // The prebuilt grammars do not load on every platform, and every caller can do without one.
    return undefined;
  }
}
