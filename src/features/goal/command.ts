import { existsSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { PawlError } from "../../core/errors.ts";
import { TASK_KINDS } from "../../core/task.ts";
import { isWithin, realLocation } from "../../os/paths.ts";
import type { Caller } from "../../run/project.ts";
import { command, type Paint } from "../shared/command.ts";
import {
  budgetFlags,
  checkDelivery,
  deliveryFlags,
  jobsFlag,
  laneFlags,
  parseVars,
  roleFlags,
  settingsFromFlags,
  workFlags,
} from "../shared/flags.ts";
import { exitCodeFor, renderReport } from "../shared/report.ts";
import { inputName, readInput, readTask } from "../shared/task.ts";
import type { RunView } from "../shared/view.ts";
import type { GoalReport, GoalRequest } from "./goal.ts";
import { temporalFlags } from "./temporal/command.ts";

const MAX_TASK_FILE_MIB = 4;

export const goalInput = z.object({
  goal: z.string().optional().describe("what to reach, or - to read it from standard input"),
  tasks: z.string().optional().describe("a Markdown checklist, a JSON plan or a list of issues"),
  spec: z.string().optional().describe("an approved design to build"),
  planOnly: z.boolean().default(false).describe("save and draw the plan, and run nothing"),
  ...jobsFlag.shape,
  target: z.array(z.string()).default([]).describe("a failing test, or test file, that must pass at the end"),
  editTests: z.array(z.string()).default([]).describe("a glob of tests that the authors may change"),
  plan: z
    .enum(["auto", "always", "never"])
    .optional()
    .describe("ask the planner within each task; by default, only for its kind"),
  kind: z.enum(TASK_KINDS).optional().describe("the kind of every task that has none"),
  ...roleFlags.shape,
  ...deliveryFlags.shape,
  ...temporalFlags.partial({ temporal: true, remote: true }).shape,
  ...workFlags.shape,
  ...laneFlags.shape,
  ...budgetFlags.shape,
});

export const goalCommand = command({
  name: "goal",
  summary: "Split a goal into tasks, do them side by side, and apply the whole once it is verified",
  examples: [
    'pawl goal "Add CSV export, with tests" --detach',
    'pawl goal "Port the parser to Rust" --plan-only',
    "pawl goal --tasks TODO.md",
    "gh issue list --json number,title,body | pawl goal --tasks - --pr",
    "pawl goal --tasks plan.json --temporal localhost:7233 --remote origin",
  ],
  positional: ["goal"],
  input: goalInput,
  detachable: true,
  async run(input, caller) {
    if (input.goal === "-" && input.tasks === "-")
      throw new PawlError("The goal and the tasks cannot both be on standard input.", "Give one of them as a file.");
    const goal = await readTask(input.goal, undefined, caller);
    if (input.tasks === undefined) {
      if (!goal && !input.spec) throw new PawlError("There is no goal.", "Give one, or a task file with --tasks.");
      return startGoal(input, caller, { goal: goal || `Build ${input.spec}` });
    }
    const text = await readInput(input.tasks, MAX_TASK_FILE_MIB, caller);
    const plan = (await import("./task-file.ts")).parseTaskFile(text, inputName(input.tasks));
    const checklist = plan.checklist && (await pathFromRoot(plan.checklist, caller));
    return startGoal(input, caller, { ...plan, checklist, goal: goal || plan.goal });
  },
  render: renderGoal,
  exitCode: exitCodeFor,
});

/** Undefined for a file outside the repository, which is never ticked. */
async function pathFromRoot(file: string, { cwd }: Caller): Promise<string | undefined> {
  const { root } = await (await import("../../workspace/repository.ts")).openRepository(cwd);
  const location = realLocation(path.resolve(cwd, file));
  return existsSync(location) && isWithin(root, location) ? path.relative(root, location) : undefined;
}

export async function startGoal(
  input: z.output<typeof goalInput>,
  caller: Caller,
  plan: Partial<GoalRequest> & { goal: string },
  earlier?: RunView,
): Promise<GoalReport> {
  const { planOnly, target, apply, commit, temporal, remote } = input;
  checkDelivery(input);
  if ((temporal === undefined) !== (remote === undefined))
    throw new PawlError(
      "--temporal and --remote go together.",
      "Your files, uncommitted ones too, are pushed to that git remote while the goal runs.",
    );
  const [{ fromRoot, openProject, withModels }, { runGoal }, { withBranch }] = await Promise.all([
    import("../../run/project.ts"),
    import("./goal.ts"),
    import("../runs/publish.ts"),
  ]);
  const opened = await openProject(caller, settingsFromFlags(input));
  const project = planOnly && plan.tasks ? opened : await withModels(opened, caller, input.yes);
  const editTests = input.editTests.map((glob) => fromRoot(project.repository, glob));
  const { kind, role, pipeline, spec, requireIndependentReview } = input;
  const vars = parseVars(input.var);
  const job = { plan: input.plan, kind, role, pipeline, vars, spec, editTests, requireIndependentReview };
  return withBranch(project.repository, input, earlier, async (branch) => {
    const request: GoalRequest = { ...plan, planOnly, target, job, delivery: { apply, commit, branch } };
    if (!temporal || !remote || planOnly) return runGoal(project, caller, request);
    const { runGoalOnWorkers } = await import("./temporal/dispatch.ts");
    return runGoalOnWorkers(project, caller, request, { ...input, temporal, remote });
  });
}

function renderGoal(goal: GoalReport, paint: Paint): string {
  const { id, drawing, plan } = goal;
  if (!drawing) return renderReport(goal, paint);
  const next = `The plan is in ${plan}\nEdit it if you like, then run it: pawl send ${id}`;
  return [drawing.text, paint("dim", `\`\`\`mermaid\n${drawing.mermaid}\n\`\`\``), next].join("\n\n");
}
