import * as z from "zod";
import type { Message } from "../../core/chat.ts";
import { prompt } from "../../core/prompts.ts";
import type { TestResult } from "../../core/tests.ts";
import { clip, paragraphs } from "../../core/text.ts";
import type { Terms } from "../../gates/gate.ts";
import { askFor } from "../../panel/answer.ts";
import type { Run } from "../record.ts";
import { withAllowance } from "../roles/allowance.ts";
import type { Cast } from "../roles/cast.ts";
import { relevantCode } from "./code.ts";

export interface Plan {
  steps: string[];
  targets: TestResult[];
}

type Subject = Pick<Terms, "task" | "start" | "design">;

const MOST_LISTED = 60;
const planSchema = z.object({ targets: z.array(z.number()), steps: z.array(z.string()) });

/** Undefined when the planner gives nothing usable: the run is then no worse off than without one. */
export function makePlan(run: Run, planner: Cast, subject: Subject, failures: TestResult[]): Promise<Plan | undefined> {
  return withAllowance(run, planner.role, (run) => askPlanner(run, planner, subject, failures));
}

async function askPlanner(
  run: Run,
  planner: Cast,
  { task, start, design }: Subject,
  failures: TestResult[],
): Promise<Plan | undefined> {
  run.emit({ type: "phase", phase: "plan" });
  const model = run.model(planner.lane);
  const code = await relevantCode(run, model, { tree: start, task: paragraphs(task, design), failures });
  const shown = failures.slice(0, MOST_LISTED);
  const list = shown.map((test, index) => `${index + 1}. ${clip(test.name, 120)} ${test.file ?? ""}`).join("\n");
  const request = prompt("planner#request", {
    task: task || prompt("author#fix-tests"),
    failures: list || prompt("planner#none-failing"),
  });
  const messages: Message[] = [
    { role: "system", content: planner.system },
    { role: "user", content: paragraphs(code.text, design, request) },
  ];
  const { value } = await askFor(model, { messages, schema: planSchema, maxTokens: 600, signal: run.signal });
  if (!value) {
    run.emit({ type: "warning", text: "The planner gave no usable plan, so the run goes on without one." });
    return undefined;
  }
  // With no task, or more failures than the planner saw, none can be called unrelated.
  const chosen =
    task && shown.length === failures.length ? shown.filter((_, index) => value.targets.includes(index + 1)) : failures;
  return { steps: value.steps.slice(0, 5), targets: chosen };
}
