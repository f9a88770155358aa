// Which lines each test ran. The probes record them during a normal run of the suite.
import fs from "node:fs";
import path from "node:path";
import type { Coverage, FileCoverage, LinesRun, SuiteRun, TestResult } from "../core/tests.ts";
import { languageFamily } from "../languages/table.ts";
import { type ProjectFiles, parentOf, upwards } from "./project.ts";
import { stableName } from "./results.ts";
import type { RunSetup } from "./runners/adapter.ts";
import { eachLine, listFolder, parseLine } from "./runners/reports.ts";

/** One line of a probe's report. It is about one file or, with `language`, shows that the probe saw tests run. */
interface CoverageRecord {
  path?: string;
  language?: string;
  lines?: number[];
  /** Empty while files load. A test may be known by its file or folder alone. */
  tests?: { file?: string; name?: string }[];
  problem?: string;
  /** A file that ran, and may be a build or an installed copy of `path`. */
  copy?: string;
  /** The process writes its lines only now and then, so they are complete only if a record says that it `exited`. */
  killable?: boolean;
  exited?: boolean;
}

const GO_BLOCK = /^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$/;

/** Tells the probes what to measure. A probe whose file is absent costs nothing. */
export function requestCoverage({ project, folder }: RunSetup, paths: readonly string[]): void {
  fs.mkdirSync(path.join(folder, "coverage"));
  for (const family of new Set(paths.map(languageFamily))) {
    const own = paths.filter((file) => languageFamily(file) === family);
    const packages = family === "go" && new Set(own.map((file) => parentOf(goName(file, project))));
    const request = packages ? [...packages].join() : JSON.stringify({ root: project.site.root, paths: own });
    fs.writeFileSync(path.join(folder, `cover-${family}`), request);
  }
}

export async function readCoverage(setup: RunSetup, paths: readonly string[], run: SuiteRun): Promise<Coverage> {
  const folder = path.join(setup.folder, "coverage");
  const records: CoverageRecord[][] = [];
  for (const report of listFolder(folder).map((name) => path.join(folder, name))) {
    if (report.endsWith(".jsonl")) records.push(await readProbeReport(report));
    if (report.endsWith(".folder")) records.push(await readGoProfile(report, paths, setup.project));
  }
  if (run.timedOut) records.push(paths.map((file) => ({ path: file, problem: "the tests ran out of time" })));
  const all = records.flat();
  const findTests = testFinder(run.tests, setup.project);
  return Object.fromEntries(paths.map((file) => [file, summarize(file, all, findTests)]));
}

function summarize(file: string, all: CoverageRecord[], findTests: ReturnType<typeof testFinder>): FileCoverage {
  const family = languageFamily(file);
  const records = all.filter((one) => one.path === file || (one.language && one.language === family));
  const ran = records.filter(({ lines }) => Array.isArray(lines));
  const problem = records.find((one) => one.problem)?.problem;
  if (problem) return { measured: false, reason: String(problem) };
  if (ran.length === 0 && records.some(({ copy }) => copy))
    return { measured: false, reason: "the tests may run a build or a copy of it that has no source map" };
  if (records.length === 0) return { measured: false, reason: "no test ran under a runtime that reports its lines" };

  const atImport = new Set<number>();
  const runs = new Map<string, Omit<LinesRun, "lines"> & { lines: Set<number> }>();
  for (const { lines = [], tests = [] } of ran.filter((one) => one.lines?.length)) {
    const key = JSON.stringify(tests);
    if (tests.length > 0 && !runs.has(key)) runs.set(key, { ...findTests(tests), lines: new Set() });
    for (const line of lines) (runs.get(key)?.lines ?? atImport).add(line);
  }
  const sorted = (lines: Set<number>): number[] => [...lines].sort((a, b) => a - b);
  const list = [...runs.values()].map((run) => ({ ...run, lines: sorted(run.lines) }));
  return { measured: true, atImport: sorted(atImport), runs: list };
}

/** Matches the tests that a probe names to results: by name, or else by group, file, folder or the whole suite. */
function testFinder(results: readonly TestResult[], project: ProjectFiles) {
  const byFile = new Map<string | undefined, TestResult[]>();
  for (const test of results.filter(({ status }) => status !== "skip"))
    (byFile.get(test.file) ?? byFile.set(test.file, []).get(test.file))?.push(test);

  function find({ file, name = "" }: { file?: string; name?: string }): { found: TestResult[]; exact: boolean } {
    const [own, title] = [project.relative(String(file)), stableName(String(name), project)];
    const inFile = byFile.get(own) ?? results.filter((test) => parentOf(test.file ?? "") === own);
    // A test includes its subtests.
    if (inFile.some((test) => test.name === title))
      return { found: inFile.filter((test) => `${title} > `.startsWith(`${test.name} > `)), exact: true };
    const inGroup = inFile.filter((test) => test.name.startsWith(`${title} > `));
    return { found: [inGroup, inFile].find((tests) => tests.length > 0) ?? [...results], exact: false };
  }
  return (named: NonNullable<CoverageRecord["tests"]>): Omit<LinesRun, "lines"> => {
    const matches = named.map(find);
    const tests = new Set(matches.flatMap(({ found }) => found.map(({ id }) => id)));
    return { tests: [...tests], exact: matches.length === 1 && matches.every(({ exact }) => exact) };
  };
}

async function readProbeReport(report: string): Promise<CoverageRecord[]> {
  const records: CoverageRecord[] = [];
  await eachLine(report, (line) => records.push(parseLine<CoverageRecord>(line)));
  if (records.some(({ exited }) => exited)) return records;
  const problem = "a process that ran it was killed before it could report";
  return records.map((one) => (one.killable && one.lines ? { path: one.path, problem } : one));
}

/** Go reports one profile for all the tests of a package. `report` names that package's folder. */
async function readGoProfile(report: string, paths: readonly string[], project: ProjectFiles) {
  let file = "";
  await eachLine(report, (line) => {
    file ||= line;
  });
  const blocks: { name: string; lines: number[]; ran: boolean }[] = [];
  let isWritten = false;
  await eachLine(report.replace(/folder$/, "profile"), (line) => {
    const [, name, first, last, count] = GO_BLOCK.exec(line) ?? [];
    isWritten ||= line.startsWith("mode:");
    if (name) blocks.push({ name, lines: range(Number(first), Number(last)), ran: count !== "0" });
  });
  if (!isWritten) return [{ language: "go", problem: "a test program ended without its cover profile" }];

  const records = paths.flatMap((source): CoverageRecord[] => {
    const name = goName(source, project);
    const own = blocks.filter((block) => block.name === name);
    // Nothing is listed for a file that has only constants, or that a build constraint leaves out.
    const isLinked = blocks.some((block) => parentOf(block.name) === parentOf(name));
    if (own.length === 0) return isLinked ? [{ path: source, problem: "Go compiled no statement of it" }] : [];
    const inFunctions = new Set(own.flatMap(({ lines }) => lines));
    const declarations = range(1, project.read(source).split("\n").length).filter((line) => !inFunctions.has(line));
    return [
      { path: source, lines: declarations },
      { path: source, lines: own.flatMap(({ lines, ran }) => (ran ? lines : [])), tests: [{ file }] },
    ];
  });
  return [{ language: "go" }, ...records];
}

/** A file's name in a cover profile: its package's import path, then its own name. */
function goName(file: string, project: ProjectFiles): string {
  const root = upwards(parentOf(file)).find((folder) => project.isFile(folder, "go.mod")) ?? "";
  const module = /^module\s+"?([^\s"]+)/m.exec(project.read(root, "go.mod"))?.[1] ?? "";
  return path.join(module, path.relative(`/${root}`, `/${file}`));
}

export function range(first: number, last: number): number[] {
  return Array.from({ length: Math.min(last - first + 1, 1_000_000) }, (_, at) => first + at);
}
