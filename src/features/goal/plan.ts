import * as z from "zod";
import { TASK_KINDS, type TaskKind } from "../../core/task.ts";
import { headline } from "../../core/text.ts";
import { inOrder, prerequisites, type ScheduledTask } from "./schedule.ts";

export const PLAN_VERSION = 1;
const MAX_TASKS = 2000;

/** A task in a plan. No field is ever run as a command. */
export interface GoalTask extends ScheduledTask {
  task: string;
  scope?: string[];
  targets?: string[];
  /** What must hold afterwards, in words. */
  acceptance?: string[];
  kind?: TaskKind;
  role?: string;
  pipeline?: string;
  /** The tracker's name for it, such as "#12", for the commit message. */
  issue?: string;
  /** What the user has added since the plan was made. */
  notes?: string[];
}

export interface GoalPlan {
  goal: string;
  tasks: GoalTask[];
  /** The Markdown file in which done tasks are ticked, from the repository's root. */
  checklist?: string;
}

const word = z.string().trim().min(1, "it is empty");
const id = z.preprocess((value) => (typeof value === "number" ? String(value) : value), word.max(80));
/** Also accepts a single item, and null or "" for none. */
const stringList = (item: z.ZodType<string>): z.ZodType<string[]> =>
  z.preprocess((value) => [...new Set([value ?? []].flat())].filter((one) => one !== ""), z.array(item));

/** The keys that a planner may give. */
export const taskShape = {
  id,
  task: word,
  needs: stringList(id).default([]),
  scope: stringList(word).optional(),
  targets: stringList(word).optional(),
  acceptance: stringList(word).optional(),
  kind: z.enum(TASK_KINDS).optional(),
};

/** A task as the user may write it. */
export const taskSchema = z.strictObject({
  ...taskShape,
  after: stringList(id).optional(),
  role: word.optional(),
  pipeline: word.optional(),
  issue: word.optional(),
  notes: stringList(word).optional(),
});

/** A need may name its task in another letter case, unless that fits two. */
export function withExactNeeds<Item extends ScheduledTask>(tasks: Item[]): Item[] {
  const spellings = new Map<string, string | undefined>();
  for (const { id } of tasks) spellings.set(id.toLowerCase(), spellings.has(id.toLowerCase()) ? undefined : id);
  const exact = (need: string): string => spellings.get(need.toLowerCase()) ?? need;
  return tasks.map((task) => ({ ...task, needs: [...new Set(task.needs.map(exact))] }));
}

/** Links each task to the one before it. */
export function chained(items: Pick<GoalTask, "id" | "task">[], link: "needs" | "after"): GoalTask[] {
  return items.map((item, at) => ({ ...item, needs: [], [link]: at > 0 ? [items[at - 1]?.id] : [] }));
}

export interface PlanError {
  cause: string;
  /** The index of the task at fault. */
  at?: number;
}

/** Why these tasks cannot be scheduled, if they cannot. */
export function findPlanError(tasks: GoalTask[]): PlanError | undefined {
  if (tasks.length === 0) return { cause: "the plan is empty: it has no tasks" };
  if (tasks.length > MAX_TASKS) return { cause: `the plan has over ${MAX_TASKS} tasks`, at: MAX_TASKS };
  const byId = new Map<string, GoalTask>();
  for (const [at, task] of tasks.entries()) {
    if (byId.has(task.id)) return { cause: `two tasks have the id "${task.id}"`, at };
    byId.set(task.id, task);
  }
  for (const [at, task] of tasks.entries()) {
    const unknown = prerequisites(task).find((need) => !byId.has(need));
    if (unknown) return { cause: `task "${task.id}" needs "${unknown}", which is not in the plan`, at };
  }
  for (const { id } of inOrder(tasks)) byId.delete(id);
  // Every remaining task needs another remaining one, so following the needs finds a cycle.
  const walked: string[] = [];
  for (let [here] = byId.keys(); here; here = prerequisites(byId.get(here)).find((need) => byId.has(need))) {
    if (walked.includes(here)) {
      const cycle = [...walked.slice(walked.indexOf(here)), here];
      const at = tasks.findIndex(({ id }) => id === here);
      return { cause: `the tasks form a cycle: ${cycle.join(" needs ")}`, at };
    }
    walked.push(here);
  }
  return undefined;
}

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
  for (const task of inOrder(tasks)) stages.set(task.id, 1 + Math.max(0, ...prerequisites(task).map(stageOf)));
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
  const lines = tasks.flatMap(({ id, task, needs, after = [] }) => [
    `  ${nodes.get(id)}["${label(id)}: ${label(headline(task))}"]`,
    ...needs.map((need) => `  ${nodes.get(need)} --> ${nodes.get(id)}`),
    ...after.map((earlier) => `  ${nodes.get(earlier)} -.-> ${nodes.get(id)}`),
  ]);
  return ["flowchart TD", ...lines].join("\n");
}
