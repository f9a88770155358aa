import * as z from "zod";
import type { Caller, Project } from "../../run/project.ts";
import type { RunRequest } from "../../run/run.ts";
import { command } from "../shared/command.ts";
import {
  budgetFlags,
  checkDelivery,
  deliveryFlags,
  laneFlags,
  parseVars,
  projectFor,
  varFlag,
  workFlags,
} from "../shared/flags.ts";
import { exitCodeOf, renderReport } from "../shared/report.ts";
import { readTask } from "../shared/task.ts";

export const runInput = z.object({
  task: z.string().optional().describe("what to do, or - to read it from standard input"),
  file: z.string().optional().describe("read the task from this file"),
  target: z.array(z.string()).default([]).describe("a failing test, or test file, that must pass"),
  editTests: z.array(z.string()).default([]).describe("a glob of tests that the author may change"),
  plan: z.enum(["auto", "always", "never"]).default("auto").describe("ask the planner first"),
  role: z.string().optional().describe("the role that writes, in place of the author"),
  pipeline: z.string().optional().describe("a named list of roles and gates, such as careful"),
  ...varFlag.shape,
  spec: z.string().optional().describe("an approved design to build"),
  ...deliveryFlags.shape,
  ...workFlags.shape,
  ...laneFlags.shape,
  ...budgetFlags.shape,
});

export const runCommand = command({
  name: "run",
  summary: "Do a task, or fix the failing tests, and apply the change once it is verified",
  examples: [
    "pawl run",
    'pawl run "Accept ISO dates in parseDate()" --scope src',
    "pawl run --file task.md --commit",
    "pawl run --spec docs/discounts.md --pipeline careful",
    "cat task.md | pawl run -",
  ],
  positional: ["task"],
  detachable: true,
  input: runInput,
  async run(input, caller) {
    const task = await readTask(input.task, input.file, caller);
    const { project, request } = await prepareRun({ ...input, task }, caller);
    return (await import("../../run/run.ts")).runTask(project, caller, request);
  },
  render: renderReport,
  exitCode: exitCodeOf,
});

export async function prepareRun(
  input: z.output<typeof runInput>,
  caller: Caller,
): Promise<{ project: Project; request: RunRequest }> {
  checkDelivery(input);
  const vars = parseVars(input.var);
  const project = await projectFor(input, caller);
  const { fromRoot } = await import("../../run/project.ts");
  const editTests = input.editTests.map((glob) => fromRoot(project.repository, glob));
  return { project, request: { ...input, task: input.task ?? "", editTests, vars } };
}
