import path from "node:path";
import { type ProjectFiles, parentOf } from "../project.ts";
import { append, eachLine, parseLine, type Reading, type ReportedTest } from "./report.ts";

interface Event {
  Action: string;
  Package: string;
  Test: string;
  Output: string;
  ImportPath: string;
  FailedBuild: string;
}

const STATUSES: Record<string, ReportedTest["status"]> = { run: "running", pass: "pass", fail: "fail", skip: "skip" };
const FRAMING = /^(=== [A-Z]+ |\s*--- (FAIL|PASS|SKIP)|(FAIL|PASS|ok)\s|# |exit status )/;
const STACK = /^goroutine \d+ .*\]:$/m;

/** Reads the events of `go test -json`. A package is an outcome only if it fails and none of its tests does. */
export async function readGo(report: string, { project, result }: Reading): Promise<ReportedTest[] | undefined> {
  const outcomes = new Map<string, ReportedTest & { group: string }>();
  const builds = new Map<string, string>();
  const vouched = new Set<ReportedTest>();
  await eachLine(report, (line) => {
    // Before Go 1.24, a package that does not build gets no event.
    const unbuilt = /^FAIL\s(\S+) \[(build|setup) failed\]/.exec(line)?.[1];
    const event = unbuilt ? { Action: "fail", Package: unbuilt } : parseLine<Event>(line);
    const { Action = "", Package: group, Test: name = "", Output = "", ImportPath, FailedBuild } = event;
    const said = FRAMING.test(Output) ? "" : String(Output).replace(/^ {4}/, "");
    if (ImportPath) builds.set(ImportPath, append(builds.get(ImportPath), said));
    if (typeof group !== "string") return;
    const outcome = outcomes.get(`${group} ${name}`) ?? { group, name: String(name), status: "running" };
    outcomes.set(`${group} ${name}`, outcome);
    // When a test exits with code 0, Go gives it the package's "pass" without its having reported one.
    if (Action === "output" && String(Output).trimStart().startsWith(`--- PASS: ${name} (`)) vouched.add(outcome);
    if (Action === "pass" && name && !vouched.has(outcome)) return;
    if (outcome.status !== "fail") outcome.status = STATUSES[Action] ?? outcome.status;
    if (said) outcome.message = append(outcome.message, said);
    if (FailedBuild || unbuilt) outcome.message = builds.get(FailedBuild ?? "") || result.output;
    if (Action === "pass" && outcome.status === "pass") outcome.message = undefined;
  });
  if (outcomes.size === 0 && result.code !== 0) return undefined;

  // A benchmark starts like a test, but has no verdict unless it fails.
  const all = [...outcomes.values()].filter(({ name, status }) => !name.startsWith("Benchmark") || status === "fail");
  const isBad = ({ status }: ReportedTest): boolean => status === "fail" || status === "running";
  const explained = new Set(all.filter((one) => one.name && isBad(one)).map(({ group }) => group));
  const locate = locator(project);
  return all
    .filter((one) => one.name || (isBad(one) && !explained.has(one.group)))
    .map((one) => {
      const { folder, files } = locate(one.group);
      const text = one.message ?? "";
      const [words = "", ...stack] = text.split(STACK);
      // After a panic the innermost frames matter most, and the rest is Go's own.
      const message =
        words.trim() ||
        (one.name && isBad(one) && one.status === "fail" ? "A subtest failed, or it gave no message." : "");
      const file = one.name ? (files.get(one.name.replace(/\/.*/, "")) ?? folder) : folder;
      return { ...one, file, cwd: folder, unloaded: !one.name, message, stack: stack.join("") + words };
    });
}

/** Finds a package's folder, and the file of each of its tests. */
function locator(project: ProjectFiles): (importPath: string) => { folder: string; files: Map<string, string> } {
  const modules = project
    .files()
    .filter((file) => path.basename(file) === "go.mod")
    .map((file) => ({ home: parentOf(file), name: /^module\s+"?([^\s"]+)/m.exec(project.read(file))?.[1] ?? "" }))
    .sort((a, b) => b.name.length - a.name.length);
  const known = new Map<string, { folder: string; files: Map<string, string> }>();
  return (importPath) => {
    const found = known.get(importPath);
    if (found) return found;
    const module = modules.find(({ name }) => `${importPath}/`.startsWith(`${name}/`));
    const folder = (module && project.relative(`.${importPath.slice(module.name.length)}`, module.home)) ?? "";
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
