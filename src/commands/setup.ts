import * as z from "zod";
import { command } from "./command.ts";
import { laneFlags, settingsOf, workFlags } from "./flags.ts";
import { renderChecks } from "./report.ts";

export const doctorCommand = command({
  name: "doctor",
  summary: "Check the config, git, the sandbox, the tests and every model, and say how to fix what is wrong",
  examples: ["pawl doctor", "pawl doctor --connect-only"],
  input: z.object({
    connectOnly: z.boolean().default(false).describe("run no tests, and ask the models for nothing"),
    ...workFlags.pick({ test: true, sandbox: true }).shape,
    ...laneFlags.shape,
  }),
  async run(input, caller) {
    const { examine } = await import("../flows/doctor/doctor.ts");
    return { checks: await examine(caller, settingsOf(input), input) };
  },
  render: ({ checks }, paint) => renderChecks(checks, paint),
  exitCode: ({ checks }) => (checks.some((check) => check.result === "fail") ? 1 : 0),
});

export const initCommand = command({
  name: "init",
  summary: "Write commented starter configs from what is found here",
  examples: ["pawl init", "pawl init --skills"],
  input: z.object({
    skills: z.boolean().default(false).describe("instead, install skills that teach other agents to use Pawl"),
  }),
  async run({ skills }, caller) {
    const { initialise, installSkills } = await import("../flows/init.ts");
    return skills ? installSkills(caller) : initialise(caller);
  },
  render: ({ files }, paint, { skills }) =>
    [
      ...files.map(({ path, written }) =>
        written ? `${paint("good", "Wrote")} ${path}` : `${paint("dim", "Kept ")} ${path}, which exists`,
      ),
      skills ? "Commit them to share them with your team." : "Next: pawl doctor",
    ].join("\n"),
});
