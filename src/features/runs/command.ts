// Commands on runs that have been made.
import * as z from "zod";
import { listed, plural, shellQuote } from "../../core/text.ts";
import { command, type Paint } from "../shared/command.ts";
import { commitFlags, sandboxFlag, settingsFromFlags } from "../shared/flags.ts";
import { exitCodeFor, renderChecks, renderReport } from "../shared/report.ts";
import type { AppliedRun } from "./apply.ts";

const id = z
  .string()
  .min(1)
  .optional()
  .describe("a run's id, or its start or end; this repository's latest run if absent");

export const showCommand = command({
  name: "show",
  summary: "Show a run's state or result, its change or its events",
  examples: ["pawl show", "pawl show --report", "pawl show m5x2k9ab41f0 --diff", "pawl show m5x2k9ab41f0 --follow"],
  positional: ["id"],
  input: z.object({
    id,
    diff: z.boolean().default(false).describe("print the change as a unified diff"),
    report: z.boolean().default(false).describe("print a report in Markdown, fit for a pull request"),
    events: z.boolean().default(false).describe("print its log, one JSON event a line"),
    transcript: z.boolean().default(false).describe("print what each model was told, said and ran"),
    wait: z.boolean().default(false).describe("wait for its end, and exit as it did"),
    follow: z.boolean().default(false).describe("as --wait, showing each step meanwhile"),
  }),
  async run(input, caller) {
    const { awaitRun, pickRun, showRun } = await import("./show.ts");
    const waited = input.wait || input.follow;
    const picked = await pickRun(caller, input.id, true);
    const run = waited ? await awaitRun(caller, picked, input.follow) : picked;
    const transcript = input.transcript ? (await import("../../run/log/transcript.ts")).readTranscript(run) : undefined;
    return { ...(await showRun(run, input)), transcript, ...(waited && { waited }) };
  },
  render(run, paint) {
    if (run.transcript !== undefined) return run.transcript;
    if (run.report) return run.report;
    if (run.events) return run.events.map((event) => JSON.stringify(event)).join("\n");
    return run.diff === undefined ? renderReport(run, paint) : renderDiff(run.diff, paint);
  },
  isData: ({ diff, report, events, transcript }) => diff || report || events || transcript,
  exitCode: (run) => (run.waited ? exitCodeFor(run) : 0),
});

export const applyCommand = command({
  name: "apply",
  summary: "Apply the change that a run kept, or part of it, or undo it",
  examples: ["pawl apply --commit", "pawl apply m5x2k9ab41f0 --task 3 --file src", "pawl apply m5x2k9ab41f0 --undo"],
  positional: ["id"],
  input: z.object({
    id,
    task: z.array(z.string()).default([]).describe("only this task of a goal, by its id or its run's"),
    file: z.array(z.string()).default([]).describe("only this file, folder or glob"),
    undo: z.boolean().default(false).describe("take the change out again"),
    ...commitFlags.shape,
  }),
  async run(input, caller) {
    const run = await (await import("./show.ts")).pickRun(caller, input.id);
    return (await import("./apply.ts")).applyRun(run, input, caller.cwd);
  },
  render: renderApplied,
  exitCode: ({ reason }) => (reason ? 3 : 0),
});

export const acceptCommand = command({
  name: "accept",
  summary: "Take a change that waits for you. A goal goes on from an accepted task",
  examples: ["pawl accept m5x2k9ab41f0"],
  positional: ["id"],
  input: z.object({ id: z.string().min(1).describe("a run's id, or its start or end") }),
  run: async ({ id }) => (await import("./apply.ts")).acceptRun(id),
  render(accepted, paint) {
    if (!accepted.goal) return renderApplied(accepted, paint);
    const next = accepted.isLive ? "The goal will merge it." : `Go on from it: pawl send ${accepted.goal}`;
    return `${paint("good", "Accepted.")}\n${next}`;
  },
  exitCode: ({ reason }) => (reason ? 3 : 0),
});

export const verifyCommand = command({
  name: "verify",
  summary: "Check a run's receipt against its log and its trees",
  examples: ["pawl verify", "pawl verify m5x2k9ab41f0 --rerun"],
  positional: ["id"],
  input: z.object({
    id,
    rerun: z.boolean().default(false).describe("also run the tests again on that tree"),
    ...sandboxFlag.shape,
  }),
  async run(input, caller) {
    const { verifyRun } = await import("./verify.ts");
    return verifyRun(caller, input.id, input.rerun ? settingsFromFlags(input) : undefined);
  },
  render: ({ id, valid, status, checks }, paint) =>
    `${renderChecks(checks, paint)}\n\n${valid ? `The receipt of run ${id} holds. It says: ${status}.` : paint("bad", `The receipt of run ${id} does not hold.`)}`,
  exitCode: ({ valid }) => (valid ? 0 : 1),
});

export const cleanCommand = command({
  name: "clean",
  summary: "Remove this repository's old runs and caches",
  examples: ["pawl clean", "pawl clean --older-than 0", "pawl clean --all"],
  input: z.object({
    olderThan: z.number().nonnegative().default(30).describe("spare runs younger than this many days"),
    all: z.boolean().default(false).describe("remove every ended run, with changes that were never applied"),
  }),
  run: async (input, caller) => (await import("./clean.ts")).cleanRuns(caller, input),
  render: ({ removed, waiting }) =>
    `Removed ${plural(removed.length, "run")}.${waiting.length > 0 ? ` Kept ${listed(waiting)}: never applied (--all removes those too).` : ""}`,
});

function renderApplied(applied: AppliedRun, paint: Paint): string {
  const { reason, undone, files, untested, commit, branch, pullRequest } = applied;
  if (files.length === 0) return `${paint("warn", "Nothing was changed.")} ${reason}`;
  const verb = undone ? "Undone" : branch ? "Committed" : "Applied";
  const lines = [
    `${paint("good", verb)} in ${listed(files, 10)}.`,
    untested && "Your files or your choice differ from what was judged, so the result is untested.",
    branch ? `Take it: git merge ${shellQuote(branch)}` : commit && `Committed as ${commit.slice(0, 12)}.`,
    pullRequest && `Pull request: ${pullRequest}`,
    reason,
  ];
  return lines.filter(Boolean).join("\n");
}

function renderDiff(diff: string, paint: Paint): string {
  const tones = { "+": "good", "-": "bad", "@": "dim" } as const;
  return diff
    .replace(/\n$/, "")
    .replace(/(?<=^|\n)[-+@][^\r\n]*/g, (line) => paint(tones[line[0] as keyof typeof tones], line));
}
