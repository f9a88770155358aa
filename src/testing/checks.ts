import fs from "node:fs";
import path from "node:path";
import type { Site } from "../core/site.ts";
import { homeOf, packageManager } from "./detect.ts";
import { ProjectFiles, upwards } from "./project.ts";
import { reach } from "./reach.ts";

export interface LintCheck {
  kind: "lint" | "types";
  command: string;
  cwd: string;
}

interface Tool {
  kind: LintCheck["kind"];
  command: string;
  /** The names of its own configuration files. */
  files: RegExp;
  /** Its section in a file that tools share. */
  section?: RegExp;
}

const TOOLS: Record<string, Tool> = {
  eslint: { kind: "lint", command: "eslint .", files: /^(eslint\.config\.|\.eslintrc)/, section: /"eslintConfig"/ },
  biome: { kind: "lint", command: "biome lint --max-diagnostics=none", files: /^biome\.jsonc?$/ },
  tsc: { kind: "types", command: "tsc --noEmit --pretty false", files: /^tsconfig\.json$/ },
  ruff: {
    kind: "lint",
    command: "ruff check --no-fix --no-cache",
    files: /^\.?ruff\.toml$/,
    section: /^\[tool\.ruff/m,
  },
  flake8: { kind: "lint", command: "flake8 --extend-exclude=.venv,venv", files: /^\.flake8$/, section: /^\[flake8\]/m },
  mypy: { kind: "types", command: "mypy .", files: /^\.?mypy\.ini$/, section: /^\[(tool\.)?mypy\]/m },
  pyright: { kind: "types", command: "pyright", files: /^pyrightconfig\.json$/, section: /^\[tool\.pyright\]/m },
  go: { kind: "lint", command: "go vet ./...", files: /^go\.mod$/ },
  "cargo-clippy": {
    kind: "lint",
    command: "cargo clippy --all-targets --message-format=short",
    files: /^\.?clippy\.toml$/,
    section: /^\[(workspace\.)?lints\.clippy\]/m,
  },
};

const SHARED_FILES = ["package.json", "pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"];
const NODE_TOOLS = ["eslint", "biome", "tsc"];
const SCRIPTS = {
  lint: ["lint", "check:lint"],
  types: ["typecheck", "type-check", "check-types", "check:types", "check:type"],
};
const CHECKS_TYPES = /\b((vue-)?tsc|mypy|pyright|type-?check)\b/;
const REWRITES = /\s(--fix|--write|--apply)(\s|$)/;

/** The checks of the nearest folder at or above `subdir` that has any, or those that `commands` run. */
export function detectChecks(site: Site, options: { commands?: string[]; subdir: string }): LintCheck[] {
  const project = new ProjectFiles(site);
  const folders = upwards(options.subdir);
  const given = options.commands?.filter((command) => command.trim());
  return (
    given?.map((command) => ({
      kind: CHECKS_TYPES.test(command) ? "types" : "lint",
      command,
      cwd: homeOf(project, command, folders),
    })) ??
    folders.map((folder) => checksIn(project, folder)).find((checks) => checks.length > 0) ??
    []
  );
}

function checksIn(project: ProjectFiles, cwd: string): LintCheck[] {
  const scripts = (["lint", "types"] as const).flatMap((kind) => {
    const name = SCRIPTS[kind].find((script) => project.script(cwd, script));
    if (!name) return [];
    const command = `${packageManager(project, cwd)} run ${name}`;
    const text = reach(project, command, cwd).commands.join("\n");
    // A script that repairs what it finds would judge other bytes than the change's.
    return REWRITES.test(text) ? [] : [{ check: { kind, command, cwd }, text }];
  });
  const names = project.names(cwd);
  const shared = SHARED_FILES.map((name) => project.read(cwd, name)).join("\n");
  const tools = Object.entries(TOOLS).flatMap(([program, { kind, command, files, section }]) => {
    if (!names.some((name) => files.test(name)) && !section?.test(shared)) return [];
    const isNodeTool = NODE_TOOLS.includes(program);
    if (scripts.some(({ check, text }) => text.includes(program) || (isNodeTool && check.kind === kind))) return [];
    const folder = isNodeTool ? nodeBin(project, cwd, program) : project.folderOf(program) && "";
    if (folder === undefined) return [];
    // Named files would override those that mypy's configuration lists.
    const listsFiles = program === "mypy" && /^(files|packages)\s*=/m.test(shared + project.read(cwd, "mypy.ini"));
    return [{ kind, command: folder + (listsFiles ? program : command), cwd }];
  });
  return [...scripts.map(({ check }) => check), ...tools];
}

/** The way from `cwd` to the installed `program`. Dependencies may be only where commands find them. */
function nodeBin({ site }: ProjectFiles, cwd: string, program: string): string | undefined {
  const bin = upwards(cwd)
    .map((folder) => path.join(folder, "node_modules/.bin"))
    .find((folder) => [site.dir, site.root].some((root) => fs.existsSync(path.join(root, folder, program))));
  return bin && `${path.relative(`/${cwd}`, `/${bin}`)}/`;
}
