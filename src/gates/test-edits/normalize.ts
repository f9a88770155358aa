// Turns code into a key that stays the same when only its layout, variable names or style of import change.
import { posix } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { type Binding, findBindings, lookup, parameterNames, requiredModule } from "../../languages/bindings.ts";
import {
  ancestors,
  descendants,
  enclosingFunction,
  field,
  isBlock,
  isCollection,
  isFunction,
  isMember,
  isName,
  isString,
  type Node,
  namedChildren,
} from "../../languages/nodes.ts";
import { languageFamily } from "../../languages/table.ts";

/** Leaves out nested statements. With `open`, it also leaves out the items of collections, so that they may grow. */
export type Normalize = (node: Node, open?: boolean) => string;

const MAX_KEY_CHARS = 160;
const PUNCTUATION = /^([,;()\n]|const|let|var|type_annotation)$/;
/** These modules export what is also available as globals. */
const GLOBALS = /^(vitest|@jest\/globals)\./;

export function makeNormalizer(path: string): Normalize {
  const memos = [new Map<Node, string>(), new Map<Node, string>()] as const;

  function normalize(node: Node, open = false): string {
    const known = memos[open ? 1 : 0];
    // Set first, so that a name defined by itself ends the search.
    if (!known.has(node)) known.set(node, "…").set(node, shorten(compute(node, open)));
    return known.get(node) ?? "";
  }

  function compute(node: Node, open: boolean): string {
    if (open && isCollection(node)) return "[]";
    const binding = lookup(node);
    if (binding?.module)
      return importedName(node.text, binding, path)
        .replace(GLOBALS, "")
        .replace(/^assert\.strict$/, "assert/strict");
    if (binding?.value) return possibleValues(node, binding).map(normalizeValue).join("|");
    // A pytest fixture is chosen by the parameter's name.
    if (binding?.kind === "parameter" && languageFamily(path) !== "python") return byPosition(node, binding.site);
    // A helper's own checks are compared separately, so it may be renamed.
    if (binding?.kind === "definition" && /assert|expect|t\.(Err|Fatal)/.test(binding.site.text)) return "helper";
    if (isString(node) && !/\$\{|^f/.test(node.text)) return JSON.stringify(unquote(node));
    if (/^(null|None|nil)$/.test(node.text)) return "null";
    if (node.children.length === 0) return node.text;
    const kept = /^(as|satisfies|non_null)_expression$/.test(node.type)
      ? namedChildren(node).slice(0, 1)
      : node.children;
    const inner = kept.filter(isSignificant).map((child) => normalize(child, open));
    if (isMember(node)) return inner.join("");
    return inner.length === 1 && !isCollection(node) ? inner.join() : `(${inner.join(" ")})`;
  }

  function normalizeValue({ kind, slot, value }: Binding): string {
    return (kind === "part" ? `${slot} of ` : "") + (value ? normalize(value, true) : "");
  }

  return normalize;
}

/** Whether a node holds statements of its own. */
export function isNested(node: Node): boolean {
  const isBody = node.field === "body" && isFunction(node.parent);
  return isBlock(node) || isBody || (node.field === "alternative" && /^(else|elif|if)/.test(node.type));
}

export function unquote({ text }: Node): string {
  return text.replace(/^[a-z]*#*("""|'''|["'`])(.*)\1#*$/is, "$2").replace(/\\(?=["'])/g, "");
}

export function shorten(key: string): string {
  return key.length > MAX_KEY_CHARS ? sha256(key).slice(0, 20) : key;
}

function isSignificant(node: Node): boolean {
  const isPlainParameters = /^parameters?$/.test(node.field ?? "") && !node.text.includes("=");
  const isPrelude = node.field === "initializer" && node.parent?.type === "if_statement";
  return !isNested(node) && !PUNCTUATION.test(node.type) && !isPlainParameters && !isPrelude;
}

/** The bindings that a name may have where it is used: from the last one back to one that certainly ran. */
function possibleValues(name: Node, last: Binding): Binding[] {
  const all = findBindings(name);
  const earlier = all.slice(0, all.indexOf(last) + 1);
  const outer = ancestors(name);
  const sure = earlier.findLastIndex(({ site }) => outer.includes(ancestors(site).find(isBlock) ?? site));
  return sure < 0 ? [last] : earlier.slice(sure);
}

function byPosition(name: Node, parameter: Node): string {
  const fn = enclosingFunction(parameter);
  if (!fn || parameter.type !== "identifier" || parameter.parent?.type === "pair_pattern") return name.text;
  return `$${ancestors(name).filter(isFunction).indexOf(fn)}.${parameterNames(fn).indexOf(parameter)}`;
}

/** What an imported name stands for, as `module.member`. */
function importedName(name: string, { site, module = "" }: Binding, path: string): string {
  const declared = descendants(site).findLast((node) => isName(node) && node.text === name && !isMember(node.parent));
  const holder = declared?.parent;
  const isAlias = /^(import_specifier|aliased_import|pair_pattern|use_as_clause)$/.test(holder?.type ?? "");
  const member = (isAlias && field(holder, "name", "key", "path")?.text) || name;
  if (site.type === "use_declaration") return `${/\w+/.exec(namedChildren(site).at(-1)?.text ?? "")}.${member}`;
  if (site.type === "import_from_statement") return `${module}.${member}`;
  if (languageFamily(path) !== "javascript") return member;

  const from = (module.startsWith(".") ? `/${posix.join(posix.dirname(path), module, ".")}` : module)
    .replace(/^node:|\.[cm]?[jt]sx?$/g, "")
    .replace(/\/index$/, "");
  const value = field(site, "value", "right");
  const loaded = value?.type === "await_expression" ? namedChildren(value)[0] : value;
  const rest = loaded && !requiredModule(loaded) ? loaded.text.replace(/\w+\(["'][^"']*["']\)|\s/g, "") : "";
  return from + rest + (isAlias || declared?.type !== "identifier" ? `.${member}` : "");
}
