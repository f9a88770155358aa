import { grantLines } from "../config/grants.ts";
import { userConfigFile } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { Grants, Need, SuiteRun, TestResult } from "../core/tests.ts";
import { clip, listed } from "../core/text.ts";
import { couldNotStart, describeNeeds, failAlike, guessNeed } from "../testing/needs.ts";
import { ProjectFiles } from "../testing/project.ts";
import { matchTests, namedIn } from "../testing/select.ts";
import type { TestRunner } from "../testing/test-runner.ts";
import type { Job } from "./job.ts";
import type { Project } from "./project.ts";
import type { RunContext } from "./record.ts";
import { loadOrRunBaseline } from "./stored-baseline.ts";

export const NAME_THE_COMMAND = "Give the right command with --test, or as `test` in pawl.toml.";
const MENTIONS_HANG = /\b(hangs?|hanging|deadlock\w*|(endless|infinite) loop|never (ends|returns|finishes))\b/i;
/** A test that has given no result for this long is taken to hang, even if nobody says so. */
const HANG_SECONDS = 300;

/** The tests before any edit. Throws if a change could not be judged against them. */
export async function takeBaseline(run: RunContext, runner: TestRunner, job: Job): Promise<SuiteRun | undefined> {
  const { task, start } = job;
  run.emit({ type: "phase", phase: "baseline" });
  const baseline = await loadOrRunBaseline(run, runner, start, !task);
  if (!baseline) {
    if (!task) throw new PawlError("No test command was found, and no task was given.", NAME_THE_COMMAND);
    run.emit({ type: "warning", text: "No test command was found, so no starting test can prove this change." });
    return undefined;
  }
  const command = `\`${runner.suite?.command}\``;
  const unfinished = whyUnfinished(command, baseline);
  if (unfinished && !isHangToFix(baseline, job, run.config)) throw unfinished;
  if (!task && baseline.tests.every((test) => test.status === "skip"))
    throw new PawlError(`${command} ran no tests.`, NAME_THE_COMMAND);

  // Adding a missing package, say, may be the task itself.
  for (const test of baseline.tests) {
    if (test.needs?.advice && test.needs.name && task.split(/[^\w@/-]+/).includes(test.needs.name)) delete test.needs;
  }
  checkNeeds(run, baseline, job);
  const files = new ProjectFiles(runner.site);
  if (!baseline.tests.some((test) => test.needs) && failAlike(baseline, files)) {
    const message = clip(baseline.tests.find((test) => test.message)?.message ?? "", 400);
    const cause = `Every test fails in the same way, which looks like a fault of the set-up:\n${message}`;
    const fix = `\`pawl doctor --outside\` shows whether the sandbox is the cause.\n${howToProvide(run, [guessNeed(files)]).text}`;
    if (!task && job.target.length === 0) throw new PawlError(cause, `If it is a bug, describe it as the task. ${fix}`);
    run.emit({ type: "warning", text: `${cause}\n${fix}` });
  }
  return baseline;
}

/** The error for a command that could not start, or ran out of time. */
export function whyUnfinished(command: string, run: SuiteRun): PawlError | undefined {
  const cause = couldNotStart(run);
  if (cause) {
    const fix = `Install the project's dependencies. ${NAME_THE_COMMAND}`;
    return new PawlError(`${command} could not start: ${cause.replace(/\.$/, "")}.`, fix);
  }
  if (run.exceeded) return new PawlError(`${command} did not finish. ${run.exceeded}`);
  if (!run.timedOut) return undefined;
  const running = run.hung ? run.tests.filter((test) => test.timedOut).map((test) => test.name) : [];
  return new PawlError(
    `${command} did not finish${running.length > 0 ? `: ${listed(running)} was still running` : " in time"}.`,
    "One test may take a quarter of the time budget, and the suite half. Raise --max-seconds, or narrow it with " +
      "--test. If a test hangs and should be fixed, name it with --target.",
  );
}

/** A slow test looks the same as one that hangs, so this needs the user's word, or a very long wait. */
function isHangToFix(baseline: SuiteRun, job: Job, config: Config): boolean {
  if (baseline.timedOut && MENTIONS_HANG.test(job.task) && (baseline.hung || !baseline.perTest)) return true;
  const failures = openFailures(baseline, config);
  if (!baseline.hung || !failures.some((test) => test.timedOut)) return false;
  if (!job.task && job.target.length === 0) return config.budgets.seconds / 4 >= HANG_SECONDS;
  return namedGroups(failures, job).some((tests) => tests.every((test) => test.timedOut));
}

/** Tests that fail because of their environment are an error if they block the job, and otherwise a warning. */
function checkNeeds(run: RunContext, baseline: SuiteRun, job: Job): void {
  const failures = unexpectedFailures(baseline, run.config);
  const blocked = failures.filter((test) => test.needs);
  if (blocked.length === 0) return;
  const cause = `${describeNeeds(blocked)}.`;
  const needs = blocked.map((test) => test.needs);
  const fix = howToProvide(run, needs).text;
  const hasOtherWork = blocked.length < failures.length;
  const hasPassing = baseline.tests.some((test) => test.status === "pass");
  const isNamed = namedGroups(failures, job).some((tests) => tests.every((test) => test.needs));
  if (isNamed || !(hasOtherWork || (hasPassing && (job.task || job.target.length > 0))))
    throw new PawlError(cause, fix);
  run.emit({ type: "warning", text: `${cause} The run goes on without them. ${fix}` });
}

/** What the user should do about these needs, with the exact lines of config. `grants` are the ones not yet given. */
export function howToProvide(
  { config, repository }: Project,
  needs: (Need | undefined)[],
): { text: string; grants: Grants[] } {
  const sandbox: Record<string, unknown> = config.sandbox;
  const isGiven = ([key, values]: [string, unknown]): boolean =>
    [values].flat().every((value) => [sandbox[key]].flat().includes(value));
  const grants = needs.flatMap((need) => need?.grant ?? []).filter((one) => !Object.entries(one).every(isGiven));
  const advice = [...new Set(needs.flatMap((need) => need?.advice ?? []))].slice(0, 5);
  const lines = grants.length > 0 ? [`Add to ${userConfigFile()}:`, ...grantLines(repository.root, grants)] : [];
  return { text: [...advice, ...lines].join("\n"), grants };
}

/** The failing tests that the task names, and those that each `--target` does. */
function namedGroups(failures: TestResult[], { task, target }: Job): TestResult[][] {
  const groups = [namedIn(task, failures), ...target.map((pattern) => matchTests(failures, pattern))];
  return groups.filter((tests) => tests.length > 0);
}

/** The failing tests that an edit might fix. */
export function openFailures(baseline: SuiteRun | undefined, config: Config): TestResult[] {
  return unexpectedFailures(baseline, config).filter((test) => !test.needs);
}

function unexpectedFailures(baseline: SuiteRun | undefined, { known_failing }: Config): TestResult[] {
  const failures = baseline?.tests.filter(({ status }) => status === "fail") ?? [];
  const known = new Set(known_failing.flatMap((pattern) => matchTests(failures, pattern)));
  return failures.filter((test) => !known.has(test));
}
