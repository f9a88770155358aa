import fs from "node:fs";
import path from "node:path";
import type { Site } from "../core/site.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { installProbes, layered } from "./probes.ts";
import { ProjectFiles } from "./project.ts";
import { toResults } from "./results.ts";
import { readCargo } from "./runners/cargo.ts";
import { readGo } from "./runners/go.ts";
import { MAVEN_REPORTS, withBuildFailure } from "./runners/maven.ts";
import { readRecords } from "./runners/records.ts";
import { eachLine, namesIn, type Reader, type Reading, type ReportedTest } from "./runners/report.ts";
import { RUNNERS } from "./runners/table.ts";
import { untilStalled } from "./stall.ts";
import type { Suite } from "./suite.ts";

export interface SuiteOptions {
  signal: AbortSignal;
  timeoutMs?: number;
  /** Time also runs out when the runners have begun to report, and then report nothing for this long. */
  stallMs?: number;
  /** Runs these tests, and as few others as the runner allows. */
  only?: TestResult[];
  /** Added to the environment. Lists such as NODE_OPTIONS and PYTHONPATH are joined. */
  env?: Record<string, string>;
}

/** As `env`, lets a failing runner end the command as it would for the user. Otherwise the later steps run too. */
export const AS_WRITTEN = { PAWL_AS_WRITTEN: "1" };

/** By the extension of the report that a probe left. */
const READERS: Record<string, Reader> = {
  ".jsonl": readRecords,
  ".go": readGo,
  ".cargo": readCargo,
};

/** Runs the project's own command, with probes that make its runners report each test. */
export async function runSuite(suite: Suite, site: Site, options: SuiteOptions): Promise<SuiteRun> {
  const { signal, timeoutMs, stallMs, only } = options;
  const started = performance.now();
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(site.scratch, "suite-")));
  try {
    const project = new ProjectFiles(site);
    const env = layered(site.env, installProbes(project, folder, only), options.env ?? {});
    const isMaven = suite.runners.includes("maven");
    const junit = suite.junit ?? (isMaven ? MAVEN_REPORTS : undefined);
    const readJUnit = junit ? (await import("./runners/junit.ts")).watchJUnit(project, junit) : undefined;
    const reports = path.join(folder, "reports");
    const watched = stallMs ? untilStalled(site, reports, stallMs) : site;
    const steps = await watched.run(suite.command, { signal, timeoutMs, cwd: suite.cwd, env });
    const result = { ...steps, code: steps.code || (await runnersCode(folder)) };
    const reading = { project, result };
    const probed = await readReports(reports, reading);
    const written = isMaven ? withBuildFailure(await readJUnit?.(), reading) : await readJUnit?.();
    // A report that the user named is the account of the whole command, so it would repeat what the probes saw.
    const reported = probed && written && !suite.junit ? [...probed, ...written] : (written ?? probed);
    return {
      tests: toResults(reported ?? [wholeCommand(suite, reading)], reading, suite.cwd),
      perTest: reported !== undefined,
      // Maven is told to go on past failures, and then exits with 0.
      exitCode: result.code || Number(isMaven && written?.some(({ status }) => status === "fail") === true),
      stepFailed: steps.code !== 0,
      timedOut: result.timedOut,
      output: result.output,
      milliseconds: Math.round(performance.now() - started),
    };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

/** Whether `only` saves any time. */
export function canNarrow(suite: Suite): boolean {
  return suite.runners.some((name) => RUNNERS[name].narrows);
}

/** The exit code that shim.sh kept from the command. */
async function runnersCode(folder: string): Promise<number> {
  let code = 0;
  await eachLine(path.join(folder, "exit-code"), (line) => {
    code ||= Number(line) || 0;
  });
  return code;
}

async function readReports(folder: string, reading: Reading): Promise<ReportedTest[] | undefined> {
  const reports: ReportedTest[][] = [];
  // Each name starts with the time, so namesakes in two reports are numbered alike in every run.
  for (const name of namesIn(folder)) {
    const outcomes = await READERS[path.extname(name)]?.(path.join(folder, name), reading);
    if (outcomes) reports.push(outcomes);
  }
  return reports.length > 0 ? reports.flat() : undefined;
}

function wholeCommand({ command, runners }: Suite, { result }: Reading): ReportedTest {
  const status = result.timedOut ? "running" : result.code === 0 ? "pass" : "fail";
  // A step before the runner failed, such as a build. That is fixed once the tests run and pass.
  const unloaded = runners.length > 0 && status !== "pass";
  const message = result.output.trim() || (result.timedOut ? "" : `It exited with code ${result.code}.`);
  return { name: command, status, message, ...(unloaded && { unloaded, file: "" }) };
}
