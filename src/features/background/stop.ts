import { PawlError } from "../../core/errors.ts";
import { listRuns, namedRun, type RunSummary, runDir, summarise, waitForEnd } from "../../run/log/catalog.ts";
import { askToStop } from "../../run/log/mailbox.ts";

export interface Stopped extends Pick<RunSummary, "id" | "status"> {
  wasRunning: boolean;
}

const GRACE_MS = 10_000;

/** Ends a run, its children and every command that they started. Its best attempt is kept. */
export async function stopRun(name: string, graceMs: number = GRACE_MS): Promise<Stopped> {
  const run = namedRun(name);
  const { id, pid } = run;
  if (run.status !== "running") return { id, status: run.status, wasRunning: false };
  const hasEnded = (): Promise<boolean> =>
    waitForEnd(id, AbortSignal.timeout(graceMs)).then(
      () => true,
      () => false,
    );
  askToStop(runDir(id));
  if (!(await hasEnded())) {
    const others = listRuns(false).filter((row) => row.status === "running" && !row.parent && row.id !== id);
    const other = others.find((row) => summarise(row.id)?.pid === pid);
    if (other)
      throw new PawlError(
        `Run ${id} does not answer, and shares process ${pid} with run ${other.id}.`,
        "Stop that one too, or end the process.",
      );
    // The commands that it started die with it.
    if (summarise(id)?.status === "running") process.kill(pid, "SIGKILL");
    await hasEnded();
  }
  return { id, status: summarise(id)?.status ?? "died", wasRunning: true };
}
