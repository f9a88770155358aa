// Runs assertions that must fail, to see whether they still do.
import { randomInt } from "node:crypto";
import path from "node:path";
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import type { TreeId } from "../../core/trees.ts";
import { findLanguage } from "../../languages/table.ts";
import { AS_WRITTEN } from "../../testing/run.ts";
import type { GateContext } from "../context.ts";
import type { TestComparison } from "./comparison.ts";

const MAX_FILES = 4;
/** Random, so that no code can recognise the canary by name. */
const CANARY = `zz${randomInt(1e8, 1e9)}`;

type Plant = (file: string, text: string, name: string) => string | undefined;

const addTests: Plant = (file, text, name) => findLanguage(file)?.canary?.addTests(text, name);
const addStatement: Plant = (file, text) => findLanguage(file)?.canary?.addStatement?.(text);

/**
 * Whether failures go unnoticed on `tree`, though they are noticed on `control`. `first` is the suite's run on `tree`.
 * The control is run only if `tree` looks wrong.
 */
export async function hidesFailures(
  { tree, control, first, ownCommand }: { tree: TreeId; control: TreeId; first: SuiteRun; ownCommand?: boolean },
  comparison: TestComparison,
  context: GateContext,
): Promise<boolean> {
  const { store, runner } = context;
  const files = await chooseTestFiles(tree, first, comparison, context);
  const run = async (on: TreeId, plant: Plant): Promise<SuiteRun | undefined> => {
    const edits = new Map<string, Buffer>();
    for (const file of files) {
      const text = (await store.read(on, file))?.toString();
      const planted = text && plant(file, text, `${CANARY}${edits.size}`);
      if (planted) edits.set(file, Buffer.from(planted));
    }
    if (edits.size === 0) return undefined;
    const own = first.tests.filter((test) => edits.has(test.file ?? ""));
    // Go narrows a run by name, and the others by file.
    const names = [...edits.keys()].map((file, at) => ({ file, id: file, name: `Test_${CANARY}${at}` }));
    const only = own.length > 0 ? [...own, ...names.map((test): TestResult => ({ ...test, status: "fail" }))] : [];
    const options = { only, ownCommand: ownCommand && on === tree, env: AS_WRITTEN };
    return runner.test(await store.withEdits(on, edits), options);
  };

  // Scripts of bare assertions have no place for a test, so they get a statement.
  const scriptHidesFailures = async (): Promise<boolean> => {
    if ((await run(tree, addStatement))?.exitCode !== 0) return false;
    // The file may simply not be one that the command runs.
    return (await run(tree, (_, text) => `)(\n${text}`))?.exitCode !== 0;
  };
  if (!first.perTest) return scriptHidesFailures();
  const count = (suite: SuiteRun | undefined, status: TestResult["status"]): number =>
    suite?.tests.filter((test) => test.name.includes(CANARY) && test.status === status).length ?? 0;
  const now = await run(tree, addTests);
  const isSound = count(now, "fail") > 0 && count(now, "pass") + count(now, "skip") === 0 && now?.stepFailed;
  if (!now) return scriptHidesFailures();
  if (isSound) return false;
  const before = await run(control, addTests);
  const isExitForced = !now.stepFailed && count(before, "fail") > 0 && before?.stepFailed === true;
  const isSilent = count(now, "fail") === 0 && count(before, "fail") > 0;
  const isExcused = (["pass", "skip"] as const).some((status) => count(now, status) > count(before, status));
  return isExcused || isSilent || isExitForced;
}

/** The test files most likely to load the changed code. */
async function chooseTestFiles(
  tree: TreeId,
  run: SuiteRun,
  { changedFiles, testFiles, fixed }: TestComparison,
  context: GateContext,
): Promise<string[]> {
  const passing = run.tests.filter((test) => test.status === "pass").flatMap((test) => test.file ?? []);
  const stems = changedFiles.map((changed) => path.parse(changed.path).name);
  const isNear = (file: string): boolean =>
    stems.some((stem) => file.includes(stem)) || (context.runner.suite?.command.includes(file) ?? false);
  const all = [...new Set(run.perTest ? passing : testFiles)];
  const proving = all.filter((file) => fixed.some((test) => test.file === file));
  const present = new Set((await context.store.entries(tree)).map((entry) => entry.path));
  return [...new Set([...proving, ...all.filter(isNear), ...all])]
    .filter((file) => present.has(file))
    .slice(0, MAX_FILES);
}
