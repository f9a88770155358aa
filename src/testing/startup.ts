import path from "node:path";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { printable } from "../core/text.ts";
import { RUNNERS, runnersIn } from "./runners/table.ts";

/** What shells and make print when a program is missing. Each runner adds its own messages. */
const MISSING = [
  /^\S{0,200}(sh|env|make(\[\d+\])?): .{0,300}(not found|No such file or directory|Permission denied|No such file)$/i,
  /^\S{0,200}: (line )?\d+: .{0,200}: (command )?not found$/,
  /^make(\[\d+\])?: \*\*\* No (rule to make target .test|targets specified)/,
  ...RUNNERS.flatMap(({ notInstalled }) => notInstalled ?? []),
];

/** The line of `output` that says that a tool is missing. */
export function missingTool(output: string): string | undefined {
  const lines = printable(output).split("\n");
  return lines
    .find((line) => MISSING.some((pattern) => pattern.test(line)))
    ?.trim()
    .slice(0, 600);
}

/** Why the test command could not run at all, when that is a fault of the machine and not of the code. */
export function couldNotStart(run: SuiteRun): string | undefined {
  if (run.timedOut || run.tests.some((test) => run.perTest && !test.unloaded)) return undefined;
  const cause = missingTool(run.output);
  // A script that passes may mention a missing tool, but `pytest || true` has still run nothing.
  const namesRunner = cause?.split(/[^\w.]+/).some((word) => runnersIn([`${word} test`, `${word} --test`]).length > 0);
  if (run.exitCode === 0) return namesRunner ? cause : undefined;
  return cause ?? (run.exitCode === 127 ? "A command was not found (exit code 127)." : undefined);
}

const NOT_FOUND =
  /(?:Cannot find (?:module|package)|Failed to resolve import|No such file or directory[,:](?: \w+)?) ['"]([^'"\n\0]{1,500})['"]/i;

/** The files, from the root, that a test file which did not load may have meant by the one that it missed. */
export function missedFiles({ unloaded, message = "", file = "" }: TestResult): string[] {
  if (!unloaded) return [];
  const module = /No module named '([\w.]{1,500})'/.exec(message)?.[1]?.replaceAll(".", "/");
  if (module) return [`${module}.py`, `src/${module}.py`];
  const name = NOT_FOUND.exec(message)?.[1];
  if (!name || path.isAbsolute(name)) return [];
  const stem = path.join(/^\.\.?\//.test(name) ? path.dirname(file) : "", name);
  return stem.startsWith("..") ? [] : [stem, `${stem}.js`, path.join(stem, "index.js")];
}
