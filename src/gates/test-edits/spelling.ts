// Code as a key that stays the same when only its layout, its variables' names or the form of its imports change.
import { posix } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { type Binding, bindingsOf, lookup, moduleLoadedBy, parametersOf } from "../../languages/nodes/names.ts";
import {
  ancestors,
  field,
  functionOf,
  isBlock,
  isCollection,
  isFunction,
  isMember,
  isName,
  isString,
  type Node,
  parts,
  within,
} from "../../languages/nodes/tree.ts";
import { constant } from "../../languages/nodes/values.ts";
import { languageOf } from "../../languages/syntax.ts";

/** Leaves out nested statements. With `open`, it leaves out tables' rows too, so that they may grow. */
export type Spell = (node: Node, open?: boolean) => string;

const MAX_KEY_CHARS = 160;
const PUNCTUATION = /^([,;()\n]|const|let|var|type_annotation)$/;
/** What these export is also there without an import. */
const GLOBALS = /^(vitest|@jest\/globals)\./;

export function spellerOf(path: string): Spell {
  const memos = [new Map<Node, string>(), new Map<Node, string>()] as const;

  function spell(node: Node, open = false): string {
    const known = memos[open ? 1 : 0];
    // Set first, so that a name defined by itself ends the search.
    if (!known.has(node)) known.set(node, "…").set(node, short(afresh(node, open)));
    return known.get(node) ?? "";
  }

  function afresh(node: Node, open: boolean): string {
    if (open && isCollection(node)) return "[]";
    const binding = lookup(node);
    if (binding?.module)
      return imported(node.text, binding, path)
        .replace(GLOBALS, "")
        .replace(/^assert\.strict$/, "assert/strict");
    if (binding?.value) return valuesOf(node, binding).map(spellValue).join("|");
    // Python passes arguments and fixtures by name.
    if (binding?.kind === "parameter" && languageOf(path) !== "python") return byPosition(node, binding.site);
    const literal = node.children.length === 0 || isString(node) ? constant(node) : undefined;
    if (literal?.length) return JSON.stringify(literal[0]);
    if (node.children.length === 0) return node.text;
    const kept = /^(as|satisfies|non_null)_expression$/.test(node.type) ? parts(node).slice(0, 1) : node.children;
    const inner = kept.filter(matters).map((child) => spell(child, open));
    if (isMember(node)) return inner.join("");
    return inner.length === 1 && !isCollection(node) ? inner.join() : `(${inner.join(" ")})`;
  }

  function spellValue({ kind, slot, value }: Binding): string {
    return (kind === "part" ? `${slot} of ` : "") + (value ? spell(value, true) : "");
  }

  return spell;
}

/** Code that holds statements of its own. */
export function isNested(node: Node): boolean {
  const isBody = node.field === "body" && isFunction(node.parent);
  return isBlock(node) || isBody || (node.field === "alternative" && /^(else|elif|if)/.test(node.type));
}

export function short(key: string): string {
  return key.length > MAX_KEY_CHARS ? sha256(key).slice(0, 20) : key;
}

function matters(node: Node): boolean {
  const isPlainParameters = /^parameters?$/.test(node.field ?? "") && !node.text.includes("=");
  const isPrelude = node.field === "initializer" && node.parent?.type === "if_statement";
  return !isNested(node) && !PUNCTUATION.test(node.type) && !isPlainParameters && !isPrelude;
}

/** The bindings that a name may have where it is used: the last, and back to one that surely ran. */
function valuesOf(name: Node, last: Binding): Binding[] {
  const all = bindingsOf(name);
  const earlier = all.slice(0, all.indexOf(last) + 1);
  const outer = ancestors(name);
  const sure = earlier.findLastIndex(({ site }) => outer.includes(ancestors(site).find(isBlock) ?? site));
  return sure < 0 ? [last] : earlier.slice(sure);
}

function byPosition(name: Node, parameter: Node): string {
  const fn = functionOf(parameter);
  if (!fn || parameter.type !== "identifier" || parameter.parent?.type === "pair_pattern") return name.text;
  return `$${ancestors(name).filter(isFunction).indexOf(fn)}.${parametersOf(fn).indexOf(parameter)}`;
}

/** What an imported name stands for, as `module.member`. */
function imported(name: string, { site, module = "" }: Binding, path: string): string {
  const declared = within(site).findLast((node) => isName(node) && node.text === name && !isMember(node.parent));
  const holder = declared?.parent;
  const isAlias = /^(import_specifier|aliased_import|pair_pattern|use_as_clause)$/.test(holder?.type ?? "");
  const member = (isAlias && field(holder, "name", "key", "path")?.text) || name;
  if (site.type === "use_declaration") return `${/\w+/.exec(parts(site).at(-1)?.text ?? "")}.${member}`;
  if (site.type === "import_from_statement") return `${module}.${member}`;
  if (languageOf(path) === "python" || site.type === "import_declaration") return member;

  const from = (module.startsWith(".") ? `/${posix.join(posix.dirname(path), module, ".")}` : module)
    .replace(/^node:|\.[cm]?[jt]sx?$/g, "")
    .replace(/\/index$/, "");
  const value = field(site, "value", "right");
  const loaded = value?.type === "await_expression" ? parts(value)[0] : value;
  const rest = loaded && !moduleLoadedBy(loaded) ? loaded.text.replace(/\w+\(["'][^"']*["']\)|\s/g, "") : "";
  return from + rest + (isAlias || declared?.type !== "identifier" ? `.${member}` : "");
}
