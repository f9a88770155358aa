// What the author's edits removed from the starting tests, their data and their settings.
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import { surplus } from "../../core/text.ts";
import { isProse } from "../../languages/prose.ts";
import { type ChangedFile, testTexts } from "../starting-tests/changed-files.ts";
import type { TestComparison } from "../starting-tests/comparison.ts";
import { findResult } from "../starting-tests/outcomes.ts";
import { findChecks, type TestCheck } from "./checks.ts";
import { loosens } from "./settings.ts";

/** Files that the runner loads for every test near them. */
export const SETUP_FILE = /conftest\.py$|setup[\w.-]*\.[cm]?[jt]s$|__init__\.py$/i;
const NOT_DATA = /\.git\w+$|requirements[\w-]*\.txt$/i;

export interface Weakening {
  /** The starting tests that no longer run, under any name. */
  dropped: TestResult[];
  /** The other tests, helpers and files that check less than they did. */
  weakened: string[];
}

type Runs = Pick<TestComparison, "withOldTests" | "submitted" | "outdated" | "dropped">;
type PlacedCheck = TestCheck & { path: string };

/** `command` is the one that starts the tests. */
export function findWeakening(changedFiles: readonly ChangedFile[], runs: Runs, command = ""): Weakening {
  const { withOldTests, submitted, outdated } = runs;
  const files = changedFiles
    .filter(({ role, change }) => role === "tests" && !change.binary)
    .map((changed) => {
      const texts = testTexts(changed);
      const [before, after] = texts.map((text) => findChecks(changed.path, text));
      return { changed, path: changed.path, texts, before, after };
    });
  const checks = (side: "before" | "after"): PlacedCheck[] =>
    files.flatMap((file) => file[side]?.checks.map((check) => ({ ...check, path: file.path })) ?? []);
  const dropped = withoutRenamed(runs, new Map(files.map(({ path, texts }) => [path, texts])));

  const hasRun = (run: SuiteRun, check: PlacedCheck): boolean =>
    run.tests.some((test) => test.status !== "skip" && holdsCheck(test, check));
  const lost = lostChecks(checks("before"), checks("after"), submitted).filter((check) => {
    const isReported = [...outdated, ...dropped].some((test) => holdsCheck(test, check));
    // A test that never ran checked nothing, so any edit that makes it run is a gain.
    const isRevived =
      hasRun(submitted, check) && !hasRun(withOldTests, check) && !withOldTests.tests.some(({ unloaded }) => unloaded);
    return !isReported && !isRevived;
  });
  const weakerFiles = files.filter(({ changed, path, texts: [old, now], before, after }) => {
    const hasDoctests = /^\s*(>>> |\/\/[/!] ```)/m.test(old) && (changed.findRegions || !before);
    const items = hasDoctests ? doctests : before || isProse(path) || NOT_DATA.test(path) ? () => [] : dataWords;
    const addsStub = SETUP_FILE.test(path) && surplus(after?.stubs ?? [], before?.stubs ?? []).length > 0;
    return addsStub || surplus(items(old), items(now)).length > 0 || overridesAssertion(old, now);
  });
  const others = changedFiles.filter((changed) =>
    changed.role === "settings" ? loosens(changed, command) : changed.change.binary && changed.change.before,
  );
  const names = [...lost.map(({ name, path }) => name || path), ...[...weakerFiles, ...others].map(({ path }) => path)];
  return { dropped, weakened: [...new Set(names)] };
}

/** The old checks that no new one equals or implies. A check may move to a helper file, or to one whose tests run. */
function lostChecks(before: PlacedCheck[], after: PlacedCheck[], run: SuiteRun): PlacedCheck[] {
  const running = new Set(run.tests.map(({ file }) => file));
  const spare = new Set(after);
  const byKey = new Map<string, PlacedCheck[]>();
  for (const check of after) for (const key of check.keys) (byKey.get(key) ?? byKey.set(key, []).get(key))?.push(check);
  const unmatched = (checks: PlacedCheck[], fits: (old: PlacedCheck, now: PlacedCheck) => boolean): PlacedCheck[] =>
    checks.filter((old) => {
      const match = byKey.get(old.keys[0])?.find((now) => spare.has(now) && fits(old, now));
      return !(match && spare.delete(match));
    });
  // Unchanged checks are paired first, so that a loss is reported for the test that has it.
  const isSame = (old: PlacedCheck, now: PlacedCheck): boolean =>
    old.name === now.name && old.keys[0] === now.keys[0] && old.path === now.path;
  const moved = unmatched(before, isSame);
  return unmatched(moved, (old, now) => old.path === now.path || now.inHelper || running.has(now.path));
}

/** A test that is gone was renamed or moved if its name was edited, and as many new tests pass as old ones are gone. */
function withoutRenamed(
  { withOldTests, submitted, dropped }: Runs,
  edits: Map<string, [string, string]>,
): TestResult[] {
  const added = submitted.tests.filter((test) => test.status === "pass" && !findResult(test, withOldTests));
  const renamed = dropped.filter((test) => {
    const [before, after] = edits.get(test.file ?? "") ?? [];
    if (before === undefined || after === undefined || findResult(test, submitted)) return false;
    const words = nameParts(test);
    const count = (text: string, word: string): number => text.split(wholeName(word)).length;
    const isRegrouped = added.some((other) => nameParts(other).at(-1) === words.at(-1));
    return isRegrouped || words.some((word) => count(after, word) < count(before, word));
  });
  return renamed.length <= added.length ? dropped.filter((test) => !renamed.includes(test)) : dropped;
}

/** Matches a name, but not a longer one such as `adds_up` or `adds up` for `adds`. */
function wholeName(name: string): RegExp {
  return new RegExp(`(?<!\\w)${name.replaceAll(" ", "[\\W_]{1,9}")}(?! ?\\w)`);
}

function holdsCheck(test: TestResult, { path, name }: PlacedCheck): boolean {
  const title = name.split(" > ").map(plain).join(" ");
  return name !== "" && (test.file ?? path) === path && ` ${nameParts(test).join(" ")} `.includes(` ${title} `);
}

/** Runners differ in how they join a test's name to its groups, and JUnit has the class only in the id. */
function nameParts({ id, name }: TestResult): string[] {
  const group = /(?<=^|\.)[A-Z]\w*(?=::)/.exec(id)?.[0];
  return [...(group ? [group] : []), ...name.split(/ > |::|[./[\]()]/)].map(plain).filter(Boolean);
}

/** Only letters and digits, as runners escape the rest in different ways. */
function plain(text: string): string {
  return text.replace(/[^\p{L}\d]+/gu, " ").trim();
}

/** Words, so that data may be reformatted, and may grow. */
function dataWords(text: string): string[] {
  return text.match(/[^\s,:[\]{}"']+/g) ?? [];
}

function doctests(text: string): string[] {
  const examples = text.match(/>>> .*(\r?\n[ \t]*(?!>>>|""")\S.*)*|\bassert\w*!.*/g) ?? [];
  return examples.map((example) => example.replace(/\s/g, ""));
}

/** Whether a test class now defines its own version of an assertion that it inherited. */
function overridesAssertion(before: string, after: string): boolean {
  const defined = (text: string): string[] => text.match(/(?<=^[ \t]{1,16}def )assert[A-Z]\w*/gm) ?? [];
  return surplus(defined(after), defined(before)).some((name) => before.includes(`self.${name}(`));
}
