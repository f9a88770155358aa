import type { Role } from "../config/roles/role.ts";
import type { Config } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import { matchTests, namedIn } from "../testing/select.ts";
import type { Job } from "./solve.ts";

const isFailing = (test: TestResult): boolean => test.status === "fail";

export interface Found {
  targets: TestResult[];
  /** The user named them, so the planner has no say. */
  areNamed: boolean;
}

/** The failing tests that the job may have to fix. */
export function findTargets(baseline: SuiteRun | undefined, job: Job, config: Config, { writes }: Role): Found {
  // A role that may not touch the source is held only to what `--target` asks of it.
  const named = namedTargets(baseline, writes ? { ...job, task: "" } : job);
  return { targets: named ?? (writes ? [] : openFailures(baseline, config)), areNamed: named !== undefined };
}

/** All that fail, less those that the project knows to. */
export function openFailures(baseline: SuiteRun | undefined, { known_failing }: Config): TestResult[] {
  const failures = baseline?.tests.filter(isFailing) ?? [];
  const known = new Set(known_failing.flatMap((pattern) => matchTests(failures, pattern)));
  return failures.filter((test) => !known.has(test));
}

/** The failing tests that `--target` or the task names; undefined when neither names any. */
export function namedTargets(baseline: SuiteRun | undefined, { target, task }: Job): TestResult[] | undefined {
  const tests = baseline?.tests ?? [];
  const failures = tests.filter(isFailing);
  if (target.length === 0) {
    const named = namedIn(task, failures);
    return named.length > 0 ? named : undefined;
  }
  const matches = target.flatMap((pattern) => {
    const matched = matchTests(tests, pattern);
    if (matched.length > 0) return matched;
    const failing = listed(failures.map((test) => test.name)) || "none";
    throw new PawlError(
      `No test matches the target "${pattern}".`,
      `Give a test's name or file. Failing now: ${failing}.`,
    );
  });
  return [...new Set(matches)].filter(isFailing);
}
