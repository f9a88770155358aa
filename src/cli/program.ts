// Builds the commander program from the command table.

import { Argument, type CommanderError, Option, Command as Parser } from "commander";
import * as z from "zod";
import { PawlError } from "../core/errors.ts";
import { version } from "../core/package.ts";
import { COMMANDS } from "../features/commands.ts";
import { type Command, command } from "../features/shared/command.ts";
import { serveCommand } from "../server/command.ts";

export type Invoke = (command: Command, input: Record<string, unknown>) => Promise<void>;

/** The parts of a zod field that determine its flag. */
interface Field {
  type: string;
  optional: boolean;
  defaultValue?: unknown;
  choices?: string[];
}

export function buildProgram(invoke: Invoke, writeOut: (text: string) => void): Parser {
  const program = new Parser("pawl")
    .description('A coding agent to leave running on your own models. Its "verified" comes with proof.')
    .version(version())
    // Screen wraps the help, and errors are thrown instead of printed.
    .configureHelp({ helpWidth: Number.POSITIVE_INFINITY, subcommandTerm: (child) => child.name() })
    .configureOutput({ writeOut, writeErr: () => {} })
    .addHelpText(
      "after",
      "\nExit codes: 0 verified, 1 failed, 2 error, 3 waiting for you, 130 stopped.\nStart with `pawl doctor`, then `pawl run`.",
    );
  const cliOnly = [serveCommand, completionCommand(program)];
  for (const [heading, commands] of Object.entries({ ...COMMANDS, Integration: cliOnly })) {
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
      return `${positional.includes(key) ? `The ${key}` : `--${kebab(key)}`} ${describeIssue(issue)}.`;
    });
    throw new PawlError(problems.join(" "), `See \`pawl ${command.name} --help\`.`);
  });
}

function argumentFor(key: string, schema: z.ZodType): Argument {
  const { type, optional, choices } = inspectField(schema);
  const name = `${kebab(key)}${type === "array" ? "..." : ""}`;
  const argument = new Argument(optional ? `[${name}]` : `<${name}>`, schema.description);
  if (choices) return argument.choices(choices).argParser(toChoice);
  return type === "number" ? argument.argParser(toNumber) : argument;
}

function optionFor(key: string, schema: z.ZodType): Option {
  const { type, defaultValue, choices } = inspectField(schema);
  const flag = kebab(key);
  if (type === "boolean") return new Option(defaultValue === true ? `--no-${flag}` : `--${flag}`, schema.description);
  const option = new Option(`--${flag} <${type === "number" ? "n" : flag.split("-").at(-1)}>`, schema.description);
  if (type === "array") return option.argParser((value: string, earlier: string[] = []) => [...earlier, value]);
  if (choices) option.choices(choices).argParser(toChoice);
  return (type === "number" ? option.argParser(toNumber) : option).default(defaultValue);
}

function inspectField(schema: z.ZodType): Field {
  const def = schema.def as { type: string; innerType?: z.ZodType; defaultValue?: unknown; entries?: object };
  if (def.innerType) return { defaultValue: def.defaultValue, ...inspectField(def.innerType), optional: true };
  return { type: def.type, optional: false, choices: def.entries && Object.keys(def.entries) };
}

const toChoice = (text: string): string => text.trim().toLowerCase();

/** Leaves other text as it is, so that the schema reports it. */
function toNumber(text: string): number | string {
  return text.trim() === "" || Number.isNaN(Number(text)) ? text : Number(text);
}

function kebab(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** Rewords one of commander's errors as a cause and a fix. */
function usageError({ code, message }: CommanderError, parser: Parser): PawlError {
  const name = fullName(parser);
  const help = `See \`${name} --help\`.`;
  if (code === "commander.help")
    return new PawlError(`\`${name}\` needs one of: ${parser.commands.map((child) => child.name()).join(", ")}.`, help);
  if (code === "commander.excessArguments" && parser.registeredArguments.length > 0)
    return new PawlError(`\`${name}\` was given too many arguments.`, "Put a text of several words in quotes.");
  const [cause = "", hint] = message.replace(/^error: /, "").split("\n");
  const sentence = `${cause.charAt(0).toUpperCase()}${cause.slice(1).replace(/\.$/, "")}.`;
  return new PawlError(sentence, hint?.replace(/^\(|\)$/g, "") ?? help);
}

/** Completes a sentence that starts with the name of a flag. */
function describeIssue(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return `must be ${issue.expected === "int" ? "a whole number" : `a ${issue.expected}`}`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}`;
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") return "must not be empty";
      return `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}`;
    default:
      return `is invalid: ${issue.message}`;
  }
}

function fullName(parser: Parser): string {
  return parser.parent ? `${fullName(parser.parent)} ${parser.name()}` : parser.name();
}

/** A glob for the line before the current word (plus `-` if that word is a flag), and the words to offer. */
type Case = [pattern: string, words: string[]];

const SHELLS = ["bash", "zsh", "fish"] as const;

/** The choices are in the script, so that Tab never starts Pawl. With no match, file names are completed. */
const SCRIPTS: Record<(typeof SHELLS)[number], (cases: Case[]) => string[]> = {
  bash: (cases) => [
    "_pawl() {",
    '  local choices= line="pawl " at word="${COMP_WORDS[COMP_CWORD]}"',
    '  for ((at = 1; at < COMP_CWORD; at++)); do line+="${COMP_WORDS[at]} "; done',
    ...choose(cases),
    '  COMPREPLY=($(compgen -W "$choices" -- "$word"))',
    "}",
    "complete -o default -F _pawl pawl",
  ],
  zsh: (cases) => [
    "_pawl() {",
    '  local choices= line="pawl " at word="$PREFIX"',
    '  for ((at = 2; at < CURRENT; at++)); do line+="$words[at] "; done',
    ...choose(cases),
    "  compadd -- ${=choices} || _files",
    "}",
    "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }",
    "compdef _pawl pawl",
  ],
  fish: (cases) => [
    "function __pawl_words",
    "  set -l dash (commandline -ct | string match -r -- '^-')",
    "  switch (string join ' ' -- pawl (commandline -opc)[2..] \"$dash\")",
    ...cases.map(([pattern, words]) => `    case '${pattern}'; string split ' ' -- '${words.join(" ")}'`),
    "  end",
    "end",
    "complete -c pawl -f -n 'count (__pawl_words) >/dev/null' -a '(__pawl_words)'",
  ],
};

function completionCommand(program: Parser): Command {
  return command({
    name: "completion",
    summary: "Print a script that completes Pawl's commands and flags in your shell",
    examples: ['eval "$(pawl completion bash)"', "pawl completion fish | source"],
    positional: ["shell"],
    input: z.object({ shell: z.enum(SHELLS).describe("your shell") }),
    run: async ({ shell }) => ({ script: SCRIPTS[shell](listCases(program, "pawl")).join("\n") }),
    render: ({ script }) => script,
    isData: () => true,
  });
}

/** The most specific comes first. */
function listCases(parser: Parser, path: string): Case[] {
  const words = [...parser.commands.map((child) => child.name()), ...(parser.registeredArguments[0]?.argChoices ?? [])];
  const cases: Case[] = [
    ...parser.options.map(({ long, argChoices }): Case => [`${path} *${long} `, argChoices ?? []]),
    ...parser.commands.flatMap((child) => listCases(child, `${path} ${child.name()}`)),
    [`${path} *-`, [...parser.options.flatMap((option) => option.long ?? []), "--help"]],
    [`${path} `, words],
  ];
  return cases.filter(([, choices]) => choices.length > 0);
}

/** For bash and zsh alike: sets `choices` from `line` and `word`. */
function choose(cases: Case[]): string[] {
  return [
    '  if [[ $word == -* ]]; then line+="-"; fi',
    '  case "$line" in',
    ...cases.map(([pattern, words]) => `    ${pattern.replaceAll(" ", "\\ ")}) choices="${words.join(" ")}" ;;`),
    "  esac",
  ];
}
