import fs from "node:fs";
import path from "node:path";
import picomatch from "picomatch";
import sax from "sax";
import type { ProjectFiles } from "../project.ts";
import type { ReportedTest } from "./adapter.ts";
import { append, combine, copyString, readChunks } from "./reports.ts";

const SOURCES = /\.(java|kt|scala|groovy|py|[cm]?[jt]sx?|rb|php|cs)$/;

/** Notes the JUnit reports that exist now. The function returned reads only those written since, if there are any. */
export function watchJUnit(project: ProjectFiles, glob: string): () => Promise<ReportedTest[] | undefined> {
  const before = stampReports(project, glob);
  return async () => {
    const fresh = [...stampReports(project, glob)].filter(([file, stamp]) => before.get(file) !== stamp);
    const locate = fileLocator(project);
    const reports: (ReportedTest[] | undefined)[] = [];
    for (const [file] of fresh) {
      const tests = await parseJUnit(readChunks(path.join(project.site.dir, file)));
      reports.push(tests?.map((test) => ({ ...test, file: locate(test, file) })));
    }
    return combine(reports);
  };
}

/** Streams a report, since it may hold all that the tests printed. Undefined if it is not JUnit XML. */
export async function parseJUnit(text: AsyncIterable<string> | Iterable<string>): Promise<ReportedTest[] | undefined> {
  const parser = sax.parser(true, { position: true });
  const tests: ReportedTest[] = [];
  const suites: Record<string, string>[] = [];
  let isReport = false;
  let test: ReportedTest | undefined;
  let failing: ReportedTest | undefined;

  parser.onopentag = (tag) => {
    const attributes = tag.attributes as Record<string, string>;
    const { name = "", classname, message = "", status } = attributes;
    if (/^testsuites?$/.test(tag.name)) isReport = true;
    if (tag.name === "testsuite") suites.push(attributes);
    if (tag.name === "testcase") {
      const group = classname || suites.at(-1)?.name;
      const file = attributes.file ?? suites.at(-1)?.file;
      test = {
        group: group && copyString(group),
        name: copyString(name),
        file: file && copyString(file),
        status: "running",
      };
      if (/^(notrun|disabled|skipped)$/.test(status ?? "")) test.status = "skip";
      tests.push(test);
    } else if (tag.name === "system-out" && test?.status === "fail" && !/\w{3}.*\s\S/.test(test.message ?? "")) {
      // The failure has no message, or only a word, so what the test printed has to explain it.
      failing = test;
    } else if (test && test.status !== "fail") {
      if (tag.name === "skipped") Object.assign(test, { status: "skip", message: copyString(append("", message)) });
      if (/^(failure|error)$/.test(tag.name))
        failing = Object.assign(test, { status: "fail", message: copyString(append("", message)) });
    }
  };
  parser.ontext = parser.oncdata = (more) => {
    if (failing) failing.stack = copyString(append(failing.stack, more));
  };
  parser.onclosetag = (name) => {
    if (failing) {
      const { message = "", stack = "" } = failing;
      failing.message = stack.includes(message.slice(0, 200)) ? stack : `${message}\n${stack}`;
      // A nameless case is a class that could not be set up. It goes away once its tests run.
      if (failing.name === "" || /^(initializationError|collection failure)$/.test(message || failing.name))
        failing.unloaded = true;
      failing = undefined;
    }
    if (name === "testsuite") suites.pop();
    if (name === "testcase" && test?.status === "running") test.status = "pass";
    if (name === "testcase") test = undefined;
  };
  // Runners copy control characters and huge messages into their reports. The rest still counts.
  parser.onerror = () => parser.resume();
  for await (const chunk of text) parser.write(chunk);
  return isReport ? tests : undefined;
}

/** The regular files that match, each with a stamp that changes on every write. */
function stampReports(project: ProjectFiles, pattern: string): Map<string, string> {
  const own = project.relative(pattern) ?? "";
  const { base, isGlob } = picomatch.scan(own);
  const matches = picomatch(isGlob ? own : path.join(own, "**/*.xml"), { dot: true });
  const enter = (name: string): boolean => !/^(\.git|node_modules|\.venv)$/.test(name);
  const files = project.isFile(own) ? [own] : project.walk(base, enter).filter((file) => matches(file));
  return new Map(
    files.sort().map((file) => {
      const stat = fs.lstatSync(path.join(project.site.dir, file), { bigint: true, throwIfNoEntry: false });
      return [file, `${stat?.ino} ${stat?.ctimeNs}`];
    }),
  );
}

/** Finds a test's file by its attribute, or else by its class: a.b.C is in a/b/C.java, or a/b.py. */
function fileLocator(project: ProjectFiles): (test: ReportedTest, report: string) => string | undefined {
  const bySuffix = new Map<string, string[]>();
  for (const file of project.files().filter((own) => SOURCES.test(own))) {
    const parts = file.replace(SOURCES, "").split("/");
    for (const suffix of parts.map((_, index) => parts.slice(index).join("."))) {
      if (!bySuffix.get(suffix)?.push(file)) bySuffix.set(suffix, [file]);
    }
  }
  return ({ file, group = "" }, report) => {
    const named = [file, group].map((name) => name && project.relative(name)).find((own) => own && project.isFile(own));
    const parts = group.replace(/\$.*/, "").split(".", 20);
    const files = parts.map((_, index) => bySuffix.get(parts.slice(0, index + 1).join("."))).findLast(Boolean);
    // Two modules may have a class of one name.
    const module = report.replace(/(^|\/)(target|build)\/.*/, "$1");
    return named || (files?.find((own) => own.startsWith(module)) ?? files?.[0]);
  };
}
