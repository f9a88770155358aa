// What a name stands for, within one file. Functions are the only scopes, which is near enough in every language.
import {
  ancestors,
  argumentsOf,
  dotted,
  field,
  functionOf,
  isAssignment,
  isCall,
  isFunction,
  isImport,
  isIndex,
  isMember,
  isName,
  isString,
  type Node,
  oneOf,
  parts,
  rootOf,
  within,
} from "./tree.ts";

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

export const isDeclaration = oneOf(`variable_declarator short_var_declaration var_spec const_spec let_declaration
  const_item static_item named_expression`);
const isLoop = oneOf("for_in_statement for_statement for_in_clause range_clause for_expression enhanced_for_statement");
const isStep = oneOf("update_expression inc_statement dec_statement");
const isDefinition = oneOf("function_declaration function_definition function_item class_declaration class_definition");

const scopes = new WeakMap<Node, Scope>();

/** Every binding of the name in the nearest scope that has one. */
export function bindingsOf(name: Node): Binding[] {
  let root = name;
  while (root.parent) root = root.parent;
  if (!scopes.has(root)) bindAll(root);
  for (let scope = functionOf(name); scope; scope = functionOf(scope)) {
    const found = scopes.get(scope)?.get(name.text);
    if (found) return found;
  }
  return scopes.get(root)?.get(name.text) ?? [];
}

/** The binding in force where the name is used. */
export function lookup(name: Node): Binding | undefined {
  if (!isName(name) || name.field === "attribute" || name.field === "name") return undefined;
  const all = bindingsOf(name);
  const before = all.findLast(({ site }) => site.end <= name.start);
  if (!functionOf(name) || (before && functionOf(before.site))) return before;
  // A function runs once its whole file has loaded.
  return all.findLast(({ site }) => !functionOf(site)) ?? before;
}

/** The module from which the start of a chain comes, through any aliases. */
export function moduleOf(node: Node, hops = 5): string | undefined {
  const loaded = within(node).map(moduleLoadedBy).find(Boolean);
  const binding = lookup(rootOf(node));
  const alias = binding?.value && !isCall(binding.value) && hops > 0 ? moduleOf(binding.value, hops - 1) : undefined;
  return binding?.module ?? alias ?? loaded;
}

export function moduleLoadedBy(node: Node): string | undefined {
  if (!isCall(node) || !/(^|\.)(require|import|__import__|import_module|getBuiltinModule)$/.test(dotted(node))) return;
  const [name] = argumentsOf(node);
  return name && isString(name) ? name.text.slice(1, -1) : "?";
}

/** The names through which a function is given data, with Go's receiver and `self`. */
export function parametersOf(fn: Node): Node[] {
  const lists = fn.children.filter((child) => /^(parameters?|receiver)$/.test(child.field ?? ""));
  return lists.flatMap(namesIn);
}

function namesIn(pattern: Node): Node[] {
  const isNoName = (node: Node): boolean =>
    isMember(node) || isIndex(node) || (node !== pattern && /^(type|right)$/.test(node.field ?? ""));
  if (isNoName(pattern)) return [];
  return within(pattern, isNoName).filter((node) => (isName(node) || node.type === "self") && !isNoName(node));
}

function bindAll(root: Node): void {
  scopes.set(root, new Map());
  for (const node of within(root)) {
    if (isFunction(node)) scopes.set(node, new Map());
    for (const [name, binding] of bindingsMadeBy(node)) {
      const visible = [...(binding.kind === "parameter" ? [node] : []), ...ancestors(node)].flatMap(
        (outer) => scopes.get(outer) ?? [],
      );
      // Python's plain assignment declares; everywhere else it reaches the variable that is already there.
      const reaches = isStep(node) || (isAssignment(node) && node.type !== "assignment");
      const scope = (reaches && visible.find((outer) => outer.has(name))) || visible[0];
      if (!scope?.get(name)?.push(binding)) scope?.set(name, [binding]);
    }
  }
}

function bindingsMadeBy(site: Node): [string, Binding][] {
  if (site.children.length === 0) return [];
  const each = (names: Node[], binding: Omit<Binding, "site">, at = site): [string, Binding][] =>
    names.map((name, slot) => [name.text, { ...binding, site: at, slot }]);
  if (isFunction(site) || isDefinition(site)) {
    const name = isDefinition(site) ? field(site, "name") : undefined;
    return [
      ...each(name ? [name] : [], { kind: "definition" }),
      ...parametersOf(site).flatMap((parameter) => each([parameter], { kind: "parameter" }, parameter)),
    ];
  }
  if (isImport(site)) {
    const from = field(site, "source", "module_name");
    const names = parts(site).filter((part) => part !== from);
    return names.flatMap((part) =>
      each(within(part).filter(isName), {
        kind: "import",
        module: (from ?? field(part, "name") ?? part).text.replace(/["']/g, ""),
      }),
    );
  }
  if (isStep(site)) return each(parts(site).flatMap(namesIn), { kind: "part" });
  if (!isDeclaration(site) && !isAssignment(site) && !isLoop(site)) return [];
  const target = field(site, "name", "left", "pattern");
  const value = field(site, "value", "right");
  const names = target ? namesIn(target) : [];
  if (isLoop(site)) return each(names, { kind: "part", value }, value);
  const module = value && within(value, isFunction).map(moduleLoadedBy).find(Boolean);
  if (module) return each(names, { kind: "import", module });
  const isPlain = isDeclaration(site) || site.children.some((child) => child.type === "=");
  return each(names, { kind: isPlain && isName(target) ? "value" : "part", value });
}
