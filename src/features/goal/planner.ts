import * as z from "zod";
import { resolveLane } from "../../config/lanes.ts";
import type { Message } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { clip, paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { askFor, readAnswer } from "../../models/structured.ts";
import { openFailures, takeBaseline } from "../../run/baseline.ts";
import { startConversation } from "../../run/converse.ts";
import type { Job } from "../../run/job.ts";
import { MAX_LISTED } from "../../run/plan.ts";
import { relevantCode } from "../../run/prompt.ts";
import type { RunContext } from "../../run/record.ts";
import type { Design } from "../../run/spec/design.ts";
import { designPrompt } from "../../run/spec/design.ts";
import { type RunWorkspace, withWorkspaces } from "../../run/workspaces.ts";
import { matchTests } from "../../testing/select.ts";
import { hookGuard } from "../../tools/hooks.ts";
import { chained, faultOf, type GoalTask, taskShape, withExactNeeds } from "./plan.ts";

/** A workspace at the tree from which a plan starts, and how the tests stand there. */
export interface Ground {
  start: TreeId;
  workspace: RunWorkspace;
  baseline: SuiteRun | undefined;
}

const TRIES = 2;
const PLAN_TOKENS = 2000;

/** Any other key, such as a command, is dropped. */
const answerSchema = z.object({ tasks: z.array(z.object(taskShape)).transform(withExactNeeds) });
const stepsSchema = z.object({ steps: z.array(z.string().trim().min(1)).min(1).meta({ maxItems: 12 }) });

export function withGround<Value>(run: RunContext, job: Job, use: (ground: Ground) => Promise<Value>): Promise<Value> {
  return withWorkspaces(run, job.start, async (workspaces) => {
    const workspace = await workspaces.open();
    return use({ start: job.start, workspace, baseline: await takeBaseline(run, workspace.runner, job) });
  });
}

/** Has the plan lane read the repository and divide `goal`. Throws when it gives no plan that can be scheduled. */
export async function planTasks(
  run: RunContext,
  { start, workspace, baseline }: Ground,
  goal: string,
  design?: Design,
): Promise<GoalTask[]> {
  const lane = resolveLane(run.config.lanes, "plan");
  const failures = openFailures(baseline, run.config);
  const [code] = await Promise.all([
    relevantCode(run, run.model(lane), { tree: start, task: goal, failures }),
    workspace.runner.checkoutForAuthor(start),
  ]);
  const system = prompt("goal#system");
  const request = paragraphs(
    design && (await designPrompt(design, run.model(lane), run.signal)),
    code.text,
    failures.length > 0 && prompt("goal#failing", { failures: listOf(failures) }),
    !baseline?.tests.length && prompt("goal#no-tests"),
    prompt("goal#request", { goal }),
  );
  // A target that is not failing proves nothing, and one that does not exist would end its task.
  const grounded = (tasks: GoalTask[]): GoalTask[] =>
    tasks.map((task) => ({ ...task, targets: task.targets?.filter((name) => matchTests(failures, name).length > 0) }));

  const guard = hookGuard(run.config.hooks, { role: "planner", root: run.repository.root }, run.signal);
  const planner = startConversation(run, workspace, {
    lane,
    system,
    access: "read",
    guard,
    inbox: run.listen(),
  });
  let [fault, cause] = ["", ""];
  try {
    for (let tries = 0; tries < TRIES; tries++) {
      const ending = await planner.send(fault ? prompt("goal#rejected", { fault }) : request);
      const answer = readAnswer({ text: "summary" in ending ? ending.summary : "", end: "complete" }, answerSchema);
      const flaw = answer.value && faultOf(answer.value.tasks)?.cause;
      if (answer.value && !flaw) return grounded(answer.value.tasks);
      fault = flaw ?? answer.fault ?? "";
      cause = flaw ?? cause;
    }
  } finally {
    await planner.close();
  }
  const list = cause ? undefined : await planAsList(run, request);
  if (list) return list;
  throw new PawlError(
    `The planner gave no usable plan: ${cause || "its replies held no list of tasks"}.`,
    "Reword the goal, give the plan lane a stronger model, or write the tasks yourself and pass them with --tasks.",
  );
}

/** For a model that cannot write a graph: a plain list, done in order, to whose shape the server holds it. */
async function planAsList(run: RunContext, request: string): Promise<GoalTask[] | undefined> {
  const messages: Message[] = [
    { role: "system", content: prompt("goal#list") },
    { role: "user", content: request },
  ];
  const question = { messages, schema: stepsSchema, maxTokens: PLAN_TOKENS, signal: run.signal };
  const { value } = await askFor(run.model(resolveLane(run.config.lanes, "plan")), question);
  return value && chained([...new Set(value.steps)].map((task, at) => ({ id: String(at + 1), task })));
}

function listOf(failures: TestResult[]): string {
  const lines = failures.slice(0, MAX_LISTED).map(({ name, file, unloaded }) => {
    return `- ${clip(name, 120)}${file && !unloaded ? ` (in ${file})` : ""}`;
  });
  return lines.join("\n");
}
