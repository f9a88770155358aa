// Sorts a change into source and tests, and builds the trees that pair one side's source with the other's tests.
import picomatch from "picomatch";
import type { FileChange, TreeEdit, TreeId } from "../../core/trees.ts";
import { type TestRegion, topLevelRegions } from "../../languages/language.ts";
import { changesOnlyComments } from "../../languages/prose.ts";
import { withSyntax } from "../../languages/syntax.ts";
import { findLanguage } from "../../languages/table.ts";
import { isTestPath } from "../../languages/test-paths.ts";
import { isRunnerSetting } from "../../testing/runners/table.ts";
import type { Candidate, GateContext } from "../context.ts";
import { findHarness, shadowsRunner } from "./harness.ts";
import { byRegions, type MixedFormat, settingsFormat } from "./mixed-files.ts";

/** One changed file. */
export interface ChangedFile {
  path: string;
  change: FileChange;
  /** `tests` covers their helpers and data; `settings` whatever starts or steers the runner. */
  role: "source" | "tests" | "settings";
  /** Set when only parts of the file have that role, and the rest is source. */
  mixed?: MixedFormat;
  /** Where those parts are, in a file of code. */
  findRegions?: (text: string) => TestRegion[];
  /** Whether the user allowed changes to its tests. */
  editable: boolean;
  /** Undefined where the file is absent or binary. */
  before: string | undefined;
  after: string | undefined;
}

export interface ClassifiedChange {
  changedFiles: ChangedFile[];
  /** The starting files that belong wholly to the tests. */
  testFiles: string[];
  /** Those, and the source files that hold tests. */
  watched: string[];
  /** The new source with the starting tests. */
  oldTestsTree: TreeId;
}

const HELPERS = /(^|[/_.-])(helpers?|support|checks?|asserts?|assertions|matchers|harness|testing)(\/|\.\w+$)/i;
const ASSERTING_HELPER = /^(?:export )?(?:async )?(?:def|function|const|func) ((?:assert|check|expect|verify)\w*)/i;

export async function classifyChange({ tree, changes }: Candidate, context: GateContext): Promise<ClassifiedChange> {
  const { store, runner } = context;
  const { start, baseline, editTests } = context.task;
  const starting = (await store.entries(start)).map((entry) => entry.path);
  const harness = await findHarness(context, starting);
  const reporting = new Set(baseline?.tests.map((test) => test.file ?? ""));
  const reportingSources = new Set([...reporting].filter((file) => !isTestPath(file)).map(findLanguage));
  const mayEdit = editableBy(editTests);
  const texts = await readTexts(changes, context);

  function classify({ path, before }: FileChange, text: string): Pick<ChangedFile, "role" | "mixed" | "findRegions"> {
    const inRegions = (find: typeof inlineTests): ReturnType<typeof classify> => {
      const findRegions = (code: string): TestRegion[] => find(path, code);
      return { role: "tests", mixed: byRegions(findRegions), findRegions };
    };
    if (!before && shadowsRunner(path, runner.suite, starting)) return { role: "settings" };
    if (isRunnerSetting(path) || (harness.has(path) && !findLanguage(path) && !settingsFormat(path)))
      return { role: "settings" };
    if (isTestPath(path)) return { role: "tests" };
    const mixed = settingsFormat(path);
    if (mixed) return { role: "settings", mixed };
    if (harness.has(path)) return { role: "tests" };
    const language = findLanguage(path);
    const isScriptOfChecks = reporting.has(path) && /(check|spec|test)\w*\.py$/.test(path);
    if (language?.inlineTests?.mayExist(text, reportingSources.has(language)) && !isScriptOfChecks)
      return inRegions(inlineTests);
    // `node --test` also runs a module such as `ab-test.js`, which exports code and asserts nothing.
    const isModule = /^(export |module\.exports)/m.test(text) && !language?.canary?.testLibrary?.test(text);
    if (reporting.has(path) && !isModule) return { role: "tests" };
    return HELPERS.test(path) && before ? inRegions(assertingHelpers) : { role: "source" };
  }

  const changedFiles = changes.map((change): ChangedFile => {
    const [before, after] = [change.before, change.after].map((entry) => entry && texts.get(entry.blob));
    const { path } = change;
    const sorted = classify(change, `${before}\n${after}`);
    const editable = mayEdit(path) || (sorted.role === "tests" && context.task.changesTests !== undefined);
    return { path, change, editable, before, after, ...sorted };
  });
  const edits = changedFiles.filter((changed) => changed.role !== "source" && !changed.editable).flatMap(restoreTests);
  const testFiles = starting.filter((path) => isTestPath(path) || harness.has(path));
  return {
    changedFiles,
    testFiles,
    watched: [...new Set([...testFiles, ...starting.filter((path) => reporting.has(path))])],
    oldTestsTree: edits.length > 0 ? await store.withEdits(tree, new Map(edits)) : tree,
  };
}

/** The starting source with the author's tests. */
export function withOldSource(changedFiles: readonly ChangedFile[], { store, task }: GateContext): Promise<TreeId> {
  const edits = changedFiles.flatMap(
    ({ path, role, mixed, findRegions, change, before, after }): [string, TreeEdit][] => {
      if (role === "source") return [];
      if (!mixed || !findRegions) return [[path, change.after]];
      return before === undefined || after === undefined ? [] : [[path, Buffer.from(mixed.combine(before, after))]];
    },
  );
  return store.withEdits(task.start, new Map(edits));
}

/** The text of a file's tests or settings on each side; empty where it has none. */
export function testTexts({ role, mixed, before = "", after = "" }: ChangedFile): [string, string] {
  if (role === "source") return ["", ""];
  return mixed ? [mixed.testText(before), mixed.testText(after)] : [before, after];
}

export function changesTests(changed: ChangedFile): boolean {
  const [before, after] = testTexts(changed);
  return changed.role !== "source" && (!changed.mixed || before !== after);
}

export function hasSource({ role, findRegions }: ChangedFile): boolean {
  return role === "source" || findRegions !== undefined;
}

/** A file's code with its tests blanked, so that lines and offsets stay. */
export function sourceText({ findRegions }: ChangedFile, text: string): string {
  const blank = (code: string, { start, end }: TestRegion): string =>
    code.slice(0, start) + code.slice(start, end).replace(/[^\n]/g, " ") + code.slice(end);
  return (findRegions?.(text) ?? []).filter((part) => part.movable).reduce(blank, text);
}

/** The changed source files that still exist, apart from those where only comments changed. */
export function changedCode(changedFiles: readonly ChangedFile[]): ChangedFile[] {
  return changedFiles.filter((changed) => {
    const { path, before = "", after } = changed;
    if (after === undefined || !hasSource(changed) || !findLanguage(path) || /\.(d\.\w*ts|pyi)$/.test(path))
      return false;
    return !changesOnlyComments(path, sourceText(changed, before), sourceText(changed, after));
  });
}

/** The files for which a run of the tests should record coverage. */
export function coveredPaths(changedFiles: readonly ChangedFile[]): string[] {
  return changedCode(changedFiles).flatMap(({ path }) => (findLanguage(path)?.statement ? path : []));
}

export function editableBy(globs: readonly string[]): (path: string) => boolean {
  const clean = globs.map((glob) => glob.replace(/^\.\/|\/$/g, "")).filter(Boolean);
  const anywhere = clean.filter((glob) => !glob.includes("/") && glob.includes("*")).map((glob) => `**/${glob}`);
  const matches = picomatch([...clean, ...anywhere, ...clean.map((glob) => `${glob}/**`)], { dot: true });
  return (path) => clean.includes(path) || matches(path);
}

export function inlineTests(path: string, text: string): TestRegion[] {
  return withSyntax(path, text, (root) => findLanguage(path)?.inlineTests?.find(root, text)) ?? [];
}

/** In a file of helpers outside the test folders, the functions that only assert. */
function assertingHelpers(path: string, text: string): TestRegion[] {
  const onlyAsserts = (code: string): boolean =>
    /\bassert\b|\bexpect\(|\bt\.(Error|Fatal)/.test(code) && !/\breturn \S/.test(code);
  const findKey = (code: string): string | undefined =>
    onlyAsserts(code) ? ASSERTING_HELPER.exec(code)?.[1] : undefined;
  return withSyntax(path, text, (root) => topLevelRegions(root, findKey)) ?? [];
}

function restoreTests({ path, change, mixed, findRegions, before, after }: ChangedFile): [string, TreeEdit][] {
  // Tests inside a file of code go when that file goes.
  if (findRegions && !change.after) return [];
  if (!mixed || after === undefined || change.after?.mode === "120000") return [[path, change.before]];
  // A new package of a workspace needs its own scripts.
  if (!change.before && path.endsWith("/package.json")) return [];
  const combined = mixed.combine(after, before ?? "");
  if (combined === after) return [];
  const isWhole = findRegions || mixed.testText(combined) === mixed.testText(before ?? "");
  return [[path, isWhole ? Buffer.from(combined) : change.before]];
}

async function readTexts(changes: readonly FileChange[], { store }: GateContext): Promise<Map<string, string>> {
  const entries = changes.flatMap(({ before, after, binary }) => (binary ? [] : [before, after]));
  const blobs = entries.flatMap((entry) => entry?.blob ?? []);
  const texts = new Map<string, string>();
  let at = 0;
  for await (const bytes of store.readBlobs(blobs)) texts.set(blobs[at++] ?? "", bytes.toString());
  return texts;
}
