// The Test Anything Protocol, read from the standard output of a command whose runner left no other report.
import type { ReportedTest, RunnerAdapter } from "./adapter.ts";
import { append, copyString } from "./reports.ts";

const POINT = /^( *)(not )?ok\b *\d* *(?:- )?(.*)/;
const DIRECTIVE = /\s*(?<!\\)# *(?:(SKIP|TODO)|time=).*/i;
/** tape announces each test in a comment, and ends with totals in the same form. */
const HEADING = /^# (?!Subtest|(?:tests|pass|fail|skip|todo) +\d+$|ok$)(SKIP |TODO )?(.+)/;
const MAX_TESTS = 200_000;

export const tap: RunnerAdapter = {
  name: "tap",
  command: /(^|[ /])(tape?|ava|bats|prove)( |$)/,
  wrappers: { prove: 'exec "$real" --verbose "$@"' },
};

/** Give `add` each line of output. `results` is undefined unless that was TAP. */
export function tapParser() {
  const tests: ReportedTest[] = [];
  /** The enclosing subtests, by depth, and what failed within the innermost. */
  const subtests: string[] = [];
  let details = "";
  /** Set in tape's output, where a test is a heading followed by its assertions. */
  let heading: ReportedTest | undefined;
  let failing: { message?: string } | undefined;
  let [isTap, planned, seen, expectsHeading] = [false, 0, 0, false];

  function addPoint(depth: number, failed: boolean, text: string): void {
    const [name, skipped] = [copyString(text.replace(DIRECTIVE, "")), DIRECTIVE.exec(text)?.[1]];
    const status = skipped ? "skip" : failed ? "fail" : "pass";
    // An assertion within a subtest is not a test of its own.
    const isAssertion = heading !== undefined || (depth > 0 && subtests.length <= depth);
    const test: ReportedTest = heading ?? { name: [...subtests.slice(0, depth), name].join(" > "), status };
    if (heading && heading.status !== "fail" && (status !== "skip" || heading.status === "running"))
      test.status = status;
    if (!isAssertion) tests.push(test);
    if (status === "fail") test.message = append(test.message ?? (isAssertion ? "" : details), `${name}\n`);
    if (status !== "fail" && !isAssertion) details = "";
    failing = status === "fail" ? test : undefined;
    subtests.length = Math.min(subtests.length, depth);
    if (depth === 0) seen++;
  }

  function add(line: string): void {
    if (tests.length > MAX_TESTS) return;
    const [, indent, not, text] = POINT.exec(line) ?? [];
    const [, plan] = /^1\.\.(\d+)\s*(#|$)/.exec(line) ?? [];
    const [, outer, subtest] = /^( *)# Subtest: (.*)/.exec(line) ?? [];
    const [, skipped, title] = ((expectsHeading || heading) && HEADING.exec(line)) || [];
    expectsHeading = /^TAP version \d+/.test(line);
    if (expectsHeading || text !== undefined || title || plan) {
      if (failing) details = failing.message ?? "";
      failing = undefined;
    }
    // A heading with no assertions is a group, or a test that only has subtests.
    if ((title || plan) && heading?.status === "running") heading.status = "skip";
    if (expectsHeading || plan) [isTap, heading, planned] = [true, undefined, planned + Number(plan ?? 0)];
    if (title) {
      heading = { name: copyString(title), status: skipped ? "skip" : "running" };
      tests.push(heading);
    } else if (subtest) subtests.splice((outer?.length ?? 0) / 4, Infinity, subtest);
    else if (text !== undefined) addPoint(Math.floor((indent?.length ?? 0) / 4), Boolean(not), text);
    else if (failing && !/^\s*(---|\.\.\.)$/.test(line)) failing.message = append(failing.message, `${line}\n`);
  }

  function results(output: string): ReportedTest[] | undefined {
    if (!isTap || tests.length === 0) return undefined;
    if (planned === seen && !heading) return tests;
    // The plan is missing or unmet, so the program stopped early, perhaps within the last test.
    if (heading?.status === "pass") heading.status = "running";
    return [...tests, { name: "the remaining tests", file: "", unloaded: true, status: "running", message: output }];
  }
  return { add, results };
}
