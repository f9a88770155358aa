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
import { byParts, type Mixture, settingsMixture } from "./parts.ts";

/** One changed file. */
export interface Piece {
  path: string;
  change: FileChange;
  /** `tests` covers their helpers and data; `settings` whatever starts or steers the runner. */
  role: "source" | "tests" | "settings";
  /** Set when only parts of the file have that role, and the rest is source. */
  mixture?: Mixture;
  /** Where those parts are, in a file of code. */
  partsOf?: (text: string) => TestRegion[];
  /** Whether the user allowed changes to its tests. */
  editable: boolean;
  /** Undefined where the file is absent or binary. */
  before: string | undefined;
  after: string | undefined;
}

export interface Split {
  pieces: Piece[];
  /** The starting files that belong wholly to the tests. */
  testFiles: string[];
  /** Those, and the source files that hold tests. */
  watched: string[];
  /** The new source with the starting tests. */
  yardstick: TreeId;
}

const HELPERS = /(^|[/_.-])(helpers?|support|checks?|asserts?|assertions|matchers|harness|testing)(\/|\.\w+$)/i;
const ASSERTING_HELPER = /^(?:export )?(?:async )?(?:def|function|const|func) ((?:assert|check|expect|verify)\w*)/i;

export async function split({ tree, changes }: Candidate, context: GateContext): Promise<Split> {
  const { store, runner } = context;
  const { start, baseline, editTests } = context.task;
  const starting = (await store.entries(start)).map((entry) => entry.path);
  const harness = await findHarness(context, starting);
  const reporting = new Set(baseline?.tests.map((test) => test.file ?? ""));
  const reportingSources = new Set([...reporting].filter((file) => !isTestPath(file)).map(findLanguage));
  const mayEdit = editableBy(editTests);
  const texts = await readTexts(changes, context);

  function classify({ path, before }: FileChange, text: string): Pick<Piece, "role" | "mixture" | "partsOf"> {
    const inParts = (find: typeof inlineTests): ReturnType<typeof classify> => {
      const partsOf = (code: string): TestRegion[] => find(path, code);
      return { role: "tests", mixture: byParts(partsOf), partsOf };
    };
    if (!before && shadowsRunner(path, runner.suite, starting)) return { role: "settings" };
    if (isRunnerSetting(path) || (harness.has(path) && !findLanguage(path) && !settingsMixture(path)))
      return { role: "settings" };
    if (isTestPath(path)) return { role: "tests" };
    const mixture = settingsMixture(path);
    if (mixture) return { role: "settings", mixture };
    if (harness.has(path)) return { role: "tests" };
    const language = findLanguage(path);
    const isScriptOfChecks = reporting.has(path) && /(check|spec|test)\w*\.py$/.test(path);
    if (language?.inlineTests?.mayExist(text, reportingSources.has(language)) && !isScriptOfChecks)
      return inParts(inlineTests);
    // `node --test` also runs a module such as `ab-test.js`, which exports code and asserts nothing.
    const isModule = /^(export |module\.exports)/m.test(text) && !language?.canary?.testLibrary?.test(text);
    if (reporting.has(path) && !isModule) return { role: "tests" };
    return HELPERS.test(path) && before ? inParts(assertingHelpers) : { role: "source" };
  }

  const pieces = changes.map((change): Piece => {
    const [before, after] = [change.before, change.after].map((entry) => entry && texts.get(entry.blob));
    const { path } = change;
    const sorted = classify(change, `${before}\n${after}`);
    const editable = mayEdit(path) || (sorted.role === "tests" && context.task.changesTests !== undefined);
    return { path, change, editable, before, after, ...sorted };
  });
  const edits = pieces.filter((piece) => piece.role !== "source" && !piece.editable).flatMap(restored);
  const testFiles = starting.filter((path) => isTestPath(path) || harness.has(path));
  return {
    pieces,
    testFiles,
    watched: [...new Set([...testFiles, ...starting.filter((path) => reporting.has(path))])],
    yardstick: edits.length > 0 ? await store.withEdits(tree, new Map(edits)) : tree,
  };
}

/** The starting source with the author's tests. */
export function crossed(pieces: readonly Piece[], { store, task }: GateContext): Promise<TreeId> {
  const edits = pieces.flatMap(({ path, role, mixture, partsOf, change, before, after }): [string, TreeEdit][] => {
    if (role === "source") return [];
    if (!mixture || !partsOf) return [[path, change.after]];
    return before === undefined || after === undefined ? [] : [[path, Buffer.from(mixture.combine(before, after))]];
  });
  return store.withEdits(task.start, new Map(edits));
}

/** The text of a piece's tests or settings on each side; empty where it has none. */
export function testTexts({ role, mixture, before = "", after = "" }: Piece): [string, string] {
  if (role === "source") return ["", ""];
  return mixture ? [mixture.testsOf(before), mixture.testsOf(after)] : [before, after];
}

export function changesTests(piece: Piece): boolean {
  const [before, after] = testTexts(piece);
  return piece.role !== "source" && (!piece.mixture || before !== after);
}

export function holdsSource({ role, partsOf }: Piece): boolean {
  return role === "source" || partsOf !== undefined;
}

/** A piece's code with its tests blanked, so that lines and offsets stay. */
export function sourceText({ partsOf }: Piece, text: string): string {
  const blank = (code: string, { start, end }: TestRegion): string =>
    code.slice(0, start) + code.slice(start, end).replace(/[^\n]/g, " ") + code.slice(end);
  return (partsOf?.(text) ?? []).filter((part) => part.movable).reduce(blank, text);
}

/** The changed source files that still exist, apart from those where only comments changed. */
export function changedCode(pieces: readonly Piece[]): Piece[] {
  return pieces.filter((piece) => {
    const { path, before = "", after } = piece;
    if (after === undefined || !holdsSource(piece) || !findLanguage(path) || /\.(d\.\w*ts|pyi)$/.test(path))
      return false;
    return !changesOnlyComments(path, sourceText(piece, before), sourceText(piece, after));
  });
}

/** The files for which a run of the tests should record coverage. */
export function coveredPaths(pieces: readonly Piece[]): string[] {
  return changedCode(pieces).flatMap(({ path }) => (findLanguage(path)?.statement ? path : []));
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

function restored({ path, change, mixture, partsOf, before, after }: Piece): [string, TreeEdit][] {
  // Tests inside a file of code go when that file goes.
  if (partsOf && !change.after) return [];
  if (!mixture || after === undefined || change.after?.mode === "120000") return [[path, change.before]];
  // A new package of a workspace needs its own scripts.
  if (!change.before && path.endsWith("/package.json")) return [];
  const combined = mixture.combine(after, before ?? "");
  if (combined === after) return [];
  const isWhole = partsOf || mixture.testsOf(combined) === mixture.testsOf(before ?? "");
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
