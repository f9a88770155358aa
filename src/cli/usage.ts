// What is wrong with a command line, in a person's words.
import type { CommanderError, Command as Parser } from "commander";
import type * as z from "zod";
import { PawlError } from "../core/errors.ts";

/** For what the parser itself refuses. */
export function usageError({ code, message }: CommanderError, parser: Parser): PawlError {
  const name = nameOf(parser);
  const help = `See \`${name} --help\`.`;
  if (code === "commander.help")
    return new PawlError(`\`${name}\` needs one of: ${parser.commands.map((child) => child.name()).join(", ")}.`, help);
  if (code === "commander.excessArguments" && parser.registeredArguments.length > 0)
    return new PawlError(`\`${name}\` was given too many arguments.`, "Put a text of several words in quotes.");
  const [cause = "", hint] = message.replace(/^error: /, "").split("\n");
  const sentence = `${cause.charAt(0).toUpperCase()}${cause.slice(1).replace(/\.$/, "")}.`;
  return new PawlError(sentence, hint?.replace(/^\(|\)$/g, "") ?? help);
}

/** What a value should have been, to follow the name of its flag. */
export function expectation(issue: z.core.$ZodIssue): string {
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
      return `is not right: ${issue.message}`;
  }
}

function nameOf(parser: Parser): string {
  return parser.parent ? `${nameOf(parser.parent)} ${parser.name()}` : parser.name();
}
