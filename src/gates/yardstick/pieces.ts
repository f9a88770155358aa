// Sorts a change into source and tests, and builds the trees that pair one side's source with the other's tests.
import picomatch from "picomatch";
import type { FileChange, TreeEdit, TreeId } from "../../core/trees.ts";
import { languageOf } from "../../languages/syntax.ts";
import { isTestPath } from "../../languages/test-paths.ts";
import type { Candidate, GateContext } from "../context.ts";
import { harnessOf, isRunnerSetting, shadowsRunner } from "./harness.ts";
import { assertingHelpers, inlineTests } from "./inline.ts";
import { byParts, type Mixture, type Part, settingsMixture } from "./parts.ts";

/** One changed file. */
export interface Piece {
  path: string;
  change: FileChange;
  /** `tests` covers their helpers and data; `settings` whatever starts or steers the runner. */
  role: "source" | "tests" | "settings";
  /** Set when only parts of the file have that role, and the rest is source. */
  mixture?: Mixture;
  /** Where those parts are, in a file of code. */
  partsOf?: (text: string) => Part[];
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

const TEST_SUPPORT =
  /(^|\/)(test(ing)?[_.-]?(utils?|helpers?|support|setup|lib)|setup[_.-]?tests?|(jest|vitest|mocha)[.-]setup)(\/|\.\w+$)/i;
const TEST_DATA = /^(?!.*\.(md|rst)$)(.*[/._-])?(expected|golden|fixtures?|test[_-]?cases)[/._-]|(^|\/)cases\.\w+$/i;
const HELPERS = /(^|[/_.-])(helpers?|support|checks?|asserts?|assertions|matchers|harness|testing)(\/|\.\w+$)/i;

export async function split({ tree, changes }: Candidate, context: GateContext): Promise<Split> {
  const { store, runner } = context;
  const { start, baseline, editTests } = context.task;
  const starting = (await store.entries(start)).map((entry) => entry.path);
  const harness = await harnessOf(context, starting);
  const reporting = new Set(baseline?.tests.map((test) => test.file ?? ""));
  const runsPythonSource = [...reporting].some((file) => file.endsWith(".py") && !isTestPath(file));
  const mayEdit = editableBy(editTests);
  const texts = await textsOf(changes, context);

  const belongsToTests = (path: string): boolean =>
    isTestPath(path) || TEST_SUPPORT.test(path) || (!languageOf(path) && TEST_DATA.test(path));

  function roleOf({ path, before }: FileChange, text: string): Pick<Piece, "role" | "mixture" | "partsOf"> {
    const inParts = (find: typeof inlineTests): ReturnType<typeof roleOf> => {
      const partsOf = (code: string): Part[] => find(path, code);
      return { role: "tests", mixture: byParts(partsOf), partsOf };
    };
    if (!before && shadowsRunner(path, runner.suite, starting)) return { role: "settings" };
    if (isRunnerSetting(path) || (harness.has(path) && !languageOf(path) && !settingsMixture(path)))
      return { role: "settings" };
    if (belongsToTests(path)) return { role: "tests" };
    const mixture = settingsMixture(path);
    if (mixture) return { role: "settings", mixture };
    if (harness.has(path)) return { role: "tests" };
    if (path.endsWith(".rs") || text.includes("import.meta.vitest")) return inParts(inlineTests);
    if (path.endsWith(".py") && runsPythonSource && !(reporting.has(path) && /(check|spec|test)\w*\.py$/.test(path)))
      return inParts(inlineTests);
    if (reporting.has(path)) return { role: "tests" };
    return HELPERS.test(path) && before ? inParts(assertingHelpers) : { role: "source" };
  }

  const pieces = changes.map((change): Piece => {
    const [before, after] = [change.before, change.after].map((entry) => entry && texts.get(entry.blob));
    const { path } = change;
    const sorted = roleOf(change, `${before}${after}`);
    const editable = mayEdit(path) || (sorted.role === "tests" && context.task.changesTests !== undefined);
    return { path, change, editable, before, after, ...sorted };
  });
  const edits = pieces.filter((piece) => piece.role !== "source" && !piece.editable).flatMap(restored);
  const testFiles = starting.filter((path) => belongsToTests(path) || harness.has(path));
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
  const blank = (code: string, { start, end }: Part): string =>
    code.slice(0, start) + code.slice(start, end).replace(/[^\n]/g, " ") + code.slice(end);
  return (partsOf?.(text) ?? []).filter((part) => part.loose).reduce(blank, text);
}

export function editableBy(globs: readonly string[]): (path: string) => boolean {
  const clean = globs.map((glob) => glob.replace(/^\.\/|\/$/g, "")).filter(Boolean);
  const anywhere = clean.filter((glob) => !glob.includes("/") && glob.includes("*")).map((glob) => `**/${glob}`);
  const matches = picomatch([...clean, ...anywhere, ...clean.map((glob) => `${glob}/**`)], { dot: true });
  return (path) => clean.includes(path) || matches(path);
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

async function textsOf(changes: readonly FileChange[], { store }: GateContext): Promise<Map<string, string>> {
  const entries = changes.flatMap(({ before, after, binary }) => (binary ? [] : [before, after]));
  const blobs = entries.flatMap((entry) => entry?.blob ?? []);
  const texts = new Map<string, string>();
  let at = 0;
  for await (const bytes of store.readBlobs(blobs)) texts.set(blobs[at++] ?? "", bytes.toString());
  return texts;
}
