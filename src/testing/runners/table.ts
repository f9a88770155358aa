import type { RunnerAdapter } from "./adapter.ts";
import { cargo } from "./cargo.ts";
import { ctest } from "./ctest.ts";
import { go } from "./go.ts";
import { bun, jest, mocha, nodeTest, vitest } from "./javascript.ts";
import { gradle, maven } from "./jvm.ts";
import { pytest, unittest } from "./python.ts";
import { tap } from "./tap.ts";

/** In the order that detection tries them. */
export const RUNNERS: RunnerAdapter[] = [
  go,
  cargo,
  maven,
  gradle,
  pytest,
  unittest,
  ctest,
  vitest,
  jest,
  mocha,
  bun,
  nodeTest,
  tap,
];

export const MANIFESTS = [...new Set(RUNNERS.flatMap((runner) => runner.manifests ?? []))];

/** The names of the runners that these simple commands start. */
export function runnersIn(commands: string[]): string[] {
  const runs = commands.filter((command) => !/\b(pip3?|npm|uv) (install|add|i) /.test(command));
  return RUNNERS.filter((runner) => runs.some((run) => runner.command.test(run))).map(({ name }) => name);
}

/** Whether running only some tests saves any time. */
export function canNarrow(suite: { runners: string[] }): boolean {
  return RUNNERS.some(({ name, narrows }) => narrows && suite.runners.includes(name));
}

export function isRunnerSetting(file: string): boolean {
  return RUNNERS.some(({ settingsFiles }) => settingsFiles?.test(file));
}

/** Where the test settings are in a file of this name. */
export function testSections(name: string): { keys: string[]; patterns: RegExp[] } {
  const all = RUNNERS.flatMap((runner) => new Map(Object.entries(runner.settingsSections ?? {})).get(name) ?? []);
  return { keys: all.filter((one) => typeof one === "string"), patterns: all.filter((one) => one instanceof RegExp) };
}

/** If `file` would be loaded in place of a runner's own module, that module's path as a folder, such as "src/pytest/". */
export function shadowedPackage(file: string): string | undefined {
  const module = RUNNERS.map(({ ownModules }) => ownModules?.exec(file)?.[0]).find(Boolean);
  return module && `${module}/`;
}

/** Whether the program's first argument says what it does, as in `npm test`. */
export function hasSubcommands(program: string): boolean {
  const startsRunner = (command: string): boolean => runnersIn([command]).length > 0;
  return /^(npm|pnpm|yarn|make)$/.test(program) || (startsRunner(`${program} test`) && !startsRunner(program));
}
