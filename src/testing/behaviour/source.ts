// Reads the two versions of the changed files, to learn where to look: which functions changed, and what is gone.
import { type Definition, definitions, outermost } from "../../languages/definitions.ts";
import { captures, type SyntaxNode } from "../../languages/language.ts";
import { withSyntax } from "../../languages/syntax.ts";
import { findLanguage, languageFamily } from "../../languages/table.ts";

export interface SourceVersion {
  text: string;
  /** The text with its comments blanked, at the same offsets. */
  code: string;
  comments: string[];
  /** Its strings, numbers and keys, and the words in its regular expressions. */
  literals: (string | number)[];
  definitions: SourceDefinition[];
}

export interface SourceDefinition extends Definition {
  /** Its name, with that of its class. */
  id: string;
  code: string;
  /** As written, with types and defaults. */
  parameters: string[];
  literals: (string | number)[];
}

export interface SourceChange {
  path: string;
  before?: SourceVersion;
  after?: SourceVersion;
}

export interface AffectedFunction extends SourceDefinition {
  file: SourceChange;
  old?: SourceDefinition;
  /** The ids of what changed: itself, or values that it reads. Empty if it only calls a changed function. */
  causes: string[];
}

const LITERALS = ["string", "template_string", "regex_pattern", "number", "integer", "float", "pair"];

export function readSource(path: string, text: string): SourceVersion | undefined {
  const language = findLanguage(path);
  return withSyntax(path, text, (root) => {
    const comments = root
      .descendantsOfType(["comment", "line_comment", "block_comment", "expression_statement"])
      .filter((node) => node.type.endsWith("comment") || language?.isDocstring?.(node));
    const characters = text.split("");
    for (const { startIndex, endIndex } of comments) characters.fill(" ", startIndex, endIndex);
    const code = characters.join("");
    const literals = root.descendantsOfType(LITERALS).filter((node) => code[node.startIndex] !== " ");
    return {
      text,
      code,
      comments: comments.map((node) => node.text),
      literals: literals.flatMap(literalValues),
      definitions: outermost(definitions(path, text)).map((one) => ({
        ...one,
        id: one.parent && one.parent !== "exports" ? `${one.parent}.${one.name}` : one.name,
        code: code.slice(one.start, one.end).replace(/\s*\n/g, "\n"),
        literals: literals
          .filter(({ startIndex }) => one.start <= startIndex && startIndex < one.end)
          .flatMap(literalValues),
        parameters: one.kind === "function" && one.body ? readParameters(root, one.body.start) : [],
      })),
    };
  });
}

function literalValues({ type, text, firstChild }: SyntaxNode): (string | number)[] {
  if (type === "pair") return firstChild?.type === "property_identifier" ? [firstChild.text] : [];
  if (type === "regex_pattern") return text.replace(/\\\w|\[.*?\]|\{.*?\}/g, " ").match(/[\w-]{2,}/g) ?? [];
  if (!type.includes("string")) return [Number(text.replaceAll("_", ""))].filter(Number.isFinite);
  return [
    text
      .replace(/^\w*("""|'''|.)(.*)\1$/s, "$2")
      .replaceAll("\\n", "\n")
      .replace(/\\(["'\\])/g, "$1"),
  ];
}

function readParameters(root: SyntaxNode, bodyStart: number): string[] {
  let node = root.descendantForIndex(bodyStart);
  while (node && (node.startIndex >= bodyStart || !node.childForFieldName("body"))) node = node.parent;
  const list = node?.childForFieldName("parameters")?.namedChildren ?? node?.childrenForFieldName("parameter") ?? [];
  return list.map(({ text }) => text).filter((text) => !/^(&?(mut )?(self|cls|this)\b|\/|#)/.test(text));
}

export function mentions(text: string, name: string): boolean {
  return new RegExp(`(?<![\\w$])${name.replace(/\W/g, "\\$&")}(?![\\w$])`).test(text);
}

/** The functions that changed, that read a value that changed, or that call one of those from a changed file. */
export function findAffected(files: SourceChange[]): AffectedFunction[] {
  const all = files.flatMap((file) =>
    (file.after?.definitions ?? []).map((one): AffectedFunction => {
      const namesakes = file.before?.definitions.filter(({ id, kind }) => id === one.id && kind === one.kind) ?? [];
      const same = namesakes.find(({ code }) => code === one.code);
      return { ...one, file, old: same ?? namesakes.at(-1), causes: same ? [] : [one.id] };
    }),
  );
  const values = new Set(all.filter(({ kind, causes }) => kind === "value" && causes.length > 0));
  for (const value of values) {
    for (const reader of all.filter((one) => one !== value && mentions(one.code, value.name))) {
      reader.causes = [...new Set([...reader.causes, ...value.causes])];
      if (reader.kind === "value") values.add(reader);
    }
  }
  const functions = all.filter(({ kind, body }) => kind === "function" && body);
  const affected = new Set(functions.filter(({ causes }) => causes.length > 0));
  for (const { name } of affected) for (const one of functions) if (mentions(one.code, name)) affected.add(one);
  return [...affected];
}

/** The literals that the new code has more of than the old. */
export function addedLiterals(files: SourceChange[]): (string | number)[] {
  const old = files.flatMap(({ before }) => before?.literals ?? []);
  const now = files.flatMap(({ after }) => after?.literals ?? []);
  return now.filter((value) => {
    const index = old.indexOf(value);
    if (index >= 0) old.splice(index, 1);
    return index < 0;
  });
}

export function isPrivate({ name, code }: SourceDefinition): boolean {
  return /^(#|_(?!_\w+__$))/.test(name) || /^(private|protected) /.test(code);
}

/** The names that other files can use: exports, and the methods of exported classes. */
function publicNames(path: string, version?: SourceVersion): string[] {
  const { code = "", definitions = [] } = version ?? {};
  const family = languageFamily(path);
  const marked = { python: /^/, go: /^func (\(.*?\) )?[A-Z]/, rust: /^(#.*\n\s*)*pub /, java: /^(@.*\n\s*)*public / }[
    family ?? ""
  ];
  const visible = definitions.filter((one) => one.kind !== "value" && !isPrivate(one));
  if (family !== "javascript")
    return visible.filter((one) => marked?.test(one.code) && !/^_/.test(one.id)).map(({ id }) => id);
  const exported = [
    ...captures(
      code,
      /\bexport (?:default )?(?:async |abstract )?(?:function\W*|class |const |let |var |enum )([\w$]+)/g,
    ),
    ...captures(code, /\bexports\.([\w$]+) *=/g),
    ...captures(code, /\b(?:export default|module\.exports *=) *([\w$]+);?$/gm),
    ...captures(code, /\b(?:export|module\.exports *=) *\{([^}]*)/g).flatMap((list) =>
      captures(list, /(?:^|,)\s*(?:[\w$]+ as )?(?!type )([\w$]+)/g),
    ),
  ];
  return [...exported, ...visible.filter(({ parent = "" }) => exported.includes(parent)).map(({ id }) => id)];
}

/** Exports and parameters that are gone. One that moved, or went together with its callers, is left out. */
export function findRemovals(files: SourceChange[]): { path: string; name: string; text: string }[] {
  return files.flatMap(({ path, before, after }) => {
    const [was, is] = [publicNames(path, before), publicNames(path, after)];
    const others = files.filter((other) => other.path !== path);
    return [...new Set(was)].flatMap((id) => {
      const name = id.replace(/.*\./, "");
      const [old, now] = [before, after].map((version) => version?.definitions.findLast((one) => one.id === id));
      if (is.includes(id))
        return lostParameter(old, now).map((lost) => ({ path, name: lost, text: `${id}() no longer takes ${lost}` }));
      const has = (version?: SourceVersion): boolean => mentions(version?.code ?? "", name);
      const hasMoved = others.some((other) => has(other.after) && !has(other.before));
      const lostCallers = others.some((other) => other.before?.code.includes(`${name}(`) && !has(other.after));
      // Python has no exports, so a name that its own file used may have been only a helper.
      const isHelper =
        path.endsWith(".py") &&
        (has(after) ||
          before?.definitions.some((one) => one.kind === "function" && one !== old && mentions(one.code, name)));
      const wentWithClass = old?.parent !== undefined && id !== name && !is.includes(old.parent);
      return hasMoved || lostCallers || isHelper || wentWithClass || name === "constructor"
        ? []
        : [{ path, name, text: `${id} is gone` }];
    });
  });
}

function lostParameter(old?: SourceDefinition, now?: SourceDefinition): string[] {
  if (!old || !now || now.parameters.length >= old.parameters.length) return [];
  if (/\barguments\b/.test(now.code) || now.parameters.some((text) => /^(\*+\w|\.\.\.)/.test(text))) return [];
  const names = old.parameters.map(parameterName);
  return names.filter(
    (name) => name && mentions(old.code.replace(name, ""), name) && !mentions(now.parameters.join(), name),
  );
}

/** New parameters that the task names and that their function never reads. */
export function findIgnoredParameters(functions: AffectedFunction[], task: string): { path: string; text: string }[] {
  return functions.flatMap(({ id, file, body, parameters, old }) => {
    const code = file.after?.code.slice(body?.start, body?.end) ?? "";
    const added = parameters
      .filter((text) => !/^(public|private|protected|readonly) /.test(text))
      .map(parameterName)
      .filter((name) => name && !old?.parameters.map(parameterName).includes(name));
    const ignored = added.filter((name) => mentions(task, name) && !mentions(code, name));
    // A new method may have to match its base class.
    const isExcused = /\b(arguments|locals|NotImplemented\w*)\b/.test(code) || (!old && id.includes("."));
    return isExcused ? [] : ignored.map((name) => ({ path: file.path, text: `${id}() takes ${name} and ignores it` }));
  });
}

/** Empty for one that is destructured or gathers the rest. */
export function parameterName(text: string): string {
  return /^(?:(?:public|private|protected|readonly|mut) )*([\w$]*)/.exec(text)?.[1] ?? "";
}
