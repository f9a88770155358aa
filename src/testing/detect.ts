import path from "node:path";
import type { Site } from "../core/site.ts";
import { shellQuote } from "../core/text.ts";
import { ProjectFiles, parentOf, upwards } from "./project.ts";
import { reach, simpleCommands, workspaces } from "./reach.ts";
import { runnersOf } from "./runners/table.ts";
import type { Suite } from "./suite.ts";

type Guess = (project: ProjectFiles, folder: string) => string | false | undefined;

const MANIFESTS = ["pawl.toml", "package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml"];
const PYTHON_SETTINGS = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "pytest.toml"];
const NEEDS_NETWORK = /\b(pip3? install|npm (ci|install)|go install|uv sync|poetry install|docker|tox|nox|curl|wget)\b/;
const JUNIT_FLAG = /(?:junit[\w-]*[= ]|--gtest_output=xml:)(\S+\.xml)\b/;
const GRADLE_REPORTS = "**/build/test-results/**/*.xml";

/** What a project says of itself, most deliberate first. */
const DECLARED: Guess[] = [
  packageScript,
  (project, folder) => {
    const { commands } = reach(project, "make test", folder);
    return runnersOf(commands).length > 0 && !commands.some((command) => NEEDS_NETWORK.test(command)) && "make test";
  },
  (project, folder) => project.has(folder, "go.mod") && "go test ./...",
  goWorkspace,
  (project, folder) =>
    project.has(folder, "Cargo.toml") &&
    (/^\[workspace\]/m.test(project.read(folder, "Cargo.toml")) ? "cargo test --workspace" : "cargo test"),
  (project, folder) =>
    project.has(folder, "pom.xml") &&
    (project.has(folder, "mvnw") && !project.folderOf("mvn") ? "./mvnw -o test" : "mvn test"),
  (project, folder) => project.has(folder, "gradlew") && "./gradlew --offline --continue cleanTest test",
  (project, folder) =>
    [...PYTHON_SETTINGS, "manage.py"].some((name) => project.has(folder, name)) && pythonTests(project, folder),
  (project, folder) => reach(project, "make test", folder).commands.length > 1 && "make test",
  (project, folder) => project.has(folder, "package.json") && javascriptTests(project, folder),
];

/** The suite of the nearest project at or above `subdir`, or the one that `command` runs. */
export function detectSuite(
  site: Site,
  options: { command?: string; junit?: string; subdir: string },
): Suite | undefined {
  const project = new ProjectFiles(site);
  const folders = upwards(options.subdir);
  const describe = (command: string, cwd: string): Suite => {
    const { commands, scripts } = reach(project, command, cwd);
    const runners = runnersOf(commands);
    const junit = options.junit ?? (runners.length === 0 ? obviousReport(commands, cwd) : undefined);
    return { command, cwd, runners, scripts, ...(junit && { junit }) };
  };
  if (options.command) return describe(options.command, homeOf(project, options.command, folders));
  const guesses = [
    ...folders.flatMap((folder) => DECLARED.map((guess) => ({ guess, folder }))),
    ...[pythonTests, javascriptTests].map((guess) => ({ guess, folder: "" })),
  ];
  for (const { guess, folder } of guesses) {
    const command = guess(project, folder);
    if (command) return describe(command, folder);
  }
  return undefined;
}

/** Where a command that the user gave should run: where the paths that it names are, else in the nearest project. */
export function homeOf(project: ProjectFiles, command: string, folders: string[]): string {
  const words = simpleCommands(command).flat();
  const paths = words.filter((word, index) => /\w[./]|\/\w/.test(word) || words[index - 1] === "cd");
  return (
    folders.find((folder) => paths.some((word) => project.has(folder, word))) ??
    folders.find((folder) => reach(project, command, folder).commands.length > simpleCommands(command).length) ??
    folders.find((folder) => MANIFESTS.some((name) => project.has(folder, name))) ??
    ""
  );
}

/** The package manager that the project uses, if it is installed. npm can run any project's scripts. */
export function packageManager(project: ProjectFiles, folder: string): string {
  const uses = (lock: string): boolean => upwards(folder).some((above) => project.has(above, lock));
  // Yarn's Plug'n'Play has no node_modules, and pnpm's workspaces are its own.
  if (uses(".pnp.cjs") && project.folderOf("yarn")) return "yarn";
  return project.has(folder, "pnpm-workspace.yaml") && project.folderOf("pnpm") ? "pnpm" : "npm";
}

function packageScript(project: ProjectFiles, folder: string): string | false {
  const isTested = (own: string): boolean =>
    simpleCommands(project.script(own, "test") ?? "").some(([program]) => !/^(echo|exit|true)$/.test(program ?? ""));
  const manager = packageManager(project, folder);
  if (isTested(folder)) return `${manager} test`;
  if (!workspaces(project, folder).some(isTested)) return false;
  return manager === "pnpm" ? "pnpm -r --no-bail test" : "npm test --workspaces --if-present";
}

/** At the root of a Go workspace, `./...` matches nothing. */
function goWorkspace(project: ProjectFiles, folder: string): string | false {
  const uses = project.read(folder, "go.work").matchAll(/^\s*(?:use\s+)?"?([\w./-]+)"?\s*(?:\/\/.*)?$/gm);
  const modules = [...uses].flatMap(([, own = ""]) => (project.has(folder, own, "go.mod") ? path.normalize(own) : []));
  return modules.length > 0 && `go test ${modules.map((own) => `./${path.join(own, "...")}`).join(" ")}`;
}

function pythonTests(project: ProjectFiles, folder: string): string | false {
  const files = project.files(folder).filter((file) => /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/.test(file));
  const isConfigured =
    project.has(folder, "conftest.py") ||
    PYTHON_SETTINGS.some((name) => /^\[(tool[.:])?pytest/m.test(project.read(folder, name)));
  const [first] = files;
  if (first === undefined && !isConfigured) return false;
  if (!isConfigured && project.has(folder, "manage.py")) return "python3 manage.py test";
  const home = project.folderOf("pytest");
  const isBesidePython = home === project.folderOf("python3");
  const pytestFindsThem = isBesidePython && files.some((file) => !/(^|\/)tests?\.py$/.test(file));
  if (first && !isConfigured && !pytestFindsThem && files.every((file) => project.read(file).includes("unittest"))) {
    const start = path.relative(folder, parentOf(first));
    const isFound = start === "" || project.has(parentOf(first), "__init__.py");
    const pattern = first.endsWith("_test.py") ? " -p '*_test.py'" : "";
    return `python3 -m unittest discover${isFound ? "" : ` -s ${shellQuote(start)}`}${pattern}`;
  }
  // As a module, pytest can import the project without its being installed.
  return home && !isBesidePython ? "pytest" : "python3 -m pytest";
}

function javascriptTests(project: ProjectFiles, folder: string): string | false {
  const files = project
    .files(folder)
    .filter((file) => /([._-](test|spec)|(^|\/)(tests?|__tests__)(\/.*)?)\.[cm]?[jt]sx?$/.test(file));
  if (files.length === 0) return false;
  const { dependencies, devDependencies } = project.manifest(folder);
  const installed = Object.keys({ ...(dependencies as object), ...(devDependencies as object) });
  const runner = ["vitest", "jest", "mocha"].find((name) => installed.includes(name));
  if (runner) return `npx --no-install ${runner}`;
  const own = files.filter((file) => project.read(file).includes("node:test"));
  if (own.length === 0) return false;
  const isFound = (file: string): boolean => /([._-]test|(^|\/)test(\/.*)?)\.[cm]?js$/.test(file);
  return [
    "node --test",
    ...(own.every(isFound) ? [] : own.map((file) => shellQuote(path.relative(folder, file)))),
  ].join(" ");
}

function obviousReport(commands: string[], cwd: string): string | undefined {
  const text = commands.join("\n");
  const report = JUNIT_FLAG.exec(text)?.[1] ?? (/\bgradlew?\b/.test(text) ? GRADLE_REPORTS : undefined);
  return report && !path.isAbsolute(report) ? path.join(cwd, report) : undefined;
}
