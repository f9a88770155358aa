// The author's tree with every changed function emptied. A test that still passes there does not exercise the change.
import {
  field,
  isBlock,
  isFunction,
  type Node,
  nameOf,
  parts,
  readTree,
  surplus,
  tokens,
  within,
} from "../../languages/nodes/tree.ts";
import type { Piece } from "./pieces.ts";
import { holdsSource, sourceText } from "./pieces.ts";

const RUST_DEFAULTS =
  /^(\(\)|bool|char|[iuf](\d+|size)|String|&('\w+ )?str|(Vec|Option|HashMap|HashSet|BTreeMap)<.*)$/s;

/** New text for each file that has a changed function. */
export function gutted(pieces: readonly Piece[]): Map<string, Buffer> {
  const edits = new Map<string, Buffer>();
  for (const piece of pieces.filter(holdsSource)) {
    const { path, before = "", after = "" } = piece;
    const functions = (text: string): Node[] =>
      within(readTree(path, sourceText(piece, text)), isNamedFunction).filter(isNamedFunction);
    const changed = surplus(functions(after), functions(before), tokens);
    if (changed.length > 0) edits.set(path, Buffer.from(changed.reduceRight(emptied, after)));
  }
  return edits;
}

function isNamedFunction(node: Node): boolean {
  return (
    isFunction(node) &&
    field(node, "body") !== undefined &&
    (nameOf(node) !== "" || node.parent?.type === "export_statement")
  );
}

/** The body stays behind an early return, so that imports are still used and a search of the text still succeeds. */
function emptied(text: string, fn: Node): string {
  const body = field(fn, "body") ?? fn;
  const splice = (at: number, code: string, end = at): string => text.slice(0, at) + code + text.slice(end);
  if (fn.type === "function_definition" && !body.text.startsWith("{")) {
    const { start } = parts(body)[0] ?? body;
    const lead = text.slice(text.lastIndexOf("\n", start - 1) + 1, start);
    return splice(start, lead.trim() ? "return; " : `return\n${lead}`);
  }
  if (isBlock(body)) return splice(body.start + 1, earlyReturn(fn));
  if (fn.type === "lambda") return splice(body.start, `None and (${body.text})`, body.end);
  return fn.type === "arrow_function" ? splice(body.start, `(undefined && (${body.text}))`, body.end) : text;
}

function earlyReturn(fn: Node): string {
  const result = field(fn, "result", "return_type", "type");
  if (fn.type === "function_item")
    return `if true { ${RUST_DEFAULTS.test(result?.text ?? "()") ? "return Default::default()" : "panic!()"}; }`;
  if (field(fn, "parameters")?.type === "parameter_list") {
    const results = result?.type === "parameter_list" ? parts(result) : result ? [result] : [];
    const isNamed = results.some((one) => one.type === "parameter_declaration" && field(one, "name"));
    return `return ${isNamed ? "" : results.map((one) => `*new(${one.text})`).join(", ")};`;
  }
  if (fn.type !== "method_declaration")
    return fn.type === "constructor_declaration" ? "if (true) throw new Error();" : "if (true) return;";
  const zero = { void_type: "", boolean_type: "false", integral_type: "0", floating_point_type: "0" }[
    result?.type ?? ""
  ];
  return `if (true) return ${zero ?? "null"};`;
}
