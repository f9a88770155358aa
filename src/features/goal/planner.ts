// Has the plan lane split a goal into tasks.
import * as z from "zod";
import { resolveLane } from "../../config/lanes.ts";
import { PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import type { SuiteRun } from "../../core/tests.ts";
import { paragraphs } from "../../core/text.ts";
import { openFailures, takeBaseline } from "../../run/baseline.ts";
import type { Job } from "../../run/job.ts";
import { askForPlan, listFailures, plannerContext } from "../../run/plan.ts";
import type { RunContext } from "../../run/record.ts";
import { askRole } from "../../run/roles/ask.ts";
import { type Design, designPrompt } from "../../run/spec.ts";
import { withWorkspaces } from "../../run/workspaces.ts";
import { matchTests } from "../../testing/select.ts";
import { hookGuard } from "../../tools/hooks.ts";
import { chained, findPlanError, type GoalTask, taskShape, withExactNeeds } from "./plan.ts";

const stepsSchema = z.object({ steps: z.array(z.string().trim().min(1)).min(1).meta({ maxItems: 12 }) });

/** The planner reads the repository at `job.start` and splits `job.task`. Throws if it gives no valid plan. */
export function planTasks(run: RunContext, job: Job, known?: SuiteRun, spec?: Design): Promise<GoalTask[]> {
  return withWorkspaces(run, job.start, async (workspaces) => {
    const workspace = await workspaces.first();
    const baseline = known ?? (await takeBaseline(run, workspace.runner, job));
    run.emit({ type: "phase", phase: "plan" });
    const lane = resolveLane(run.config.lanes, "plan");
    const model = run.model(lane);
    const failures = openFailures(baseline, run.config);
    const design = spec && { file: spec.file, prompt: await designPrompt(spec, model, run.signal) };
    const request = paragraphs(
      await plannerContext(run, model, { start: job.start, text: job.task, targets: failures, design }),
      failures.length > 0 && prompt("goal#failing", { failures: listFailures(failures) }),
      !baseline?.tests.length && prompt("goal#no-tests"),
      prompt("goal#request", { goal: job.task }),
    );

    let invalid: string | undefined;
    // Any other key, such as a command, is dropped.
    const schema = z.object({ tasks: z.array(z.object(taskShape)) }).superRefine(({ tasks }, context) => {
      invalid = findPlanError(withExactNeeds(tasks))?.cause;
      if (invalid) context.addIssue({ code: "custom", path: ["tasks"], message: invalid });
    });
    await workspace.runner.checkoutForAuthor(job.start);
    const guard = hookGuard(run.config.hooks, { role: "planner", root: run.repository.root }, run.signal);
    const planner = { lane, system: prompt("goal#system"), access: "read" as const, guard, inbox: run.listen() };
    const { answer } = await askRole(run, workspace, planner, request, schema);
    // A target that is not failing proves nothing, and one that does not exist would end its task.
    const isFailing = (name: string): boolean => matchTests(failures, name).length > 0;
    const toTask = (task: GoalTask): GoalTask => ({
      kind: "change",
      ...task,
      targets: task.targets?.filter(isFailing),
    });
    if (answer) return withExactNeeds(answer.tasks).map(toTask);

    // A model that cannot write a graph may still manage a list.
    const list = invalid ? undefined : await askForPlan(run, model, prompt("goal#list"), request, stepsSchema);
    const steps = [...new Set(list?.steps)].map((task, at) => ({ id: String(at + 1), task }));
    if (list) return chained(steps, "needs");
    throw new PawlError(
      `The planner gave no usable plan: ${invalid ?? "its replies held no list of tasks"}.`,
      "Reword the goal, give the plan lane a stronger model, or write the tasks yourself and pass them with --tasks.",
    );
  });
}
