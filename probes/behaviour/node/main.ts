// The behaviour probe for JavaScript and TypeScript: `node probe.cjs <request> <findings>`, in the project's root.
import fs from "node:fs";
import path from "node:path";
import type { CallOutcome, Example, Finding, ProbedFunction, ProbeRequest } from "../protocol.ts";
import { type Call, Reference, type Step } from "./calls.ts";
import { Comparison, type Seed } from "./compare.ts";
import { clock, effects, installGuards, limited, runJob } from "./guard.ts";
import { Recorder } from "./recorder.ts";
import { CALL_MILLISECONDS, LOAD_MILLISECONDS, observe } from "./replay.ts";
import { defaultNames, stepName } from "./shape.ts";
import { collect, FRAMEWORKS, installGlobals, runTest, standIn } from "./tests.ts";
import { Version } from "./version.ts";

const MAX_INNER_CALLS = 40;
/** Of the calls that were not seen to run a changed function. A generator, say, runs only later. */
const MAX_OTHER_SEEDS = 300;

const [requestFile = "", findingsFile = ""] = process.argv.splice(2);
const request: ProbeRequest = JSON.parse(fs.readFileSync(requestFile, "utf8"));
const output = fs.openSync(findingsFile, "a");
const { writeSync } = fs;
const { exit } = process;
const report = (finding: Finding): void => void writeSync(output, `${JSON.stringify(finding)}\n`);

const recorder = new Recorder();
const testPaths = new Set(request.testPaths.map((file) => path.resolve(file)));
const oldTexts = new Map(request.files.map((file) => [path.resolve(file.path), file.before]));
const newTexts = new Map(
  request.files.map((file) => [path.resolve(file.path), file.after && withMarkers(file.path, file.after)]),
);
const before = new Version(oldTexts);
const after = new Version(newTexts);
// The tests get a copy of their own, so that whatever they leave behind is in neither of the two that are compared.
const recorded = new Version(newTexts, ({ from, specifier, file }, load) => {
  if (!testPaths.has(from)) return load();
  if (file) return testPaths.has(file) ? load() : watched(file);
  try {
    return FRAMEWORKS.test(specifier) ? standIn(specifier) : load();
  } catch {
    // A helper that works only under its own runner.
    return standIn(specifier);
  }
});
const references = new Map<number, Reference>();
const innerCalls = new Map<number, number>();
let isRecording = true;

/** Makes each changed function call `__pawlReached` first. Every line keeps its number. */
function withMarkers(file: string, text: string): string {
  const insertions = request.functions.flatMap((one, id): [number, string][] => {
    if (one.path !== file || !one.changed) return [];
    const [start, end] = one.body;
    const marker = `__pawlReached(${id}${one.parameters.every(Boolean) ? `, [${one.parameters}]` : ""})`;
    return text[start] === "{"
      ? [[start + 1, `${marker};`]]
      : [
          [start, `(${marker}, `],
          [end, ")"],
        ];
  });
  return insertions
    .sort(([a], [b]) => b - a)
    .reduce((marked, [at, code]) => marked.slice(0, at) + code + marked.slice(at), text);
}

Reflect.set(globalThis, "__pawlReached", (id: number, args?: unknown[]) => {
  effects.reached.add(id);
  recorder.runs++;
  const target = isRecording && args && !request.functions[id]?.parent && references.get(id);
  const count = innerCalls.get(id) ?? 0;
  if (!target || count >= MAX_INNER_CALLS) return;
  innerCalls.set(id, count + 1);
  recorder.noteInner(target, args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1));
});

function watched(file: string): unknown {
  const exports = recorded.load(file);
  const main = typeof exports === "function" ? exports : Object(exports).default;
  if (typeof main === "function" && !/^(default|exports)$/.test(main.name)) defaultNames.set(file, main.name);
  return recorder.watch(exports, new Reference(file));
}

/** The file's exports by name, with its default export under the name that it gives itself. */
function scopeOf(file: string, exports: unknown): Record<string, unknown> {
  const main = typeof exports === "function" ? exports : Object(exports).default;
  return { ...Object(exports), [defaultNames.get(file) ?? "default"]: main };
}

/** Where another file would find a function, or its class. */
function locate({ path: file, name, parent }: ProbedFunction): Reference | undefined {
  const root = new Reference(path.resolve(file));
  const exports = Object(recorded.load(path.resolve(file)));
  const owner = parent && !/^(module|exports)$/.test(parent) ? parent : name;
  if (owner in exports && owner !== "name") return root.child(owner);
  if (defaultNames.get(path.resolve(file)) === owner)
    return typeof exports === "function" ? root : root.child("default");
  if (name in exports) return root.child(name);
  return undefined;
}

async function loadChangedFiles(): Promise<void> {
  for (const { path: file } of request.files.filter((file) => file.after !== null)) {
    await limited(LOAD_MILLISECONDS, () => {
      watched(path.resolve(file));
      for (const [id, one] of request.functions.entries()) {
        const reference = one.path === file && one.isPublic && locate(one);
        if (reference) references.set(id, reference);
      }
      for (const version of [before, after]) if (version.has(path.resolve(file))) version.load(path.resolve(file));
    }).catch(() => report({ type: "unloadable", path: file }));
  }
}

/** Runs the tests that the change wrote, then those that name a changed function, and a few more. */
async function runTests(): Promise<void> {
  const started = clock();
  const unreached = new Set(request.functions.flatMap(({ changed }, id) => (changed ? [id] : [])));
  const hasUsed = (share: number): boolean => clock() - started > share * request.milliseconds;
  const names = request.functions.map(({ name }) => name);
  for (const file of request.tests) {
    const isOver = (): boolean => hasUsed(unreached.size > 0 || file in request.testLines ? 0.6 : 0.2);
    if (isOver()) return;
    const tests = await collect(path.resolve(file), () => void recorded.load(path.resolve(file)), LOAD_MILLISECONDS);
    const naming = tests.filter(({ body }) => names.some((name) => String(body).includes(name)));
    const written = (request.testLines[file] ?? []).flatMap(
      (added) => tests.findLast(({ line }) => line <= added) ?? [],
    );
    for (const test of new Set([...written, ...naming, ...tests])) {
      if (isOver()) return;
      await runTest(test);
      for (const id of effects.reached) unreached.delete(id);
      if (effects.reached.size > 0)
        report({ type: "test", name: test.name, isEdited: written.includes(test), reached: [...effects.reached] });
    }
  }
}

function evaluate(code: string, scope: object): unknown {
  return new Function("scope", `with (scope) return (${code}\n)`)(scope);
}

async function checkExample({ path: file, call, expected, source }: Example): Promise<void> {
  const absolute = path.resolve(file);
  const run = (code: string, scope: object): Promise<CallOutcome> =>
    runJob(
      CALL_MILLISECONDS,
      observe(() => evaluate(code, scope)),
    );
  await run(call, scopeOf(absolute, watched(absolute)));
  if (expected === undefined) return;
  const wanted = await run(expected, {});
  const outcomeIn = (version: Version): Promise<CallOutcome> => {
    const scope = version.has(absolute) ? scopeOf(absolute, version.load(absolute)) : {};
    effects.reset();
    return run(call, scope);
  };
  const outcomes = { before: await outcomeIn(before), after: await outcomeIn(after) };
  // The order of keys does not matter.
  const text = ({ value }: CallOutcome): string =>
    JSON.stringify(value, (key, items) => (key === "items" && items[0]?.[0] ? items.toSorted() : items));
  const isSteady = !effects.io && !effects.random && text(await outcomeIn(after)) === text(outcomes.after);
  if (wanted.threw || !isSteady) return;
  const [passedBefore, passes] = [text(outcomes.before) === text(wanted), text(outcomes.after) === text(wanted)];
  report({ type: "example", call, expected, source, reached: [...effects.reached], ...outcomes, passedBefore, passes });
}

/** Calls with made-up arguments. A method is called on an object that a test built, or else on a new one. */
function guesses(compared: Call[]): Seed[] {
  const perFunction = [...references].map(([id, reference]) => {
    const { name, parent, guesses, constructorGuesses } = request.functions[id] as ProbedFunction;
    const owner = reference.keys.reduce((value, key) => Object(value)[key], recorded.load(reference.origin as string));
    const isMethod = parent !== undefined && name in Object(Object(owner).prototype);
    const built = compared.find(({ steps }) => steps.some((step) => step.kind === "new" && stepName(step) === parent));
    return guesses.map((args, index): Step[] => {
      if (name === "constructor") return [{ kind: "new", target: reference, args }];
      if (!isMethod)
        return [{ kind: "call", target: parent && name in Object(owner) ? reference.child(name) : reference, args }];
      const fresh: Step = { kind: "new", target: reference, args: constructorGuesses[index] ?? [] };
      const setUp = built && index % 2 === 0 ? built.steps : [fresh];
      const object = setUp.find((step) => step.kind === "new" && stepName(step) === parent) ?? fresh;
      return [...setUp, { kind: "call", target: new Reference(object, [name]), args }];
    });
  });
  return perFunction.flat().map((steps) => ({ steps, origin: "guess", edge: "guessed" }));
}

function* seeds(firstExample: number): Iterable<Seed> {
  const others = recorder.steps.filter((step) => !recorder.reaching.has(step));
  const fromExamples = new Set(recorder.steps.slice(firstExample));
  // A call on an object may show what an earlier, changed call did to it.
  const isAfterChange = (step: Step): boolean => recorder.callFor(step).steps.some((one) => recorder.reaching.has(one));
  const later = others.slice(0, 10 * MAX_OTHER_SEEDS).filter(isAfterChange);
  for (const step of new Set([...recorder.reaching, ...later, ...others.slice(0, MAX_OTHER_SEEDS)])) {
    yield { ...recorder.callFor(step), origin: fromExamples.has(step) ? "example" : "test" };
  }
}

async function main(): Promise<void> {
  installGuards();
  installGlobals();
  await loadChangedFiles();
  await runTests();
  const firstExample = recorder.steps.length;
  for (const example of request.examples) await checkExample(example).catch(() => {});
  isRecording = false;
  await new Comparison([before, after], request, report).run(seeds(firstExample), guesses);
}

// The project's timers and handles must not keep the process alive.
main().then(
  () => exit(0),
  (error) => {
    writeSync(2, `${error?.stack}\n`);
    exit(1);
  },
);
