// What counts as proof, for each kind of task.
import path from "node:path";
import { prompt } from "../core/prompts.ts";
import type { TaskKind } from "../core/task.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Proof, Verdict } from "../core/verdicts.ts";
import { type Definition, emptyFunctions } from "../languages/definitions.ts";
import { changesOnlyComments, isProse } from "../languages/prose.ts";
import { findLanguage } from "../languages/table.ts";
import type { GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import {
  type ChangedFile,
  changesTests,
  hasSource,
  sourceText,
  testTexts,
  withOldSource,
} from "./starting-tests/changed-files.ts";
import type { TestComparison } from "./starting-tests/comparison.ts";
import { changeCoverage } from "./starting-tests/coverage.ts";
import { findOutcome, findResult, findUnsteady } from "./starting-tests/outcomes.ts";

/** Gives a verdict with proof, or says why there is none. */
type Prover = (comparison: TestComparison, tree: TreeId, context: GateContext) => Promise<Verdict | string>;

const PROVERS: Record<TaskKind, Prover> = {
  change: proveChange,
  refactor: proveRefactor,
  tests: proveTests,
  docs: proveDocs,
};

const READS_FILE = /\b(readFile\w*|ReadFile|read_text|read_to_string|include_str|open|readString)!?\(/;
const READS_CODE = /\b(getsource\w*|__code__)\b/;
const MISSING_NAME =
  /is not (defined|a function|a constructor)|has no attribute|cannot import|no module named|cannot find/i;
const MAX_EMPTIED_FILES = 300;

/** Looks for proof of the task's own kind. An author that brings none is asked for it once. */
export const proofGate: Gate = {
  name: "proof",
  onError: "advise",
  perTask: true,
  async judge({ tree }, context, shared) {
    const { kind, targets, until } = context.task;
    const comparison = await shared.compareTests();
    const { fixed, flakyTargets } = comparison;
    if (fixed.length > 0 && (kind === "change" || targets.length > 0))
      return proven("starting-test", names(fixed), "failed at the start and now passes");
    if (shared.verdicts.some(({ proof }) => proof)) return undefined;
    const found = await PROVERS[kind](comparison, tree, context);
    if (typeof found !== "string") return found;
    if (flakyTargets.length > 0) {
      const detail = `a flaky test cannot show a fix: ${listed(names(flakyTargets))}`;
      return { result: "unknown", effect: "hold", detail };
    }
    const request = prompt("gates#no-proof", { why: found, done: prompt(`gates#done-${kind}`) });
    // If the task is about a failing check, the author is asked to make that pass instead.
    const feedback = until?.failures.length ? undefined : request;
    return { result: "unknown", effect: "advise", detail: found, feedback, askOnce: true };
  },
};

/** A test by the author runs the changed code, passes, and fails on the old code. */
async function proveChange(comparison: TestComparison, tree: TreeId, context: GateContext): Promise<Verdict | string> {
  const { changedFiles, submitted } = comparison;
  const { runner, task } = context;
  const written = writtenTests(comparison, context);
  if (written.length === 0) return "no test failed before the change and passes after it";
  const candidates = written.filter((test) => !readsSource(test, comparison));
  if (candidates.length === 0) return "the new tests read the source's text";

  const old = await withOldSource(changedFiles, context);
  const onOld = await runner.test(old, { only: candidates, ownCommand: true });
  const failsItself = (test: TestResult): boolean => findResult(test, onOld)?.status === "fail";
  const { ranBy, atImport, unmeasured } = changeCoverage(changedFiles, submitted);
  // If the file does not load on the old code, its older tests count only where they now run the change.
  const doesNotLoad = (test: TestResult): boolean =>
    (isNew(test, context) || ranBy.has(test.id)) &&
    ["fail", "missing"].includes(findOutcome(test, onOld, task.baseline));
  const failing = candidates.filter((test) => failsItself(test) || doesNotLoad(test));
  if (failing.length === 0) return "the new tests pass on the starting code too";

  const isCodeChange = changedFiles.some((edited) => hasSource(edited) && findLanguage(edited.path) && edited.after);
  const mayUseChange = atImport || unmeasured.length > 0 || !isCodeChange;
  if (!mayUseChange && !failing.some(({ id }) => ranBy.has(id))) return "the new tests do not run the changed code";

  // Any call of a new function fails on the old code, even one whose result the test ignores.
  const seesOldBehaviour = (test: TestResult): boolean =>
    submitted.perTest && failsItself(test) && !MISSING_NAME.test(findResult(test, onOld)?.message ?? "");
  if (!failing.some(seesOldBehaviour)) {
    const edits = changedFiles.filter(hasSource).map(({ path, before = "", after = "" }): [string, string, string] => {
      const isAdded = ({ name, start }: Definition): boolean =>
        !new RegExp(`\\b${name.replace(/\W/g, ".")}\\b`).test(before) && !isInlineTest(start, path, changedFiles);
      return [path, after, emptyFunctions(path, after, isAdded)];
    });
    const broken = await failWithEdits(failing, tree, edits, context);
    if (broken?.length === 0) return "the new tests pass even if the new functions do nothing";
  }

  await findUnsteady(failing, { tree, first: submitted, ownCommand: true }, context);
  await findUnsteady(failing.filter(failsItself), { tree: old, first: onOld, ownCommand: true, again: true }, context);
  const steady = failing.filter((test) => !runner.flaky.has(test.id));
  if (steady.length === 0) return "the new tests are flaky";
  return proven("new-test", names(steady), "a new test fails without the change");
}

/** For code that the behaviour diff could not call: the starting tests ran all of it, old and new, with one result. */
async function proveRefactor({ changedFiles, submitted, outdated }: TestComparison): Promise<Verdict | string> {
  const code = changedFiles
    .filter((edited) => edited.role !== "tests" || hasSource(edited))
    .filter((edited) => !isOnlyProse(edited));
  if (changedFiles.every(isOnlyProse)) return proveDocs({ changedFiles });
  const other = code.filter((edited) => !findLanguage(edited.path));
  if (other.length > 0) return `nothing shows that ${listed(paths(other))} has the same effect as before`;
  const { ranBy, unrun, unmeasured } = changeCoverage(changedFiles, submitted);
  if (unmeasured[0]) return `it is not known whether the tests run ${unmeasured[0].path}: ${unmeasured[0].reason}`;
  const wasRun = submitted.tests.some(({ id, status }) => status === "pass" && ranBy.has(id));
  if (!wasRun || unrun.length + outdated.length > 0) return "the tests do not run all of the changed code";
  return proven("same-behaviour", paths(code), "the tests run every changed line, with the same results as before");
}

/** Only tests changed, and they fail when the functions that they run do nothing. */
async function proveTests(comparison: TestComparison, tree: TreeId, context: GateContext): Promise<Verdict | string> {
  const { changedFiles, submitted, testFiles } = comparison;
  const { runner, store } = context;
  const source = changedFiles.filter((edited) => changesSource(edited) && !isOnlyProse(edited));
  if (source.length > 0) return `more than tests changed, in ${listed(paths(source))}`;
  const written = writtenTests(comparison, context);
  const added = written.filter((test) => isNew(test, context));
  // A change to a helper or to test data belongs to no one test.
  const tests = [added, written, submitted.tests.filter(({ status }) => status === "pass")].find(
    (some) => some.length > 0,
  );
  if (!tests) return "no test passes";

  const isTestFile = new Set([...testFiles, ...paths(changedFiles.filter((edited) => !hasSource(edited)))]);
  const files = (await store.entries(tree)).filter(({ path }) => findLanguage(path) && !isTestFile.has(path));
  const measurable = paths(files).filter((file) => findLanguage(file)?.statement);
  const run = await runner.test(tree, { only: tests, ownCommand: true, coverage: measurable });
  const steady = tests.filter((test) => findOutcome(test, run, undefined) === "pass");
  const reached = files.filter(({ path }) => linesRun(run, path)?.length !== 0).slice(0, MAX_EMPTIED_FILES);
  const edits = reached.map(async ({ path }): Promise<[string, string, string]> => {
    const text = String(await store.read(tree, path));
    const lines = linesRun(run, path);
    const wasRun = ({ start, startLine, endLine }: Definition): boolean =>
      lines?.some((line) => startLine <= line && line <= endLine) ?? !isInlineTest(start, path, changedFiles);
    return [path, text, emptyFunctions(path, text, wasRun)];
  });
  const checking = await failWithEdits(steady, tree, await Promise.all(edits), context);
  if (!checking) return "the tests run no function of the project";
  if (checking.length === 0) return "the tests pass even if the functions that they run do nothing";
  const idle = added.filter((test) => !checking.includes(test));
  const unchecked = idle.length > 0 ? [`These tests also pass with the code broken: ${listed(names(idle))}.`] : [];
  return { ...proven("tests-added", names(checking), "passes, and fails when the code is broken"), unchecked };
}

async function proveDocs({ changedFiles }: Pick<TestComparison, "changedFiles">): Promise<Verdict | string> {
  const code = changedFiles.filter((edited) => !isOnlyProse(edited));
  if (code.length > 0) return `more than prose and comments changed, in ${listed(paths(code))}`;
  return proven("no-code", paths(changedFiles), "only prose and comments changed");
}

function proven(kind: Proof["kind"], by: string[], how: string): Verdict {
  return { result: "pass", detail: `${how}: ${listed(by)}`, proof: { kind, by } };
}

/** The passing tests that are new, or are in a file that the author changed. */
function writtenTests({ changedFiles, submitted }: TestComparison, context: GateContext): TestResult[] {
  const files = paths(
    changedFiles.filter((edited) => edited.role === "tests" && changesTests(edited) && edited.change.after),
  );
  const isWritten = (test: TestResult): boolean =>
    isNew(test, context) || !submitted.perTest || files.includes(test.file ?? "");
  const passing = submitted.tests.filter(({ id, status }) => status === "pass" && !context.runner.flaky.has(id));
  return files.length > 0 ? passing.filter(isWritten) : [];
}

/** Those of `tests` that fail once each `[path, old text, new text]` is applied. Undefined if that changes nothing. */
async function failWithEdits(
  tests: TestResult[],
  tree: TreeId,
  edits: [string, string, string][],
  { runner, store }: GateContext,
): Promise<TestResult[] | undefined> {
  const changed = edits.flatMap(([file, old, text]) => (text === old ? [] : [[file, Buffer.from(text)] as const]));
  if (changed.length === 0 || tests.length === 0) return undefined;
  const run = await runner.test(await store.withEdits(tree, new Map(changed)), { only: tests, ownCommand: true });
  return tests.filter((test) => findOutcome(test, run, undefined) === "fail");
}

/** The lines of `file` that ran in a test and not at import. Undefined if that was not measured. */
function linesRun({ coverage }: SuiteRun, file: string): number[] | undefined {
  const found = coverage?.[file];
  if (!found?.measured) return undefined;
  const atImport = new Set(found.atImport);
  return found.runs.flatMap(({ lines }) => lines.filter((line) => !atImport.has(line)));
}

/** A test that searches the source's text passes for the right words, whether or not they work. */
function readsSource(test: TestResult, { changedFiles, submitted }: TestComparison): boolean {
  const sources = paths(changedFiles.filter(hasSource)).map((file) => path.basename(file));
  const own = changedFiles.filter(
    (edited) => edited.role === "tests" && (edited.path === test.file || !submitted.perTest),
  );
  return own.some((edited) => {
    const [, text] = testTexts(edited);
    const lines = text.split("\n").filter((line) => !/^\s*(import|from|use)\b|require\(/.test(line));
    const namesSource = lines.some(
      (line) => /__file__\)\.read/.test(line) || sources.some((name) => line.includes(name)),
    );
    return READS_CODE.test(text) || (READS_FILE.test(text) && namesSource);
  });
}

function isInlineTest(offset: number, file: string, changedFiles: readonly ChangedFile[]): boolean {
  const { findRegions, after = "" } = changedFiles.find((edited) => edited.path === file) ?? {};
  return findRegions?.(after).some(({ start, end }) => start <= offset && offset < end) ?? false;
}

function changesSource(edited: ChangedFile): boolean {
  const [before, after] = [edited.before, edited.after].map((text = "") =>
    sourceText(edited, text).replace(/\s+/g, ""),
  );
  // A manifest counts as source here, as the tests are only one part of it.
  return (
    edited.role === "source" ||
    (edited.role === "settings" && edited.mixed !== undefined && !changesTests(edited)) ||
    (hasSource(edited) && before !== after)
  );
}

function isOnlyProse({ path, before, after }: ChangedFile): boolean {
  return isProse(path) || (before !== undefined && after !== undefined && changesOnlyComments(path, before, after));
}

function isNew(test: TestResult, { task: { baseline } }: GateContext): boolean {
  return !baseline || findResult(test, baseline)?.status !== "pass";
}

const names = (tests: readonly TestResult[]): string[] => tests.map((test) => test.name);
const paths = (files: readonly { path: string }[]): string[] => files.map((file) => file.path);
