import { chooseSandbox } from "../../os/sandbox.ts";
import type { Outcome } from "../../runs/receipt.ts";
import type { Caller, Project } from "../project.ts";
import { type Report, type Run, record } from "../record.ts";
import { type Delivery, deliver } from "./deliver.ts";
import { type Job, solve } from "./solve.ts";

export type RunRequest = Omit<Job, "start"> & Delivery;

/** `pawl run`: snapshot the user's tree, solve the task on a private copy, and apply what is verified. */
export function runTask(project: Project, caller: Caller, request: RunRequest): Promise<Report> {
  const task = request.task || (request.spec ? `Build ${request.spec}` : "");
  return record(project, caller, { kind: "run", task }, async (run: Run): Promise<Outcome> => {
    run.emit({ type: "phase", phase: "snapshot" });
    // Probed meanwhile; the first workspace reports a failure.
    void chooseSandbox(run.config.sandbox.backend);
    const start = await run.store.snapshot();
    const outcome = await solve(run, { ...request, start });
    return deliver(run, outcome, { ...request, task });
  });
}
