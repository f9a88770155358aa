// Runs the bodies of test files for the calls that they make. It stands in for any test framework, and asserts nothing.
import { effects, limited } from "./guard.ts";

/** The modules that get the stand-in. */
export const FRAMEWORKS =
  /^(node:test|(node:)?assert(\/strict)?|bun:test|vitest|@jest\/globals|mocha|chai.*|ava|tape?|uvu.*|should|expect(\.js|-type)?|power-assert|sinon|tsd)$/;
const GLOBALS =
  "describe context suite it test specify before beforeAll beforeEach after afterAll afterEach expect expectTypeOf assert jest vi";
const TEST_MILLISECONDS = 1500;

type Body = (...args: unknown[]) => unknown;

export interface TestCase {
  name: string;
  body: Body;
  /** Where it begins in its file. */
  line: number;
  /** The hooks of each group around it, outermost first. */
  groups: Hooks[];
}

interface Hooks {
  once: Body[];
  each: Body[];
}

let groups: Hooks[] = [];
let found: TestCase[] = [];
let currentFile = "";

/** Takes any use. Like `expect(fn)` and `assert.throws(fn)`, it calls a function that a test wrote for it. */
const anything: Body = new Proxy(class {} as unknown as Body, {
  get: (_, key) => member(key, anything),
  set: () => true,
  construct: () => anything,
  apply(_, _self, [first]) {
    if (first instanceof Promise) first.catch(() => {});
    try {
      if (typeof first === "function" && first.length === 0) first();
    } catch {}
    return anything;
  },
});

const test = withModifiers((name, body) => {
  const line = Number(new Error().stack?.split(`${currentFile}:`)[1]?.split(":")[0]);
  found.push({ name, body, line, groups: [...groups] });
});
const describe = withModifiers((_, body) => {
  groups.push({ once: [], each: [] });
  try {
    body.call(anything, anything);
  } catch {}
  groups.pop();
});
const hook = (kind: keyof Hooks) => (body: Body) => groups.at(-1)?.[kind].push(body);
const ignore = (): unknown => anything;
const mock = (body: Body = () => {}): Body => Object.setPrototypeOf(body.bind(undefined), mockMembers);
const mockMembers = new Proxy(Function.prototype, {
  get: (target, key, self) =>
    key in target
      ? Reflect.get(target, key)
      : key === "mock"
        ? anything
        : /^mock/.test(String(key))
          ? () => self
          : undefined,
});

const framework: Record<string | symbol, unknown> = {
  ...{ describe, context: describe, suite: describe, test, it: test, specify: test },
  ...{ before: hook("once"), beforeAll: hook("once"), beforeEach: hook("each") },
  ...{ after: ignore, afterAll: ignore, afterEach: ignore, fn: mock, spy: mock },
};

/** A property of a stand-in. It is no promise, and can be called and printed like any function. */
function member(key: string | symbol, otherwise: unknown): unknown {
  if (key === "then") return undefined;
  if (key === Symbol.toPrimitive) return () => "";
  return key === "call" || key === "apply" ? Function.prototype[key] : (framework[key] ?? otherwise);
}

/** Makes `test` or `describe`, with `.each`, `.skip`, `.only` and the like. */
function withModifiers(declare: (name: string, body: Body) => void): Body {
  const plain = (name: unknown, ...rest: unknown[]): unknown => {
    const body = [name, ...rest].findLast((arg) => typeof arg === "function");
    if (body) declare(String(name), body as Body);
    return declared;
  };
  const each =
    (rows: unknown[], spreads = true) =>
    (name: string, body: Body) => {
      for (const row of rows) declare(name, () => (spreads && Array.isArray(row) ? body(...row) : body(row, anything)));
    };
  const modifiers: Record<string | symbol, unknown> = {
    each,
    for: (rows: unknown[]) => each(rows, false),
    skip: ignore,
    todo: ignore,
  };
  const declared: Body = new Proxy(plain, {
    get: (_, key) => modifiers[key] ?? member(key, declared),
  });
  return declared;
}

/** What a test file gets for importing one of the FRAMEWORKS. In some, the module itself is the `test` function. */
export function standIn(specifier: string): unknown {
  const main = /^(node:test|ava|tape?)$/.test(specifier) ? test : anything;
  return new Proxy(main, { get: (_, key) => (key === "default" ? main : Reflect.get(anything, key)) });
}

export function installGlobals(): void {
  for (const name of GLOBALS.split(" ")) Reflect.set(globalThis, name, framework[name] ?? anything);
}

/** The tests that `load` declares. A file that fails half way still gives the tests before that point. */
export async function collect(file: string, load: () => unknown, milliseconds: number): Promise<TestCase[]> {
  currentFile = file;
  groups = [{ once: [], each: [] }];
  found = [];
  await limited(milliseconds, load).catch(() => {});
  return found;
}

/** Runs one test after its hooks, and then the tests that it declares. */
export async function runTest({ body, groups: around }: TestCase): Promise<void> {
  found = [];
  effects.reset();
  const hooks = around.flatMap(({ once, each }) => [...once.splice(0), ...each]);
  const state = Object.assign(mochaState, { timeout: ignore, slow: ignore, skip: ignore });
  const run = (job: Body): Promise<unknown> =>
    limited(TEST_MILLISECONDS, () => job.call(state, anything)).catch(() => {});
  for (const job of [...hooks, body]) await run(job);
  for (const inner of found) await run(inner.body);
}

/** Mocha's hooks and tests share values through `this`. */
const mochaState = {};
