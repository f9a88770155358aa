import fs from "node:fs";
import path from "node:path";
import { type ProjectFiles, parentOf, upwards } from "../project.ts";
import type { FinishedRun, ReportedTest, RunnerAdapter } from "./adapter.ts";
import { append, eachLine, eachReport, listFolder } from "./reports.ts";

export const cargo: RunnerAdapter = {
  name: "cargo",
  command: /(^|[ /])cargo (\+\S+ )?(t|test|nextest (r|run))( |$)/,
  manifests: ["Cargo.toml"],
  detect(project, folder) {
    const usesNextest = project.has(folder, ".config/nextest.toml") && project.findOnPath("cargo-nextest");
    return `cargo ${usesNextest ? "nextest run" : "test"}${isWorkspace(project, folder) ? " --workspace" : ""}`;
  },
  environment: () => ({ INSTA_UPDATE: "no" }),
  wrappers: { cargo: '. "$probes/cargo.sh"' },
  parse: eachReport(readOutput),
  notInstalled:
    /^error: (no such command|toolchain .{0,100} is not installed|'cargo-\w+' is not installed|no matching package named|failed to (download|get `))/,
  settingsFiles: /(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/,
  settingsSections: {
    "Cargo.toml": ["test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "profile.test"],
  },
  linters: [
    {
      program: "cargo-clippy",
      kind: "lint",
      command: "cargo clippy --all-targets --message-format=short",
      files: /^\.?clippy\.toml$/,
      section: /^\[(workspace\.)?lints\.clippy\]/m,
    },
  ],
};

const STATUSES: Record<string, ReportedTest["status"]> = {
  ok: "pass",
  failed: "fail",
  FAILED: "fail",
  ignored: "skip",
};
const WORST_FIRST = ["fail", "skip", "pass"] as const;
const DOCTEST = /^test ((\S+) - (.*?) ?\(line (\d+)\))( - [\w ]+)? \.\.\. (ok|FAILED|ignored)/;

function isWorkspace(project: ProjectFiles, folder: string): boolean {
  return /^\[workspace\]/m.test(project.read(folder, "Cargo.toml"));
}

/** Reads Cargo's own output, for compile errors and doctests, and then what each test program logged. */
async function readOutput(report: string, { project, result }: FinishedRun): Promise<ReportedTest[] | undefined> {
  let cwd: string | undefined;
  let errors = "";
  let inError = false;
  let buildFailed = false;
  let inDoctests = false;
  let programCount = 0;
  const doctests: string[][] = [];
  await eachLine(report, (line) => {
    cwd ??= project.relative(line) ?? "";
    if (/^(error|warning)\b/.test(line)) inError = /^error(?!: could not compile)/.test(line);
    if (inError) errors = append(errors, `${line}\n`);
    buildFailed ||= line.startsWith("error: could not compile");
    if (/^ {3}Doc-tests /.test(line)) inDoctests = true;
    if (/^ {5}Running \S.* \(/.test(line)) programCount++;
    const doctest = inDoctests && DOCTEST.exec(line);
    if (doctest) doctests.push([...doctest]);
  });
  const folder = report.replace(/cargo$/, "programs");
  const programs = listFolder(folder).filter((name) => name.endsWith(".about"));
  // Paths in Cargo's output start at the workspace's root.
  const root = upwards(cwd ?? "").find((above) => isWorkspace(project, above)) ?? cwd ?? "";
  if (programs.length === 0 && buildFailed) {
    return [{ name: "cargo build", file: "", status: "fail", unloaded: true, message: errors, cwd: root }];
  }
  // Either Cargo failed before building, or the project has a runner of its own.
  if (programs.length === 0 && (result.code !== 0 || programCount > 0)) return undefined;

  const tests: ReportedTest[][] = [];
  for (const name of programs) tests.push(await readProgram(path.join(folder, path.parse(name).name), project, root));
  const messages = doctests.length > 0 ? await readFailures(report) : new Map<string, string>();
  tests.push(
    doctests
      .sort((a, b) => Number(a[4]) - Number(b[4]))
      .map(([, label = "", file = "", item, , , status = ""]) => ({
        file: project.relative(file, root),
        name: `doctest ${item}`.trim(),
        status: STATUSES[status] ?? "fail",
        message: messages.get(label),
        cwd: root,
      })),
  );
  return tests.flat();
}

async function readProgram(stem: string, project: ProjectFiles, cwd: string): Promise<ReportedTest[]> {
  const about: string[] = [];
  await eachLine(`${stem}.about`, (line) => about.length < 2 && about.push(line));
  const [source = "", exitCode] = about;
  const group = project.relative(source, cwd) ?? source;
  const statuses = await readLog(stem);
  const messages = await readFailures(`${stem}.out`);
  const tests = [...statuses].map(([name, status]): ReportedTest => {
    const [message, stack = ""] = (messages.get(status === "running" ? "" : name) ?? "").split("stack backtrace:");
    return { group, name, file: moduleFile(project, group, name), status, message, stack: message + stack, cwd };
  });

  const status = !exitCode ? "running" : exitCode === "0" ? "pass" : "fail";
  const whole = { file: group, name: "", status, message: messages.get(""), cwd } as const;
  // A program with a harness of its own lists nothing, and is one test.
  if (!fs.existsSync(`${stem}.list`)) return [whole];
  const isExplained = status === "pass" || tests.some((one) => one.status === "fail" || one.status === "running");
  return isExplained ? tests : [...tests, { ...whole, file: parentOf(group), group, unloaded: true }];
}

/** Each listed test's status. A log entry is `<status> [reason] <name>`; reasons and names may hold spaces and newlines. */
async function readLog(stem: string): Promise<Map<string, ReportedTest["status"]>> {
  const statuses = new Map<string, ReportedTest["status"]>();
  await eachLine(`${stem}.list`, (line) => line.endsWith(": test") && statuses.set(line.slice(0, -6), "running"));
  let seen: (ReportedTest["status"] | undefined)[] = [];
  await eachLine(`${stem}.log`, (line) => {
    seen.push(STATUSES[/^\w*/.exec(line)?.[0] ?? ""]);
    const suffixes = [...line.matchAll(/ |^/g)].map((cut) => line.slice(cut.index + cut[0].length));
    const name = suffixes.find((suffix) => statuses.has(suffix));
    if (name === undefined) return;
    // If an entry spans lines, or two tests share a name, the worst status counts.
    seen.push(statuses.get(name));
    statuses.set(name, WORST_FIRST.find((status) => seen.includes(status)) ?? "fail");
    seen = [];
  });
  return statuses;
}

/** What each failed test printed, by its name. All else that was printed is under "". */
async function readFailures(output: string): Promise<Map<string, string>> {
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
