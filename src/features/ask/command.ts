import * as z from "zod";
import { paragraphs } from "../../core/text.ts";
import { command, type Paint } from "../shared/command.ts";
import { budgetFlags, laneFlags, parseVars, projectFor, sandboxFlag, varFlag } from "../shared/flags.ts";
import { readTask } from "../shared/task.ts";
import type { Answered } from "./ask.ts";

const EXITS: Partial<Record<Answered["status"], number>> = { answered: 0, failed: 1, stopped: 130 };

export const askFlags = z.object({
  ...varFlag.shape,
  ...sandboxFlag.shape,
  ...laneFlags.shape,
  ...budgetFlags.omit({ maxRounds: true }).shape,
});

export const exitCodeOfAnswer = ({ status }: Pick<Answered, "status">): number => EXITS[status] ?? 2;

export const askCommand = command({
  name: "ask",
  summary: "Put a question to one role, which changes nothing",
  examples: ['pawl ask "Where are totals rounded?"', 'pawl ask "Why does checkout hang?" --role debugger'],
  positional: ["question"],
  input: z.object({
    question: z.string().trim().min(1).describe("what to ask, or - to read it from standard input"),
    role: z.string().default("explainer").describe("who answers: see `pawl list roles`"),
    ...askFlags.shape,
  }),
  async run(input, caller) {
    const vars = parseVars(input.var);
    const question = await readTask(input.question, undefined, caller);
    const { ask } = await import("./ask.ts");
    return ask(await projectFor(input, caller), caller, { question, role: input.role, vars });
  },
  render: renderAnswer,
  exitCode: exitCodeOfAnswer,
});

function renderAnswer({ status, reason, answer, ungrounded }: Answered, paint: Paint): string {
  if (status !== "answered") return `${paint("bad", status)}  ${reason}`;
  const doubts = [paint("warn", "Not in anything that it read:"), ...ungrounded.map((line) => `  ${line.trim()}`)];
  return paragraphs(
    typeof answer === "string" ? answer : JSON.stringify(answer, null, 2),
    ungrounded.length > 0 && doubts.join("\n"),
  );
}
