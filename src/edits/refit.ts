// Adapts a definition that a model wrote to the one that it replaces.
import { type Definition, definitions } from "../languages/definitions.ts";
import { parse } from "../languages/syntax.ts";
import { languageFamily } from "../languages/table.ts";
import { indentOf, indentUnit, reindenter } from "./indentation.ts";

export interface SourceText {
  path: string;
  text: string;
}

const DOCSTRING = /^[rRuU]?("""|''')[\s\S]*?\1/;
const ANNOTATION = /->[^:]{0,200}|:(?:[^,=()[\]]|\[[^=()]{0,200}\]){0,200}|\s/g;
const STRING_NODES = ["string", "template_string", "raw_string_literal", "string_literal"];
const VISIBILITY = /^(export (default )?|pub(\(\w+\))? |(public|private|protected) (static )?)/;

export function marginAt(text: string, offset: number): string {
  return indentOf(text.slice(text.lastIndexOf("\n", offset) + 1, offset));
}

/** The text of `written`, indented for a place in `file` whose first line has `margin`. */
export function reindentDefinition(written: Definition, code: SourceText, file: SourceText, margin: string): string {
  const own = marginAt(code.text, written.start);
  const text = code.text.slice(written.start, written.end).trimEnd();
  const lines = (own + text).split("\n");
  const [from, to] = [indentUnit(lines), indentUnit(file.text.split("\n"))];
  if (own === margin && (!from || !to || from === to)) return text;
  const move = reindenter(new Map([[own, margin]]), from, to);
  const literal = rowsInStrings(code);
  return lines
    .map((line, at) => (literal.has(written.startLine - 1 + at) ? line : move(line)))
    .join("\n")
    .trimStart();
}

/** Indentation inside a string is data, unless the string is documentation. */
function rowsInStrings({ path, text }: SourceText): Set<number> {
  const rows = new Set<number>();
  for (const node of parse(path, text)?.descendantsOfType(STRING_NODES) ?? []) {
    if (node.parent?.type === "expression_statement") continue;
    for (let row = node.startPosition.row + 1; row <= node.endPosition.row; row++) rows.add(row);
  }
  return rows;
}

/** `written` in the place of `old`, with what models drop put back: decorators, `export` and a docstring. */
export function adaptDefinition(written: Definition, code: SourceText, old: Definition, file: SourceText): string {
  const margin = marginAt(file.text, old.start);
  let adapted = reindentDefinition(written, code, file, margin);
  const lost =
    languageFamily(file.path) === "python" && !findDocstring(written, code.text) && findDocstring(old, file.text);
  const headLines = code.text.slice(written.start, written.body?.start).split("\n");
  if (lost && headLines.at(-1)?.trim() === "") {
    // Comments may stand between the signature and the first statement.
    const at = headLines.findLastIndex((line) => !/^\s*(#|$)/.test(line)) + 1;
    const lines = adapted.split("\n");
    adapted = lines.toSpliced(at, 0, indentOf(lines[headLines.length - 1] ?? "") + lost).join("\n");
  }
  const [oldDecorators, oldRest] = splitDecorators(file.text.slice(old.start, old.end), old.name);
  const [decorators, rest] = splitDecorators(adapted, old.name);
  return (decorators || oldDecorators) + keepDeclaration(oldRest, rest, file.text);
}

function splitDecorators(text: string, name: string): [string, string] {
  if (!/^(@|#\[)/.test(text)) return ["", text];
  const lines = text.split("\n");
  const followsName = (tail: string, at: number): boolean => at > 0 && /^ ?[(<:={]/.test(tail);
  const declaration = lines.findIndex((line) => !/^\s*(@|#\[)/.test(line) && line.split(name).some(followsName));
  const rest = lines.slice(Math.max(0, declaration)).join("\n").trimStart();
  return [text.slice(0, text.length - rest.length), rest];
}

/** Keeps the old `export`, visibility or assignment, because callers depend on it. */
function keepDeclaration(old: string, adapted: string, file: string): string {
  const assigned = /^([\w$]+(\.[\w$]+)+ ?= ?|[\w$]+: ?(?=async|function|\())/.exec(old)?.[0];
  const value = /^(?:export )?(?:(?:const|let|var) [\w$]+ ?= ?|(?=(?:async )?function\b))/.exec(adapted)?.[0];
  if (assigned && value !== undefined)
    return assigned + adapted.slice(value.length).replace(/;$/, "") + (old.endsWith(";") ? ";" : "");
  const visibility = VISIBILITY.exec(old)?.[0];
  if (!visibility)
    return /^export /m.test(file) && !/^export \{/m.test(file) ? adapted : adapted.replace(/^export (default )?/, "");
  if (visibility.startsWith("export")) return visibility + adapted.replace(VISIBILITY, "");
  return VISIBILITY.test(adapted)
    ? adapted
    : visibility + adapted.replace(/^static /, visibility.includes("static") ? "" : "$&");
}

export function findDocstring({ body, end }: Definition, text: string): string | undefined {
  return body && DOCSTRING.exec(text.slice(body.start, end))?.[0];
}

/**
 * `after`, with the docstring and the type annotations of each function as they were `before`.
 * Small models garble or drop them.
 */
export function withOldDocumentation(path: string, before: string, after: string): string {
  if (languageFamily(path) !== "python") return after;
  const old = new Map<string, Definition | undefined>();
  const keyOf = ({ parent, name }: Definition): string => `${parent} ${name}`;
  // Two definitions with one name, such as a property's getter and setter, cannot be told apart, so skip them.
  for (const one of definitions(path, before)) old.set(keyOf(one), old.has(keyOf(one)) ? undefined : one);

  return definitions(path, after).reduceRight((text, one) => {
    const was = old.get(keyOf(one));
    if (!was?.body || !one.body) return text;
    const oldHead = before.slice(was.start, was.body.start).trimEnd();
    const head = after.slice(one.start, one.body.start).trimEnd();
    const isSameHead = oldHead.replace(ANNOTATION, "") === head.replace(ANNOTATION, "");
    const copy = findDocstring(one, after) ?? "";
    return [
      text.slice(0, one.start),
      isSameHead ? oldHead : head,
      text.slice(one.start + head.length, one.body.start),
      (copy && findDocstring(was, before)) || copy,
      text.slice(one.body.start + copy.length),
    ].join("");
  }, after);
}
