import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { writeGrants } from "../../config/grants.ts";
import { userConfigFile } from "../../config/load.ts";
import type { Site } from "../../core/site.ts";
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { plural } from "../../core/text.ts";
import { runProcess } from "../../os/process.ts";
import { howToProvide, NAME_THE_COMMAND, whyUnfinished } from "../../run/baseline.ts";
import type { Caller, Project } from "../../run/project.ts";
import { withWorkspaces } from "../../run/workspaces.ts";
import type { Suite } from "../../testing/detect.ts";
import { describeNeeds, guessNeed } from "../../testing/needs.ts";
import { ProjectFiles } from "../../testing/project.ts";
import { runSuite } from "../../testing/run.ts";
import { type CheckResult, failure, ok, warn } from "./check.ts";

/** Finds the test command and runs it as a run would. With consent, also compares that with a run outside. */
export async function checkTests(
  project: Project,
  caller: Caller,
  options: { connectOnly: boolean; outside?: boolean },
): Promise<CheckResult> {
  const start = await project.store.snapshot();
  return withWorkspaces({ ...project, ...caller }, start, async (workspaces) => {
    const { runner, judge } = await workspaces.first();
    const { suite } = runner;
    if (!suite) return warn("No test command was found, so no test can prove a change.", NAME_THE_COMMAND);
    const command = `\`${suite.command}\``;
    if (options.connectOnly) return ok(`The command is ${command}.`);

    const inside = await runner.test(start);
    const allPass = inside.exitCode === 0 && inside.tests.every((test) => test.status === "pass");
    const question = `Not every test passes in the sandbox. Run ${command} in your own folder, with your rights, to compare?`;
    const compares = options.outside || (!allPass && (await caller.confirm(question)));
    const differing = compares ? differences(inside, await runOutside(project, suite, judge, caller.signal)) : [];
    const { text: fix, grants } = suggest(project, judge, inside, differing.length > 0);

    const result = assess(command, inside, fix);
    if (compares && differing.length === 0) result.detail += " Every test gives the same result outside the sandbox.";
    if (differing.length > 0) {
      const lines = differing.map(({ test, here, there }) => `${test.id}: ${here} here, ${there} outside`);
      result.detail += `\nDifferent outside the sandbox, ${plural(lines.length, "test")}:\n${lines.slice(0, 20).join("\n")}`;
      result.fix = fix || "Grant what they need with `read`, `write`, `env` or `ports` under [sandbox] in your config.";
      if (result.result === "ok") result.result = "warn";
    }
    if (grants.length > 0 && (await caller.confirm(`${result.detail}\n${fix}\nAdd these lines now?`))) {
      writeGrants(project.repository.root, grants);
      result.fix = `The grants are now in ${userConfigFile()}. Run \`pawl doctor\` again.`;
    }
    return result;
  });
}

function assess(command: string, run: SuiteRun, fix: string): CheckResult {
  const unfinished = whyUnfinished(command, run);
  if (unfinished) return failure(unfinished);
  const [passed = 0, failed = 0] = ["pass", "fail"].map((one) => run.tests.filter((t) => t.status === one).length);
  if (passed + failed === 0) return warn(`${command} ran no tests.`, NAME_THE_COMMAND);
  const detail = `${command}: ${passed} passed, ${failed} failed.`;
  if (run.tests.some((test) => test.needs)) return warn(`${detail} ${describeNeeds(run.tests)}.`, fix);
  if (run.perTest) return ok(detail);
  const junit = "Have it write JUnit XML or TAP. For JUnit, set `junit` in pawl.toml.";
  return warn(`${command} gives no result for each test, so it counts as one.`, junit);
}

/** Runs the suite in the user's own folder and environment, with the virtualenv that the sandbox would activate. */
export async function runOutside(
  { repository: { root }, config }: Project,
  suite: Suite,
  inside: Site,
  signal: AbortSignal,
) {
  const virtualenv = inside.env.VIRTUAL_ENV?.replace(inside.root, root);
  const activated = virtualenv && { VIRTUAL_ENV: virtualenv, PATH: `${virtualenv}/bin:${process.env.PATH}` };
  const env = { ...(process.env as Record<string, string>), ...activated };
  const run: Site["run"] = (command, { cwd = "", ...options }) =>
    runProcess("/bin/sh", ["-c", command], {
      ...options,
      cwd: path.join(root, cwd),
      env: { ...env, ...options.env },
      dieWithParent: true,
    });
  const scratch = fs.mkdtempSync(path.join(tmpdir(), "pawl-"));
  try {
    const timeoutMs = (config.budgets.seconds / 2) * 1000;
    return await runSuite(suite, { dir: root, root, scratch, env, run }, { signal, timeoutMs });
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

export function differences(inside: SuiteRun, outside: SuiteRun): { test: TestResult; here: string; there: string }[] {
  const [here, there] = [inside, outside].map((run) => new Map(run.tests.map((test) => [test.id, test])));
  const status = (test?: TestResult): string => test?.status ?? "absent";
  return [...new Map([...(there ?? []), ...(here ?? [])]).values()]
    .map((test) => ({ test, here: status(here?.get(test.id)), there: status(there?.get(test.id)) }))
    .filter((one) => one.here !== one.there);
}

/** Guesses only when tests are known to differ outside, and their messages give no cause. */
export function suggest(project: Project, site: Site, inside: SuiteRun, differsOutside: boolean) {
  const needs = inside.tests.flatMap((test) => test.needs ?? []);
  return howToProvide(project, differsOutside && needs.length === 0 ? [guessNeed(new ProjectFiles(site))] : needs);
}
