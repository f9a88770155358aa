// Runs the tests gate alone, on a tree that was judged before or merged from judged parts.
import type { Task } from "../../core/task.ts";
import type { TreeId } from "../../core/trees.ts";
import type { GateVerdict } from "../../core/verdicts.ts";
import { evaluate } from "../../gates/evaluate.ts";
import { setupGate } from "../../gates/setup.ts";
import { testsGate } from "../../gates/tests.ts";
import type { Caller, Project } from "../../run/project.ts";
import { withTestRunner } from "../../run/workspaces.ts";

interface Expected {
  /** Ids or names of the tests that must go from failing to passing. */
  targets?: string[];
  editTests: string[];
}

export function checkTests(
  context: Project & Caller & { request?: string },
  start: TreeId,
  tree: TreeId,
  { targets: names = [], editTests }: Expected,
): Promise<GateVerdict | undefined> {
  return withTestRunner(context, context, start, async (runner) => {
    const baseline = await runner.baseline(start);
    const failures = baseline?.tests.filter(({ status }) => status === "fail") ?? [];
    const targets = failures.filter(({ id, name }) => names.includes(id) || names.includes(name));
    const task: Task = { text: "", kind: "change", start, baseline, targets, editTests, steps: [], scope: [] };
    const changes = await context.store.changes(start, tree);
    const candidate = { tree, changes, summary: "", sources: [], authors: [] };
    const model = (): never => {
      throw new Error("The tests need no model.");
    };
    const budget = { limits: context.config.budgets };
    const gates = [setupGate, testsGate];
    const { verdicts, objections } = await evaluate(gates, candidate, { ...context, task, runner, model, budget });
    return objections[0] ?? verdicts.at(-1);
  });
}

/** Also true for a project with no tests. */
export async function passesTests(...args: Parameters<typeof checkTests>): Promise<boolean> {
  return (await checkTests(...args))?.effect === "advise";
}
