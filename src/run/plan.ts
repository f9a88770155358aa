import * as z from "zod";
import type { Message } from "../core/chat.ts";
import { prompt } from "../core/prompts.ts";
import type { TestResult } from "../core/tests.ts";
import { clip, paragraphs } from "../core/text.ts";
import type { Terms } from "../gates/gate.ts";
import { askFor } from "../models/structured.ts";
import { relevantCode } from "./code.ts";
import type { RunContext } from "./record.ts";
import { withAllowance } from "./roles/allowance.ts";
import type { Crew } from "./roles/crew.ts";
import type { ResolvedRole } from "./roles/resolve.ts";
import type { Found } from "./targets.ts";

export interface Plan {
  steps: string[];
  targets: TestResult[];
}

type Subject = Pick<Terms, "task" | "start" | "design">;

/** How many failing tests a planner is shown. */
export const MAX_LISTED = 60;
const MAX_STEPS = 5;
const PLAN_TOKENS = 600;
const planSchema = z.object({ targets: z.array(z.number()), steps: z.array(z.string()) });

/** Without a planner, or when it gives nothing usable, there are no steps and every test that was found is a target. */
export async function makePlan(
  run: RunContext,
  crew: Crew,
  subject: Subject,
  { targets, areNamed }: Found,
): Promise<Plan> {
  const { planner, alwaysPlans } = crew;
  if (!planner || (areNamed && !alwaysPlans)) return { steps: [], targets };
  const plan = await withAllowance(run, planner.role, (run) => askPlanner(run, planner, subject, targets));
  return { steps: plan?.steps ?? [], targets: plan && !areNamed ? plan.targets : targets };
}

async function askPlanner(
  run: RunContext,
  planner: ResolvedRole,
  { task, start, design }: Subject,
  failures: TestResult[],
): Promise<Plan | undefined> {
  run.emit({ type: "phase", phase: "plan" });
  const model = run.model(planner.lane);
  const code = await relevantCode(run, model, { tree: start, task: paragraphs(task, design), failures });
  const shown = failures.slice(0, MAX_LISTED);
  const list = shown.map((test, index) => `${index + 1}. ${clip(test.name, 120)} ${test.file ?? ""}`).join("\n");
  const request = prompt("planner#request", {
    task: task || prompt("author#fix-tests"),
    failures: list || prompt("planner#none-failing"),
  });
  const messages: Message[] = [
    { role: "system", content: planner.system },
    { role: "user", content: paragraphs(code.text, design, request) },
  ];
  const { value } = await askFor(model, { messages, schema: planSchema, maxTokens: PLAN_TOKENS, signal: run.signal });
  if (!value) {
    run.emit({ type: "warning", text: "The planner gave no usable plan, so the run goes on without one." });
    return undefined;
  }
  // With no task, or more failures than the planner saw, none can be called unrelated.
  const chosen =
    task && shown.length === failures.length ? shown.filter((_, index) => value.targets.includes(index + 1)) : failures;
  return { steps: value.steps.slice(0, MAX_STEPS), targets: chosen };
}
