import * as z from "zod";
import { PawlError } from "../../core/errors.ts";
import { paragraphs } from "../../core/text.ts";
import { grouped, table } from "../shared/columns.ts";
import { command, type Paint } from "../shared/command.ts";
import { laneFlags, sandboxFlag, settingsFromFlags } from "../shared/flags.ts";
import type { Tuning } from "./tune.ts";

export const tuneCommand = command({
  name: "tune",
  summary: "Replay your verified runs with other settings, and keep those that prove no worse",
  examples: [
    "pawl tune --try attempts=3",
    'pawl tune --try model=devstral --try prompt="Read the test first." --promote',
    "pawl tune --rollback",
  ],
  positional: ["more"],
  input: z.object({
    try: z.array(z.string()).default([]).describe("key=value: model, edits, attempts, prompt, memory or a budget"),
    more: z.array(z.string()).default([]).describe("more of key=value"),
    sample: z.int().positive().max(500).default(20).describe("the most runs to replay"),
    promote: z.boolean().default(false).describe("replay the held-out runs, and keep the settings if they hold"),
    rollback: z.boolean().default(false).describe("undo the last promotion"),
    yes: laneFlags.shape.yes,
    ...sandboxFlag.shape,
  }),
  async run({ sample, promote, rollback, yes, sandbox, ...input }, caller) {
    const changes = [...input.try, ...input.more];
    if (rollback && (promote || changes.length > 0))
      throw new PawlError("--rollback takes no settings, and no --promote.", "Give it alone.");
    if (promote && changes.length === 0) throw new PawlError("--promote needs a candidate.", "Add --try key=value.");
    const { rollBack, tune } = await import("./tune.ts");
    if (rollback) return rollBack(caller);
    const tuning = await tune(caller, { changes, sample, promote, yes, flags: settingsFromFlags({ sandbox }) });
    return { ...tuning, refused: promote && !tuning.promoted };
  },
  render: renderTuning,
  exitCode: (output) => Number("refused" in output && output.refused),
});

function renderTuning({ settings, comparison, promoted, reason }: Tuning, paint: Paint): string {
  const rows = (["current", "candidate"] as const).flatMap((side) => {
    if (!comparison) return [];
    const { solved, seconds, tokens } = comparison[side];
    return [[side, `${solved} of ${comparison.tasks.length}`, `${seconds} s`, grouped(tokens)]];
  });
  const values = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  return paragraphs(
    values.join("\n") || "No setting is tuned.",
    comparison && table([["", "SOLVED", "TIME", "TOKENS"], ...rows]).join("\n"),
    promoted ? paint("good", reason) : reason,
  );
}
