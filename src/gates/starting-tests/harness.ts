// The files outside the test folders that decide how the tests run.

import path from "node:path";
import { isTestPath } from "../../languages/test-paths.ts";
import type { Suite } from "../../testing/detect.ts";
import { isRunnerSetting, shadowedPackage } from "../../testing/runners/table.ts";
import { simpleCommands } from "../../testing/scripts.ts";
import type { GateContext } from "../context.ts";

/** If added, these are found before the runner's own code. */
const SHADOWS = /(^|\/)(node_modules\/|GNUmakefile$|[^/]+\.(dist|egg)-info\/)/;
const INTERPRETER = /^(python[\d.]*|node|tsx|deno|bun|ruby|perl|php|lua|bats)$/;
const LOADS_FILE =
  /^(-r|-c|-p|--(require|import|loader|experimental-loader|config|file|env-file|test-reporter|setup\w*))$/;
const SETUP_SETTING =
  /\b(setupFiles\w*|global(Setup|Teardown)|testEnvironment|testRunner|require|file)["']?\s*[:=]\s*(\[[^\]]{0,2000}|.*)/g;
const CHECKER = /test|check|verify|spec|assert|valid|grade|smoke|(^|\/)(ci|scripts?)\//i;

/** Whether a new file would be loaded in place of the runner, or of something that it needs. */
export function shadowsRunner(
  file: string,
  suite: Pick<Suite, "command" | "cwd"> | undefined,
  starting: readonly string[],
): boolean {
  const { command = "", cwd = "" } = suite ?? {};
  if (SHADOWS.test(file)) return true;
  const own = path.posix.relative(cwd, file);
  // Make skips a target if a file has its name.
  const goals = /\bg?make\b(.*)/.exec(command)?.[1]?.split(" ");
  const [top = ""] = own.split("/");
  const isGoal = goals?.includes(top) || (goals && /^[\w-]*(test|check|verify)[\w-]*$/.test(own));
  if (isGoal && !isTestPath(file) && !starting.some((other) => other.startsWith(path.posix.join(cwd, top, "/"))))
    return true;
  const module = shadowedPackage(own);
  const folder = module && path.posix.join(cwd, module);
  // If the project itself is that package, the file is source.
  return folder !== undefined && !starting.some((other) => other.startsWith(folder));
}

/** The starting files that the test command runs, loads or compares against, other than the code under test. */
export async function findHarness(
  { runner: { suite }, store, task }: GateContext,
  starting: readonly string[],
): Promise<Set<string>> {
  if (!suite) return new Set();
  const read = async (file: string): Promise<string> => (await store.read(task.start, file))?.toString() ?? "";
  const named = (words: string[], home: string): string[] =>
    [home, suite.cwd].flatMap((folder) =>
      words.flatMap((word) => {
        const file = path.posix.join(folder, word.replace("<rootDir>", "."));
        return [file, `${file}.js`, `${file}.ts`, `${file}.py`];
      }),
    );
  const files = named(filesRunBy(suite.command, true), suite.cwd);
  for (const file of [...suite.scripts, ...starting.filter(isRunnerSetting).slice(0, 50)]) {
    const text = await read(file);
    const isManifest = file.endsWith("package.json");
    const scripts = isManifest ? testScripts(text) : suite.scripts.includes(file) ? text : "";
    const setup = [...text.matchAll(SETUP_SETTING)].flatMap(
      ([setting]) => setting.match(/[\w.<>/-]*\w\.[cm]?[jt]s\b/g) ?? [],
    );
    const isConfig = isRunnerSetting(file) || (isManifest && /"(jest|mocha)": *\{/.test(text));
    files.push(...named([...filesRunBy(scripts, isManifest), ...(isConfig ? setup : [])], path.posix.dirname(file)));
  }
  const exists = new Set(starting);
  return new Set(
    [...suite.scripts.filter((file) => !isUnderTest(file, suite.command)), ...files].filter((file) => exists.has(file)),
  );
}

/** A shell script may itself be the program that a script of checks runs. */
function isUnderTest(script: string, command: string): boolean {
  return (
    !/package\.json$|makefile$/i.test(script) && !CHECKER.test(script) && !command.includes(path.posix.basename(script))
  );
}

function testScripts(manifest: string): string {
  return [...manifest.matchAll(/"(?:pre|post)?test[\w:-]*"\s*:\s*"((?:[^"\\]|\\.)*)"/g)]
    .map(([, script]) => script)
    .join("\n");
}

/** With `isTop`, a program that is the whole command is the test, whatever its name. */
function filesRunBy(script: string, isTop: boolean): string[] {
  const commands = simpleCommands(script);
  return commands.flatMap((all) => {
    const [program = "", ...words] = all
      .filter((word) => !/^\w+=/.test(word))
      .flatMap((word) => word.split(/(?<=^--[\w-]+)=/));
    if (/^(diff|cmp)$/.test(program)) return words.filter((word) => /expect|golden|want|ref|\.(out|ok)$/i.test(word));
    const loaded = words.filter(
      (_, at) => LOADS_FILE.test(words[at - 1] ?? "") && !/^(cp|rm|mkdir|grep|g?cc|clang|wc)$/.test(program),
    );
    const isModule = words[0] === "-m";
    const run = INTERPRETER.test(program)
      ? words.find((word) => !word.startsWith("-") && !loaded.includes(word))
      : program;
    const isAlone = isTop && commands.length === 1 && !isModule && run === (words.at(-1) ?? program);
    return [...loaded, ...(run && (isAlone || CHECKER.test(run)) ? [run] : [])];
  });
}
