import path from "node:path";
import type { Site } from "../core/site.ts";
import { ProjectFiles, upwards } from "./project.ts";
import { MANIFESTS, RUNNERS, runnersIn } from "./runners/table.ts";
import { simpleCommands, traceCommand, workspaces } from "./scripts.ts";

/** A project's test command. Paths are relative to the repository's root, which is "". */
export interface Suite {
  command: string;
  cwd: string;
  /** The runners that the command is seen to start. Any other that it starts is probed too. */
  runners: string[];
  /** The manifests, makefiles and shell scripts that the command goes through. */
  scripts: string[];
  /** A path or glob of JUnit XML that the command writes. */
  junit?: string;
}

const NEEDS_NETWORK = /\b(pip3? install|npm (ci|install)|go install|uv sync|poetry install|docker|tox|nox|curl|wget)\b/;
const TEST_ALL_WORKSPACES: Record<string, string> = {
  npm: "npm test --workspaces --if-present",
  pnpm: "pnpm -r --no-bail test",
  yarn: "yarn workspaces foreach --all run test",
  bun: "bun run --filter '*' test",
};
const JUNIT_FLAG = /(?:junit[\w-]*[= ]|--gtest_output=xml:)([^\s/]\S*\.xml)\b/;

/** The suite of the nearest project at or above `subdir`, or the one that `command` runs. */
export function detectSuite(
  site: Site,
  options: { command?: string; junit?: string; subdir: string },
): Suite | undefined {
  const project = new ProjectFiles(site);
  const folders = upwards(options.subdir);
  const describe = (command: string, cwd: string): Suite => {
    const { commands, scripts } = traceCommand(project, command, cwd);
    const runners = runnersIn(commands);
    const report = runners.length === 0 ? JUNIT_FLAG.exec(commands.join("\n"))?.[1] : undefined;
    const junit = options.junit ?? (report && path.join(cwd, report));
    return { command, cwd, runners, scripts, ...(junit && { junit }) };
  };
  if (options.command) return describe(options.command, workingFolder(project, options.command, folders));
  for (const folder of folders) {
    for (const command of candidates(project, folder)) if (command) return describe(command, folder);
  }
  return undefined;
}

/** A folder's possible test commands, starting with those that the project states most explicitly. */
function* candidates(project: ProjectFiles, folder: string): Generator<string | undefined> {
  yield packageScript(project, folder);
  const recipe = traceCommand(project, "make test", folder).commands;
  if (runnersIn(recipe).length > 0 && !recipe.some((command) => NEEDS_NETWORK.test(command))) yield "make test";
  const present = RUNNERS.filter(({ manifests }) => manifests?.some((name) => project.has(folder, name)));
  for (const runner of present) yield runner.detect?.(project, folder);
  if (recipe.length > 1) yield "make test";
  for (const runner of folder === "" ? [...present, ...RUNNERS] : present) yield runner.guess?.(project, folder);
}

/** Where to run a command that the user gave: where the paths in it exist, or else in the nearest project. */
export function workingFolder(project: ProjectFiles, command: string, folders: string[]): string {
  const commands = simpleCommands(command);
  const paths = commands.flat().filter((word, index, all) => /\w[./]|\/\w/.test(word) || all[index - 1] === "cd");
  return (
    folders.find((folder) => paths.some((word) => project.has(folder, word))) ??
    folders.find((folder) => traceCommand(project, command, folder).commands.length > commands.length) ??
    folders.find((folder) => ["pawl.toml", ...MANIFESTS].some((name) => project.has(folder, name))) ??
    ""
  );
}

/** The project's own package manager where npm cannot stand in for it. npm starts faster, and downloads nothing. */
export function packageManager(project: ProjectFiles, folder: string): string {
  const uses = (...files: string[]): boolean =>
    upwards(folder).some((above) => files.some((file) => project.has(above, file)));
  const hasNpm = project.findOnPath("npm") !== undefined;
  const managers = [
    uses("bun.lock", "bun.lockb") && "bun",
    (uses(".pnp.cjs", ".yarnrc.yml") || (!hasNpm && uses("yarn.lock"))) && "yarn",
    (workspaces(project, folder).length > 0 || !hasNpm) && uses("pnpm-workspace.yaml", "pnpm-lock.yaml") && "pnpm",
  ];
  return managers.find((name) => name && project.findOnPath(name)) || "npm";
}

function packageScript(project: ProjectFiles, folder: string): string | undefined {
  const hasTests = (own: string): boolean =>
    simpleCommands(project.script(own, "test") ?? "").some(([program]) => !/^(echo|exit|true)$/.test(program ?? ""));
  const manager = packageManager(project, folder);
  // `bun test` is Bun's own runner, not the script.
  if (hasTests(folder)) return manager === "bun" ? "bun run test" : `${manager} test`;
  return workspaces(project, folder).some(hasTests) ? TEST_ALL_WORKSPACES[manager] : undefined;
}
