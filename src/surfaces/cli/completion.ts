import type { Command as Parser } from "commander";
import * as z from "zod";
import { type Command, command } from "../../commands/command.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;

export function completionCommand(program: Parser): Command {
  return command({
    name: "completion",
    summary: "Print a script that completes Pawl's commands and flags in your shell",
    examples: ['eval "$(pawl completion bash)"', "pawl completion fish | source"],
    positional: ["shell"],
    input: z.object({ shell: z.enum(SHELLS).describe(SHELLS.join(", ")) }),
    run: async ({ shell }) => ({ script: completionScript(program, shell) }),
    render: ({ script }) => script,
  });
}

/** The words that may follow each command, and each flag that has choices. Keys are such as `run` or `run --plan`. */
function wordsAfter(parser: Parser, path = ""): [string, string[]][] {
  const flags = parser.options.flatMap((option) => option.long ?? []);
  const choices = parser.options.flatMap(({ long, argChoices }): [string, string[]][] =>
    argChoices ? [[`${path} ${long}`, argChoices]] : [],
  );
  const own = [...parser.commands.map((child) => child.name()), ...flags, "--help"];
  return [...choices, ...parser.commands.flatMap((child) => wordsAfter(child, `${path} ${child.name()}`)), [path, own]];
}

/** A script that completes from a table, so that pressing Tab never starts Pawl. */
function completionScript(program: Parser, shell: (typeof SHELLS)[number]): string {
  // The most specific pattern comes first, and `line` is all that stands before the word being typed.
  const cases = wordsAfter(program).map(([key, words]) => {
    const [command, flag] = key.split(" --");
    return { pattern: flag ? `pawl${command} *--${flag} ` : `pawl${command} *`, words: words.join(" ") };
  });
  if (shell === "fish") {
    const branches = cases.map(({ pattern, words }) => `    case '${pattern}'; string split ' ' -- '${words}'`);
    const head = ["function __pawl_words", "  switch (string join ' ' -- pawl (commandline -opc)[2..] '')"];
    return [...head, ...branches, "  end", "end", "complete -c pawl -a '(__pawl_words)'"].join("\n");
  }
  return [
    ...(shell === "zsh" ? ["autoload -U +X bashcompinit && bashcompinit"] : []),
    "_pawl() {",
    '  local choices line="pawl " at',
    '  for ((at = 1; at < COMP_CWORD; at++)); do line+="${COMP_WORDS[at]} "; done',
    '  case "$line" in',
    ...cases.map(({ pattern, words }) => `    ${pattern.replaceAll(" ", "\\ ")}) choices="${words}" ;;`),
    "  esac",
    '  COMPREPLY=($(compgen -W "$choices" -- "${COMP_WORDS[COMP_CWORD]}"))',
    "}",
    "complete -o default -F _pawl pawl",
  ].join("\n");
}
