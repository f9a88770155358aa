// The command table as a commander program.

import { Argument, Option, Command as Parser } from "commander";
import type * as z from "zod";
import { PawlError } from "../core/errors.ts";
import { version } from "../core/package.ts";
import { COMMANDS } from "../features/commands.ts";
import type { Command } from "../features/shared/command.ts";
import { serveCommand } from "../server/command.ts";
import { completionCommand } from "./completion.ts";
import { expectation, usageError } from "./usage.ts";

export type Invoke = (command: Command, input: Record<string, unknown>) => Promise<void>;

/** What a zod field means for its flag. */
interface Field {
  type: string;
  optional: boolean;
  fallback?: unknown;
  choices?: string[];
}

export function buildProgram(invoke: Invoke, writeOut: (text: string) => void): Parser {
  const program = new Parser("pawl")
    .description('A coding agent to leave running on your own models. Its "verified" comes with proof.')
    .version(version())
    // The screen wraps the help, and errors are thrown.
    .configureHelp({ helpWidth: Number.POSITIVE_INFINITY, subcommandTerm: (child) => child.name() })
    .configureOutput({ writeOut, writeErr: () => {} })
    .addHelpText(
      "after",
      "\nExit codes: 0 verified, 1 failed, 2 error, 3 waiting for you, 130 stopped.\nStart with `pawl doctor`, then `pawl run`.",
    );
  const ofThisSurface = [serveCommand, completionCommand(program)];
  for (const [heading, commands] of Object.entries({ ...COMMANDS, Integration: ofThisSurface })) {
    program.commandsGroup(`${heading}:`);
    for (const command of commands) addCommand(program, command, invoke);
  }
  throwErrors(program);
  return program;
}

function throwErrors(parser: Parser): void {
  parser.helpCommand(false).exitOverride((error) => {
    throw error.exitCode === 0 ? error : usageError(error, parser);
  });
  parser.commands.forEach(throwErrors);
}

function addCommand(program: Parser, command: Command, invoke: Invoke): void {
  const parser = command.name
    .split(" ")
    .reduce((parent, word) => parent.commands.find((child) => child.name() === word) ?? parent.command(word), program);
  const positional = command.positional ?? [];
  parser
    .description(command.summary)
    .addHelpText("after", `\nExamples:\n${command.examples.map((line) => `  ${line}`).join("\n")}`);
  if (parser.parent !== program)
    parser.parent?.description(parser.parent.commands.map((child) => child.name()).join(" | "));
  for (const key of positional) parser.addArgument(argumentFor(key, command.input.shape[key]));
  for (const [key, schema] of Object.entries(command.input.shape))
    if (!positional.includes(key)) parser.addOption(optionFor(key, schema));
  parser.option("--json", "print one JSON object").action(() => {
    const given = {
      ...parser.opts(),
      ...Object.fromEntries(positional.map((key, index) => [key, parser.processedArgs[index]])),
    };
    const { data, error } = command.input.safeParse(given);
    if (data) return invoke(command, data);
    const problems = error.issues.map((issue) => {
      const key = String(issue.path[0]);
      return `${positional.includes(key) ? `The ${key}` : `--${kebab(key)}`} ${expectation(issue)}.`;
    });
    throw new PawlError(problems.join(" "), `See \`pawl ${command.name} --help\`.`);
  });
}

function argumentFor(key: string, schema: z.ZodType): Argument {
  const { type, optional, choices } = fieldOf(schema);
  const name = `${kebab(key)}${type === "array" ? "..." : ""}`;
  const argument = new Argument(optional ? `[${name}]` : `<${name}>`, schema.description);
  if (choices) return argument.choices(choices).argParser(toChoice);
  return type === "number" ? argument.argParser(toNumber) : argument;
}

function optionFor(key: string, schema: z.ZodType): Option {
  const { type, fallback, choices } = fieldOf(schema);
  const flag = kebab(key);
  if (type === "boolean") return new Option(fallback === true ? `--no-${flag}` : `--${flag}`, schema.description);
  const option = new Option(`--${flag} <${type === "number" ? "n" : flag.split("-").at(-1)}>`, schema.description);
  if (type === "array") return option.argParser((value: string, earlier: string[] = []) => [...earlier, value]);
  if (choices) option.choices(choices).argParser(toChoice);
  return (type === "number" ? option.argParser(toNumber) : option).default(fallback);
}

function fieldOf(schema: z.ZodType): Field {
  const def = schema.def as { type: string; innerType?: z.ZodType; defaultValue?: unknown; entries?: object };
  if (def.innerType) return { fallback: def.defaultValue, ...fieldOf(def.innerType), optional: true };
  return { type: def.type, optional: false, choices: def.entries && Object.keys(def.entries) };
}

const toChoice = (text: string): string => text.trim().toLowerCase();

/** Text that is no number stays text, for the schema to refuse. */
function toNumber(text: string): number | string {
  return text.trim() === "" || Number.isNaN(Number(text)) ? text : Number(text);
}

function kebab(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
