import type { Command as Parser } from "commander";
import * as z from "zod";
import { type Command, command } from "../features/shared/command.ts";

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

export function completionCommand(program: Parser): Command {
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
