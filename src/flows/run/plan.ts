import * as z from "zod";
import { resolveLane } from "../../config/lanes.ts";
import type { Message } from "../../core/chat.ts";
import { prompt } from "../../core/prompts.ts";
import type { TestResult } from "../../core/tests.ts";
import { clip, paragraphs } from "../../core/text.ts";
import { askFor } from "../../panel/answer.ts";
import type { Run } from "../record.ts";
import { relevantCode } from "./code.ts";
import type { Job } from "./solve.ts";

export interface Plan {
  steps: string[];
  targets: TestResult[];
}

const MOST_LISTED = 60;
const planSchema = z.object({ targets: z.array(z.number()), steps: z.array(z.string()) });

/** Undefined when the planner gives nothing usable: the run is then no worse off than without one. */
export async function makePlan(run: Run, { task, start }: Job, failures: TestResult[]): Promise<Plan | undefined> {
  run.emit({ type: "phase", phase: "plan" });
  const model = run.model(resolveLane(run.config.lanes, "plan"));
  const code = await relevantCode(run, model, { tree: start, task, failures });
  const shown = failures.slice(0, MOST_LISTED);
  const list = shown.map((test, index) => `${index + 1}. ${clip(test.name, 120)} ${test.file ?? ""}`).join("\n");
  const request = prompt("planner#request", {
    task: task || prompt("author#fix-tests"),
    failures: list || prompt("planner#none-failing"),
  });
  const messages: Message[] = [
    { role: "system", content: prompt("planner#system") },
    { role: "user", content: paragraphs(code.text, request) },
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
