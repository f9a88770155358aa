// Runs one call on versions of the project, and says what came of it.
import type { CallOutcome, Shape } from "../protocol.ts";
import { argumentsOf, type Call, copy, Reference, type Step } from "./calls.ts";
import { effects, type Job, limited, runJob, TooSlow } from "./guard.ts";
import { shapeOf } from "./shape.ts";
import { runningText, type Version } from "./version.ts";

export const CALL_MILLISECONDS = 500;
export const LOAD_MILLISECONDS = 10_000;

/** Why a call has no outcome. It is "absent" if the version lacks the function, and "broken" if an earlier step threw. */
export type NoOutcome = "absent" | "broken" | "io" | "unsteady" | "slow";

class Absent extends Error {}

/** The call's outcome in each version, in order. */
export async function replay(call: Call, versions: Version[]): Promise<(CallOutcome | NoOutcome)[]> {
  const outcomes: (CallOutcome | NoOutcome)[] = [];
  function* inEach(): Job<void> {
    for (const version of versions) {
      effects.reset();
      let outcome: CallOutcome | NoOutcome;
      try {
        outcome = yield* runSteps(call, version);
      } catch (error) {
        outcome = error instanceof Absent ? "absent" : "broken";
      }
      outcomes.push(effects.io ? "io" : effects.random ? "unsteady" : outcome);
    }
  }
  try {
    for (const version of versions) {
      for (const { origin } of call.steps.map(({ target }) => target)) {
        const isNeeded = typeof origin === "string" && !version.isLoaded(origin) && version.has(origin);
        if (isNeeded) await limited(LOAD_MILLISECONDS, () => void version.load(origin));
      }
    }
    await runJob(CALL_MILLISECONDS, inEach());
    return outcomes;
  } catch (error) {
    return versions.map(() => (error instanceof TooSlow ? "slow" : "broken"));
  }
}

function* runSteps(call: Call, version: Version): Job<CallOutcome> {
  const results = new Map<Step, unknown>();
  const made = new Set<unknown>();
  const resolve = ({ origin, keys }: Reference): unknown => {
    if (typeof origin === "string" && !version.has(origin)) throw new Absent();
    const root = typeof origin === "string" ? version.load(origin) : results.get(origin);
    const value = keys.reduce((owner, key) => Object(owner)[key], root);
    if (value === undefined) throw new Absent();
    made.add(value);
    return value;
  };
  // The project's own objects are there to be changed, so only plain arguments count as mutated.
  const describe = (arg: unknown): Shape => shapeOf(arg, false, (value) => (made.has(value) ? "…" : undefined));
  const given: [argument: unknown, shape: string][] = [];

  const prepare = (step: Step): { run(): unknown; self: unknown } => {
    const { origin, keys } = step.target;
    const key = keys.at(-1) ?? "";
    const self = Object(resolve(new Reference(origin, keys.slice(0, -1))));
    const args = copy(argumentsOf(step, call), (value) =>
      value instanceof Reference ? resolve(value) : undefined,
    ) as unknown[];
    for (const arg of args) given.push([arg, JSON.stringify(describe(arg))]);
    if (step.kind === "set") return { self, run: () => void Reflect.set(self, key, args[0]) };
    if (step.kind === "get" && key in self) return { self, run: () => self[key] };
    const target = resolve(step.target) as () => unknown;
    const run = (): unknown =>
      step.kind === "new" ? Reflect.construct(target, args) : Reflect.apply(target, self, args);
    return { run, self: typeof origin === "string" ? undefined : self };
  };

  for (const step of call.steps.slice(0, -1)) results.set(step, yield* settled(prepare(step).run()));
  const { run, self } = prepare(call.steps.at(-1) as Step);
  const outcome = yield* observe(run, self);
  const mutated = given.find(([arg, shape]) => JSON.stringify(describe(arg)) !== shape);
  return { ...outcome, mutated: mutated && describe(mutated[0]) };
}

function* settled(value: unknown): Job<unknown> {
  return value instanceof Promise ? yield value : value;
}

/** What `run` returns or throws, and what it prints. `self` is the object whose method it calls. */
export function* observe(run: () => unknown, self?: unknown): Job<CallOutcome> {
  effects.printed = "";
  let outcome: CallOutcome;
  try {
    const value = yield* settled(run());
    outcome = { value: shapeOf(value, true), receiver: value === undefined && self ? shapeOf(self) : undefined };
  } catch (error) {
    outcome =
      error instanceof Error
        ? { threw: error.constructor.name, value: String(error.message), deliberate: isDeliberate(error) }
        : { threw: typeof error, value: shapeOf(error), deliberate: true };
  }
  return { ...outcome, printed: effects.printed || undefined };
}

/** Whether the project made the error itself, judging by its class or by the line at the top of its stack. */
function isDeliberate({ constructor: type, message, stack = "" }: Error): boolean {
  if (type === Error || type !== Reflect.get(globalThis, type.name)) return true;
  if (
    /^Cannot (read|set|destructure|convert|access) |is not (a function|iterable|defined)$|^Maximum call/.test(message)
  )
    return false;
  const frame = /\n +at .*/.exec(stack.replace(message, ""))?.[0] ?? "";
  const [, file = "", line = 0] = /at (?:.*\()?(.*):(\d+):\d+/.exec(frame) ?? [];
  return (runningText.get(file) ?? []).some((lines) => /Error\(/.test(lines[Number(line) - 1] ?? ""));
}
