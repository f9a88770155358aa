// Cases from the user's own commits: each as it was, and again with a bug that the suite confirms.
import { sha256 } from "../../core/digest.ts";
import { PawlError } from "../../core/errors.ts";
import type { TestResult } from "../../core/tests.ts";
import type { TreeId } from "../../core/trees.ts";
import { findLanguage } from "../../languages/table.ts";
import { isTestPath } from "../../languages/test-paths.ts";
import { readText, writeWhole } from "../../os/files.ts";
import { Git } from "../../os/git.ts";
import { parseDiff } from "../../review/excerpts.ts";
import type { Caller, Project } from "../../run/project.ts";
import { withTestRunner } from "../../run/workspaces.ts";
import type { TestRunner } from "../../testing/test-runner.ts";
import type { Store } from "../../workspace/store.ts";
import type { ReviewCase } from "./cases.ts";

interface Commit {
  id: string;
  parent: string;
  message: string;
}

interface Bug {
  path: string;
  line: number;
  /** The whole file with the bug in it. */
  text: string;
}

/** How many commits are looked at for each one that is wanted. */
const SEARCH_DEPTH = 10;
const MAX_CHANGED_LINES = 300;
const MAX_BUGS_TRIED = 6;
const MAX_FILE_BYTES = 300_000;

/** Writes the cases of up to `wanted` commits to a file, and returns its path. The same HEAD reuses the file. */
export async function casesFromHistory(project: Project, caller: Caller, wanted: number): Promise<string> {
  const { repository, store } = project;
  const commits = await recentCommits(project, wanted * SEARCH_DEPTH);
  const file = `${repository.stateDir}/calibration/${commits[0]?.id.slice(0, 12)}-${wanted}.json`;
  if (readText(file)) return file;

  const cases: ReviewCase[] = [];
  await withTestRunner(project, caller, await store.snapshot(), async (runner) => {
    if (!runner.suite) throw new PawlError("No test command was found to confirm bugs with.", "Give one with --test.");
    for (const commit of commits) {
      if (cases.length >= 2 * wanted) break;
      caller.emit({ type: "phase", phase: `commit ${commit.id.slice(0, 8)}, ${cases.length} cases so far` });
      cases.push(...(await buildPair(commit, store, runner)));
    }
  });
  if (cases.length === 0) {
    const cause = `None of the last ${commits.length} commits is small and can be given a bug that the tests catch.`;
    throw new PawlError(cause, "Use the shipped cases, or --cases.");
  }
  writeWhole(file, `${JSON.stringify({ version: 1, case: cases }, null, 2)}\n`);
  return file;
}

async function recentCommits({ repository }: Project, limit: number): Promise<Commit[]> {
  const git = Git.user(repository.root);
  if (!repository.isGit || !(await git.commitOf("HEAD"))) {
    throw new PawlError("There is no git history here.", "Use the shipped cases, or --cases.");
  }
  const args = ["log", "-z", "--no-merges", "--min-parents=1", `-n${limit}`, "--format=%H%n%P%n%B", "HEAD", "--"];
  return (await git.records(args)).map((record) => {
    const [id = "", parent = "", ...message] = record.split("\n");
    return { id, parent, message: message.join("\n").trim() };
  });
}

/** Both cases or neither, so that the clean and the buggy ones look alike. */
async function buildPair({ id, parent, message }: Commit, store: Store, runner: TestRunner): Promise<ReviewCase[]> {
  const [before, after] = [await store.importRevision(parent), await store.importRevision(id)];
  const changes = await store.changes(before, after);
  if (changes.reduce((sum, { added, removed }) => sum + added + removed, 0) > MAX_CHANGED_LINES) return [];
  const files: ReviewCase["files"] = {};
  for (const { path } of changes.filter(({ path, binary }) => !binary && findLanguage(path))) {
    const bytes = await store.read(after, path);
    if (bytes && bytes.length <= MAX_FILE_BYTES) files[path] = bytes.toString();
  }
  const diff = await store.diff(before, after);
  const name = id.slice(0, 8);

  for (const { path, line, text } of generateBugs(diff, files)) {
    const broken = await store.withEdits(after, new Map([[path, Buffer.from(text)]]));
    const caughtBy = await findCatchingTest(runner, after, broken);
    if (!caughtBy) continue;
    const buggy = { diff: await store.diff(before, broken), files: { ...files, [path]: text } };
    // A bug that only undoes the edit leaves nothing to point at.
    if (!parseDiff(buggy.diff).some((one) => one.path === path && one.rows.some((row) => row.line === line))) continue;
    const why = `${path}:${line} fails the test "${caughtBy.name}".`;
    return [
      { id: `${name}/clean`, task: message, label: "clean", diff, files, defects: [] },
      { id: `${name}/buggy`, task: message, label: "buggy", ...buggy, defects: [{ path, line }], why },
    ];
  }
  return [];
}

/** A few mutants in the lines that the commit adds, in an order that is arbitrary and always the same. */
function generateBugs(diff: string, files: ReviewCase["files"]): Bug[] {
  const mutants = parseDiff(diff).flatMap(({ path, rows }) => {
    const lines = isTestPath(path) ? [] : (files[path]?.split("\n") ?? []);
    const added = new Set(rows.filter(({ mark }) => mark === "+").map(({ line }) => line));
    return [...added].flatMap((line) =>
      mutateLine(lines[line - 1] ?? "").map((mutant) => ({ path, line, lines, mutant, order: sha256(mutant) })),
    );
  });
  return mutants
    .sort((a, b) => a.order.localeCompare(b.order))
    .slice(0, MAX_BUGS_TRIED)
    .map(({ path, line, lines, mutant }) => ({ path, line, text: lines.with(line - 1, mutant).join("\n") }));
}

/** A test that passes on `clean` and fails on `broken`, twice each. A file that no longer compiles does not count. */
async function findCatchingTest(runner: TestRunner, clean: TreeId, broken: TreeId): Promise<TestResult | undefined> {
  const withStatus = async (tree: TreeId, status: string, among?: TestResult[], again?: true) => {
    if (among?.length === 0) return [];
    const ids = among && new Set(among.map((test) => test.id));
    const { tests, timedOut } = await runner.test(tree, again ? { only: among, again } : {});
    return tests.filter((test) => !timedOut && !test.unloaded && test.status === status && ids?.has(test.id) !== false);
  };
  const suspects = await withStatus(broken, "fail", await withStatus(clean, "pass"));
  return (await withStatus(broken, "fail", await withStatus(clean, "pass", suspects, true), true))[0];
}

/** Small mistakes. Spaces around an operator keep generics, arrows and pointers out of it. */
const MUTATIONS: [RegExp, string][] = [
  [/ <= /, " < "],
  [/ >= /, " > "],
  [/ < /, " <= "],
  [/ > /, " >= "],
  [/ ==(?==? )/, " !="],
  [/ !=(?==? )/, " =="],
  [/ && /, " || "],
  [/ \|\| /, " && "],
  [/ and /, " or "],
  [/ or /, " and "],
  [/ \+(?==? )/, " -"],
  [/ -(?==? )/, " +"],
  [/ \* /, " + "],
  [/ \/ /, " * "],
  [/\bmin\(/, "max("],
  [/\bmax\(/, "min("],
  [/\btrue\b/, "false"],
  [/\bfalse\b/, "true"],
  [/\bTrue\b/, "False"],
  [/\bFalse\b/, "True"],
  [/\bnot /, ""],
  [/(?<=[( ])!(?=[\w(])/, ""],
  [/(?<![\w.])0(?![\w.])/, "1"],
  [/(?<![\w.])1(?![\w.])/, "2"],
];
const NO_LOGIC = /^\s*(\/\/|\/\*|\*|#|import\b|from\b|use\b)/;

/** The line with one mutation, in each way that fits. */
function mutateLine(line: string): string[] {
  if (NO_LOGIC.test(line)) return [];
  return MUTATIONS.filter(([pattern]) => pattern.test(line)).map(([pattern, mutant]) => line.replace(pattern, mutant));
}
