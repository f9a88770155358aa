import { PawlError } from "../../core/errors.ts";
import type { SuiteRun } from "../../core/tests.ts";
import type { Rig } from "../../gates/rig.ts";
import { couldNotStart } from "../../suites/run.ts";
import type { Run } from "../record.ts";
import type { Job } from "./solve.ts";

const NAME_THE_COMMAND = "Give the right command with --test, or as `test` in pawl.toml.";

/** The tests before any edit. Refuses to go on when they cannot serve as a yardstick. */
export async function takeBaseline(run: Run, rig: Rig, { task, start }: Job): Promise<SuiteRun | undefined> {
  run.emit({ type: "phase", phase: "baseline" });
  const baseline = await rig.baseline(start);
  if (!baseline) {
    if (!task) throw new PawlError("No test command was found, and no task was given.", NAME_THE_COMMAND);
    run.emit({ type: "warning", text: "No test command was found, so no starting test can prove this change." });
    return undefined;
  }
  const command = `\`${rig.suite?.command}\``;
  const cause = couldNotStart(baseline);
  if (cause)
    throw new PawlError(
      `${command} could not start: ${cause.replace(/\.$/, "")}.`,
      `Install the project's dependencies. ${NAME_THE_COMMAND}`,
    );
  if (baseline.timedOut && !baseline.tests.some((test) => test.status === "fail")) {
    throw new PawlError(
      `${command} did not finish in a quarter of the time budget.`,
      "Raise --max-seconds, or narrow it with --test.",
    );
  }
  if (!task && baseline.tests.every((test) => test.status === "skip"))
    throw new PawlError(`${command} ran no tests.`, NAME_THE_COMMAND);
  return baseline;
}
