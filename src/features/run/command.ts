import * as z from "zod";
import { TASK_KINDS } from "../../core/task.ts";
import type { Caller } from "../../run/project.ts";
import type { RunReport } from "../../run/record.ts";
import type { runTask } from "../../run/run.ts";
import { command } from "../shared/command.ts";
import {
  budgetFlags,
  checkDelivery,
  deliveryFlags,
  laneFlags,
  parseVars,
  projectFor,
  roleFlags,
  workFlags,
} from "../shared/flags.ts";
import { exitCodeFor, renderReport } from "../shared/report.ts";
import { readTask } from "../shared/task.ts";
import type { RunView } from "../shared/view.ts";

export const runInput = z.object({
  task: z.string().optional().describe("what to do, or - to read it from standard input"),
  file: z.string().optional().describe("read the task from this file"),
  target: z.array(z.string()).default([]).describe("a failing test, or test file, that must pass"),
  editTests: z.array(z.string()).default([]).describe("a glob of tests that the author may change"),
  plan: z.enum(["auto", "always", "never"]).default("auto").describe("ask the planner first"),
  kind: z.enum(TASK_KINDS).optional().describe("what sort of work it is, which decides what proves it"),
  until: z.string().min(1).optional().describe("a shell command that fails now, and must pass"),
  ...roleFlags.shape,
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
    'pawl run "Drop the v1 routes" --pr',
    "pawl run --spec docs/discounts.md --pipeline careful",
    "cat task.md | pawl run -",
  ],
  positional: ["task"],
  detachable: true,
  input: runInput,
  async run(input, caller) {
    const task = await readTask(input.task, input.file, caller);
    return startRun({ ...input, task }, caller, (await import("../../run/run.ts")).runTask);
  },
  render: renderReport,
  exitCode: exitCodeFor,
});

/** `earlier` is the run that this one continues. */
export async function startRun(
  input: z.output<typeof runInput>,
  caller: Caller,
  start: typeof runTask,
  earlier?: RunView,
): Promise<RunReport> {
  checkDelivery(input);
  const vars = parseVars(input.var);
  const project = await projectFor(input, caller);
  const { fromRoot } = await import("../../run/project.ts");
  const editTests = input.editTests.map((glob) => fromRoot(project.repository, glob));
  const request = { ...input, task: input.task ?? "", editTests, vars };
  const { withBranch } = await import("../runs/publish.ts");
  return withBranch(project.repository, input, earlier, (branch) => start(project, caller, { ...request, branch }));
}
