import type { TreeId } from "../core/trees.ts";
import { chooseSandbox } from "../os/sandbox.ts";
import { type Delivery, deliver } from "./deliver.ts";
import type { Caller, Project } from "./project.ts";
import { type RunContext, type RunReport, recordRun } from "./record.ts";
import { type Job, solve } from "./solve.ts";

export type RunRequest = Omit<Job, "start"> & Delivery;

/** `pawl run`: the whole loop. */
export function runTask(project: Project, caller: Caller, request: RunRequest): Promise<RunReport> {
  const task = request.task || (request.spec ? `Build ${request.spec}` : "");
  return recordRun(project, caller, { kind: "run", task }, async (run) => {
    // 1. Snapshot.
    const start = await snapshot(run);
    // 2 to 7.
    const solution = await solve(run, { ...request, start });
    // 8. Apply.
    return deliver(run, solution, { ...request, task });
  });
}

export function snapshot({ config, store, emit }: RunContext): Promise<TreeId> {
  emit({ type: "phase", phase: "snapshot" });
  // Probed meanwhile; the first workspace reports a failure.
  void chooseSandbox(config.sandbox.backend);
  return store.snapshot();
}
