// Commands on runs that have been made.
import * as z from "zod";
import { listed, plural } from "../../core/text.ts";
import { command, type Paint } from "../shared/command.ts";
import { sandboxFlag, settingsOf } from "../shared/flags.ts";
import { exitCodeOf, renderChecks, renderReport } from "../shared/report.ts";

const id = z
  .string()
  .min(1)
  .optional()
  .describe("a run's id, or its start or end; this repository's latest run if absent");

export const showCommand = command({
  name: "show",
  summary: "Show how a run stands or ended, its change or its events",
  examples: ["pawl show", "pawl show m5x2k9ab41f0 --diff", "pawl show m5x2k9ab41f0 --follow"],
  positional: ["id"],
  input: z.object({
    id,
    diff: z.boolean().default(false).describe("print the change as a unified diff"),
    events: z.boolean().default(false).describe("print its log, one JSON event a line"),
    transcript: z.boolean().default(false).describe("print what each model was told, said and ran"),
    wait: z.boolean().default(false).describe("wait for its end, and exit as it did"),
    follow: z.boolean().default(false).describe("as --wait, showing each step meanwhile"),
  }),
  async run(input, caller) {
    const { awaitRun, eventsOf, pickRun, showRun } = await import("./kept.ts");
    const waited = input.wait || input.follow;
    const picked = await pickRun(caller, input.id);
    const run = waited ? await awaitRun(caller, picked, input.follow) : picked;
    const transcript = input.transcript ? (await import("../../run/log/transcript.ts")).readTranscript(run) : undefined;
    const shown = await showRun(run, input.diff);
    return { ...shown, transcript, ...(waited && { waited }), ...(input.events && eventsOf(run)) };
  },
  render(run, paint) {
    if (run.transcript !== undefined) return run.transcript;
    if (run.events) return run.events.map((event) => JSON.stringify(event)).join("\n");
    return run.diff === undefined ? renderReport(run, paint) : renderDiff(run.diff, paint);
  },
  isData: ({ diff, events, transcript }) => diff || events || transcript,
  exitCode: (run) => (run.waited ? exitCodeOf(run) : 0),
});

export const applyCommand = command({
  name: "apply",
  summary: "Apply the change that a run kept, or undo it",
  examples: ["pawl apply", "pawl apply m5x2k9ab41f0 --undo"],
  positional: ["id"],
  input: z.object({ id, undo: z.boolean().default(false).describe("take the change out again") }),
  async run(input, caller) {
    const { applyRun, pickRun } = await import("./kept.ts");
    return applyRun(await pickRun(caller, input.id), input.undo);
  },
  render({ reason, undone, files, untested }, paint) {
    if (files.length === 0) return `${paint("warn", "Nothing was changed.")} ${reason}`;
    const caveat = untested ? "Your files have changed since the run, so the result is untested." : reason;
    return `${paint("good", undone ? "Undone" : "Applied")} in ${listed(files, 10)}. ${caveat ?? ""}`.trim();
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
    return verifyRun(caller, input.id, input.rerun ? settingsOf(input) : undefined);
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

function renderDiff(diff: string, paint: Paint): string {
  const tones = { "+": "good", "-": "bad", "@": "dim" } as const;
  return diff
    .replace(/\n$/, "")
    .replace(/(?<=^|\n)[-+@][^\r\n]*/g, (line) => paint(tones[line[0] as keyof typeof tones], line));
}
