// Starts the probe for one language in the sandbox, and reads what it found. The probes are in probes/behaviour.
import fs from "node:fs";
import path from "node:path";
import type { Finding, ProbedFunction, ProbeRequest } from "../../../probes/behaviour/protocol.ts";
import { packageFile } from "../../core/package.ts";
import type { Site } from "../../core/site.ts";
import type { Task } from "../../core/task.ts";
import { languageFamily } from "../../languages/table.ts";
import { isTestPath } from "../../languages/test-paths.ts";
import { ProjectFiles } from "../project.ts";
import { eachLine, parseLine } from "../runners/reports.ts";
import { findExamples, guessArguments } from "./inputs.ts";
import { type AffectedFunction, isPrivate, mentions, parameterName, type SourceChange } from "./source.ts";

/** By language family: where the probe ships, the name of its copy, and what runs it from the folder $PROBE. */
const PROBES: Record<string, [source: string, copy: string, command: string]> = {
  javascript: ["dist/behaviour-probe.cjs", "probe.cjs", 'node --max-old-space-size=1024 "$PROBE/probe.cjs"'],
  python: [
    "probes/behaviour/python",
    "pawl_behaviour",
    'PYTHONHASHSEED=0 PYTHONPATH="$PROBE:$PYTHONPATH" python3 -Bm pawl_behaviour',
  ],
};

/** The probe may work for half as long as the suite takes, twice over, within these bounds. */
const [MIN_MILLISECONDS, MAX_MILLISECONDS] = [1000, 3000];
/** The probe keeps to its own limits. This one is for code that it cannot interrupt. */
const TIMEOUT_MILLISECONDS = 45_000;
const MAX_TEST_FILES = 8;
const MAX_CONSTANTS = 24;
const MAX_EXAMPLES = 60;
const MAX_FINDINGS = 20_000;

export interface ProbeJob {
  family?: string;
  files: SourceChange[];
  functions: AffectedFunction[];
  task: Task;
  /** The test files that the change wrote or made pass, with the lines that it added. */
  testLines: Record<string, number[]>;
}

export interface ProbeRun {
  findings: Finding[];
  /** The unchanged functions that the task names and the tests call, and that no source file calls. */
  entryPoints?: string[];
  /** Why the findings are missing or incomplete, to follow the names of the files. */
  problem?: string;
}

export async function runProbe(job: ProbeJob, site: Site, signal: AbortSignal): Promise<ProbeRun> {
  const probe = PROBES[job.family ?? ""];
  const findings: Finding[] = [];
  if (!probe) return { findings, problem: "were compared only by the tests: Pawl cannot call this language" };
  // Code that was never meant to get these arguments must not run with the user's own rights.
  if ("backend" in site && site.backend === "none") return { findings, problem: "were not compared: no sandbox" };
  const [source, copy, command] = probe;
  const project = new ProjectFiles(site);
  const folder = fs.mkdtempSync(path.join(site.scratch, "behaviour-"));
  try {
    fs.cpSync(packageFile(source), path.join(folder, copy), { recursive: true });
    fs.writeFileSync(path.join(folder, "request"), JSON.stringify(buildRequest(job, project)));
    const options = { signal, timeoutMs: TIMEOUT_MILLISECONDS, env: { PROBE: folder } };
    let isWhole = (await site.run(`${command} "$PROBE/request" "$PROBE/findings" </dev/null`, options)).code === 0;
    await eachLine(path.join(folder, "findings"), (line) => {
      const finding = parseLine<Finding>(line);
      if (finding.type && findings.length < MAX_FINDINGS) findings.push(finding as Finding);
      else if (line) isWhole = false;
    });
    const problem = isWhole ? undefined : "were compared only in part: time or room ran out";
    return { findings, problem, entryPoints: findEntryPoints(findings, job, project) };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

function findEntryPoints(findings: Finding[], { family, functions, task }: ProbeJob, project: ProjectFiles): string[] {
  const called = new Set(findings.flatMap((one) => (one.type === "call" && one.origin === "test" ? one.name : [])));
  const sources = project.files().filter((file) => languageFamily(file) === family && !isTestPath(file));
  const isChanged = (name: string): boolean => functions.some((one) => one.name === name && one.causes.length > 0);
  const uses = (name: string): number =>
    sources.reduce((sum, file) => sum + project.read(file).split(`${name}(`).length - 1, 0);
  return [...called].filter((name) => mentions(task.text, name) && !isChanged(name) && uses(name) <= 1);
}

function buildRequest(job: ProbeJob, project: ProjectFiles): ProbeRequest {
  const { files, functions, task, testLines } = job;
  const testPaths = project.files().filter((file) => isTestPath(file) && languageFamily(file) === job.family);
  const comments = files.map(({ after }) => after?.comments.join("\n")).join("\n");
  const examples = [
    ...findExamples(task.text, "task", functions),
    ...findExamples(comments, "comment", functions),
    ...findExamples(project.read("README.md") || project.read("readme.md"), "readme", functions),
  ];
  return {
    files: files.map(({ path, before, after }) => ({ path, before: before?.text ?? null, after: after?.text ?? null })),
    functions: functions.map(describeFunction),
    tests: chooseTests(testPaths, job, project),
    testLines,
    testPaths,
    constants: findConstants(functions.filter(({ causes }) => causes.length > 0)),
    examples: examples.slice(0, MAX_EXAMPLES),
    milliseconds: Math.min(Math.max((task.baseline?.milliseconds ?? 0) / 2, MIN_MILLISECONDS), MAX_MILLISECONDS),
  };
}

function describeFunction(one: AffectedFunction): ProbedFunction {
  const { file, name, parent, parameters, code, body } = one;
  const relatives = file.after?.definitions ?? [];
  const initializer = relatives.find((other) => other.parent === parent && /^(constructor|__init__)$/.test(other.name));
  const classCode = relatives.find(({ id }) => id === parent)?.code.replace(/\b(this|self)\.[_#]?/g, "") ?? "";
  const guess = (list: string[], text: string): unknown[][] =>
    guessArguments(list, text, findConstants([one]), file.path.endsWith(".py"));
  return {
    ...{ path: file.path, name, parent, changed: one.causes.length > 0, isPublic: !isPrivate(one) },
    lines: [one.startLine, one.endLine],
    body: [body?.start ?? 0, body?.end ?? 0],
    parameters: parameters.map(parameterName),
    guesses: guess(parameters, `${code}\n${one.old?.code}`),
    constructorGuesses: guess(initializer?.parameters ?? [], classCode),
  };
}

/** The short literals in these functions and in the values that they read, old and new. Those that changed come first. */
function findConstants(functions: AffectedFunction[]): (string | number)[] {
  const literals =
    (side: "before" | "after") =>
    ({ file, id, code }: AffectedFunction) => {
      const places = file[side]?.definitions.filter(
        (one) => one.id === id || (one.kind === "value" && mentions(code, one.name)),
      );
      return places?.flatMap((one) => one.literals) ?? [];
    };
  const [old, now] = [functions.flatMap(literals("before")), functions.flatMap(literals("after"))];
  const all = [...new Set([...now, ...old])].filter((value) => /^(?=.*\S).{1,24}$/s.test(String(value)));
  const isKept = (value: string | number): number => Number(old.includes(value) && now.includes(value));
  return all.sort((a, b) => isKept(a) - isKept(b)).slice(0, MAX_CONSTANTS);
}

/** The test files that the change concerns, then those that name its functions or files. */
function chooseTests(testPaths: string[], { files, functions, testLines }: ProbeJob, project: ProjectFiles): string[] {
  const stems = files.map((file) => path.parse(file.path).name);
  const score = (file: string): number => {
    const text = project.read(file);
    if (!/\b(test|it|describe|assert)/i.test(text) || /(conftest|__init__)\.py$|[.-]d\.ts$/.test(file)) return 0;
    const named = functions.filter(({ name }) => mentions(text, name));
    const signs = [
      file in testLines,
      named.some(({ causes }) => causes.length > 0),
      stems.some((stem) => file.includes(stem)),
      named.length > 0,
      true,
    ];
    return signs.reduce((sum, sign) => 2 * sum + Number(sign), 0);
  };
  const scored = testPaths.map((file) => ({ file, score: score(file) })).filter(({ score }) => score > 0);
  return scored
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_TEST_FILES)
    .map(({ file }) => file);
}
