import type { SuiteRun } from "../../core/tests.ts";
import { listed } from "../../core/text.ts";
import type { Caller, Project } from "../../run/project.ts";
import { withTestRunner } from "../../run/workspaces.ts";
import { couldNotStart } from "../../testing/startup.ts";
import type { Check, CheckResult } from "./check.ts";

const NAME_THE_COMMAND = "Set `test` in pawl.toml.";

/** Failures that the sandbox may have caused, and the grant that would help. */
const NEEDS: [RegExp, string, string][] = [
  [
    /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|Connection refused|Network is unreachable|name resolution|dial tcp|UnknownHost/i,
    "the network",
    "network = true",
  ],
  [/EROFS|Read-only file system/, "to write outside the project", 'write = ["<path>"]'],
  [
    /environment variable|KeyError: '[A-Z][A-Z_]{3}|\b[A-Z][A-Z_]{3,40} (is not set|is required|must be set)/,
    "a variable",
    'env = ["<NAME>"]',
  ],
  [
    /(ENOENT|No such file or directory).{0,40}(\/home\/|\/Users\/|\/root\/|\.env\b)/,
    "a file that is hidden from them",
    'read = ["<path>"]',
  ],
];

/** Finds the test command, and unless `findOnly`, runs it as a run would. */
export async function checkTests(project: Project, caller: Caller, findOnly: boolean): Promise<Check> {
  const start = await project.store.snapshot();
  return withTestRunner(project, caller, start, async (runner) => {
    if (!runner.suite)
      return {
        name: "tests",
        result: "warn",
        detail: "No test command was found, so no test can prove a change.",
        fix: NAME_THE_COMMAND,
      };
    const command = `\`${runner.suite.command}\``;
    return {
      name: "tests",
      ...(findOnly
        ? { result: "ok", detail: `The command is ${command}.` }
        : assess(command, await runner.test(start))),
    };
  });
}

function assess(command: string, run: SuiteRun): CheckResult {
  const cause = couldNotStart(run);
  if (cause)
    return {
      result: "fail",
      detail: `${command} could not start: ${cause}`,
      fix: `Install the project's dependencies. ${NAME_THE_COMMAND}`,
    };
  if (run.timedOut)
    return {
      result: "fail",
      detail: `${command} did not finish.`,
      fix: "Raise budgets.seconds: one command gets a quarter of it.",
    };
  const failed = run.tests.filter((test) => test.status === "fail");
  const passed = run.tests.filter((test) => test.status === "pass");
  if (failed.length + passed.length === 0)
    return { result: "warn", detail: `${command} ran no tests.`, fix: NAME_THE_COMMAND };

  const detail = `${command}: ${passed.length} passed, ${failed.length} failed.`;
  for (const [sign, need, grant] of NEEDS) {
    const needy = failed.filter((test) => sign.test(test.message ?? "")).map((test) => test.name);
    if (needy.length > 0) {
      return {
        result: "warn",
        detail: `${detail} These seem to need ${need}: ${listed(needy, 3)}.`,
        fix: `Put \`${grant}\` under [sandbox] in your own config.`,
      };
    }
  }
  if (run.perTest) return { result: "ok", detail };
  return {
    result: "warn",
    detail: `${command} gives no result for each test, so it counts as one.`,
    fix: "Have it write JUnit XML, and set `junit` in pawl.toml.",
  };
}
