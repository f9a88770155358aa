import fs from "node:fs";
import path from "node:path";
import { type ProjectFiles, parentOf } from "../project.ts";
import type { FinishedRun, ReportedTest, RunnerAdapter } from "./adapter.ts";
import { append, eachLine, eachReport, parseLine } from "./reports.ts";

export const go: RunnerAdapter = {
  name: "go",
  command: /(^|[ /])(go test|gotestsum)( |$)/,
  manifests: ["go.mod", "go.work"],
  detect(project, folder) {
    if (project.has(folder, "go.mod")) return "go test ./...";
    // At the root of a workspace, `./...` matches nothing.
    const uses = project.read(folder, "go.work").matchAll(/^\s*(?:use\s+)?"?([\w./-]+)"?\s*(?:\/\/.*)?$/gm);
    const modules = [...uses].map(([, module = ""]) => module).filter((one) => project.has(folder, one, "go.mod"));
    return modules.length > 0 ? `go test ${modules.map((one) => `./${path.join(one, "...")}`).join(" ")}` : undefined;
  },
  environment({ folder, only }) {
    const names = new Set(only.map(({ name }) => name.replace(/\/.*/, "")));
    if (names.size > 0) fs.writeFileSync(path.join(folder, "only.go-tests"), `^(${[...names].join("|")})$`);
    return {};
  },
  wrappers: { go: '. "$probes/go.sh"' },
  narrows: true,
  parse: eachReport(readEvents),
  notInstalled: /^go: .{0,300}(module lookup disabled|toolchain not available|cannot find main module)/,
  settingsFiles: /(^|\/)vendor\/.*\/(testify|go-cmp|gomega|gotest\.tools)\//,
  settingsSections: {
    "go.mod": [/(?:^replace )?(\S{0,80}(?:testify|go-cmp|gomega|gotest\.tools)\S{0,80}) [^\n=]{0,80}=>.*/gm],
  },
  linters: [{ program: "go", kind: "lint", command: "go vet ./...", files: /^go\.mod$/ }],
};

type Event = Record<"Action" | "Package" | "Test" | "Output" | "ImportPath" | "FailedBuild", string>;

const STATUSES: Record<string, ReportedTest["status"]> = { run: "running", pass: "pass", fail: "fail", skip: "skip" };
const FRAMING = /^(=== [A-Z]+ |\s*--- (FAIL|PASS|SKIP)|(FAIL|PASS|ok)\s|# |exit status )/;
const STACK = /^goroutine \d+ .*\]:$/m;

/** Reads the events of `go test -json`. A package gets a result of its own only if it fails and none of its tests does. */
async function readEvents(report: string, { project, result }: FinishedRun): Promise<ReportedTest[] | undefined> {
  const tests = new Map<string, ReportedTest & { group: string }>();
  const builds = new Map<string, string>();
  const printedPass = new Set<ReportedTest>();
  await eachLine(report, (line) => {
    // Before Go 1.24, a package that does not build gets no event.
    const unbuilt = /^FAIL\s(\S+) \[(build|setup) failed\]/.exec(line)?.[1];
    const event = unbuilt ? { Action: "fail", Package: unbuilt } : parseLine<Event>(line);
    const { Action = "", Package: group, Test: name = "", Output = "", ImportPath, FailedBuild } = event;
    const printed = FRAMING.test(Output) ? "" : String(Output).replace(/^ {4}/, "");
    if (ImportPath) builds.set(ImportPath, append(builds.get(ImportPath), printed));
    if (typeof group !== "string") return;
    const test = tests.get(`${group} ${name}`) ?? { group, name: String(name), status: "running" };
    tests.set(`${group} ${name}`, test);
    // A test that calls exit(0) gets a "pass" event too, but prints no PASS line.
    if (Action === "output" && String(Output).trimStart().startsWith(`--- PASS: ${name} (`)) printedPass.add(test);
    if (Action === "pass" && name && !printedPass.has(test)) return;
    if (test.status !== "fail") test.status = STATUSES[Action] ?? test.status;
    if (printed) test.message = append(test.message, printed);
    if (FailedBuild || unbuilt) test.message = builds.get(FailedBuild ?? "") || result.output;
    if (Action === "pass" && test.status === "pass") test.message = undefined;
  });
  if (tests.size === 0 && result.code !== 0) return undefined;

  // A benchmark starts like a test, but has no result unless it fails.
  const all = [...tests.values()].filter(({ name, status }) => !name.startsWith("Benchmark") || status === "fail");
  const didNotPass = ({ status }: ReportedTest): boolean => status === "fail" || status === "running";
  const withFailures = new Set(all.filter((one) => one.name && didNotPass(one)).map(({ group }) => group));
  const locate = packageLocator(project);
  return all
    .filter((one) => one.name || (didNotPass(one) && !withFailures.has(one.group)))
    .map((one) => {
      const { folder, files } = locate(one.group);
      const [text = "", ...stack] = (one.message ?? "").split(STACK);
      const fallback = one.name && one.status === "fail" ? "A subtest failed, or it gave no message." : "";
      const message = text.trim() || fallback;
      const file = one.name ? (files.get(one.name.replace(/\/.*/, "")) ?? folder) : folder;
      return { ...one, file, cwd: folder, unloaded: !one.name, message, stack: stack.join("") + text };
    });
}

/** Finds a package's folder, and the file of each of its tests. */
function packageLocator(project: ProjectFiles): (importPath: string) => { folder: string; files: Map<string, string> } {
  const modules = project
    .files()
    .filter((file) => path.basename(file) === "go.mod")
    .map((file) => ({ folder: parentOf(file), name: /^module\s+"?([^\s"]+)/m.exec(project.read(file))?.[1] ?? "" }))
    .sort((a, b) => b.name.length - a.name.length);
  const known = new Map<string, { folder: string; files: Map<string, string> }>();
  return (importPath) => {
    const found = known.get(importPath);
    if (found) return found;
    const module = modules.find(({ name }) => `${importPath}/`.startsWith(`${name}/`));
    const folder = (module && project.relative(`.${importPath.slice(module.name.length)}`, module.folder)) ?? "";
    const files = new Map<string, string>();
    for (const name of project.names(folder).filter((own) => own.endsWith("_test.go"))) {
      for (const [, test = ""] of project.read(folder, name).matchAll(/^func ([^\s(]+)\(/gm)) {
        files.set(test, path.join(folder, name));
      }
    }
    known.set(importPath, { folder, files });
    return { folder, files };
  };
}
