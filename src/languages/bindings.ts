// What a name refers to, within one file. Only functions count as scopes, which is close enough in every language.
import {
  ancestors,
  callArguments,
  descendants,
  dotted,
  enclosingFunction,
  field,
  isAssignment,
  isCall,
  isFunction,
  isImport,
  isIndex,
  isMember,
  isName,
  isString,
  type Node,
  namedChildren,
  oneOf,
} from "./nodes.ts";

export interface Binding {
  /** `part` is one piece of `value`: an item of a loop, a field of a pattern, or the step of a `+=`. */
  kind: "value" | "part" | "parameter" | "import" | "definition";
  site: Node;
  value?: Node;
  /** Which piece, for a part. */
  slot?: number;
  /** For an import. */
  module?: string;
}

type Scope = Map<string, Binding[]>;

const isDeclaration = oneOf(`variable_declarator short_var_declaration var_spec const_spec let_declaration
  const_item static_item named_expression`);
const isLoop = oneOf("for_in_statement for_statement for_in_clause range_clause for_expression enhanced_for_statement");
const isIncrement = oneOf("update_expression inc_statement dec_statement");
const isDefinition = oneOf("function_declaration function_definition function_item class_declaration class_definition");

const scopes = new WeakMap<Node, Scope>();

/** Every binding of the name in the nearest scope that has one. */
export function findBindings(name: Node): Binding[] {
  let root = name;
  while (root.parent) root = root.parent;
  if (!scopes.has(root)) bindAll(root);
  for (let scope = enclosingFunction(name); scope; scope = enclosingFunction(scope)) {
    const found = scopes.get(scope)?.get(name.text);
    if (found) return found;
  }
  return scopes.get(root)?.get(name.text) ?? [];
}

/** The binding that applies where the name is used. */
export function lookup(name: Node): Binding | undefined {
  if (!isName(name) || name.field === "attribute" || name.field === "name") return undefined;
  const all = findBindings(name);
  const before = all.findLast(({ site }) => site.end <= name.start);
  if (!enclosingFunction(name) || (before && enclosingFunction(before.site))) return before;
  // A function runs once its whole file has loaded.
  return all.findLast(({ site }) => !enclosingFunction(site)) ?? before;
}

export function requiredModule(node: Node): string | undefined {
  if (!isCall(node) || !/(^|\.)(require|import|__import__|import_module|getBuiltinModule)$/.test(dotted(node))) return;
  const [name] = callArguments(node);
  return name && isString(name) ? name.text.slice(1, -1) : "?";
}

/** A function's parameters, including Go's receiver and `self`. */
export function parameterNames(fn: Node): Node[] {
  const lists = fn.children.filter((child) => /^(parameters?|receiver)$/.test(child.field ?? ""));
  return lists.flatMap(namesIn);
}

function namesIn(pattern: Node): Node[] {
  const isNoName = (node: Node): boolean =>
    isMember(node) || isIndex(node) || (node !== pattern && /^(type|right)$/.test(node.field ?? ""));
  if (isNoName(pattern)) return [];
  return descendants(pattern, isNoName).filter((node) => (isName(node) || node.type === "self") && !isNoName(node));
}

function bindAll(root: Node): void {
  scopes.set(root, new Map());
  for (const node of descendants(root)) {
    if (isFunction(node)) scopes.set(node, new Map());
    for (const [name, binding] of bindingsMadeBy(node)) {
      const visible = [...(binding.kind === "parameter" ? [node] : []), ...ancestors(node)].flatMap(
        (outer) => scopes.get(outer) ?? [],
      );
      // Python's plain assignment declares; in other languages it assigns to an existing variable.
      const assignsOuter = isIncrement(node) || (isAssignment(node) && node.type !== "assignment");
      const scope = (assignsOuter && visible.find((outer) => outer.has(name))) || visible[0];
      if (!scope?.get(name)?.push(binding)) scope?.set(name, [binding]);
    }
  }
}

function bindingsMadeBy(site: Node): [string, Binding][] {
  if (site.children.length === 0) return [];
  const bind = (names: Node[], binding: Omit<Binding, "site">, at = site): [string, Binding][] =>
    names.map((name, slot) => [name.text, { ...binding, site: at, slot }]);
  if (isFunction(site) || isDefinition(site)) {
    const name = isDefinition(site) ? field(site, "name") : undefined;
    return [
      ...bind(name ? [name] : [], { kind: "definition" }),
      ...parameterNames(site).flatMap((parameter) => bind([parameter], { kind: "parameter" }, parameter)),
    ];
  }
  if (isImport(site)) {
    const from = field(site, "source", "module_name");
    const names = namedChildren(site).filter((part) => part !== from);
    return names.flatMap((part) => {
      const module = (from ?? field(part, "name") ?? part).text.replace(/["']/g, "");
      return bind(descendants(part).filter(isName), { kind: "import", module });
    });
  }
  if (isIncrement(site)) return bind(namedChildren(site).flatMap(namesIn), { kind: "part" });
  if (!isDeclaration(site) && !isAssignment(site) && !isLoop(site)) return [];
  const target = field(site, "name", "left", "pattern");
  const value = field(site, "value", "right");
  const names = target ? namesIn(target) : [];
  if (isLoop(site)) return bind(names, { kind: "part", value }, value);
  const module = value && descendants(value, isFunction).map(requiredModule).find(Boolean);
  if (module) return bind(names, { kind: "import", module });
  const isPlain = isDeclaration(site) || site.children.some((child) => child.type === "=");
  return bind(names, { kind: isPlain && isName(target) ? "value" : "part", value });
}
