import path from "node:path";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { printable } from "../core/text.ts";

/** What shells, interpreters and build tools print when a tool or a dependency is missing. */
const MISSING = [
  /^\S{0,200}(sh|env|make(\[\d+\])?): .{0,300}(not found|No such file or directory|Permission denied|No such file)$/i,
  /^\S{0,200}: (line )?\d+: .{0,200}: (command )?not found$/,
  /^\S{0,200}python[\d.]*: (No module named|can't open file)/,
  /^pyenv: .{0,200}(command not found|is not installed)/,
  /Cannot find module '[^']{0,300}node_modules\/(\.bin|jest|vitest|mocha)/,
  /Missing script: |npx canceled due to missing packages|could not determine executable to run/,
  /^make(\[\d+\])?: \*\*\* No (rule to make target .test|targets specified)/,
  /^error: (Failed to spawn|no such command|toolchain .{0,100} is not installed|'cargo-\w+' is not installed)/,
  /^error: (no matching package named|failed to (download|get `))/,
  /error: unrecognized arguments: /,
  /^go: .{0,300}(module lookup disabled|toolchain not available|cannot find main module)/,
  /in offline mode and the artifact|JAVA_HOME environment variable is not defined/,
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
  if (run.exitCode === 0)
    return cause && /\b(py\.?test|jest|vitest|mocha|go|cargo|mvn|node)\b/.test(cause) ? cause : undefined;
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
