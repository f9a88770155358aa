import * as z from "zod";
import { command } from "../shared/command.ts";
import { laneFlags, settingsFromFlags, workFlags } from "../shared/flags.ts";
import { renderChecks } from "../shared/report.ts";

export const doctorCommand = command({
  name: "doctor",
  summary: "Check the config, git, the sandbox, the tests and every model, and say how to fix what is wrong",
  examples: ["pawl doctor", "pawl doctor --connect-only"],
  input: z.object({
    connectOnly: z.boolean().default(false).describe("run no tests, and ask the models for nothing"),
    outside: z.boolean().default(false).describe("also run the tests outside the sandbox, and list those that differ"),
    ...workFlags.pick({ test: true, sandbox: true }).shape,
    ...laneFlags.shape,
  }),
  async run(input, caller) {
    const { examine } = await import("./doctor.ts");
    return { checks: await examine(caller, settingsFromFlags(input), input) };
  },
  render: ({ checks }, paint) => renderChecks(checks, paint),
  exitCode: ({ checks }) => (checks.some((check) => check.result === "fail") ? 1 : 0),
});
