import path from "node:path";
import type { Config } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import { matchTests, namedIn } from "../testing/select.ts";
import { couldNotStart, missedFiles } from "../testing/startup.ts";
import type { TestRunner } from "../testing/test-runner.ts";
import { lstat } from "../workspace/disk.ts";
import type { Job } from "./job.ts";
import type { RunContext } from "./record.ts";

const NAME_THE_COMMAND = "Give the right command with --test, or as `test` in pawl.toml.";
const MENTIONS_HANG = /\b(hangs?|hanging|deadlock\w*|(endless|infinite) loop|never (ends|returns|finishes))\b/i;
/** A test that has given no result for this long is taken to hang, even if nobody says so. */
const HANG_SECONDS = 300;

/** The tests before any edit. Throws if a change could not be judged against them. */
export async function takeBaseline(run: RunContext, runner: TestRunner, job: Job): Promise<SuiteRun | undefined> {
  const { task, start } = job;
  run.emit({ type: "phase", phase: "baseline" });
  const baseline = await runner.baseline(start);
  if (!baseline) {
    if (!task) throw new PawlError("No test command was found, and no task was given.", NAME_THE_COMMAND);
    run.emit({ type: "warning", text: "No test command was found, so no starting test can prove this change." });
    return undefined;
  }
  const command = `\`${runner.suite?.command}\``;
  const cause = couldNotStart(baseline);
  if (cause)
    throw new PawlError(
      `${command} could not start: ${cause.replace(/\.$/, "")}.`,
      `Install the project's dependencies. ${NAME_THE_COMMAND}`,
    );
  if (baseline.timedOut && !isHangToFix(baseline, job, run.config)) {
    const running = baseline.hung ? baseline.tests.filter((test) => test.timedOut).map((test) => test.name) : [];
    throw new PawlError(
      `${command} did not finish${running.length > 0 ? `: ${listed(running)} was still running` : " in time"}.`,
      "One test may take a quarter of the time budget, and the suite half. Raise --max-seconds, or narrow it with --test. " +
        "If a test hangs and should be fixed, name it with --target.",
    );
  }
  if (!task && baseline.tests.every((test) => test.status === "skip"))
    throw new PawlError(`${command} ran no tests.`, NAME_THE_COMMAND);
  await checkLeftOut(run, baseline, job);
  return baseline;
}

/** A slow test looks the same as one that hangs, so this needs the user's word, or a very long wait. */
function isHangToFix(baseline: SuiteRun, { task, target }: Job, config: Config): boolean {
  if (MENTIONS_HANG.test(task) && (baseline.hung || !baseline.perTest)) return true;
  const failures = openFailures(baseline, config);
  if (!baseline.hung || !failures.some((test) => test.timedOut)) return false;
  if (!task && target.length === 0) return config.budgets.seconds / 4 >= HANG_SECONDS;
  const named = [namedIn(task, failures), ...target.map((pattern) => matchTests(failures, pattern))];
  return named.some((tests) => tests.length > 0 && tests.every((test) => test.timedOut));
}

/** A test that fails only for want of an ignored file is not the author's to fix. */
async function checkLeftOut(run: RunContext, baseline: SuiteRun, { task, target, start }: Job): Promise<void> {
  const snapshot = await run.store.byPath(start);
  const isLeftOut = (file: string): boolean =>
    !snapshot.has(file) && lstat(path.join(run.repository.root, file))?.isFile() === true;
  for (const test of openFailures(baseline, run.config)) {
    const file = missedFiles(test).find(isLeftOut);
    if (!file) continue;
    const cause = `${test.name} needs ${file}, which Pawl's copy of the project lacks, as it leaves out ignored files.`;
    const fix =
      'Build it in the test command, as in --test "npm run build && npm test", or list it as `read` under [sandbox] in your own config.';
    if (!task && target.length === 0) throw new PawlError(cause, fix);
    return run.emit({ type: "warning", text: `${cause} ${fix}` });
  }
}

/** The failing tests, less those in `known_failing`. */
export function openFailures(baseline: SuiteRun | undefined, { known_failing }: Config): TestResult[] {
  const failures = baseline?.tests.filter(({ status }) => status === "fail") ?? [];
  const known = new Set(known_failing.flatMap((pattern) => matchTests(failures, pattern)));
  return failures.filter((test) => !known.has(test));
}
