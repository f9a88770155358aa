import * as z from "zod";
import { STRATEGIES } from "../../config/schema.ts";
import { paragraphs, plural } from "../../core/text.ts";
import { command, type Paint } from "../shared/command.ts";
import { budgetFlags, laneFlags, projectFor, sandboxFlag } from "../shared/flags.ts";
import { exitCodeFor, paintStatus } from "../shared/report.ts";
import { readTask } from "../shared/task.ts";
import type { PanelReport } from "./panel.ts";

export const panelCommand = command({
  name: "panel",
  summary: "Put a question to several models or agents, which may vote, rank or debate",
  examples: [
    'pawl panel "Is the cache safe across threads? Yes or no." --strategy majority --seat qwen3 --seat devstral --seat gemma3',
    'pawl panel "Should we split the parser?" --rounds 3 --seat qwen3 --seat "devstral,stance=Against any rewrite"',
  ],
  positional: ["question"],
  detachable: true,
  input: z.object({
    question: z.string().trim().min(1).describe("what to ask, or - to read it from standard input"),
    seat: z.array(z.string()).default([]).describe("a lane, agent or model, then any of ,role= ,weight= ,stance="),
    panel: z.string().optional().describe("a saved panel; with neither this nor seats, every healthy lane is asked"),
    strategy: z.enum(STRATEGIES).optional().describe("how the answers become one; `all` lists them"),
    rounds: z.int().min(1).max(10).default(1).describe("debate for up to this many rounds"),
    quorum: z.int().positive().optional().describe("the fewest votes on which anything is decided"),
    discountFamilies: z.boolean().default(false).describe("let the seats of one family share one vote"),
    judge: z.string().optional().describe("a lane or model that writes one answer from them all"),
    independentJudge: z.boolean().default(false).describe("refuse a judge that also has a seat"),
    ...laneFlags.pick({ model: true, baseUrl: true, yes: true }).shape,
    ...budgetFlags.omit({ maxRounds: true }).shape,
    ...sandboxFlag.shape,
  }),
  async run(input, caller) {
    const question = await readTask(input.question, undefined, caller);
    const { runPanel } = await import("./panel.ts");
    return runPanel(await projectFor(input, caller), caller, { ...input, question });
  },
  render,
  exitCode: exitCodeFor,
});

function render(panel: PanelReport, paint: Paint): string {
  const { status, reason, seats = [], dissent = [], ranking, concordance, debate, synthesis, transcript } = panel;
  const answers = seats.map(({ seat, family, answer, error }) => {
    const heading = `${paint("bold", seat)} ${paint("dim", family)}${dissent.includes(seat) ? ` ${paint("warn", "dissents")}` : ""}`;
    return [heading, answer, error && paint("bad", error)].filter(Boolean).join("\n");
  });
  const closing = [
    ranking?.map(({ seat, score }, index) => `${index + 1}. ${seat} ${paint("dim", score.toFixed(2))}`).join("\n"),
    concordance !== undefined && `The seats ordered ${Math.round(100 * concordance)}% of pairs alike; chance is 50%.`,
    debate && `The debate ended ${debate.ending.replaceAll("_", " ")} after ${plural(debate.rounds, "round")}.`,
    status === "answered" ? paint("good", reason) : `${paintStatus(status, paint)}  ${reason}`,
    transcript && paint("dim", `${plural(panel.lineages ?? 0, "lineage")} · ${transcript}`),
  ];
  const judged =
    synthesis &&
    `${paint("bold", `Synthesis by ${synthesis.judge}`)}${synthesis.judgeTookPart ? paint("warn", ", which also had a seat") : ""}\n${synthesis.text}`;
  return paragraphs(...answers, judged, closing.filter(Boolean).join("\n"));
}
