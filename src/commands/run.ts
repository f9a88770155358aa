import * as z from "zod";
import { PawlError } from "../core/errors.ts";
import { valuesOf, varFlag } from "./ask.ts";
import { command } from "./command.ts";
import { budgetFlags, laneFlags, settingsOf, workFlags } from "./flags.ts";
import { exitCodeOf, renderReport } from "./report.ts";
import { readTask } from "./task.ts";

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
  input: z.object({
    task: z.string().optional().describe("what to do, or - to read it from standard input"),
    file: z.string().optional().describe("read the task from this file"),
    target: z.array(z.string()).default([]).describe("a failing test, or test file, that must pass"),
    editTests: z.array(z.string()).default([]).describe("a glob of tests that the author may change"),
    plan: z.enum(["auto", "always", "never"]).default("auto").describe("ask the planner first"),
    role: z.string().optional().describe("the role that writes, in place of the author"),
    pipeline: z.string().optional().describe("a named list of roles and gates, such as careful"),
    ...varFlag.shape,
    spec: z.string().optional().describe("an approved design to build"),
    apply: z.boolean().default(true).describe("keep a verified change for `pawl apply`"),
    commit: z.boolean().default(false).describe("commit the change once it is applied"),
    requireIndependentReview: z.boolean().default(false).describe("refuse unless the reviewer is of another family"),
    ...workFlags.shape,
    ...laneFlags.shape,
    ...budgetFlags.shape,
  }),
  async run(input, caller) {
    if (input.commit && !input.apply)
      throw new PawlError("--commit and --no-apply contradict each other.", "Give one of them.");
    const vars = valuesOf(input.var);
    const task = await readTask(input.task, input.file, caller);
    const [{ fromRoot, openProject, withModels }, { runTask }] = await Promise.all([
      import("../flows/project.ts"),
      import("../flows/run/run.ts"),
    ]);
    const project = await withModels(await openProject(caller, settingsOf(input)), caller, input.yes);
    const editTests = input.editTests.map((glob) => fromRoot(project.repository, glob));
    return runTask(project, caller, { ...input, task, editTests, vars });
  },
  render: renderReport,
  exitCode: exitCodeOf,
});
