// Commands on runs that may be going in another process.
import path from "node:path";
import * as z from "zod";
import type { Sequel } from "../flows/background/send.ts";
import type { Caller } from "../flows/project.ts";
import type { Origin, Report } from "../flows/record.ts";
import type { RunRequest } from "../flows/run/run.ts";
import type { Row } from "../runs/listing.ts";
import { valuesOf, type varFlag } from "./ask.ts";
import { aligned, duration } from "./columns.ts";
import { type Command, command, type Paint } from "./command.ts";
import { budgetFlags, laneFlags, settingsOf } from "./flags.ts";
import { goalInput, startGoal } from "./goal.ts";
import { exitCodeOf, paintStatus, renderReport } from "./report.ts";
import { runCommand } from "./run.ts";
import { readTask } from "./task.ts";

const id = z.string().min(1).describe("a run's id, or its start or end");

const psCommand = command({
  name: "ps",
  summary: "List the runs that are going or have died, in every repository",
  examples: ["pawl ps", "pawl ps --all", "pawl ps --watch"],
  input: z.object({
    all: z.boolean().default(false).describe("list ended runs too"),
    watch: z.boolean().default(false).describe("in a terminal, keep the table live, with keys to open, diff and stop"),
  }),
  run: async ({ all }) => ({ runs: (await import("../runs/listing.ts")).listRuns(all) }),
  render: ({ runs }, paint, { all }) =>
    runs.length > 0
      ? renderRows(runs, paint).join("\n")
      : all
        ? "There are no runs."
        : "Nothing is running. For ended runs: pawl ps --all",
});

const stopCommand = command({
  name: "stop",
  summary: "Stop a run with all that it started, and keep its best attempt",
  examples: ["pawl stop m5x2k9ab41f0"],
  positional: ["id"],
  input: z.object({ id }),
  async run(input, caller) {
    const [{ pickRun }, { stopRun }] = await Promise.all([
      import("../flows/kept.ts"),
      import("../flows/background/stop.ts"),
    ]);
    return stopRun(await pickRun(caller, input.id));
  },
  render: ({ id, status, wasRunning }, paint) =>
    `${paintStatus(status, paint)}  ${wasRunning ? `To go on with it: pawl send ${id}` : `Run ${id} was not running.`}`,
});

const sendCommand = command({
  name: "send",
  summary: "Steer a live run, or take up one that has ended or died",
  examples: ['pawl send m5x2k9ab41f0 "Leave the public API as it is"', "pawl send m5x2k9ab41f0 --max-cost 10 --detach"],
  positional: ["id", "message"],
  input: z.object({
    id,
    message: z.string().optional().describe("what to tell it, or - to read that from standard input"),
    ...laneFlags.shape,
    ...budgetFlags.shape,
  }),
  detachable: true,
  async run({ id, message, ...flags }, caller): Promise<Report | { id: string; status: "running" }> {
    const [{ pickRun }, { send }] = await Promise.all([
      import("../flows/kept.ts"),
      import("../flows/background/send.ts"),
    ]);
    const text = await readTask(message, undefined, caller);
    const run = await pickRun(caller, id);
    const sequel = send(run, text);
    return sequel ? takeUp(sequel, flags, caller) : { id: run.id, status: "running" };
  },
  render: (run, paint) =>
    run.status === "running" ? `Run ${run.id} will read that before its next turn.` : renderReport(run, paint),
  exitCode: exitCodeOf,
});

export const backgroundCommands: Command[] = [psCommand, sendCommand, stopCommand];

/** Starts a linked run with the earlier one's flags, and any that are given now in their place. */
async function takeUp(sequel: Sequel, flags: object, sender: Caller): Promise<Report> {
  const { earlier, cwd } = sequel;
  const given = Object.entries(flags).filter(([, value]) => value !== undefined && value !== false);
  const input = { ...sequel.input, ...Object.fromEntries(given) };
  const origin: Origin = { continues: earlier.id, invocation: { command: earlier.kind, input } };
  const caller = { ...sender, ...origin, cwd };
  const { continueRun, goalAfter } = await import("../flows/background/resume.ts");
  if (earlier.kind === "goal")
    return startGoal({ ...goalInput.parse(input), planOnly: false }, caller, goalAfter(sequel));

  const { fromRoot, openProject, withModels } = await import("../flows/project.ts");
  const request = runCommand.input.parse(input) as unknown as RunRequest &
    z.output<typeof laneFlags> &
    z.output<typeof varFlag>;
  const project = await withModels(await openProject(caller, settingsOf(request)), caller, request.yes);
  const editTests = request.editTests.map((glob) => fromRoot(project.repository, glob));
  return continueRun(project, caller, { ...request, editTests, vars: valuesOf(request.var) }, sequel);
}

/** A header, and then a line for each run. */
export function renderRows(runs: Row[], paint: Paint): string[] {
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
      task,
    ];
  });
  const [header = [], ...body] = aligned([["ID", "STATUS", "WHAT", "STARTED", "TIME", "REPOSITORY", "TASK"], ...rows]);
  const lines = body.map(([id, status, ...rest], at) =>
    [id, paintStatus(runs[at]?.status ?? "died", paint, status), ...rest].join("  "),
  );
  return [paint("dim", header.join("  ")), ...lines];
}
