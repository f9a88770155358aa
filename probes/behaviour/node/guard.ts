// Keeps the code under test from touching anything outside this process, and from running for ever.
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import vm from "node:vm";

const READS = /^(access|exists|[fl]?stat|opendir|read|realpath|close|createReadStream|glob)/;
const BLOCKED: Record<string, RegExp> = {
  child_process: /^(exec|fork|spawn)/,
  dgram: /^createSocket/,
  dns: /^(lookup|resolve|reverse)/,
  "dns/promises": /^(lookup|resolve|reverse)/,
  worker_threads: /^Worker$/,
};

type Members = Record<string, unknown>;

/** What the code has done since `reset`. */
export const effects = {
  io: false,
  random: false,
  printed: "",
  /** The changed functions that ran. */
  reached: new Set<number>(),
  reset(): void {
    Object.assign(effects, { io: false, random: false, printed: "", reached: new Set() });
  },
};

export class TooSlow extends Error {}

/** Thrown in place of ending the process. */
class ProcessExit extends Error {}

let loading = 0;
let loadingTime = 0;
const { setTimeout, clearTimeout } = globalThis;
const { cpuUsage } = process;
const now = performance.now.bind(performance);
const caller = vm.createContext({});
const callJob = new vm.Script("job()");

/** Reads are noted, since tests and modules need them to load. All other I/O is noted and refused. */
export function installGuards(): void {
  const builtin = createRequire(process.execPath);
  for (const files of [fs, fs.promises] as unknown as Members[]) {
    for (const name of Object.keys(files).filter((name) => /^[a-z]/.test(name))) {
      intercept(files, name, (args) => READS.test(name) || (/^open/.test(name) && isReadMode(args[1])));
    }
  }
  for (const [module, names] of Object.entries(BLOCKED)) {
    for (const name of Object.keys(builtin(module)).filter((name) => names.test(name)))
      intercept(builtin(module), name);
  }
  intercept(builtin("net").Socket.prototype, "connect");
  intercept(builtin("net").Server.prototype, "listen");
  intercept(globalThis as Members, "fetch");
  for (const name of ["kill", "chdir", "abort"]) intercept(process as unknown as Members, name);
  syncBuiltinESMExports();

  const { random } = Math;
  Math.random = () => {
    effects.random ||= loading === 0;
    return random();
  };
  process.exit = (code) => {
    throw new ProcessExit(`exit code ${code ?? 0}`);
  };
  process.stdout.write = (text: unknown) => {
    effects.printed = (effects.printed + text).slice(-10_000);
    return true;
  };
  process.stderr.write = () => true;
  process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
}

function isReadMode(flags: unknown): boolean {
  return flags === undefined || flags === "r" || flags === fs.constants.O_RDONLY || typeof flags === "function";
}

function intercept(owner: Members, name: string, isAllowed = (_args: unknown[]) => false): void {
  const original = owner[name];
  if (typeof original !== "function") return;
  owner[name] = new Proxy(original, {
    apply(target, self, args) {
      if (!isAllowed(args)) refuse(name);
      effects.io ||= loading === 0;
      return Reflect.apply(target, self, args);
    },
    construct: () => refuse(name),
  });
}

function refuse(name: string): never {
  effects.io = true;
  throw new Error(`${name} is not allowed while behaviour is compared`);
}

/** Milliseconds of work so far, less loading. It is mostly CPU time, so that a busy machine compares the same calls as an idle one. */
export function clock(): number {
  const { user, system } = cpuUsage();
  return Math.max((user + system) / 1000, now() / 5) - loadingTime;
}

/** Reading a module's files is not I/O by the call that happened to need it first. */
export function whileLoading<Result>(job: () => Result): Result {
  const started = loading++ === 0 ? clock() : undefined;
  try {
    return job();
  } finally {
    loading--;
    if (started !== undefined) loadingTime += clock() - started;
  }
}

/** Work that yields each promise that it waits for. Unlike an async function, it can be stopped after it resumes. */
export type Job<Result> = Generator<Promise<unknown>, Result, unknown>;

/** Runs a job to its end. Throws TooSlow if it runs, or waits, for longer than `milliseconds` at a stretch. */
export async function runJob<Result>(milliseconds: number, job: Job<Result>): Promise<Result> {
  caller.job = () => job.next();
  for (;;) {
    let next: IteratorResult<Promise<unknown>, Result>;
    try {
      next = callJob.runInContext(caller, { timeout: milliseconds, displayErrors: false });
    } catch (error) {
      if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      // Stopping a script skips its `finally` blocks.
      loading = 0;
      throw new TooSlow();
    }
    if (next.done) return next.value;
    const resumed = next.value.then(
      (value) => () => job.next(value),
      (error) => () => job.throw(error),
    );
    caller.job = await new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new TooSlow()), milliseconds);
      resumed.then(resolve).finally(() => clearTimeout(timer));
    });
  }
}

/** Calls `run` under the same limit, and waits for the promise that it returns, if any. */
export function limited(milliseconds: number, run: () => unknown): Promise<void> {
  function* job(): Job<void> {
    const result = run();
    if (result instanceof Promise) yield result;
  }
  return runJob(milliseconds, job());
}
