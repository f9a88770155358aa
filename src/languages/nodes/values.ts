// Values that are known without running anything.
import { bindingsOf, isDeclaration, lookup } from "./names.ts";
import {
  ancestors,
  argumentsOf,
  chain,
  field,
  functionOf,
  isBlock,
  isCall,
  isCollection,
  isFunction,
  isMember,
  isName,
  isPair,
  isReturn,
  isString,
  type Node,
  oneOf,
  parts,
  rootOf,
  within,
} from "./tree.ts";

export type Atom = string | number | boolean;

const isNumber = oneOf(`number integer float int_literal float_literal integer_literal decimal_integer_literal
  hex_integer_literal decimal_floating_point_literal`);
const isCharacter = oneOf("char_literal rune_literal character_literal");
const isArithmetic = oneOf("binary_expression binary_operator");
const isPrefixed = oneOf("unary_expression unary_operator reference_expression not_operator negative_literal");
const isHolder = oneOf("composite_literal struct_expression array_creation_expression");
const isSequence = oneOf("expression_list concatenated_string");
const CONVERSION =
  /^(Number|String|BigInt|parseInt|parseFloat|u?int\d*|float\d*|str|string|Decimal|list|tuple|set|Set|Map|Some|Ok|from|of|asList|valueOf|resolve|freeze|to_string|to_owned|to_vec|into|toString|format!)$/;
const KEYWORD = /^\W?(true|false|yes|no|on|off|null|nil|none|undefined|nan|infinity)\W?$/i;
const OPERATORS: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "**": (a, b) => a ** b,
  "^": (a, b) => a ^ b,
  "|": (a, b) => a | b,
  "<<": (a, b) => a << b,
};

const known = new WeakMap<Node, Atom[] | undefined>();
/** For the root of each file, the constants that other files lend it. */
const lent = new WeakMap<Node, Map<string, Node>>();

/** Lets each of these files see the others' constants, by name alone. Call it before asking for any value. */
export function shareConstants(roots: readonly Node[]): void {
  const declared = roots.flatMap((root) =>
    within(root, isFunction).flatMap((node): [string, Node][] => {
      const [name, value] = [field(node, "name", "left"), field(node, "value", "right")];
      const binds = name && isName(name) && value && (isDeclaration(node) || node.type === "assignment");
      return binds && !isFunction(value) ? [[name.text, value]] : [];
    }),
  );
  const values = new Map(declared);
  for (const root of roots) lent.set(root, values);
}

/** The scalars that make up a constant, in order and without keys. Null and the empty list have none. */
export function constant(node: Node | undefined): Atom[] | undefined {
  if (!node) return undefined;
  // Marked first, so that a name defined by itself ends the search.
  if (!known.has(node)) known.set(node, undefined).set(node, evaluate(node));
  return known.get(node);
}

/** The same for equal constants, however they are spelled. */
export function signature(atoms: readonly Atom[]): string {
  return atoms.join("\0");
}

/** A value that code has every reason to mention: a boundary, a flag, a separator. */
export function isTrivial(atom: Atom): boolean {
  if (typeof atom === "string") return atom.length < 2 || KEYWORD.test(atom) || !/[\p{L}\d]/u.test(atom);
  return typeof atom === "boolean" || (Number.isInteger(atom) && Math.abs(atom) <= 2);
}

/** A number that no one would choose as a limit, a price, a size or a status. */
export function isArbitrary(atom: Atom | undefined): boolean {
  if (typeof atom !== "number" || Math.abs(atom) <= 31 || !Number.isInteger(atom)) return false;
  const isBinary = [0, 1].some((gap) => Math.log2(Math.abs(atom) + gap) % 1 === 0);
  return (
    atom % 5 !== 0 && atom % 50 !== 49 && !isBinary && !/^(20[1-6]|30[1-8]|4[0-2]\d|50[1-4]|59|366)$/.test(String(atom))
  );
}

/** The outermost constants in an expression. */
export function constantsIn(node: Node | undefined): Node[] {
  if (constant(node)) return node ? [node] : [];
  return parts(node).flatMap(constantsIn);
}

export function numbersIn(text: string): number[] {
  return (text.match(/-?\d+(\.\d+)?/g) ?? []).map(Number);
}

function evaluate(node: Node): Atom[] | undefined {
  const { text } = node;
  if (isNumber(node)) return [Number(text.replace(/_|[iu](\d+|size)$|(?<!^0x.*)(f\d*|d)$|[nl]$/gi, ""))];
  if (isString(node) || isCharacter(node)) {
    if (node.children.some((child) => /substitution|interpolation/.test(child.type))) return undefined;
    return [text.replace(/^[a-z]*#*("""|'''|["'`])(.*)\1#*$/is, "$2").replace(/\\(?=["'])/g, "")];
  }
  if (/^([Tt]rue|[Ff]alse)$/.test(text)) return [/^t/i.test(text)];
  if (/^(null|undefined|None|nil)$/.test(text)) return [];
  if (isName(node)) return valueOfName(node);
  if (isMember(node) || node.type === "scoped_identifier") return valueOfMember(node);
  if (isCollection(node) || isSequence(node)) return joined(parts(node));
  if (isPair(node) || node.type === "keyword_argument") return constant(parts(node).at(-1));
  if (isHolder(node)) return constant(parts(node).at(-1));
  if (/^(as|type_cast)_expression$/.test(node.type)) return constant(parts(node)[0]);
  if (isCall(node)) return converted(node) ?? returned(node);
  if (isPrefixed(node)) {
    const value = constant(parts(node).at(-1));
    if (/^(!|not)/.test(text)) return value && [!value[0]];
    return text.startsWith("-") ? value?.map((atom) => -atom) : value;
  }
  return isArithmetic(node) ? computed(node) : undefined;
}

function joined(nodes: Node[]): Atom[] | undefined {
  const values = nodes.map(constant);
  return values.includes(undefined) ? undefined : values.flatMap((value) => value ?? []);
}

function converted(call: Node): Atom[] | undefined {
  if (!CONVERSION.test(chain(call).at(-1) ?? "")) return undefined;
  const callee = field(call, "function");
  const given = argumentsOf(call);
  const value = given.length === 0 && isMember(callee) ? constant(parts(callee)[0]) : joined(given);
  return /^(Number|parse|int|float)/.test(call.text) ? value?.slice(0, 1).map((atom) => inBase(atom, value[1])) : value;
}

/** The value of a call of a function in the same file that only returns a constant. */
function returned(call: Node): Atom[] | undefined {
  const binding = argumentsOf(call).length === 0 ? lookup(parts(call)[0] ?? call) : undefined;
  const body = field(binding?.value ?? binding?.site, "body");
  const [only, more] = isBlock(body) ? parts(body) : [body];
  return more ? undefined : constant(isReturn(only) ? parts(only)[0] : only);
}

function inBase(atom: Atom, base: Atom | undefined): number {
  return base === undefined ? Number(atom) : Number.parseInt(String(atom), Number(base));
}

function computed(node: Node): Atom[] | undefined {
  const [left, right] = [constant(field(node, "left")), constant(field(node, "right"))];
  const operator = field(node, "operator")?.text ?? "";
  if (left?.length !== 1 || right?.length !== 1) return undefined;
  const [a, b] = [left[0], right[0]];
  if (/^===?$/.test(operator)) return [a === b];
  if (typeof a !== "number" || typeof b !== "number") return operator === "+" ? [`${a}${b}`] : undefined;
  const result = OPERATORS[operator]?.(a, b);
  return result === undefined ? undefined : [result];
}

/** A name is constant if its last binding is, and surely ran, and nothing can have filled it since. */
function valueOfName(name: Node): Atom[] | undefined {
  const binding = lookup(name);
  const isUse = functionOf(name) !== undefined && !/^(name|attribute|field|key)$/.test(name.field ?? "");
  if (isUse && (binding?.kind === "import" || bindingsOf(name).length === 0)) return borrowed(name.text, name);
  if (binding?.kind !== "value" || binding !== bindingsOf(name).at(-1)) return undefined;
  const block = ancestors(binding.site).find(isBlock);
  const value = block && ancestors(name).includes(block) ? constant(binding.value) : undefined;
  if (!value || !within(binding.value).some(isCollection)) return value;
  if (value.length === 0) return undefined;
  const mentions = within(functionOf(binding.site)).filter((node) => isName(node) && node.text === name.text);
  return mentions.length <= 2 ? value : undefined;
}

/** A field of an object that is written out and never changed, or a constant of another file. */
function valueOfMember(member: Node): Atom[] | undefined {
  const [holder, key] = parts(member);
  if (!holder || !key || rootOf(member) !== holder || /^(self|this|cls)$/.test(holder.text)) return undefined;
  const binding = lookup(holder);
  if (binding?.value?.type !== "object") return !binding || binding.module ? borrowed(key.text, member) : undefined;
  const pair = parts(binding.value).find((part) => field(part, "key")?.text === key.text);
  const isShared = !functionOf(binding.site) && writesOf(key.text, fileOf(member)) === 0;
  return isShared ? distinct(field(pair, "value")) : undefined;
}

function borrowed(name: string, use: Node): Atom[] | undefined {
  const value = lent.get(fileOf(use))?.get(name);
  const atoms = distinct(value);
  return value && atoms && writesOf(name, fileOf(value)) <= 1 ? atoms : undefined;
}

function fileOf(node: Node): Node {
  return ancestors(node).at(-1) ?? node;
}

/** Counters and flags start from trivial values, and may change where no rule looks. */
function distinct(node: Node | undefined): Atom[] | undefined {
  const value = constant(node);
  return value?.every(isTrivial) ? undefined : value;
}

function writesOf(name: string, root: Node): number {
  return root.text.split(name).filter((rest, at) => at > 0 && /^ ?(\+\+|--|[-+*/|]?=(?!=))/.test(rest)).length;
}
