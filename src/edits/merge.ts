// Merges the definitions in a model's code fence into a file. The rest of the fence is left out.
import { prompt } from "../core/prompts.ts";
import { type Definition, definitions, outermost } from "../languages/definitions.ts";
import { parse, type SyntaxNode, syntaxErrors } from "../languages/syntax.ts";
import { languageFamily } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { findPlaceholder } from "./mistakes.ts";
import { adaptDefinition, marginAt, reindentDefinition, type SourceText } from "./refit.ts";

export type Merged = { text: string } | { problem: string };

interface Splice {
  start: number;
  end: number;
  text: string;
}

const WRAPPER = "PawlWrapper";
const TEST_OR_MAIN = /^(test|Test|main$)/;

/**
 * Undefined when `fence` defines nothing that belongs in `file`. When the model `named` the file, its new functions
 * belong there too; otherwise only those that a replaced one uses.
 */
export function mergeDefinitions(file: SourceText, fence: string, named: boolean): Merged | undefined {
  const code = wrapBareMethod(file.path, fence);
  const existing = definitions(file.path, file.text);
  const written = mergeableDefinitions(code, existing);
  const outer = outermost(existing);
  const pool = written.some((one) => findMatches(one, outer, code, file).length > 0) ? outer : existing;

  const pairs = new Map<Definition, Definition>();
  const unmatched: Definition[] = [];
  for (const one of written) {
    const [old, another] = findMatches(one, pool, code, file);
    if (another) return { problem: prompt("agent#which-function", { path: file.path, name: one.name }) };
    // If a function is given twice, as before and after, take the one that differs from the file.
    if (!old) unmatched.push(one);
    else if (!pairs.has(old) || withoutSpaces(one, code) !== withoutSpaces(old, file)) pairs.set(old, one);
  }
  // A value alone, in a fence with no file name, is more likely an example.
  if (!named && ![...pairs.keys()].some(({ kind }) => kind !== "value")) return undefined;

  const splices: Splice[] = [];
  for (const [old, one] of pairs) {
    const [before, text] = [file.text.slice(old.start, old.end).trimEnd(), adaptDefinition(one, code, old, file)];
    const remark = findPlaceholder(before, text);
    if (remark) return { problem: prompt("tools#elided", { remark }) };
    splices.push({ start: old.start, end: old.start + before.length, text });
  }
  const used = identifiers(splices.map(({ text }) => text).join("\n"));
  const added = chooseAdditions(unmatched, code, used, named);
  if (splices.length + added.length === 0) return undefined;
  const insertions = added.map((one) => placeAddition(one, code, file, outer, [...pairs][0]));

  const text = applySplices(file.text, [...insertions, ...splices]);
  const defined = new Set([...outer, ...added].filter(({ parent }) => !parent).map(({ name }) => name));
  return { text: withImports(file.path, text, fence, (name) => used.has(name) && !defined.has(name)) };
}

/** A JavaScript method parses only inside a class. */
function wrapBareMethod(path: string, text: string): SourceText {
  const wrapped = `class ${WRAPPER} {\n${text}}\n`;
  const isScript = languageFamily(path) === "javascript";
  const isMethod = isScript && syntaxErrors(path, text).length > 0 && syntaxErrors(path, wrapped).length === 0;
  return { path, text: isMethod ? wrapped : text };
}

/** The definitions to merge. A class that the file already has is merged by member, as models leave some out. */
function mergeableDefinitions(code: SourceText, existing: Definition[]): Definition[] {
  const all = outermost(definitions(code.path, code.text)).filter(({ name }) => name !== WRAPPER);
  const lastFunction =
    all.findLast(({ kind, name }) => kind === "function" && !TEST_OR_MAIN.test(name))?.start ?? Infinity;
  const owners = new Set(existing.filter(({ kind }) => kind === "function").map(({ parent }) => parent));
  let covered = 0;
  return all
    .filter((one, at) => {
      const hasMembers = (all[at + 1]?.start ?? Infinity) < one.end;
      if (one.start < covered) return false;
      if (owners.has(one.name) && (hasMembers || /^(class|impl)\b/m.test(signature(one, code)))) return false;
      // Values after the last function belong to a usage example, and `require` calls are handled as imports.
      if (one.kind === "value" && (one.start > lastFunction || /= ?require\(/.test(signature(one, code)))) return false;
      covered = one.end;
      return true;
    })
    .map((one) => (one.parent === WRAPPER ? { ...one, parent: undefined } : one));
}

function findMatches(one: Definition, pool: Definition[], code: SourceText, file: SourceText): Definition[] {
  let found = pool.filter(
    ({ name, kind, parent }) => name === one.name && kind === one.kind && (!one.parent || parent === one.parent),
  );
  const isMethod = /\((self|cls)\b/.test(signature(one, code)) || code.text.startsWith(`class ${WRAPPER}`);
  const tieBreaks = [
    (old: Definition) => (isMethod ? old.parent !== undefined : old.parent === one.parent),
    (old: Definition) => signature(old, file) === signature(one, code),
  ];
  for (const fits of tieBreaks) if (found.length > 1 && found.some(fits)) found = found.filter(fits);
  return found;
}

function signature({ start, end, body }: Definition, { text }: SourceText): string {
  return text.slice(start, body?.start ?? end).replace(/\s+/g, " ");
}

function withoutSpaces({ start, end }: Definition, { text }: SourceText): string {
  return text.slice(start, end).replace(/^export |\s/g, "");
}

/** The new definitions to add, with those that they use. Adds their identifiers to `used`. */
function chooseAdditions(unmatched: Definition[], code: SourceText, used: Set<string>, named: boolean): Definition[] {
  const isOwn = ({ name, parent }: Definition): boolean =>
    (named || !!parent) && (isTestPath(code.path) || !TEST_OR_MAIN.test(name));
  const chosen = new Set<Definition>();
  for (let size = -1; size !== chosen.size; ) {
    size = chosen.size;
    for (const one of unmatched) {
      const isExample = one.kind === "value" && !/^(export|pub) /.test(signature(one, code));
      if (chosen.has(one) || !(used.has(one.name) || (isOwn(one) && !isExample))) continue;
      chosen.add(one);
      for (const word of identifiers(code.text.slice(one.start, one.end))) used.add(word);
    }
  }
  return unmatched.filter((one) => chosen.has(one));
}

/** A method goes after its class's last one, a helper before the first definition replaced, and all else last. */
function placeAddition(
  one: Definition,
  code: SourceText,
  file: SourceText,
  outer: Definition[],
  first?: [Definition, Definition],
): Splice {
  const isMethod =
    code.text.startsWith(`class ${WRAPPER}`) ||
    languageFamily(file.path) === "java" ||
    /\(&?(mut )?(self|cls)\b/.test(signature(one, code));
  const owner = one.parent ?? (isMethod ? (first?.[0] ?? outer.at(-1))?.parent : undefined);
  const sibling = owner && outer.findLast(({ parent }) => parent === owner);
  if (sibling) {
    const margin = marginAt(file.text, sibling.start);
    const text = `\n\n${margin}${reindentDefinition(one, code, file, margin)}`;
    return { start: sibling.end, end: sibling.end, text };
  }
  const gap = languageFamily(file.path) === "python" ? "\n\n\n" : "\n\n";
  const text = reindentDefinition(one, code, file, "");
  const holder = first && outer.find(({ end }) => end >= first[0].end);
  const above = holder && startOfComments(file.text, holder.start);
  const at = above ?? file.text.trimEnd().length;
  return { start: at, end: at, text: above === undefined ? gap + text : text + gap };
}

function startOfComments(text: string, offset: number): number {
  let start = text.lastIndexOf("\n", offset) + 1;
  while (start > 1) {
    const previous = text.lastIndexOf("\n", start - 2) + 1;
    const line = text.slice(previous, start).trim();
    const opening = line.endsWith("*/") ? text.lastIndexOf("/*", start) : -1;
    if (opening >= 0 && (opening === 0 || text[opening - 1] === "\n")) start = opening;
    else if (/^(\/\/|# )/.test(line)) start = previous;
    else break;
  }
  return start;
}

function applySplices(text: string, splices: Splice[]): string {
  let [result, at] = ["", 0];
  for (const { start, end, text: inserted } of splices.sort((a, b) => a.start - b.start)) {
    if (start < at) continue;
    result += text.slice(at, start) + inserted;
    at = end;
  }
  return result + text.slice(at);
}

const IMPORT =
  /^(import_(from_)?statement|future_import_statement|import_declaration|use_declaration|preproc_include)$/;
const REQUIRE = /^(const|let|var) [^=]{1,300}= ?require\(/;
const PREAMBLE = /^(hash_bang_line|package_clause|package_declaration|inner_attribute_item)$/;

function identifiers(text: string): Set<string> {
  return new Set(text.match(/[\p{L}_$][\p{L}\d_$]*/gu));
}

/** Adds to `text` those imports of `code` that bind a `needed` name. */
function withImports(path: string, text: string, code: string, needed: (name: string) => boolean): string {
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
