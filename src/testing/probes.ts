import fs from "node:fs";
import path from "node:path";
import { packageFile } from "../core/package.ts";
import type { TestResult } from "../core/tests.ts";
import type { ProjectFiles } from "./project.ts";

/** The programs that shim.sh stands in front of. */
const SHIMMED = ["node", "python", "python3", "pytest", "uv", "poetry", "go", "cargo", "mvn"];

/** Variables that are lists, and what separates their items. */
const LISTS: Record<string, string> = {
  PATH: ":",
  NODE_OPTIONS: " ",
  PYTHONPATH: ":",
  PYTEST_ADDOPTS: " ",
  PYTEST_PLUGINS: ",",
  MAVEN_OPTS: " ",
};

const MAVEN_PROPERTIES = [
  "-Dmaven.test.failure.ignore=true",
  "-Dsurefire.skipAfterFailureCount=0",
  "-DtrimStackTrace=false",
  // Without the user's settings, Maven would disown what it once fetched from their mirror.
  "-Daether.enhancedLocalRepository.trackingFilename=_untracked",
];

/** Copies the probes into `folder`, where they will leave their reports, and gives the variables that load them. */
export function installProbes(project: ProjectFiles, folder: string, only: TestResult[] = []): Record<string, string> {
  const source = packageFile("probes", "suite");
  for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
    if (entry.isFile())
      fs.writeFileSync(path.join(folder, entry.name), fs.readFileSync(path.join(source, entry.name)), { mode: 0o755 });
  }
  for (const name of ["bin", "reports"]) fs.mkdirSync(path.join(folder, name));
  for (const program of SHIMMED.filter((name) => project.folderOf(name))) {
    fs.symlinkSync("../shim.sh", path.join(folder, "bin", program));
  }
  if (only.length > 0 && only.every(({ file }) => file && project.isFile(file))) {
    const files = new Set(only.map(({ file }) => path.join(project.site.root, file ?? "")));
    fs.writeFileSync(path.join(folder, "only.json"), JSON.stringify([...files]));
    const goTests = new Set(only.map(({ name }) => name.replace(/\/.*/, "")));
    fs.writeFileSync(path.join(folder, "only.go-tests"), `^(${[...goTests].join("|")})$`);
  }
  return {
    // The first runner to see this unsets it, so that a runner which a test starts is left alone.
    PAWL_PROBES: folder,
    PATH: path.join(folder, "bin"),
    NODE_OPTIONS: `--require ${JSON.stringify(path.join(folder, "preload.cjs"))}`,
    PYTHONPATH: folder,
    MAVEN_OPTS: MAVEN_PROPERTIES.join(" "),
    // Cached bytecode would hide an edit of the same length made within the same second.
    PYTHONDONTWRITEBYTECODE: "1",
    UV_NO_SYNC: "1",
    INSTA_UPDATE: "no",
    CI: "true",
    npm_config_update_notifier: "false",
  };
}

/** The variables to add to `base`. Lists are joined, and otherwise the later layer wins. */
export function layered(
  base: Readonly<Record<string, string>>,
  ...layers: Record<string, string>[]
): Record<string, string> {
  const env: Record<string, string> = Object.assign({}, ...layers);
  for (const [name, separator] of Object.entries(LISTS)) {
    if (name in env)
      env[name] = [...layers, base]
        .map((layer) => layer[name])
        .filter(Boolean)
        .join(separator);
  }
  // shim.sh puts these back when a script sets the variables afresh.
  for (const name of ["NODE_OPTIONS", "PYTHONPATH"]) {
    env[`PAWL_${name}`] = layers
      .map((layer) => layer[name])
      .filter(Boolean)
      .join(LISTS[name]);
  }
  return env;
}
