import type { RunnerName } from "../suite.ts";

interface Runner {
  /** Matches a simple command that starts it. */
  command: RegExp;
  /** Whether it obeys a list of the tests to run. */
  narrows: boolean;
}

export const RUNNERS: Record<RunnerName, Runner> = {
  "node:test": { command: /(^|[ /])((node|tsx) (\S+ ){0,30}--test|bnt|borp)( |$)/, narrows: true },
  vitest: { command: /(^|[ /])vitest(\.mjs)?( |$)/, narrows: true },
  jest: { command: /(^|[ /])(jest(\.js)?|react-scripts test)( |$)/, narrows: true },
  mocha: { command: /(^|[ /])_?mocha(\.js)?( |$)/, narrows: true },
  pytest: { command: /(^|[ /])py\.?test( |$)/, narrows: true },
  unittest: { command: /(-m ?unittest|manage\.py test)( |$)/, narrows: true },
  go: { command: /(^|[ /])(go test|gotestsum)( |$)/, narrows: true },
  cargo: { command: /(^|[ /])cargo (\+\S+ )?t(est)?( |$)/, narrows: false },
  maven: { command: /(^|[ /])mvnw? (\S+ ){0,30}(test|verify|package|install)( |$)/, narrows: false },
};

export function runnersOf(commands: string[]): RunnerName[] {
  const runs = commands.filter((command) => !/\b(pip3?|npm|uv) (install|add|i) /.test(command));
  return (Object.keys(RUNNERS) as RunnerName[]).filter((name) => runs.some((run) => RUNNERS[name].command.test(run)));
}
