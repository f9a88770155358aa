// Describes values and calls as a JavaScript programmer would write them.
import path from "node:path";
import { types } from "node:util";
import type { Shape } from "../protocol.ts";
import { argumentsOf, type Call, isPlainObject, Reference, type Step } from "./calls.ts";

const MAX_NODES = 3000;
const MAX_DEPTH = 8;
/** How much of a generator is taken. */
const MAX_YIELDS = 50;

type Items = [string, Shape][];

/** `special` may describe an object in its own way. Iterators are consumed only if `drains`. */
export function shapeOf(root: unknown, drains = false, special?: (value: object) => Shape | undefined): Shape {
  let nodes = 0;
  const visit = (value: unknown, around: unknown[]): Shape => {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (Object(value) !== value) return String(value);
    const own = special?.(value as object);
    if (own) return own;
    if (typeof value === "function") return "[function]";
    if (around.includes(value)) return "[circular]";
    if (around.length > MAX_DEPTH || nodes > MAX_NODES) return "…";
    const inner = (item: unknown): Shape => {
      nodes++;
      return visit(item, [...around, value]);
    };
    const list = (open: string, items: unknown[], close: string): Shape => ({
      open,
      close,
      items: items.slice(0, MAX_NODES).map((item) => ["", inner(item)]),
    });
    const fields = (keys: string[]): Items =>
      keys.map((key) => [keyText(key), inner(Reflect.get(value as object, key))]);

    if (Array.isArray(value)) return list("[", Array.from(value.slice(0, MAX_NODES)), "]");
    if (types.isDate(value)) return `new Date(${JSON.stringify(value)})`;
    if (types.isRegExp(value)) return String(value);
    if (value instanceof Error) return `${value.name}(${JSON.stringify(value.message)})`;
    if (types.isMap(value)) return list("new Map([", [...value], "])");
    if (types.isSet(value)) return list("new Set([", [...value], "])");
    if (types.isTypedArray(value))
      return list(`${value.constructor.name}.from([`, [...value.subarray(0, MAX_NODES)], "])");
    if (value instanceof URL || value instanceof URLSearchParams) return `new ${value.constructor.name}("${value}")`;
    if (drains && isIterator(value)) return list("yields [", take(value), "]");
    const keys = Object.keys(value as object);
    if (isPlainObject(value) || !(value instanceof Object)) return { open: "{ ", close: " }", items: fields(keys) };
    // Private fields are left out: how an object keeps its state is not behaviour.
    const items = fields(keys.filter((key) => !/^[_$]/.test(key)));
    return { open: `${(value as object).constructor?.name ?? "Object"} { `, close: " }", items, isInstance: true };
  };
  return visit(root, []);
}

function keyText(key: string): string {
  return `${/^[\w$]+$/.test(key) ? key : JSON.stringify(key)}: `;
}

function isIterator(value: unknown): value is Iterable<unknown> {
  return Symbol.iterator in (value as object) && "next" in (value as object);
}

function take(iterator: Iterable<unknown>): unknown[] {
  const items: unknown[] = [];
  for (const item of iterator) if (items.push(item) >= MAX_YIELDS) break;
  return items;
}

/** The function or method that a step calls. A default export is named after its file. */
export function stepName({ target: { origin, keys } }: Step): string {
  const key = keys.at(-1);
  if (key !== undefined && !(key === "default" && typeof origin === "string")) return String(key);
  return typeof origin === "string" ? moduleName(origin) : stepName(origin);
}

/** The names that default exports gave themselves, by file. */
export const defaultNames = new Map<string, string>();

function moduleName(file: string): string {
  const { name, dir } = path.parse(file);
  return defaultNames.get(file) || (name === "index" ? path.parse(dir.replace(/\/(src|lib)$/, "")).name : name);
}

/** The call as one expression if it can be, as in `new Cart().add(2).total()`, and otherwise as statements. */
export function callText(call: Call): Shape[] {
  const expressions = new Map<Step, Shape[]>();
  const statements: Shape[] = [];
  const isStatement = (step: Step): boolean => step !== call.steps.at(-1) && !step.chains && !isUsed(step);
  const isUsed = (step: Step): boolean => call.steps.some((later) => later !== step && mentions(later, step));
  const mentions = (later: Step, step: Step): boolean => {
    let found = later.target.origin === step;
    shapeOf(argumentsOf(later, call), false, (value) => {
      found ||= value instanceof Reference && value.origin === step;
      return value instanceof Reference ? "…" : undefined;
    });
    return found;
  };
  const referenceText = ({ origin, keys }: Reference): Shape[] => {
    const names = keys.map(String);
    if (typeof origin === "string")
      return [
        (names[0] ?? "default") === "default" ? [moduleName(origin), ...names.slice(1)].join(".") : names.join("."),
      ];
    return [
      ...(expressions.get(origin) ?? ["…"]),
      ...names.map((name) => (/^\d+$/.test(name) ? `[${name}]` : `.${name}`)),
    ];
  };
  const argumentText = (value: object): Shape | undefined => {
    if (typeof value === "function") return sourceText(value);
    return value instanceof Reference
      ? { open: "", close: "", items: referenceText(value).map((part) => ["", part]) }
      : undefined;
  };

  for (const step of call.steps) {
    const items: Items = argumentsOf(step, call).map((arg) => ["", shapeOf(arg, false, argumentText)]);
    const [open, close] = step.kind === "set" ? [" = ", ""] : step.kind === "get" ? ["", ""] : ["(", ")"];
    const text = [...(step.kind === "new" ? ["new "] : []), ...referenceText(step.target), { open, close, items }];
    const { origin } = step.target;
    expressions.set(step, text);
    if (step.chains && typeof origin !== "string" && step.target.keys.length === 1) expressions.set(origin, text);
    else if (isStatement(step)) statements.push(...text, "; ");
    // An object that is used more than once needs a name.
    const users = call.steps.filter((later) => later.target.origin === step);
    if (users.some(isStatement) || users.filter(isUsed).length > 1) {
      const name = stepName(step)
        .replace(/^(create|make|new|get)(?=[A-Z])/, "")
        .replace(/^./, (first) => first.toLowerCase());
      statements.push(`${name} = `, ...text, "; ");
      expressions.set(step, [name]);
    }
  }
  return [...statements, ...(expressions.get(call.steps.at(-1) as Step) ?? [])];
}

function sourceText(callback: object): string {
  if (Object(callback).name === "fail") return "() => { throw … }";
  const text = Function.prototype.toString.call(callback).replace(/\s+/g, " ");
  return text.length <= 40 && !text.includes("[native code]") ? text : "() => …";
}
