import * as z from "zod";
import type { Rate } from "../../core/statistics.ts";
import { paragraphs } from "../../core/text.ts";
import { table } from "../shared/columns.ts";
import { command, type Paint } from "../shared/command.ts";
import { laneFlags, settingsFromFlags, workFlags } from "../shared/flags.ts";
import type { Calibration } from "./calibrate.ts";
import { type Measure, THRESHOLDS } from "./score.ts";

const LABELS: Record<Measure, string> = {
  recall: "recall",
  falsePositives: "false positives",
  format: "format",
  availability: "availability",
  agreement: "agreement",
  repeatability: "repeatability",
};

export const calibrateCommand = command({
  name: "calibrate",
  summary: "Measure a reviewer on labelled cases. One that fails can neither approve nor block",
  examples: ["pawl calibrate", "pawl calibrate reviewer fast", "pawl calibrate --from-history"],
  input: z.object({
    lanes: z.array(z.string()).default([]).describe("the lanes to measure; by default, reviewer"),
    cases: z.string().optional().describe("a file of your own cases: TOML, JSON or JSON Lines"),
    fromHistory: z.boolean().default(false).describe("build cases from this repository's commits and tests"),
    commits: z.int().min(1).max(500).default(30).describe("how many commits --from-history turns into cases"),
    part: z.enum(["held-out", "tune", "all"]).default("held-out").describe("which of the shipped cases to use"),
    ...workFlags.pick({ test: true, sandbox: true }).shape,
    ...laneFlags.shape,
  }),
  positional: ["lanes"],
  async run(input, caller) {
    const { calibrateLanes } = await import("./calibrate.ts");
    const lanes = await calibrateLanes(caller, input, settingsFromFlags(input));
    return { ...lanes[0], passed: lanes.every(({ passed }) => passed), lanes };
  },
  render: ({ lanes }, paint) =>
    paragraphs(...lanes.map(renderMisses), renderRates(lanes, paint), ...lanes.map(renderNotes)),
  exitCode: ({ passed }) => (passed ? 0 : 1),
});

function renderRates(lanes: Calibration[], paint: Paint): string {
  const measures = Object.keys(LABELS) as Measure[];
  const labels = measures.map((measure) => {
    const threshold = THRESHOLDS[measure];
    return LABELS[measure] + (threshold ? ("min" in threshold ? ` ≥ ${threshold.min}` : ` ≤ ${threshold.max}`) : "");
  });
  const heading = [
    ["", ...lanes.map(({ lane }) => lane)],
    ["", ...lanes.map(({ model }) => model.name)],
  ];
  const rates = measures.map((measure, at) => [labels[at] ?? "", ...lanes.map((lane) => withInterval(lane[measure]))]);
  const rows = [...heading, ...rates, ["", ...lanes.map(({ passed }) => (passed ? "passed" : "failed"))]];
  const style = (cell: string, row: number, column: number): string => {
    const [lane, measure] = [lanes[column - 1], measures[row - heading.length]];
    const isBad = measure ? lane?.short.includes(measure) : row === rows.length - 1 && lane?.passed === false;
    return isBad ? paint("bad", cell) : cell;
  };
  return [`${lanes[0]?.cases} cases, with 95% intervals:`, ...table(rows, { style })].join("\n");
}

function withInterval({ value, low, high }: Rate): string {
  return `${value.toFixed(2)} (${low.toFixed(2)}-${high.toFixed(2)})`;
}

function renderMisses({ lane, misses }: Calibration): string {
  const lines = misses.map(({ id, miss, why }) => `- ${id}: ${miss}${why ? `. ${why}` : ""}`);
  return lines.length > 0 ? [`Missed by ${lane}:`, ...lines].join("\n") : "";
}

function renderNotes({ model, passed, notBinding, caveats, receipt }: Calibration): string {
  const effect = passed ? "counts as calibrated" : "can now neither approve nor block a change";
  const status = notBinding ? `keeps its earlier calibration status: ${notBinding}` : effect;
  return [`${model.name} ${status}.`, ...caveats.slice(0, 5), `Receipt: ${receipt}`].join("\n");
}
