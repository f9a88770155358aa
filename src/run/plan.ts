// Settles what "done" means before any edit. The user's flags win over the planner.
import * as z from "zod";
import type { Message, Model } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import type { Task } from "../core/task.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { clip, listed, paragraphs } from "../core/text.ts";
import { askFor } from "../models/structured.ts";
import { matchTests, namedIn } from "../testing/select.ts";
import { openFailures } from "./baseline.ts";
import type { Job } from "./job.ts";
import type { ResolvedPipeline } from "./pipeline.ts";
import { relevantCode } from "./prompt.ts";
import { type RunContext, withRoleBudget } from "./record.ts";
import type { ResolvedRole } from "./roles/resolve.ts";
import { type Design, designPrompt, designTask } from "./spec/design.ts";

/** How many failing tests a planner is shown. */
const MAX_LISTED = 60;
const MAX_STEPS = 5;
const PLAN_TOKENS = 2000;
const planSchema = z.object({ targets: z.array(z.number()), steps: z.array(z.string()) });

/** Undefined when there is nothing to do: no task was given, and no test fails. */
export async function planTask(
  run: RunContext,
  job: Job,
  { baseline, pipeline, design }: { baseline?: SuiteRun; pipeline: ResolvedPipeline; design?: Design },
): Promise<Task | undefined> {
  const { author, planner, alwaysPlans } = pipeline;
  const text = job.task || (design ? designTask(design) : "");
  // A role that may not touch the source is held only to what `--target` asks of it.
  const named = namedTargets(baseline, { target: job.target, task: author.role.writes ? "" : text });
  const targets = named ?? (author.role.writes || job.onlyNamedTargets ? [] : openFailures(baseline, run.config));
  if (!text && targets.length === 0) return undefined;

  const task: Task = {
    text,
    kind: "change",
    start: job.start,
    baseline,
    targets,
    steps: [],
    scope: job.narrowedScope ?? run.config.scope,
    editTests: job.editTests,
    design: design && { file: design.file, prompt: await designPrompt(design, run.model(author.lane), run.signal) },
  };
  if (!planner || (named && !alwaysPlans)) return Object.freeze(task);
  const plan = await withRoleBudget(run, planner.role, (run) => askPlanner(run, planner, task));
  return Object.freeze({ ...task, ...plan, ...(named && { targets: named }) });
}

/** The failing tests that `--target` or the task names; undefined when neither names any. */
export function namedTargets(
  baseline: SuiteRun | undefined,
  { target, task }: Pick<Job, "target" | "task">,
): TestResult[] | undefined {
  const tests = baseline?.tests ?? [];
  const failures = tests.filter(({ status }) => status === "fail");
  if (target.length === 0) {
    const named = namedIn(task, failures);
    return named.length > 0 ? named : undefined;
  }
  const matches = target.flatMap((pattern) => {
    const matched = matchTests(tests, pattern);
    if (matched.length > 0) return matched;
    const failing = listed(failures.map((test) => test.name)) || "none";
    throw new PawlError(
      `No test matches the target "${pattern}".`,
      `Give a test's name or file. Failing now: ${failing}.`,
    );
  });
  return [...new Set(matches)].filter(({ status }) => status === "fail");
}

async function askPlanner(run: RunContext, planner: ResolvedRole, task: Task): Promise<Partial<Task>> {
  run.emit({ type: "phase", phase: "plan" });
  const model = run.model(planner.lane);
  const failures = task.targets;
  const shown = failures.slice(0, MAX_LISTED);
  const request = prompt("planner#request", {
    task: task.text || prompt("author#fix-tests"),
    failures: listFailures(failures) || prompt("planner#none-failing"),
  });
  const context = await plannerContext(run, model, task);
  const value = await askForPlan(run, model, planner.system, paragraphs(context, request), planSchema);
  if (!value) {
    run.emit({ type: "warning", text: "The planner gave no usable plan, so the run goes on without one." });
    return {};
  }
  // With no task, or more failures than the planner saw, none can be called unrelated.
  const mayChoose = task.text && shown.length === failures.length;
  const targets = mayChoose ? shown.filter((_, index) => value.targets.includes(index + 1)) : failures;
  return { steps: value.steps.slice(0, MAX_STEPS), targets };
}

/** The code and the design that a planner should see. */
export async function plannerContext(
  run: RunContext,
  model: Model,
  { start, text, targets, design }: Pick<Task, "start" | "text" | "targets" | "design">,
): Promise<string> {
  const about = { tree: start, task: paragraphs(text, design?.prompt), failures: targets };
  return paragraphs((await relevantCode(run, model, about)).text, design?.prompt);
}

export function listFailures(failures: TestResult[]): string {
  const shown = failures.slice(0, MAX_LISTED);
  return shown.map((test, index) => `${index + 1}. ${clip(test.name, 120)} ${test.file ?? ""}`).join("\n");
}

/** One request without tools, whose answer the server holds to `schema`. */
export async function askForPlan<Plan>(
  { signal }: RunContext,
  model: Model,
  system: string,
  request: string,
  schema: z.ZodType<Plan>,
): Promise<Plan | undefined> {
  const messages: Message[] = [
    { role: "system", content: system },
    { role: "user", content: request },
  ];
  return (await askFor(model, { messages, schema, maxTokens: PLAN_TOKENS, signal })).value;
}
