// Commands on runs that may be going in another process.

import path from "node:path";
import * as z from "zod";
import type { RunRow } from "../../run/log/catalog.ts";
import type { Caller } from "../../run/project.ts";
import type { Origin, RunReport } from "../../run/record.ts";
import { goalInput, startGoal } from "../goal/command.ts";
import { runInput, startRun } from "../run/command.ts";
import { duration, table } from "../shared/columns.ts";
import { type Command, command, type Paint } from "../shared/command.ts";
import { budgetFlags, laneFlags } from "../shared/flags.ts";
import { exitCodeFor, paintStatus, renderReport } from "../shared/report.ts";
import { readTask } from "../shared/task.ts";
import type { Continuation } from "./send.ts";

const id = z.string().min(1).describe("a run's id, or its start or end");

const psCommand = command({
  name: "ps",
  summary: "List the runs that are going or have died, in every repository",
  examples: ["pawl ps", "pawl ps --all", "pawl ps --watch"],
  input: z.object({
    all: z.boolean().default(false).describe("list ended runs too"),
    watch: z.boolean().default(false).describe("in a terminal, keep the table live, with keys to open, diff and stop"),
  }),
  run: async ({ all }) => ({ runs: (await import("../../run/log/catalog.ts")).listRuns(all) }),
  render({ runs }, paint, { all }, columns) {
    if (runs.length > 0) return renderRows(runs, paint, columns).join("\n");
    return all ? "There are no runs." : "Nothing is running. For ended runs: pawl ps --all";
  },
});

const stopCommand = command({
  name: "stop",
  summary: "Stop a run with all that it started, and keep its best attempt",
  examples: ["pawl stop m5x2k9ab41f0"],
  positional: ["id"],
  input: z.object({ id }),
  run: async ({ id }) => (await import("./stop.ts")).stopRun(id),
  render: ({ id, status, wasRunning }, paint) =>
    `${paintStatus(status, paint)}  ${wasRunning ? `To go on with it: pawl send ${id}` : `Run ${id} was not running.`}`,
});

const sendCommand = command({
  name: "send",
  summary: "Steer a live run, answer a task, or continue a run that has ended",
  examples: ['pawl send m5x2k9ab41f0 "Leave the public API as it is"', "pawl send m5x2k9ab41f0 --max-cost 10 --detach"],
  positional: ["id", "message"],
  input: z.object({
    id,
    message: z.string().optional().describe("what to tell it, or - to read that from standard input"),
    ...laneFlags.shape,
    ...budgetFlags.shape,
  }),
  detachable: true,
  async run({ id, message, ...flags }, caller): Promise<RunReport | { id: string; status: "running" }> {
    const text = await readTask(message, undefined, caller);
    const sent = await (await import("./send.ts")).send(id, text);
    return "earlier" in sent ? continueWith(sent, flags, caller) : { id: sent.id, status: "running" };
  },
  render: (run, paint) => (run.status === "running" ? `Run ${run.id} has your message.` : renderReport(run, paint)),
  exitCode: exitCodeFor,
});

export const backgroundCommands: Command[] = [psCommand, sendCommand, stopCommand];

/** Starts a linked run with the earlier one's flags, and any that are given now in their place. */
async function continueWith(continuation: Continuation, flags: object, sender: Caller): Promise<RunReport> {
  const { earlier, cwd } = continuation;
  const given = Object.entries(flags).filter(([, value]) => value !== undefined && value !== false);
  const input = { ...continuation.input, ...Object.fromEntries(given) };
  const origin: Origin = { continues: earlier.id, invocation: { command: earlier.kind, input } };
  const caller = { ...sender, ...origin, cwd };
  const { continueRun, remainingGoal } = await import("./send.ts");
  const view = (await import("../shared/view.ts")).viewRun(earlier);
  if (earlier.kind === "goal")
    return startGoal({ ...goalInput.parse(input), planOnly: false }, caller, remainingGoal(continuation), view);
  return startRun(runInput.parse(input), caller, (...args) => continueRun(...args, continuation), view);
}

/** A header, and then a line for each run. */
export function renderRows(runs: RunRow[], paint: Paint, columns?: number): string[] {
  const now = Date.now();
  const depths = new Map<string | undefined, number>();
  const rows = runs.map(({ id, status, kind, task, root, parent, startedAt, endedAt, phase }) => {
    const depth = (depths.get(parent) ?? -1) + 1;
    depths.set(id, depth);
    return [
      depth > 0 ? `${"  ".repeat(depth - 1)}└ ${id}` : id,
      status,
      (status === "running" && phase) || kind,
      `${duration((now - startedAt) / 1000)} ago`,
      status === "died" ? "-" : duration(((endedAt ?? now) - startedAt) / 1000),
      depth > 0 ? "" : path.basename(root),
      task || (kind === "run" ? "(fix the tests)" : ""),
    ];
  });
  const style = (cell: string, row: number, column: number): string => {
    const run = runs[row - 1];
    if (!run) return paint("dim", cell);
    return column === 1 ? paintStatus(run.status, paint, cell) : cell;
  };
  const header = ["ID", "STATUS", "WHAT", "STARTED", "TIME", "REPOSITORY", "TASK"];
  return table([header, ...rows], { columns, optional: [4, 2, 5, 3], oneLine: true, style });
}
