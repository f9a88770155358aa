// Hands the tests proxies of the project's values, and notes each call made through one. The project sees no proxy.
import { types } from "node:util";
import { type Call, copy, dependencies, isPlainObject, Reference, type Step } from "./calls.ts";
import { effects } from "./guard.ts";

const MAX_STEPS = 20_000;
/** How many of the earlier calls on an object are replayed to rebuild it. */
const MAX_HISTORY = 24;

export class Recorder {
  /** In the order in which they began. */
  readonly steps: Step[] = [];
  /** The steps during which a changed function ran. */
  readonly reaching = new Set<Step>();
  /** Counts the runs of changed functions. */
  runs = 0;
  readonly #order = new Map<Step, number>();
  readonly #history = new Map<Step, Step[]>();
  readonly #proxies = new WeakMap<object, object>();
  readonly #originals = new WeakMap<object, object>();
  readonly #references = new WeakMap<object, Reference>();

  /** What a test is given in place of `value`. Plain data needs no proxy. */
  watch(value: unknown, reference: Reference): unknown {
    if (this.#originals.has(value as object) || !hasBehaviour(value, typeof reference.origin === "string" ? 3 : 1))
      return value;
    const known = this.#proxies.get(value);
    // A method is one function for all the instances of its class, so its proxy cannot be shared.
    if (known && (typeof value !== "function" || this.#references.get(known)?.origin === reference.origin))
      return known;
    const proxy = new Proxy(value, this.#handler(reference));
    this.#proxies.set(value, proxy);
    this.#originals.set(proxy, value);
    this.#references.set(proxy, reference).set(value, reference);
    return proxy;
  }

  /** Notes a call that the project made to one of its own exports. */
  noteInner(target: Reference, args: unknown[]): void {
    const step = this.#begin("call", target, args);
    this.reaching.add(step);
  }

  /** `last`, after the steps that made its objects and the earlier calls on those. */
  callFor(last: Step): Call {
    const position = (step: Step): number => this.#order.get(step) ?? 0;
    const needed = new Set([last]);
    for (const step of needed) {
      for (const origin of dependencies(step)) {
        const history = (this.#history.get(origin) ?? []).filter((earlier) => position(earlier) < position(last));
        needed.add(origin);
        if (needed.size < 2 * MAX_HISTORY) for (const earlier of history.slice(-MAX_HISTORY)) needed.add(earlier);
      }
    }
    return { steps: [...needed].sort((a, b) => position(a) - position(b)) };
  }

  #handler(reference: Reference): ProxyHandler<object> {
    const unwrap = (value: unknown): unknown => this.#unwrap(value, 3);
    return {
      get: (target, key) => {
        const runs = this.runs;
        const value = Reflect.get(target, key);
        if (this.runs > runs) this.reaching.add(this.#begin("get", reference.child(key), []));
        const property = Object.getOwnPropertyDescriptor(target, key);
        // A proxy must report a frozen property as it is.
        const isFrozen = property?.writable === false && !property.configurable;
        // `map`, `call` and the like work on the proxy itself, and are no calls to the project.
        const isBuiltIn =
          !property && key in (Array.isArray(target) ? [] : typeof target === "function" ? Function.prototype : {});
        return isFrozen || isBuiltIn || key === "prototype" ? value : this.watch(value, reference.child(key));
      },
      set: (target, key, value) => {
        return (
          this.#record("set", reference.child(key), [value], () => Reflect.set(target, key, unwrap(value))) !== false
        );
      },
      apply: (target, self, args) => {
        const call = (): unknown => Reflect.apply(target as () => unknown, unwrap(self), args.map(unwrap));
        return this.#record("call", reference, args, call, unwrap(self));
      },
      construct: (target, args, newTarget) => {
        const create = (): object =>
          Reflect.construct(target as () => unknown, args.map(unwrap), unwrap(newTarget) as () => unknown);
        return unwrap(newTarget) === target ? (this.#record("new", reference, args, create) as object) : create();
      },
    };
  }

  #record(kind: Step["kind"], target: Reference, args: unknown[], run: () => unknown, self?: unknown): unknown {
    const step = this.#begin(kind, target, args);
    const runs = this.runs;
    const { io } = effects;
    try {
      const result = run();
      step.chains = result === self && result !== undefined;
      if (typeof target.origin !== "string" && effects.io === io) {
        const history = this.#history.get(target.origin) ?? [];
        this.#history.set(target.origin, history);
        history.push(step);
      }
      const watch = (value: unknown): unknown => this.watch(value, new Reference(step));
      return types.isPromise(result) ? result.then(watch) : watch(result);
    } finally {
      if (this.runs > runs) this.reaching.add(step);
    }
  }

  #begin(kind: Step["kind"], target: Reference, args: unknown[]): Step {
    const step = { kind, target, args: copy(args, (value) => this.#references.get(value)) as unknown[] };
    if (this.steps.length < MAX_STEPS) this.#order.set(step, this.steps.push(step));
    return step;
  }

  /** Takes the proxies out of an argument, in place, so that the test still holds what the project is given. */
  #unwrap(value: unknown, depth: number): unknown {
    const original = this.#originals.get(value as object);
    if (original) return original;
    if (depth > 0 && (Array.isArray(value) || isPlainObject(value))) {
      for (const [key, property] of Object.entries(Object.getOwnPropertyDescriptors(value))) {
        const inner = this.#unwrap(property.value, depth - 1);
        if (!Object.is(inner, property.value)) Reflect.set(value, key, inner);
      }
    }
    return value;
  }
}

/** Whether a value is, or holds, a function or an instance of a class that is not built in. */
function hasBehaviour(value: unknown, depth: number): value is object {
  if (typeof value === "function") return true;
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value) || isPlainObject(value)) {
    const properties = depth > 0 ? Object.values(Object.getOwnPropertyDescriptors(value)).slice(0, 200) : [];
    return properties.some((property) => property.get || hasBehaviour(property.value, depth - 1));
  }
  const type = Object.getPrototypeOf(value).constructor;
  return typeof type === "function" && Reflect.get(globalThis, type.name) !== type && !types.isNativeError(value);
}
