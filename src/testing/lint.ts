// Finds and runs the project's linters and type checkers.
import fs from "node:fs";
import path from "node:path";
import type { Site } from "../core/site.ts";
import type { Diagnostic } from "../core/tests.ts";
import { packageManager, workingFolder } from "./detect.ts";
import { diagnosticParser } from "./diagnostics.ts";
import { missingTool } from "./needs.ts";
import { ProjectFiles, upwards } from "./project.ts";
import { shortenMessage } from "./results.ts";
import type { Linter } from "./runners/adapter.ts";
import { outputLines } from "./runners/reports.ts";
import { MANIFESTS, RUNNERS } from "./runners/table.ts";
import { traceCommand } from "./scripts.ts";

export interface LintCheck {
  kind: "lint" | "types";
  command: string;
  cwd: string;
}

const LINTERS: Linter[] = [
  linter("lint", "eslint .", /^(eslint\.config\.|\.eslintrc)/, /"eslintConfig"/),
  linter("lint", "biome lint --max-diagnostics=none", /^biome\.jsonc?$/),
  linter("types", "tsc --noEmit --pretty false", /^tsconfig\.json$/),
  linter("lint", "ruff check --no-fix --no-cache", /^\.?ruff\.toml$/, /^\[tool\.ruff/m),
  linter("lint", "flake8 --extend-exclude=.venv,venv", /^\.flake8$/, /^\[flake8\]/m),
  linter("types", "mypy .", /^\.?mypy\.ini$/, /^\[(tool\.)?mypy\]/m),
  linter("types", "pyright", /^pyrightconfig\.json$/, /^\[tool\.pyright\]/m),
  ...RUNNERS.flatMap(({ linters = [] }) => linters),
];

const NODE_TOOLS = ["eslint", "biome", "tsc"];
const SCRIPTS = {
  lint: ["lint", "check:lint"],
  types: ["typecheck", "type-check", "check-types", "check:types", "check:type"],
};
const CHECKS_TYPES = /\b((vue-)?tsc|mypy|pyright|type-?check)\b/;
const REWRITES = /\s(--fix|--write|--apply)(\s|$)/;

function linter(kind: Linter["kind"], command: string, files: RegExp, section?: RegExp): Linter {
  return { program: command.replace(/ .*/, ""), kind, command, files, section };
}

/** The checks of the nearest folder at or above `subdir` that has any, or those that `commands` run. */
export function detectChecks(site: Site, options: { commands?: string[]; subdir: string }): LintCheck[] {
  const project = new ProjectFiles(site);
  const folders = upwards(options.subdir);
  const given = options.commands?.filter((command) => command.trim());
  if (!given) return folders.map((folder) => checksIn(project, folder)).find((checks) => checks.length > 0) ?? [];
  return given.map((command) => ({
    kind: CHECKS_TYPES.test(command) ? "types" : "lint",
    command,
    cwd: workingFolder(project, command, folders),
  }));
}

function checksIn(project: ProjectFiles, cwd: string): LintCheck[] {
  const scripts = (["lint", "types"] as const).flatMap((kind) => {
    const name = SCRIPTS[kind].find((script) => project.script(cwd, script));
    if (!name) return [];
    const command = `${packageManager(project, cwd)} run ${name}`;
    const text = traceCommand(project, command, cwd).commands.join("\n");
    // A script that fixes what it finds would check different code from the change.
    return REWRITES.test(text) ? [] : [{ check: { kind, command, cwd }, text }];
  });
  const names = project.names(cwd);
  const shared = MANIFESTS.map((name) => project.read(cwd, name)).join("\n");
  const tools = LINTERS.flatMap(({ program, kind, command, files, section }) => {
    if (!names.some((name) => files.test(name)) && !section?.test(shared)) return [];
    const isNodeTool = NODE_TOOLS.includes(program);
    if (scripts.some(({ check, text }) => text.includes(program) || (isNodeTool && check.kind === kind))) return [];
    const folder = isNodeTool ? nodeBin(project, cwd, program) : project.findOnPath(program) && "";
    if (folder === undefined) return [];
    // Named files would override those that mypy's configuration lists.
    const listsFiles = program === "mypy" && /^(files|packages)\s*=/m.test(shared + project.read(cwd, "mypy.ini"));
    return [{ kind, command: folder + (listsFiles ? program : command), cwd }];
  });
  return [...scripts.map(({ check }) => check), ...tools];
}

/** The path from `cwd` to the node_modules/.bin that has `program`. It may exist only in the user's checkout. */
function nodeBin({ site }: ProjectFiles, cwd: string, program: string): string | undefined {
  const bin = upwards(cwd)
    .map((folder) => path.join(folder, "node_modules/.bin"))
    .find((folder) => [site.dir, site.root].some((root) => fs.existsSync(path.join(root, folder, program))));
  return bin && `${path.relative(`/${cwd}`, `/${bin}`)}/`;
}

/** `ran` is false when the tool is missing or time ran out, and then the one diagnostic says which. */
export async function runCheck(
  check: LintCheck,
  site: Site,
  options: { signal: AbortSignal; timeoutMs?: number },
): Promise<{ ran: boolean; timedOut?: true; diagnostics: Diagnostic[] }> {
  const project = new ProjectFiles(site);
  const diagnostics: Diagnostic[] = [];
  const parser = () => diagnosticParser(project, check.cwd, diagnostics);
  const onOutput = outputLines({ stdout: parser(), stderr: parser() });
  const { code, output, timedOut } = await site.run(check.command, {
    ...options,
    cwd: check.cwd,
    env: { NO_COLOR: "1", UV_NO_SYNC: "1", npm_config_update_notifier: "false" },
    onOutput,
  });
  for (const stream of ["stdout", "stderr"]) onOutput(Buffer.from("\n"), stream);

  if (timedOut) return { ran: false, timedOut, diagnostics: [{ message: `\`${check.command}\` ran out of time.` }] };
  // Warnings that the project's own check tolerates are not findings.
  if (code === 0) return { ran: true, diagnostics: [] };
  if (diagnostics.length > 0) return { ran: true, diagnostics };
  const missing = missingTool(output);
  const message = missing ?? (shortenMessage(output, project) || `\`${check.command}\` exited with code ${code}.`);
  return { ran: missing === undefined && code !== 127, diagnostics: [{ message }] };
}
