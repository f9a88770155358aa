import * as z from "zod";
import type { Caller } from "../../run/project.ts";
import type { Origin } from "../../run/record.ts";
import type { Detached } from "../background/detach.ts";

export type Tone = "good" | "warn" | "bad" | "dim" | "bold";

/** Colours text, if the output supports it. */
export type Paint = (tone: Tone, text: string) => string;

/**
 * One entry of the table from which the CLI, MCP and HTTP are derived. Every call loads the whole table, so `run`
 * loads its implementation with `import()`.
 */
export interface Command<Input extends z.ZodObject = z.ZodObject, Output extends object = object> {
  /** Two words make a subcommand. */
  name: string;
  summary: string;
  examples: string[];
  /**
   * Each field is a flag, with its description as help: `maxRounds` is `--max-rounds <n>`, an array may be repeated,
   * and a boolean that defaults to true is `--no-…`.
   */
  input: Input;
  /** The fields that are arguments instead, in order. */
  positional?: (keyof Input["shape"] & string)[];
  /** For a long command that makes a run: gives it `--detach`, with which its output is a `Detached`. */
  detachable?: boolean;
  /** What it returns is the `--json` output. */
  run(input: z.output<Input>, caller: Caller): Promise<Output>;
  /** For a person. The CLI strips control characters and wraps at `columns`, so any text may be put in as it is. */
  render(output: Output, paint: Paint, input: z.output<Input>, columns?: number): string;
  /** Whether it renders a diff, a script or JSON, which is neither wrapped nor stripped. */
  isData?(input: z.output<Input>): boolean;
  /** 0 when absent. Anything thrown is 2. */
  exitCode?(output: Output): number;
}

export function command<Input extends z.ZodObject, Output extends object>(entry: Command<Input, Output>): Command {
  const plain = entry as unknown as Command;
  return entry.detachable ? withDetach(plain) : plain;
}

const isDetached = (output: object): output is Detached => "detached" in output;

function withDetach(entry: Command): Command {
  const flag = z.boolean().default(false).describe("go on in the background, and print the run's id");
  return {
    ...entry,
    detachable: true,
    input: entry.input.extend({ detach: flag }),
    async run({ detach, ...input }, caller) {
      const invocation = { command: entry.name, input };
      const origin: Origin = { invocation };
      if (!detach) return entry.run(input, { ...caller, ...origin });
      const run = await (await import("../background/detach.ts")).detach(invocation, caller);
      caller.emit({ type: "note", text: `It goes on in the background. To watch: pawl show ${run.id} --follow` });
      return run;
    },
    render: (output, ...rest) => (isDetached(output) ? output.id : entry.render(output, ...rest)),
    exitCode: (output) => (isDetached(output) ? 0 : (entry.exitCode?.(output) ?? 0)),
  };
}
