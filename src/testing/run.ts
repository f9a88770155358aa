// Runs the project's own test command, with probes that make its runners report each test.
import fs from "node:fs";
import path from "node:path";
import { orUndefined } from "../core/errors.ts";
import { packageFile } from "../core/package.ts";
import type { CommandOptions, CommandResult, Site } from "../core/site.ts";
import { sum } from "../core/statistics.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { readCoverage, requestCoverage } from "./coverage.ts";
import type { Suite } from "./detect.ts";
import { ProjectFiles } from "./project.ts";
import { toResults } from "./results.ts";
import type { ReportedTest, RunSetup } from "./runners/adapter.ts";
import { combine, listFolder, outputLines, readChunks, readRecords } from "./runners/reports.ts";
import { RUNNERS } from "./runners/table.ts";
import { tapParser } from "./runners/tap.ts";

export interface SuiteOptions {
  signal: AbortSignal;
  timeoutMs?: number;
  /** The command has hung if it reports something, and then nothing for this long. */
  stallMs?: number;
  /** Runs these tests, and as few others as the runner allows. */
  only?: TestResult[];
  /** Added to the environment. Lists such as NODE_OPTIONS and PYTHONPATH are joined. */
  env?: Record<string, string>;
  /** Source files for which to record the lines that each test runs. */
  coverage?: readonly string[];
}

type Environment = Readonly<Record<string, string>>;

/** As `env`, lets a failing runner end the command, as it would for the user. By default the later steps run too. */
export const AS_WRITTEN = { PAWL_AS_WRITTEN: "1" };

/** Variables that hold lists, with their separators. Those ending in OPTS, OPTIONS or FLAGS are lists of words. */
const SEPARATORS: Environment = { PATH: ":", PYTHONPATH: ":", PYTEST_PLUGINS: "," };
const NO_TESTS = /\b(no|0) test(s|\(s\)| files)/i;
const POLLS_PER_STALL = 20;
const MAX_OUTPUT = 32 * 1024;

export async function runSuite(suite: Suite, site: Site, options: SuiteOptions): Promise<SuiteRun> {
  const { signal, timeoutMs, stallMs, only = [], coverage = [] } = options;
  const started = performance.now();
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(site.scratch, "suite-")));
  try {
    const project = new ProjectFiles(site);
    const setup = { project, folder, only: only.every(({ file }) => file && project.isFile(file)) ? only : [] };
    const probes = installProbes(setup);
    const forRunners = RUNNERS.map((one) => one.environment?.(setup) ?? {});
    const env = mergeEnvironments(site.env, [probes, ...forRunners, options.env ?? {}]);
    requestCoverage(setup, coverage);
    const readResults = await watchResults(suite, setup);
    const tap = tapParser();
    const command = { signal, timeoutMs, cwd: suite.cwd, env, onOutput: outputLines({ stdout: tap.add }) };
    const steps = await runUntilStalled(site, suite.command, command, path.join(folder, "reports"), stallMs);
    const runnerCode = await savedExitCode(folder);
    const result = { ...steps, code: steps.code || runnerCode };
    const probed = await readResults(result);
    // A runner that fails before its first test, unable to reach a database perhaps, leaves an empty report.
    const crashed = probed?.length === 0 && result.code !== 0 && only.length === 0 && !NO_TESTS.test(result.output);
    const reported = crashed ? undefined : (probed ?? tap.results(result.output));
    const hasFailure = reported?.some(({ status }) => status === "fail" || status === "running") === true;
    const run: SuiteRun = {
      tests: toResults(reported ?? [wholeCommand(suite, result)], project, suite.cwd, result.timedOut),
      perTest: reported !== undefined,
      // A runner that is told to go on past failures may exit with 0.
      exitCode: result.code || Number(hasFailure),
      // If no wrapper caught the exit code of a TAP program, a failing test explains the command's.
      stepFailed: steps.code !== 0 && (probed !== undefined || runnerCode !== 0 || !reported || !hasFailure),
      timedOut: result.timedOut,
      hung: steps.hung,
      exceeded: steps.exceeded,
      output: result.output,
      milliseconds: Math.round(performance.now() - started),
    };
    return coverage.length > 0 ? { ...run, coverage: await readCoverage(setup, coverage, run) } : run;
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

/** Copies the probes into the run's folder, and puts shim.sh on PATH under the name of each wrapped program. */
function installProbes({ project, folder, only }: RunSetup): Environment {
  const source = packageFile("probes", "suite");
  for (const { name } of fs.readdirSync(source, { withFileTypes: true }).filter((entry) => entry.isFile()))
    fs.writeFileSync(path.join(folder, name), fs.readFileSync(path.join(source, name)), { mode: 0o755 });
  for (const name of ["bin", "wrappers", "reports"]) fs.mkdirSync(path.join(folder, name));
  for (const [program, code] of RUNNERS.flatMap(({ wrappers = {} }) => Object.entries(wrappers))) {
    const shim = path.join(folder, "bin", program);
    if (project.findOnPath(program) && !fs.existsSync(shim)) fs.symlinkSync("../shim.sh", shim);
    fs.appendFileSync(path.join(folder, "wrappers", program), `${code}\n`);
  }
  const files = new Set(only.map(({ file = "" }) => path.join(project.site.root, file)));
  if (files.size > 0) fs.writeFileSync(path.join(folder, "only.json"), JSON.stringify([...files]));
  // The first runner to see PAWL_PROBES unsets it, so that a runner started by a test is left alone.
  return { PAWL_PROBES: folder, PATH: path.join(folder, "bin"), CI: "true" };
}

/** The variables to add to `base`. Lists are joined; for the rest, the last layer wins. */
function mergeEnvironments(base: Environment, layers: Environment[]): Environment {
  const env: Record<string, string> = Object.assign({}, ...layers);
  for (const name of Object.keys(env)) {
    const separator = SEPARATORS[name] ?? (/(OPTS|OPTIONS|FLAGS)$/.test(name) ? " " : undefined);
    if (!separator) continue;
    const added = layers.flatMap((layer) => layer[name] || []).join(separator);
    env[name] = [added, base[name]].filter(Boolean).join(separator);
    // Lets a wrapper restore our part when a script overwrites the variable.
    env[`PAWL_${name}`] = added;
  }
  return env;
}

/** Call before the run, so that old JUnit reports are ignored. The function returned reads what the run reported. */
async function watchResults({ junit, runners }: Suite, { project, folder }: RunSetup) {
  const watch = async (glob?: string) => (glob ? (await import("./runners/junit.ts")).watchJUnit(project, glob) : null);
  const readNamed = await watch(junit);
  const readOwn = await Promise.all(RUNNERS.map((one) => runners.includes(one.name) && watch(one.junit)));
  return async (result: CommandResult): Promise<ReportedTest[] | undefined> => {
    // A report that the user named covers the whole command, so the probes would only repeat it.
    const named = await readNamed?.();
    if (named) return named;
    // Each name starts with the time, so tests with the same name are numbered in the same order in every run.
    const files = listFolder(path.join(folder, "reports")).map((name) => path.join(folder, "reports", name));
    const found: (ReportedTest[] | undefined)[] = [];
    for (const file of files.filter((name) => name.endsWith(".jsonl"))) found.push(await readRecords(file, project));
    for (const [index, { name, parse }] of RUNNERS.entries()) {
      const reports = files.filter((file) => file.endsWith(`.${name}`));
      if (reports.length === 0 && !runners.includes(name)) continue;
      const run = { project, result, reports, junit: await (readOwn[index] || undefined)?.() };
      found.push(parse ? await parse(run) : run.junit);
    }
    return combine(found);
  };
}

/** Progress is the size of the reports, or of the output if there are none. Counting polls ignores time suspended. */
async function runUntilStalled(
  site: Site,
  command: string,
  options: CommandOptions,
  reports: string,
  stallMs?: number,
): Promise<CommandResult & { hung?: true }> {
  if (!stallMs) return site.run(command, options);
  const stalled = new AbortController();
  let [output, printed, lastProgress, idlePolls] = ["", 0, 0, 0];
  const timer = setInterval(() => {
    const progress = diskUsage(reports) || printed;
    idlePolls = progress > 0 && progress === lastProgress ? idlePolls + 1 : 0;
    lastProgress = progress;
    if (idlePolls === POLLS_PER_STALL) stalled.abort();
  }, stallMs / POLLS_PER_STALL);
  const onOutput = (chunk: Buffer, stream: "stdout" | "stderr"): void => {
    options.onOutput?.(chunk, stream);
    output = (output + chunk).slice(-MAX_OUTPUT);
    printed += chunk.length;
  };
  try {
    return await site.run(command, { ...options, onOutput, signal: AbortSignal.any([options.signal, stalled.signal]) });
  } catch (error) {
    if (error !== stalled.signal.reason) throw error;
    return { code: 137, output, timedOut: true, hung: true };
  } finally {
    clearInterval(timer);
  }
}

function diskUsage(file: string): number {
  // The command may remove it at any moment.
  const stat = orUndefined(() => fs.lstatSync(file));
  if (stat?.isFile()) return stat.size;
  const names = orUndefined(() => listFolder(file)) ?? [];
  return sum(names.map((name) => diskUsage(path.join(file, name))));
}

/** The exit code of a failing runner, which shim.sh hid from the command. */
async function savedExitCode(folder: string): Promise<number> {
  for await (const text of readChunks(path.join(folder, "exit-code"))) return Number(text) || 0;
  return 0;
}

function wholeCommand({ command, runners }: Suite, { timedOut, code, output }: CommandResult): ReportedTest {
  const status = timedOut ? "running" : code === 0 ? "pass" : "fail";
  // If a known runner reported nothing, an earlier step failed, such as a build.
  const unloaded = runners.length > 0 && status !== "pass";
  const message = output.trim() || (timedOut ? "" : `It exited with code ${code}.`);
  return { name: command, status, message, ...(unloaded && { unloaded, file: "" }) };
}
