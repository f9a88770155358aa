// Both runners share one probe, probes/suite/sitecustomize.py, which PYTHONPATH loads into each Python process.
import path from "node:path";
import { shellQuote } from "../../core/text.ts";
import { listFolder } from "../../os/files.ts";
import { type ProjectFiles, parentOf } from "../project.ts";
import type { RunnerAdapter } from "./adapter.ts";

const CONFIG_FILES = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "pytest.toml"];
const PROGRAMS = ["python", "python3", "pytest", "uv", "poetry", "pipenv", "tox"];
const INI_SECTIONS = /^(\[(?:(?:tool:)?pytest|tox|testenv|coverage|aliases)\b.*\]).*(?:\r?\n(?!\[).*)*/gm;
const TOOL_TABLES = ["pytest", "coverage", "tox", "poe", "pdm.scripts", "hatch.envs"];

export const unittest: RunnerAdapter = {
  name: "unittest",
  command: /(-m ?unittest|manage\.py test)( |$)/,
  narrows: true,
};

/** Also holds what applies to every Python project. */
export const pytest: RunnerAdapter = {
  name: "pytest",
  command: /(^|[ /])(py\.?test|tox)( |$)/,
  manifests: [...CONFIG_FILES, "manage.py", "Pipfile"],
  detect: testCommand,
  guess: testCommand,
  // Cached bytecode would hide an edit of the same length made within the same second.
  environment: ({ folder }) => ({ PYTHONPATH: folder, PYTHONDONTWRITEBYTECODE: "1", UV_NO_SYNC: "1" }),
  wrappers: Object.fromEntries(PROGRAMS.map((program) => [program, '. "$probes/python.sh"'])),
  narrows: true,
  notInstalled:
    /^\S{0,200}python[\d.]*: (No module named|can't open file)|^pyenv: .{0,200}(command not found|is not installed)|^error: Failed to spawn|^Command not found: |error: unrecognized arguments: /,
  settingsFiles: /(^|\/)(\.?pytest\.(ini|toml)|noxfile\.py|\.coveragerc(\.\w+)*)$|\.pth$/,
  settingsSections: {
    "pyproject.toml": [...TOOL_TABLES.map((name) => `tool.${name}`), "project.entry-points.pytest11"],
    "setup.cfg": [INI_SECTIONS],
    "tox.ini": [INI_SECTIONS],
  },
  ownModules:
    /^(src\/|lib\/)?(_?pytest|pytest_\w+|py|unittest|doctest|pluggy|iniconfig|(site|user)customize|mock|hypothesis|numpy|argparse|difflib|pprint|traceback|inspect|json|decimal|runpy|warnings|contextlib|filecmp|subprocess)(?=(\/.*)?\.py$)/,
};

function testCommand(project: ProjectFiles, folder: string): string | undefined {
  const files = project.files(folder).filter((file) => /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/.test(file));
  const hasSection = CONFIG_FILES.some((name) => /^\[(tool[.:])?pytest/m.test(project.read(folder, name)));
  const usesPytest = hasSection || project.files(folder).some((file) => path.basename(file) === "conftest.py");
  const [first = ""] = files;
  if (!first && !usesPytest) return undefined;

  // An environment of Poetry's, uv's, Pipenv's or conda's is already first on PATH.
  const installedIn = project.findOnPath("pytest");
  // Installed folders may be mounted only while a command runs, so look where commands will.
  const toxEnvironment = listFolder(path.join(project.site.root, folder, ".tox")).find(({ name }) =>
    /^py/.test(name),
  )?.name;
  if (toxEnvironment && !project.site.env.VIRTUAL_ENV && project.findOnPath("tox"))
    return `tox run -e ${shellQuote(toxEnvironment)}`;
  // Run as a module, pytest can import a project that is not installed.
  const isModule = !installedIn || installedIn === project.findOnPath("python3");
  const pytestCommand = isModule ? "python3 -m pytest" : "pytest";
  if (usesPytest) return pytestCommand;

  const django = project.files(folder).find((file) => /^([^/]+\/)?manage\.py$/.test(path.relative(folder, file)));
  if (django && project.read(django).includes("DJANGO")) {
    const home = path.relative(folder, parentOf(django));
    return `${home && `cd ${shellQuote(home)} && `}python3 manage.py test --noinput`;
  }
  const hasPytest = installedIn === project.findOnPath("python3");
  const pytestFindsThem = hasPytest && files.some((file) => !/(^|\/)tests?\.py$/.test(file));
  if (pytestFindsThem || !files.every((file) => project.read(file).includes("unittest"))) return pytestCommand;
  const start = path.relative(folder, parentOf(first));
  const startFlag = start === "" || project.has(parentOf(first), "__init__.py") ? "" : ` -s ${shellQuote(start)}`;
  return `python3 -m unittest discover${startFlag}${first.endsWith("_test.py") ? " -p '*_test.py'" : ""}`;
}
