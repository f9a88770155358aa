// A run as `show` and the reports see it: its log, its receipt and its private details, put together.
import type { TaskState } from "../../core/events.ts";
import { type RunSummary, runDir, summarise } from "../../run/log/catalog.ts";
import { type RunDetails, readReceipt } from "../../run/log/receipt.ts";
import { buildReport, type RunReport } from "../../run/record.ts";

export type TaskView = Omit<TaskState, "step"> &
  Partial<RunDetails & Pick<RunReport, "gates" | "proof">> & {
    /** Whether the goal's change holds this task's. */
    merged?: boolean;
  };

/** A run with its receipt, or as much as its log tells if it has none. */
export type RunView = Omit<Partial<RunReport>, "status"> &
  Pick<RunSummary, "id" | "status" | "parent" | "continues" | "phase"> & {
    root?: string;
    tasks?: TaskView[];
    pullRequest?: string;
  };

export function viewRun(run: RunSummary): RunView {
  const { id, kind, status, task, root, applied, reason, parent, continues, phase } = run;
  const receipt = readReceipt(runDir(id));
  const report: Partial<RunReport> & { tasks?: TaskState[] } = receipt ? buildReport(receipt) : {};
  const tasks = kind === "goal" ? viewTasks(id, report.tasks) : undefined;
  const fromLog = { id, kind, status, task, root, applied, reason, parent, continues };
  return { ...report, ...fromLog, tasks, ...(!receipt && { phase }) };
}

/** A goal's tasks, in the order of its receipt if it has one. */
export function viewTasks(goal: string, inReceipt: TaskState[] = []): TaskView[] {
  const logged = new Map(summarise(goal)?.tasks.map((task) => [task.id, task]));
  const tasks = inReceipt.length > 0 ? inReceipt : [...logged.values()];
  return tasks.map((task) => viewTask(logged.get(task.id) ?? task));
}

export function viewTask({ id, title, status, reason, question, run, files, step }: TaskState): TaskView {
  const task = { id, title, status, reason, question, run, files, merged: step !== undefined };
  // The run is missing if it was cleaned, or made on a worker.
  const receipt = run ? readReceipt(runDir(run)) : undefined;
  if (!receipt) return task;
  const { summary, differences, unrun, unchecked, findings, gates, proof } = buildReport(receipt);
  return { ...task, summary, differences, unrun, unchecked, findings, gates, proof };
}
