import fs from "node:fs";
import path from "node:path";
import { type ProjectFiles, parentOf, upwards } from "../project.ts";
import { append, eachLine, namesIn, type Reading, type ReportedTest } from "./report.ts";

const STATUSES: Record<string, ReportedTest["status"]> = {
  ok: "pass",
  failed: "fail",
  FAILED: "fail",
  ignored: "skip",
};
const WORST_FIRST = ["fail", "skip", "pass"] as const;
const DOCTEST = /^test ((\S+) - (.*?) ?\(line (\d+)\))( - [\w ]+)? \.\.\. (ok|FAILED|ignored)/;

/** Reads Cargo's own output, for compile errors and doctests, and then what each test program logged. */
export async function readCargo(report: string, { project, result }: Reading): Promise<ReportedTest[] | undefined> {
  let cwd: string | undefined;
  let errors = "";
  let inError = false;
  let isUnbuilt = false;
  let inDoctests = false;
  let programCount = 0;
  const doctests: string[][] = [];
  await eachLine(report, (line) => {
    cwd ??= project.relative(line) ?? "";
    if (/^(error|warning)\b/.test(line)) inError = /^error(?!: could not compile)/.test(line);
    if (inError) errors = append(errors, `${line}\n`);
    isUnbuilt ||= line.startsWith("error: could not compile");
    if (/^ {3}Doc-tests /.test(line)) inDoctests = true;
    if (/^ {5}Running \S.* \(/.test(line)) programCount++;
    const doctest = inDoctests && DOCTEST.exec(line);
    if (doctest) doctests.push([...doctest]);
  });
  const folder = report.replace(/cargo$/, "programs");
  const programs = namesIn(folder).filter((name) => name.endsWith(".about"));
  // Paths in Cargo's output start at the workspace's root.
  const isRoot = (own: string): boolean => /^\[workspace\]/m.test(project.read(own, "Cargo.toml"));
  const root = upwards(cwd ?? "").find(isRoot) ?? cwd ?? "";
  if (programs.length === 0 && isUnbuilt) {
    return [{ name: "cargo build", file: "", status: "fail", unloaded: true, message: errors, cwd: root }];
  }
  // Either Cargo failed before building, or the project has a runner of its own.
  if (programs.length === 0 && (result.code !== 0 || programCount > 0)) return undefined;

  const outcomes: ReportedTest[][] = [];
  for (const name of programs)
    outcomes.push(await readProgram(path.join(folder, path.parse(name).name), project, root));
  const messages = doctests.length > 0 ? await failures(report) : new Map<string, string>();
  outcomes.push(
    doctests
      .sort((a, b) => Number(a[4]) - Number(b[4]))
      .map(([, label = "", file = "", item, , , verdict = ""]) => ({
        file: project.relative(file, root),
        name: `doctest ${item}`.trim(),
        status: STATUSES[verdict] ?? "fail",
        message: messages.get(label),
        cwd: root,
      })),
  );
  return outcomes.flat();
}

async function readProgram(stem: string, project: ProjectFiles, cwd: string): Promise<ReportedTest[]> {
  const about: string[] = [];
  await eachLine(`${stem}.about`, (line) => about.length < 2 && about.push(line));
  const [source = "", exitCode] = about;
  const group = project.relative(source, cwd) ?? source;
  const statuses = await readLog(stem);
  const messages = await failures(`${stem}.out`);
  const outcomes = [...statuses].map(([name, status]): ReportedTest => {
    const [message, stack = ""] = (messages.get(status === "running" ? "" : name) ?? "").split("stack backtrace:");
    return { group, name, file: moduleFile(project, group, name), status, message, stack: message + stack, cwd };
  });

  const status = !exitCode ? "running" : exitCode === "0" ? "pass" : "fail";
  const whole = { file: group, name: "", status, message: messages.get(""), cwd } as const;
  // A program with a harness of its own lists nothing, and is one test.
  if (!fs.existsSync(`${stem}.list`)) return [whole];
  const isExplained = status === "pass" || outcomes.some((one) => one.status === "fail" || one.status === "running");
  return isExplained ? outcomes : [...outcomes, { ...whole, file: parentOf(group), group, unloaded: true }];
}

/** Each listed test's verdict. An entry of the log is a verdict, perhaps a reason, and a name, all with any characters. */
async function readLog(stem: string): Promise<Map<string, ReportedTest["status"]>> {
  const statuses = new Map<string, ReportedTest["status"]>();
  await eachLine(`${stem}.list`, (line) => line.endsWith(": test") && statuses.set(line.slice(0, -6), "running"));
  let said: (ReportedTest["status"] | undefined)[] = [];
  await eachLine(`${stem}.log`, (line) => {
    said.push(STATUSES[/^\w*/.exec(line)?.[0] ?? ""]);
    const endings = [...line.matchAll(/ |^/g)].map((cut) => line.slice(cut.index + cut[0].length));
    const name = endings.find((ending) => statuses.has(ending));
    if (name === undefined) return;
    // Of an entry's lines, and of namesakes, the worst counts.
    said.push(statuses.get(name));
    statuses.set(name, WORST_FIRST.find((status) => said.includes(status)) ?? "fail");
    said = [];
  });
  return statuses;
}

/** What each failed test printed, by its name. All else that was printed is under "". */
async function failures(output: string): Promise<Map<string, string>> {
  const sections = new Map<string, string>();
  let name = "";
  await eachLine(output, (line) => {
    const heading = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (heading || line === "failures:") name = heading ?? "";
    else if (!/^(test |running \d|warning: `--logfile`)/.test(line)) {
      // The thread's number differs from run to run.
      sections.set(name, append(sections.get(name), `${line.replace(/^thread '[^']*'( \(\d+\))? /, "")}\n`));
    }
  });
  return sections;
}

/** The deepest file along a test's module path, starting from its crate's root file. */
function moduleFile(project: ProjectFiles, root: string, name: string): string {
  const modules = name.split("::").slice(0, -1);
  const files = modules.flatMap((_, index) => {
    const stem = path.join(parentOf(root), ...modules.slice(0, index + 1));
    return [`${stem}.rs`, `${stem}/mod.rs`];
  });
  return files.findLast((file) => project.isFile(file)) ?? root;
}
