// Settles what "done" means before any edit. The user's flags win over the planner.
import * as z from "zod";
import { startingMode } from "../agent/mode.ts";
import type { Message, Model } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import { TASK_KINDS, type Task, type TaskKind } from "../core/task.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { clip, listed, paragraphs } from "../core/text.ts";
import { askFor } from "../models/structured.ts";
import { matchTests, namedIn } from "../testing/select.ts";
import { openFailures } from "./baseline.ts";
import type { Job } from "./job.ts";
import type { ResolvedPipeline } from "./pipeline.ts";
import { relevantCode } from "./prompt.ts";
import { type RunContext, withRoleBudget } from "./record.ts";
import { askRole } from "./roles/ask.ts";
import type { ResolvedRole } from "./roles/resolve.ts";
import { type Design, designPrompt, designTask } from "./spec.ts";
import type { RunWorkspace } from "./workspaces.ts";

/** How many failing tests a planner is shown, and how many of those with their messages. */
const MAX_LISTED = 60;
const MAX_MESSAGES = 10;
const MAX_STEPS = 5;
const PLAN_TOKENS = 2000;
const planSchema = z.object({
  kind: z.enum(TASK_KINDS).default("change"),
  targets: z.array(z.union([z.number(), z.string()])).default([]),
  steps: z.array(z.string()),
  changesTests: z.string().nullable().default(null),
});

/** Words by which a task shows that it is about one of the project's checks. */
const ABOUT_CHECK = {
  types: /\b(type[ -]?(errors?|check\w*)|typing errors?|tsc|mypy|pyright)\b/i,
  lint: /\b(lint\w*|eslint|biome|ruff|flake8|clippy|go vet)\b/i,
};

interface PlanOptions {
  baseline: SuiteRun | undefined;
  pipeline: ResolvedPipeline;
  workspace: RunWorkspace;
  design?: Design;
}

/** Undefined when there is nothing to do: no task was given, and nothing fails. */
export async function planTask(run: RunContext, job: Job, options: PlanOptions): Promise<Task | undefined> {
  const { baseline, pipeline, workspace, design } = options;
  const { author, planner, alwaysPlans } = pipeline;
  const given = job.task || (design ? designTask(design) : "");
  const writesOnly = author.role.writes;
  const kind = job.kind ?? kindForRole(writesOnly);
  const until = await findCheck(workspace, job, run.repository.subdir);
  const text = given || (until?.failures.length ? prompt("planner#make-pass", { command: until.command }) : "");
  // A role that may not touch the source is held only to what `--target` asks of it.
  const named = namedTargets(baseline, { target: job.target, task: writesOnly ? "" : given });
  const ownsFailures = !writesOnly && !job.onlyNamedTargets && !until && (kind ?? "change") === "change";
  const targets = named ?? (ownsFailures ? openFailures(baseline, run.config) : []);
  if (!text && targets.length === 0) return undefined;

  const task: Task = {
    text,
    kind: kind ?? "change",
    start: job.start,
    baseline,
    targets,
    until,
    steps: [],
    scope: job.narrowedScope ?? run.config.scope,
    editTests: job.editTests,
    design: design && { file: design.file, prompt: await designPrompt(design, run.model(author.lane), run.signal) },
  };
  if (!planner || (named && !alwaysPlans)) return Object.freeze(task);
  const plan = await withRoleBudget(run, planner.role, (run) => askPlanner(run, workspace, planner, task));
  return Object.freeze({ ...task, ...plan, ...(named && { targets: named }), ...(kind && { kind }) });
}

/** A role that may write only tests, or only documents, can do no other kind of task. */
function kindForRole(writes: readonly string[] = []): TaskKind | undefined {
  if (writes.join() === "tests") return "tests";
  return writes.length > 0 && writes.every((place) => /^docs?(\/|$)|\.md$/.test(place)) ? "docs" : undefined;
}

/** The `--until` command, or else a failing lint or type check that the task is about. */
async function findCheck({ runner }: RunWorkspace, { until, task, start }: Job, cwd: string): Promise<Task["until"]> {
  const checks = until
    ? [{ kind: "lint" as const, command: until, cwd }]
    : runner.checks.filter(({ kind }) => ABOUT_CHECK[kind].test(task));
  for (const check of checks) {
    const { ran, diagnostics: failures } = await runner.check(start, check);
    if (until && !ran) throw new PawlError(`--until cannot run: ${failures[0]?.message}`, "Correct the command.");
    if (until || (ran && failures.length > 0)) return { ...check, failures, isRequired: !!until };
  }
  return undefined;
}

/** The failing tests that `--target` or the task names; undefined when neither names any. */
export function namedTargets(
  baseline: SuiteRun | undefined,
  { target, task }: Pick<Job, "target" | "task">,
): TestResult[] | undefined {
  const tests = baseline?.tests ?? [];
  const isFixable = ({ status, needs }: TestResult): boolean => status === "fail" && !needs;
  const failures = tests.filter(isFixable);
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
  return [...new Set(matches)].filter(isFixable);
}

async function askPlanner(
  run: RunContext,
  workspace: RunWorkspace,
  planner: ResolvedRole,
  task: Task,
): Promise<Partial<Task>> {
  run.emit({ type: "phase", phase: "plan" });
  const model = run.model(planner.lane);
  const failures = task.targets;
  const values = {
    task: task.text || prompt("author#fix-tests"),
    failures: listFailures(failures) || prompt("planner#none-failing"),
  };
  const request = paragraphs(await plannerContext(run, model, task), prompt("planner#request", values));
  let plan: z.output<typeof planSchema> | undefined;
  if (startingMode(await model.facts(run.signal), planner.lane.edits) === "tools") {
    await workspace.runner.checkoutForAuthor(task.start);
    plan = (await askRole(run, workspace, planner, request, planSchema)).answer;
  }
  plan ??= await askForPlan(run, model, planner.system, request, planSchema);
  if (!plan) {
    run.emit({ type: "warning", text: "The planner gave no usable plan, so the run goes on without one." });
    return {};
  }
  const steps = plan.steps.slice(0, MAX_STEPS);
  // With no task, every failure is a target, and nothing else is asked for.
  if (!task.text) return { steps };
  const chosen = new Set(
    plan.targets.flatMap((target) => failures[Number(target) - 1] ?? matchTests(failures, String(target))),
  );
  // The planner cannot call a failure unrelated if it was not shown it.
  const targets = failures.length > MAX_LISTED ? failures : failures.filter((test) => chosen.has(test));
  // A task that is to make a failing test pass changes behaviour, whatever the planner calls it.
  const kind = targets.length > 0 && plan.kind !== "tests" ? "change" : plan.kind;
  return { kind, steps, targets, changesTests: quoteAboutTests(plan.changesTests, task.text) };
}

/** Only the user can allow a changed expectation, so the planner's quote must be the task's own words about tests. */
function quoteAboutTests(quote: string | null, task: string): string | undefined {
  const normalise = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim();
  const words = normalise(quote ?? "");
  const isAboutTests = words.includes(" ") && /test|spec|expect|assert|snapshot|golden/.test(words);
  return isAboutTests && normalise(task).includes(words) ? words : undefined;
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
  const lines = shown.map(({ name, file = "", message = "" }, index) => {
    const why = index < MAX_MESSAGES ? clip(message, 240).replace(/\s+/g, " ") : "";
    return `${index + 1}. ${clip(name, 120)} ${file}\n   ${why}`.trim();
  });
  return lines.join("\n");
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
