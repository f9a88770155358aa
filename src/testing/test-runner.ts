import fs from "node:fs";
import path from "node:path";
import { orUndefined } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import type { Site } from "../core/site.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import type { TreeId } from "../core/trees.ts";
import type { SetupReport } from "../workspace/setup.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { detectSuite, type Suite } from "./detect.ts";
import { detectChecks, type LintCheck, runCheck } from "./lint.ts";
import { withNeeds } from "./needs.ts";
import { ProjectFiles } from "./project.ts";
import { runSuite, type SuiteOptions } from "./run.ts";

export interface TestRunnerOptions {
  test?: string;
  junit?: string;
  lint?: string[];
  /** The user's checkout, if commands see the project at another path. */
  root?: string;
  /** Where detection starts, relative to the root. */
  subdir: string;
  /** The longest that one test or check may take. A whole suite may take twice as long. */
  limitMs: number;
  signal: AbortSignal;
  emit: Emit;
}

export interface TestOptions extends Pick<SuiteOptions, "only" | "env" | "coverage"> {
  /** Runs even if the result is cached. */
  again?: boolean;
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

/** Runs the project's tests and checks on any tree, each from a clean checkout, and caches the results. */
export class TestRunner {
  /** The starting tree's test command and checks. */
  readonly suite: Suite | undefined;
  readonly checks: LintCheck[];
  /** The ids of tests that gave two results on one tree. */
  readonly flaky: Set<string>;
  readonly #cache: Map<string, unknown>;
  /** The tree that is checked out, until a command may have changed it. */
  #checkedOut: TreeId | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #baseline: SuiteRun | undefined;

  /** `workspace` holds `start`. The runners of one run share their cache through `sibling`. */
  constructor(
    private readonly workspace: Workspace,
    start: TreeId,
    private readonly settings: TestRunnerOptions,
    sibling?: TestRunner,
  ) {
    this.#checkedOut = workspace.setup.isNeeded ? undefined : start;
    this.suite = this.#detect();
    this.checks = detectChecks(workspace.judge, { commands: settings.lint, subdir: settings.subdir });
    this.flaky = sibling?.flaky ?? new Set();
    this.#cache = sibling ? sibling.#cache : new Map();
    this.#baseline = sibling ? sibling.#baseline : undefined;
  }

  /** Where the tests run. */
  get site(): Site {
    return this.workspace.judge;
  }

  /** The first run of the suite, which sets the time limits of later ones. `stored` is that of an earlier run. */
  async baseline(start: TreeId, stored?: SuiteRun): Promise<SuiteRun | undefined> {
    this.#baseline = stored ?? (this.suite && (await this.test(start)));
    return this.#baseline;
  }

  /** With no test command, a run of no tests. */
  test(tree: TreeId, { again, ownCommand, watch = [], ...options }: TestOptions = {}): Promise<WatchedRun> {
    return this.#enqueue(async () => {
      const redetect = ownCommand || !this.suite;
      if (redetect) await this.#checkout(tree);
      const suite = redetect ? this.#detect() : this.suite;
      if (!suite) return NO_TESTS;
      const { signal, emit, root } = this.settings;
      const key = [suite, options.only?.map(({ id }) => id), options.env, options.coverage?.join() || null];
      return this.#cached(tree, key, again, async (site) => {
        const stamps = stampFiles(site.dir, watch);
        const run = await runSuite(suite, site, { signal, ...this.#timeLimits(options), ...options });
        run.tests = withNeeds(run, new ProjectFiles(site), root ?? site.root, suite.cwd);
        const count = (status: TestResult["status"]): number =>
          run.tests.filter((test) => test.status === status).length;
        const counts = { passed: count("pass"), failed: count("fail"), skipped: count("skip") };
        emit({ type: "tests", ...counts, milliseconds: run.milliseconds });
        return stamps === stampFiles(site.dir, watch) ? run : { ...run, aftermath: await this.workspace.capture() };
      });
    });
  }

  check(tree: TreeId, check: LintCheck): Promise<CheckRun> {
    const { signal, limitMs: timeoutMs } = this.settings;
    return this.inSite(tree, check, (site) => runCheck(check, site, { signal, timeoutMs }));
  }

  /** Runs `job` on a clean checkout of `tree`. `key` names it in the cache. */
  inSite<Result>(tree: TreeId, key: unknown, job: (site: Site) => Promise<Result>): Promise<Result> {
    return this.#enqueue(() => this.#cached(tree, key, false, job));
  }

  /** Installs the dependencies of `tree`, and builds it. */
  setUp(tree: TreeId): Promise<SetupReport> {
    return this.#enqueue(() => this.workspace.setup.report(tree, () => this.#checkout(tree)));
  }

  /** Hands the workspace to the author, holding exactly `tree`. */
  checkoutForAuthor(tree: TreeId): Promise<void> {
    return this.#enqueue(async () => {
      await this.#checkout(tree);
      this.#checkedOut = undefined;
    });
  }

  #timeLimits({ only }: TestOptions): Pick<SuiteOptions, "timeoutMs" | "stallMs"> {
    const { limitMs } = this.settings;
    const baseline = this.#baseline;
    if (baseline && ranInFull(baseline)) return { timeoutMs: 5 * baseline.milliseconds + GRACE_MS };
    // A test that has hung once need not be given its full time again.
    return { timeoutMs: 2 * limitMs, stallMs: baseline?.hung && only ? Math.min(limitMs, GRACE_MS) : limitMs };
  }

  #detect(): Suite | undefined {
    const { test: command, junit, subdir } = this.settings;
    return detectSuite(this.site, { command, junit, subdir });
  }

  async #cached<Result>(
    tree: TreeId,
    what: unknown,
    again: boolean | undefined,
    run: (site: Site) => Promise<Result>,
  ): Promise<Result> {
    const key = JSON.stringify([tree, what]);
    if (!again && this.#cache.has(key)) return this.#cache.get(key) as Result;
    await this.#checkout(tree);
    this.#checkedOut = undefined;
    const result = await run(this.site);
    if (!this.#cache.has(key)) this.#cache.set(key, result);
    return result;
  }

  async #checkout(tree: TreeId): Promise<void> {
    this.settings.signal.throwIfAborted();
    if (this.#checkedOut !== tree) await this.workspace.checkout(tree);
    this.#checkedOut = tree;
  }

  #enqueue<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(job);
    this.#queue = result.catch(() => {});
    return result;
  }
}

/** Whether every test ran, so that the run shows how long the suite takes. */
export function ranInFull({ timedOut, perTest, exitCode, tests }: SuiteRun): boolean {
  return !timedOut && (perTest || exitCode === 0) && !tests.some((test) => test.unloaded);
}

/** Changes whenever one of the files is written, even if its time is set back. */
function stampFiles(dir: string, files: readonly string[]): string {
  const stamp = (file: string): string => {
    const stats = orUndefined(() => fs.lstatSync(path.join(dir, file)));
    return stats ? `${stats.ino} ${stats.ctimeMs}` : "";
  };
  return files.map(stamp).join();
}
