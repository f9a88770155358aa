import * as z from "zod";
import { version } from "../../core/package.ts";
import { listed, paragraphs } from "../../core/text.ts";
import { command, type Paint } from "../shared/command.ts";
import { laneFlags, settingsFromFlags } from "../shared/flags.ts";
import type { ReviewReport } from "./review.ts";

const VERDICTS = {
  approve: { code: 0, tone: "good", word: "approve" },
  revise: { code: 1, tone: "bad", word: "revise" },
  unknown: { code: 2, tone: "warn", word: "no review" },
} as const;
const SEVERITIES = {
  high: { tone: "bad", level: "error" },
  medium: { tone: "warn", level: "warning" },
  low: { tone: "dim", level: "note" },
} as const;

export const reviewCommand = command({
  name: "review",
  summary: "Review the working tree, the staged changes or a range. Exits 0 to approve, 1 to revise, 2 with no review",
  examples: [
    "pawl review",
    "pawl review src/price.js",
    'pawl review --staged --task "Round totals to cents"',
    "pawl review main...HEAD --sarif",
  ],
  input: z.object({
    range: z.string().optional().describe("A..B, A...B, or a revision to compare the working tree with"),
    path: z.array(z.string()).default([]).describe("review only these files, folders or globs"),
    staged: z.boolean().default(false).describe("review the index, not the working tree"),
    task: z.string().optional().describe("what the change is meant to do"),
    sarif: z.boolean().default(false).describe("print the findings as SARIF 2.1.0"),
    ...laneFlags.shape,
  }),
  positional: ["range", "path"],
  run: async (input, caller) => (await import("./review.ts")).reviewChange(caller, input, settingsFromFlags(input)),
  render: (report, paint, { sarif }) => (sarif ? JSON.stringify(asSarif(report), null, 2) : asText(report, paint)),
  isData: ({ sarif }) => sarif,
  exitCode: ({ verdict }) => VERDICTS[verdict].code,
});

function asText(report: ReviewReport, paint: Paint): string {
  const { verdict, reason, findings, reviewers, standing: calibration, caveats, unseen } = report;
  const { tone, word } = VERDICTS[verdict];
  const who = reviewers.length > 0 && `${listed(reviewers)} (calibration: ${calibration})`;
  return paragraphs(
    ...findings.map(({ severity, path, line, quote, problem }) => {
      const place = line > 0 ? `${path}:${line}` : "the task";
      const quoted = paint("dim", quote.trim().replace(/^/gm, "  | "));
      return `${paint("bold", place)}  ${paint(SEVERITIES[severity].tone, severity)}  ${problem}\n${quoted}`;
    }),
    unseen.length > 0 && `Binary, so not reviewed: ${listed(unseen)}`,
    ...caveats,
    `${paint(tone, word)}  ${[who, reason].filter(Boolean).join(": ")}`,
  );
}

function asSarif({ reason, findings }: ReviewReport): object {
  const results = findings.map(({ severity, path, line, endLine, quote, problem }) => ({
    ruleId: "review",
    level: SEVERITIES[severity].level,
    message: { text: problem },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: path.split("/").map(encodeURIComponent).join("/") },
          region: line > 0 ? { startLine: line, endLine, snippet: { text: quote } } : { startLine: 1 },
        },
      },
    ],
  }));
  const rules = [{ id: "review", shortDescription: { text: "A reviewer's finding" } }];
  const toolExecutionNotifications = reason ? [{ level: "error", message: { text: reason } }] : [];
  const invocations = [{ executionSuccessful: !reason, toolExecutionNotifications }];
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "Pawl", version: version(), rules } }, invocations, results }],
  };
}
