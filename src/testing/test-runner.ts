import fs from "node:fs";
import path from "node:path";
import type { Emit } from "../core/events.ts";
import type { Site } from "../core/site.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import type { TreeId } from "../core/trees.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { detectChecks, type LintCheck } from "./checks.ts";
import { detectSuite } from "./detect.ts";
import { runCheck } from "./lint.ts";
import { runSuite, type SuiteOptions } from "./run.ts";
import type { Suite } from "./suite.ts";

export interface TestRunnerOptions {
  test?: string;
  junit?: string;
  lint?: string[];
  /** Where detection starts, relative to the root. */
  subdir: string;
  /** The longest that one command may take. */
  limitMs: number;
  signal: AbortSignal;
  emit: Emit;
}

export interface TestOptions {
  /** Narrows the run to these, as far as the runner can. */
  only?: TestResult[];
  /** Runs even if the answer is known. */
  again?: boolean;
  env?: Record<string, string>;
  /** Uses the test command that this tree defines, not that of the start. */
  ownCommand?: boolean;
  /** Files that the run should leave alone. */
  watch?: readonly string[];
}

export interface WatchedRun extends SuiteRun {
  /** The tree that the run left, if it wrote to a watched file. */
  aftermath?: TreeId;
}

type CheckRun = Awaited<ReturnType<typeof runCheck>>;

const GRACE_MS = 60_000;
export const NO_TESTS: SuiteRun = {
  tests: [],
  perTest: true,
  exitCode: 0,
  timedOut: false,
  output: "",
  milliseconds: 0,
};

/** Runs the project's tests and checks on any tree, each from a clean checkout, and none twice unless asked. */
export class TestRunner {
  /** The starting tree's test command and checks. */
  readonly suite: Suite | undefined;
  readonly checks: LintCheck[];
  /** The ids of tests that gave two results on one tree. */
  readonly flaky: Set<string>;
  readonly #known: Map<string, unknown>;
  /** The tree in the workspace, until something is run there. */
  #pristine: TreeId | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #patience: Pick<SuiteOptions, "timeoutMs" | "stallMs">;

  /** `workspace` holds `start`. Rigs of one run share what they learn through `sibling`. */
  constructor(
    private readonly workspace: Workspace,
    start: TreeId,
    private readonly settings: TestRunnerOptions,
    sibling?: TestRunner,
  ) {
    this.#pristine = start;
    this.suite = this.#detect();
    this.checks = detectChecks(workspace.judge, { commands: settings.lint, subdir: settings.subdir });
    this.flaky = sibling?.flaky ?? new Set();
    this.#known = sibling ? sibling.#known : new Map();
    this.#patience = sibling ? sibling.#patience : { timeoutMs: settings.limitMs };
  }

  /** The first run of the suite. If it shows how long the tests take, a later hang is cut short. */
  async baseline(start: TreeId): Promise<SuiteRun | undefined> {
    if (!this.suite) return undefined;
    const run = await this.test(start);
    const ranInFull = run.perTest && !run.tests.some((test) => test.unloaded);
    const { limitMs } = this.settings;
    // A slow test cannot be told from one that hangs until it has had all its time. It gets that only once.
    if (run.timedOut) this.#patience = { timeoutMs: limitMs, stallMs: GRACE_MS };
    else if (ranInFull) this.#patience = { timeoutMs: Math.min(limitMs, 5 * run.milliseconds + GRACE_MS) };
    return run;
  }

  /** With no test command, a run of no tests. */
  test(tree: TreeId, { only, again, env, ownCommand, watch = [] }: TestOptions = {}): Promise<WatchedRun> {
    return this.#inTurn(async () => {
      const redetect = ownCommand || !this.suite;
      if (redetect) await this.#checkout(tree);
      const suite = redetect ? this.#detect() : this.suite;
      if (!suite) return NO_TESTS;
      const { signal, emit } = this.settings;
      return this.#once(tree, [suite, only?.map((test) => test.id), env], again, async (site) => {
        const stamps = stampsOf(site.dir, watch);
        const run = await runSuite(suite, site, { signal, ...this.#patience, only, env });
        const count = (status: TestResult["status"]): number =>
          run.tests.filter((test) => test.status === status).length;
        emit({
          type: "tests",
          passed: count("pass"),
          failed: count("fail"),
          skipped: count("skip"),
          milliseconds: run.milliseconds,
        });
        return stamps === stampsOf(site.dir, watch) ? run : { ...run, aftermath: await this.workspace.capture() };
      });
    });
  }

  check(tree: TreeId, check: LintCheck): Promise<CheckRun> {
    const { signal, limitMs: timeoutMs } = this.settings;
    return this.#inTurn(() => this.#once(tree, check, false, (site) => runCheck(check, site, { signal, timeoutMs })));
  }

  /** Hands the workspace to the author, holding exactly `tree`. */
  checkoutForAuthor(tree: TreeId): Promise<void> {
    return this.#inTurn(async () => {
      await this.#checkout(tree);
      this.#pristine = undefined;
    });
  }

  #detect(): Suite | undefined {
    const { test: command, junit, subdir } = this.settings;
    return detectSuite(this.workspace.judge, { command, junit, subdir });
  }

  async #once<Result>(
    tree: TreeId,
    what: unknown,
    again: boolean | undefined,
    run: (site: Site) => Promise<Result>,
  ): Promise<Result> {
    const key = JSON.stringify([tree, what]);
    if (!again && this.#known.has(key)) return this.#known.get(key) as Result;
    await this.#checkout(tree);
    this.#pristine = undefined;
    const result = await run(this.workspace.judge);
    if (!this.#known.has(key)) this.#known.set(key, result);
    return result;
  }

  async #checkout(tree: TreeId): Promise<void> {
    this.settings.signal.throwIfAborted();
    if (this.#pristine !== tree) await this.workspace.checkout(tree);
    this.#pristine = tree;
  }

  #inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(job);
    this.#queue = result.catch(() => {});
    return result;
  }
}

/** Changes whenever one of the files is written, even if its time is set back. */
function stampsOf(dir: string, files: readonly string[]): string {
  const stampOf = (file: string): string => {
    try {
      const { ino, ctimeMs } = fs.lstatSync(path.join(dir, file));
      return `${ino} ${ctimeMs}`;
    } catch {
      return "";
    }
  };
  return files.map(stampOf).join();
}
