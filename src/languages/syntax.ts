import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import type * as TreeSitter from "web-tree-sitter";
import { packageFile } from "../core/package.ts";
import type { Language, SyntaxNode } from "./language.ts";
import { findLanguage } from "./table.ts";

export type { SyntaxNode };

// Node has WebAssembly, but its types come only with those of the DOM.
declare const WebAssembly: { Module: new (bytes: Buffer) => object; Instance: new (...args: object[]) => object };

/** Longer text is not parsed. */
export const MAX_PARSED_CHARS = 1_000_000;
/** Error recovery can take quadratic time. */
const MAX_PARSE_MILLISECONDS = 5000;
const MAX_QUOTED_CHARS = 200;

// The build copies tree-sitter instead of bundling it: its eval() would slow all the code around it.
const treeSitter: typeof TreeSitter = createRequire(import.meta.url)(grammarFile("web-tree-sitter.cjs"));
const parsers = new Map<Language, TreeSitter.Parser>();

// Tree-sitter's start is async, but with this hook it waits for no I/O. It therefore ends before any caller has read a
// file to parse, and `parse` can stay synchronous. `pawl doctor` reports a start that failed.
treeSitter.Parser.init({
  instantiateWasm(imports: object, done: (instance: object, module: object) => void) {
    const module = compile("web-tree-sitter");
    done(new WebAssembly.Instance(module, imports), module);
  },
}).catch(() => {});

/** The root of a file's syntax tree, whose offsets index `text`. Undefined with no grammar, or past the limits. */
export function parse(path: string, text: string): SyntaxNode | undefined {
  const language = findLanguage(path);
  const parser = language && text.length <= MAX_PARSED_CHARS ? getParser(language) : undefined;
  // After a time-out, the parser would otherwise resume the previous file.
  parser?.reset();
  const deadline = performance.now() + MAX_PARSE_MILLISECONDS;
  return parser?.parse(text, null, { progressCallback: () => performance.now() > deadline })?.rootNode;
}

/** As `parse`, but frees the tree at once instead of at some later garbage collection. `read` must keep no node. */
export function withSyntax<Result>(path: string, text: string, read: (root: SyntaxNode) => Result): Result | undefined {
  const root = parse(path, text);
  try {
    return root && read(root);
  } finally {
    root?.tree.delete();
  }
}

/** The lines that the grammar rejects. Grammars reject some valid code, so compare before and after an edit. */
export function syntaxErrors(path: string, text: string): { line: number; text: string }[] {
  const rows = new Set<number>();
  withSyntax(path, text, (root) => {
    const pending = root.hasError ? [root] : [];
    for (let node = pending.pop(); node; node = pending.pop()) {
      const faulty = node.isError ? [] : node.children.filter((child) => child.hasError || child.isMissing);
      if (faulty.length === 0) rows.add(node.startPosition.row);
      for (const child of faulty) pending.push(child);
    }
  });
  const lines = rows.size > 0 ? text.split("\n") : [];
  return [...rows]
    .sort((a, b) => a - b)
    .map((row) => ({ line: row + 1, text: (lines[row] ?? "").trim().slice(0, MAX_QUOTED_CHARS) }));
}

function getParser(language: Language): TreeSitter.Parser | undefined {
  try {
    if (!parsers.has(language))
      parsers.set(
        language,
        new treeSitter.Parser().setLanguage(treeSitter.Language.loadSync(compile(`tree-sitter-${language.name}`))),
      );
  } catch {
    // Every caller can do without a grammar, and `pawl doctor` reports it.
  }
  return parsers.get(language);
}

/** Compiles once, without optimising: for a few dozen files, V8's optimiser costs more than it saves. */
function compile(name: string): object {
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering --no-wasm-lazy-compilation");
  try {
    return new WebAssembly.Module(readFileSync(grammarFile(`${name}.wasm`)));
  } finally {
    // V8 refuses cached bytecode that was made under other flags.
    setFlagsFromString("--wasm-tier-up --wasm-dynamic-tiering --wasm-lazy-compilation");
  }
}

function grammarFile(name: string): string {
  return packageFile("dist", "grammars", name);
}
