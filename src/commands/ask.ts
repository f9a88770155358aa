import * as z from "zod";
import { PawlError } from "../core/errors.ts";
import { paragraphs } from "../core/text.ts";
import type { Answered } from "../flows/ask.ts";
import { type Command, command, type Paint } from "./command.ts";
import { budgetFlags, laneFlags, sandboxFlag, settingsOf } from "./flags.ts";
import { readTask } from "./task.ts";

const EXITS: Partial<Record<Answered["status"], number>> = { answered: 0, failed: 1, stopped: 130 };

export const varFlag = z.object({
  var: z.array(z.string()).default([]).describe("name=value, for a {{name}} in a role"),
});

export const askFlags = z.object({
  ...varFlag.shape,
  ...sandboxFlag.shape,
  ...laneFlags.shape,
  ...budgetFlags.omit({ maxRounds: true }).shape,
});

export function valuesOf(pairs: readonly string[]): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [, name, value] = /^\s*([\w-]+)\s*=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new PawlError(`--var ${pair} is not a name and a value.`, "Write it as name=value.");
    return [name, value];
  });
  return Object.fromEntries(entries);
}

export const exitCodeOfAnswer = ({ status }: Pick<Answered, "status">): number => EXITS[status] ?? 2;

export const askCommands: Command[] = [
  command({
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
      const vars = valuesOf(input.var);
      const question = await readTask(input.question, undefined, caller);
      const [{ openProject, withModels }, { ask }] = await Promise.all([
        import("../flows/project.ts"),
        import("../flows/ask.ts"),
      ]);
      const project = await withModels(await openProject(caller, settingsOf(input)), caller, input.yes);
      return ask(project, caller, { question, role: input.role, vars });
    },
    render: renderAnswer,
    exitCode: exitCodeOfAnswer,
  }),
];

function renderAnswer({ status, reason, answer, ungrounded }: Answered, paint: Paint): string {
  if (status !== "answered") return `${paint("bad", status)}  ${reason}`;
  const doubts = [paint("warn", "Not in anything that it read:"), ...ungrounded.map((line) => `  ${line.trim()}`)];
  return paragraphs(
    typeof answer === "string" ? answer : JSON.stringify(answer, null, 2),
    ungrounded.length > 0 && doubts.join("\n"),
  );
}
