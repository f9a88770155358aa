// A call as data that any version of the project can run: the steps that build its objects, and then the call itself.
import { types } from "node:util";

/** A value that the project made: a module's exports or a step's result, or a property of one. */
export class Reference {
  constructor(
    /** A module's absolute path, or a step. */
    readonly origin: string | Step,
    readonly keys: PropertyKey[] = [],
  ) {}

  child(key: PropertyKey): Reference {
    return new Reference(this.origin, [...this.keys, key]);
  }
}

export interface Step {
  kind: "call" | "new" | "get" | "set";
  target: Reference;
  /** Plain data, references, and the tests' own functions and objects. */
  args: unknown[];
  /** Whether it returned the object that it was called on. */
  chains?: boolean;
}

export interface Call {
  /** The last one is observed. */
  steps: Step[];
  /** Arguments to use in place of a step's own. */
  varied?: ReadonlyMap<Step, unknown[]>;
}

export function argumentsOf(step: Step, { varied }: Call): unknown[] {
  return varied?.get(step) ?? step.args;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** A deep copy of plain data. `replace` is asked first about every object and function, and may decline with undefined. */
export function copy(value: unknown, replace: (value: object) => unknown, seen = new Map<unknown, unknown>()): unknown {
  if (Object(value) !== value) return value;
  const known = seen.get(value) ?? replace(value as object);
  if (known !== undefined) return known;
  const inner = (item: unknown): unknown => copy(item, replace, seen);
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (types.isDate(value) || types.isRegExp(value) || types.isTypedArray(value)) return structuredClone(value);
  if (value instanceof URL) return new URL(value);
  if (types.isMap(value)) return new Map([...value].map(([key, item]) => [inner(key), inner(item)]));
  if (types.isSet(value)) return new Set([...value].map(inner));
  if (!Array.isArray(value) && !isPlainObject(value)) return value;
  const result = Array.isArray(value) ? new Array(value.length) : Object.create(Object.getPrototypeOf(value));
  seen.set(value, result);
  for (const key of Reflect.ownKeys(value)) {
    const property = Object.getOwnPropertyDescriptor(value, key) ?? {};
    Object.defineProperty(result, key, "value" in property ? { ...property, value: inner(property.value) } : property);
  }
  return result;
}

/** The earlier steps whose results `step` uses. */
export function dependencies(step: Step): Step[] {
  const origins = [step.target.origin];
  copy(step.args, (value) => (value instanceof Reference ? origins.push(value.origin) : undefined));
  return origins.filter((origin) => typeof origin !== "string");
}
