// One view of every grammar's tree: plain objects, without comments or redundant brackets.
import type { TreeCursor } from "web-tree-sitter";
import { withSyntax } from "./syntax.ts";
import { findLanguage } from "./table.ts";

export interface Node {
  type: string;
  /** The name of the parent's field that holds it. */
  field: string | undefined;
  named: boolean;
  text: string;
  start: number;
  end: number;
  parent: Node | undefined;
  children: Node[];
}

export function oneOf(types: string): (node: Node | undefined) => boolean {
  const set = new Set(types.split(/\s+/));
  return (node) => node !== undefined && set.has(node.type);
}

export const isFunction = oneOf(`function_declaration generator_function_declaration function_expression
  generator_function arrow_function method_definition function_definition lambda method_declaration func_literal
  function_item closure_expression lambda_expression constructor_declaration`);
export const isBlock = oneOf("program module source_file statement_block block class_body declaration_list");
export const isCall = oneOf("call_expression call method_invocation new_expression object_creation_expression");
export const isName = oneOf("identifier shorthand_property_identifier shorthand_property_identifier_pattern");
export const isMember = oneOf("member_expression attribute selector_expression field_expression field_access");
export const isIndex = oneOf("subscript_expression subscript index_expression array_access");
export const isAssignment = oneOf(`assignment assignment_expression assignment_statement augmented_assignment
  augmented_assignment_expression compound_assignment_expr`);
export const isImport = oneOf("import_statement import_from_statement import_declaration use_declaration");
export const isCollection = oneOf(`array object list tuple set dictionary literal_value array_expression
  tuple_expression field_initializer_list array_initializer list_pattern tuple_pattern slice_pattern`);
export const isPair = oneOf("pair keyed_element field_initializer");
export const isString = oneOf("string template_string string_literal interpreted_string_literal raw_string_literal");

const isWrapper = oneOf("parenthesized_expression expression_list literal_element case_pattern match_pattern");

/** Undefined for a file that cannot be parsed. */
export function readTree(path: string, text: string): Node | undefined {
  const source = findLanguage(path)?.expandMacros?.(text) ?? text;
  const copy = (cursor: TreeCursor, parent?: Node): Node => {
    const { nodeType: type, startIndex: start, endIndex: end, nodeIsNamed: named } = cursor;
    const field = cursor.currentFieldName ?? undefined;
    const node: Node = { type, field, named, text: source.slice(start, end), start, end, parent, children: [] };
    if (cursor.gotoFirstChild()) {
      do if (!/comment$|^line_continuation$/.test(cursor.nodeType)) node.children.push(copy(cursor, node));
      while (cursor.gotoNextSibling());
      cursor.gotoParent();
    }
    const [only, second] = isWrapper(node) ? namedChildren(node) : [];
    return only && !second ? Object.assign(only, { parent, field }) : node;
  };
  return withSyntax(path, source, (root) => copy(root.walk()));
}

export function namedChildren(node: Node | undefined): Node[] {
  return node?.children.filter((child) => child.named) ?? [];
}

export function field(node: Node | undefined, ...names: string[]): Node | undefined {
  return node?.children.find((child) => child.field !== undefined && names.includes(child.field));
}

/** `node` and all below it, in order. A node that `stop` accepts is listed without its descendants. */
export function descendants(node: Node | undefined, stop?: (node: Node) => boolean): Node[] {
  const found: Node[] = [];
  const visit = (next: Node): void => {
    found.push(next);
    if (next === node || !stop?.(next)) next.children.forEach(visit);
  };
  if (node) visit(node);
  return found;
}

/** Innermost first. */
export function ancestors(node: Node): Node[] {
  const found: Node[] = [];
  for (let outer = node.parent; outer; outer = outer.parent) found.push(outer);
  return found;
}

export function enclosingFunction(node: Node): Node | undefined {
  return node.parent && (isFunction(node.parent) ? node.parent : enclosingFunction(node.parent));
}

/** The names along `a.b(…).c`, `a::b` or `a["b"]`. */
export function chain(node: Node | undefined): string[] {
  if (!node) return [];
  if (node.type === "method_invocation") return [...chain(field(node, "object")), ...chain(field(node, "name"))];
  if (isCall(node)) return chain(namedChildren(node)[0]);
  if (isString(node)) return [node.text.slice(1, -1)];
  if (isMember(node) || isIndex(node) || node.type === "scoped_identifier") return namedChildren(node).flatMap(chain);
  if (node.children.length === 0) return [node.text];
  return /^(await|as_|non_null|generic_function)/.test(node.type) ? chain(namedChildren(node)[0]) : [];
}

export function dotted(node: Node | undefined): string {
  return chain(node).join(".");
}

/** The first node of a chain, as `a` in `a.b().c`. */
export function chainRoot(node: Node): Node {
  const leads = isCall(node) || isMember(node) || isIndex(node) || /^(await|as_|scoped_identifier)/.test(node.type);
  const first = leads ? namedChildren(node)[0] : undefined;
  return first ? chainRoot(first) : node;
}

export function callArguments(call: Node): Node[] {
  const list = field(call, "arguments");
  return list && !list.type.startsWith("argument") ? [list] : namedChildren(list);
}
