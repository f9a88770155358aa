import type { Language, SyntaxNode } from "./language.ts";
import { withSyntax } from "./syntax.ts";
import { findLanguage } from "./table.ts";

export interface Definition {
  name: string;
  kind: "function" | "type" | "value";
  /** The class, `impl` type, receiver, object or function that it belongs to. */
  parent?: string;
  /** String offsets of the whole definition, with its `export`, `const`, decorators and attributes. */
  start: number;
  end: number;
  /** Counted from 1, both included. */
  startLine: number;
  endLine: number;
  /** With its braces; in Python from its first statement; for `x => x + 1`, the expression. */
  body?: { start: number; end: number };
}

const FUNCTION_VALUE = /^(arrow_function|function_expression|generator_function|lambda|func_literal)$/;
/** Statements such as `export`, which count as part of the definition in them if there is only one. */
const WRAPPER =
  /^(export_statement|expression_statement|decorated_definition|declaration|(lexical|variable|ambient|template|type|const|var|field|constant)_declaration)$/;
const PREFIX = /^(decorator|attribute_item)$/;
/** A value that is declared in one of these is local. */
const BLOCK = /^(statement_block|compound_statement|arrow_function|for_statement)$/;
/** More deeply nested definitions are left out, because finding a node's parent takes time in proportion to depth. */
const MAX_NESTING = 32;
const MAX_NAME_CHARS = 200;

/** What a file defines, in order, nested functions included and local variables not. */
export function definitions(path: string, text: string): Definition[] {
  const language = findLanguage(path);
  return (language && withSyntax(path, text, (root) => findDefinitions(root, language))) ?? [];
}

function findDefinitions(root: SyntaxNode, language: Language): Definition[] {
  const kinds = ["function", "type", "value"] as const;
  const kindByType = new Map(kinds.flatMap((kind) => language.definitions[kind].map((type) => [type, kind])));
  const found: Definition[] = [];
  const enclosing: Definition[] = [];
  for (const node of root.descendantsOfType([...kindByType.keys()])) {
    while ((enclosing.at(-1)?.end ?? Infinity) <= node.startIndex) enclosing.pop();
    if (enclosing.length >= MAX_NESTING) continue;
    const definition = toDefinition(node, kindByType.get(node.type) ?? "value", enclosing.at(-1));
    if (!definition) continue;
    found.push(definition);
    enclosing.push(definition);
  }
  return found;
}

/** The definitions that are not inside a function. */
export function outermost(all: readonly Definition[]): Definition[] {
  let functionEnd = 0;
  return all.filter(({ kind, start, end }) => {
    if (start < functionEnd) return false;
    if (kind === "function") functionEnd = end;
    return true;
  });
}

/** A definition as one line of an outline: its line numbers and its signature. */
export function outlineLine({ name, parent, start, end, startLine, endLine, body }: Definition, text: string): string {
  const lines = text.slice(start, Math.min(body?.start ?? end, start + 1000)).split("\n");
  const first = Math.max(
    0,
    lines.findIndex((line) => line.includes(name) && !/^\s*(@\S+$|@[\w.]+\(|#\[)/.test(line)),
  );
  const head = (body ? lines.slice(first).join(" ") : (lines[first] ?? ""))
    .replace(/\s+/g, " ")
    .replace(/(?<=\() |,? (?=\))/g, "")
    .trim();
  return `${startLine}-${endLine} ${parent ? "  " : ""}${head.length > 100 ? `${head.slice(0, 99)}…` : head}`;
}

function toDefinition(node: SyntaxNode, listed: Definition["kind"], outer?: Definition): Definition | undefined {
  const value = listed === "value" ? field(node, "value", "right") : undefined;
  const kind = FUNCTION_VALUE.test(value?.type ?? "") ? "function" : value?.type === "class" ? "type" : listed;
  if (kind === "value" && (outer?.kind === "function" || node.type === "pair")) return undefined;
  const body = kind === "value" ? undefined : field(value ?? node, "body");
  // `struct point` alone only mentions the type.
  if (!body && node.type.endsWith("_specifier")) return undefined;
  // `module.exports = function total() {}` is known as `total`.
  const isExported = value && field(value, "name") && field(node, "left")?.text === "module.exports";
  const [name, owner] = readNames(isExported ? value : node);
  if (!name || (kind === "value" && isLocal(node))) return undefined;
  const { first, last } = findExtent(node);
  const parent = owner ?? outer?.name;
  return {
    name,
    kind,
    ...(parent && { parent }),
    start: first.startIndex,
    end: last.endIndex,
    startLine: first.startPosition.row + 1,
    endLine: last.endPosition.row + (last.endPosition.column === 0 ? 0 : 1),
    ...(body && { body: { start: body.startIndex, end: body.endIndex } }),
  };
}

function isLocal(node: SyntaxNode): boolean {
  const holder = node.parent;
  return holder?.type === "local_variable_declaration" || BLOCK.test(holder?.parent?.type ?? "");
}

/** A definition's name, and what that name is qualified by, as in `Cart.prototype.add` and `Cart::add`. */
function readNames(node: SyntaxNode): (string | undefined)[] {
  let named = field(node, "name", "declarator", "left", "key", "property", "type");
  while (named?.type.endsWith("declarator")) named = field(named, "declarator") ?? named.lastNamedChild ?? undefined;
  if (!named || /pattern|subscript/.test(named.type) || named.endIndex - named.startIndex > MAX_NAME_CHARS) return [];
  const written = named.text.replace(/(?<!operator\W*)<.*>|^["'&]|["']$/gs, "");
  const parts = written.startsWith("[") ? [written] : written.split(/\.|::/).filter((part) => part !== "prototype");
  const receiver = field(node, "receiver")?.descendantsOfType("type_identifier")[0]?.text;
  const owner = receiver ?? parts.at(-2);
  return [parts.at(-1), owner === "this" || owner === "self" ? undefined : owner];
}

function findExtent(node: SyntaxNode): { first: SyntaxNode; last: SyntaxNode } {
  let last = node;
  for (let outer = last.parent; outer && WRAPPER.test(outer.type); outer = last.parent) {
    if ([last.previousNamedSibling, last.nextNamedSibling].some((other) => other?.type === last.type)) break;
    last = outer;
  }
  let first = last;
  while (first.previousNamedSibling && PREFIX.test(first.previousNamedSibling.type)) first = first.previousNamedSibling;
  return { first, last };
}

function field(node: SyntaxNode, ...names: string[]): SyntaxNode | undefined {
  for (const name of names) {
    const child = node.childForFieldName(name);
    if (child) return child;
  }
  return undefined;
}

/**
 * `text` with the chosen functions made to return at once. A test that still passes then does not check them. Each
 * body stays behind the return, so that its imports are still used.
 */
export function emptyFunctions(path: string, text: string, isChosen: (one: Definition) => boolean): string {
  const { earlyReturn } = findLanguage(path) ?? {};
  const chosen = outermost(definitions(path, text)).filter((one) => one.kind === "function" && isChosen(one));
  return chosen.reduceRight((code, { start, body }) => {
    if (!body || !earlyReturn) return code;
    const emptied = earlyReturn(code.slice(start, body.start), code.slice(body.start, body.end));
    return code.slice(0, body.start) + emptied + code.slice(body.end);
  }, text);
}
