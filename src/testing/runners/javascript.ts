// All but Bun share one probe, probes/suite/preload.cjs, which NODE_OPTIONS loads into each Node process.
import path from "node:path";
import { shellQuote } from "../../core/text.ts";
import type { ProjectFiles } from "../project.ts";
import type { FinishedRun, ReportedTest, RunnerAdapter } from "./adapter.ts";
import { eachLine, eachReport, readChunks } from "./reports.ts";

const TEST_FILE = /([._-](test|spec)|(^|\/)(tests?|__tests__)(\/.*)?)\.[cm]?[jt]sx?$/;
/** The files that `node --test` finds by itself. */
const NODE_TEST_FILE = /([._-]test|(^|\/)test(\/.*)?)\.[cm]?js$/;

export const vitest = packageRunner("vitest", /(^|[ /])vitest(\.mjs)?( |$)/);
export const jest = packageRunner("jest", /(^|[ /])(jest(\.js)?|react-scripts test)( |$)/);
export const mocha = packageRunner("mocha", /(^|[ /])_?mocha(\.js)?( |$)/);

export const bun: RunnerAdapter = {
  name: "bun",
  command: /(^|[ /])bun (--\S+ )*test( |$)/,
  manifests: ["package.json"],
  guess: (project, folder) =>
    testFiles(project, folder).some((file) => project.read(file).includes("bun:test")) ? "bun test" : undefined,
  wrappers: { bun: '. "$probes/bun.sh"' },
  parse: eachReport(readBunReport),
  settingsFiles: /(^|\/)bunfig\.toml$/,
};

/** Also holds what applies to every Node project. */
export const nodeTest: RunnerAdapter = {
  name: "node:test",
  command: /(^|[ /])((node|tsx) (\S+ ){0,30}--test|bnt|borp)( |$)/,
  manifests: ["package.json"],
  guess(project, folder) {
    const files = testFiles(project, folder).filter((file) => project.read(file).includes("node:test"));
    const named = files.every((file) => NODE_TEST_FILE.test(file)) ? [] : files;
    const args = named.map((file) => shellQuote(path.relative(folder, file)));
    return files.length > 0 ? ["node --test", ...args].join(" ") : undefined;
  },
  environment: ({ folder }) => ({
    NODE_OPTIONS: `--require ${JSON.stringify(path.join(folder, "preload.cjs"))}`,
    npm_config_update_notifier: "false",
  }),
  wrappers: { node: '. "$probes/node.sh"' },
  narrows: true,
  notInstalled:
    /Cannot find module '[^']{0,300}node_modules\/(\.bin|jest|vitest|mocha)|Missing script: |npx canceled due to missing packages|could not determine executable to run/,
  settingsFiles:
    /(^|\/)((jest|vitest|vite|ava|babel|karma|node|playwright)\.(conf(ig)?|workspace)(\.\w+)+|\.(mocharc|babelrc|swcrc|taprc|c8rc|nycrc|npmrc|yarnrc|pnpmfile|env\.test)(\.\w+)*)$/,
  settingsSections: { "package.json": ["scripts", "config", "ava", "tap", "c8", "nyc", "babel"] },
};

/** A runner that is installed as the package `name`. */
function packageRunner(name: string, command: RegExp): RunnerAdapter {
  return {
    name,
    command,
    manifests: ["package.json"],
    guess(project, folder) {
      const { dependencies, devDependencies } = project.manifest(folder);
      const isUsed = name in { ...dependencies, ...devDependencies } && testFiles(project, folder).length > 0;
      return isUsed ? `npx --no-install ${name}` : undefined;
    },
    narrows: true,
    settingsSections: { "package.json": [name] },
  };
}

/** `report` holds the working folder. Bun writes the XML beside it, but only if it reaches the end. */
async function readBunReport(report: string, { project, result }: FinishedRun): Promise<ReportedTest[]> {
  let cwd = "";
  await eachLine(report, (line) => {
    cwd ||= project.relative(line) ?? "";
  });
  const tests = await (await import("./junit.ts")).parseJUnit(readChunks(`${report}.xml`));
  if (!tests) return [{ name: "bun test", file: cwd, unloaded: true, status: "running", message: result.output }];
  return tests.map(({ group = "", file = "", ...test }) => {
    const unloaded = test.name === "(unhandled error)";
    // The class name lists the enclosing groups, innermost first.
    const groups = group === file ? [] : group.split(/ (?:>|&gt;) /).reverse();
    const name = unloaded ? "" : [...groups, test.name].join(" > ");
    return { ...test, name, unloaded, cwd, file: project.relative(file, cwd) };
  });
}

function testFiles(project: ProjectFiles, folder: string): string[] {
  return project.files(folder).filter((file) => TEST_FILE.test(file));
}
