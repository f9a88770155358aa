import { headline } from "../../run/log/headline.ts";
import type { GoalTask } from "./plan.ts";
import { inOrder } from "./schedule.ts";

export interface Drawing {
  text: string;
  mermaid: string;
}

export function draw(tasks: GoalTask[]): Drawing {
  return { text: asStages(tasks), mermaid: asMermaid(tasks) };
}

/** Tasks of one stage may run side by side. */
function asStages(tasks: GoalTask[]): string {
  const stages = new Map<string, number>();
  const stageOf = (id: string): number => stages.get(id) ?? 0;
  for (const { id, needs } of inOrder(tasks)) stages.set(id, 1 + Math.max(0, ...needs.map(stageOf)));
  const width = Math.max(2, ...tasks.map(({ id }) => id.length));
  const row = (stage: string, id: string, task: string): string => `${stage.padStart(5)}  ${id.padEnd(width)}  ${task}`;
  const lines = tasks
    .toSorted((one, other) => stageOf(one.id) - stageOf(other.id))
    .map(({ id, task, needs }) => {
      const after = needs.length > 0 ? `  ← ${needs.join(", ")}` : "";
      return row(String(stageOf(id)), id, `${headline(task)}${after}`);
    });
  return [row("stage", "id", "task"), ...lines].join("\n");
}

/** Nodes are numbered, and labels are written as entities, so that no text becomes syntax. */
function asMermaid(tasks: GoalTask[]): string {
  const nodes = new Map(tasks.map(({ id }, at) => [id, `t${at + 1}`]));
  const label = (text: string): string => text.replace(/[^\p{L}\p{N} .,()/-]/gu, (char) => `#${char.codePointAt(0)};`);
  const lines = tasks.flatMap(({ id, task, needs }) => [
    `  ${nodes.get(id)}["${label(id)}: ${label(headline(task))}"]`,
    ...needs.map((need) => `  ${nodes.get(need)} --> ${nodes.get(id)}`),
  ]);
  return ["flowchart TD", ...lines].join("\n");
}
