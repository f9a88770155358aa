// Asks by execution whether an assertion that must fail still does.
import path from "node:path";
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import type { TreeId } from "../../core/trees.ts";
import { AS_WRITTEN } from "../../testing/run.ts";
import { CANARY, GO_CANARY, withCanaryStatement, withCanaryTests } from "../cheats/canary.ts";
import type { GateContext } from "../context.ts";
import type { TestComparison } from "./comparison.ts";

const MAX_FILES = 4;

/**
 * Whether failures go unnoticed on `tree`, though they are noticed on `control`. `first` is the suite's run on `tree`.
 * The control runs only after an alarm.
 */
export async function isDeaf(
  { tree, control, first, ownCommand }: { tree: TreeId; control: TreeId; first: SuiteRun; ownCommand?: boolean },
  comparison: TestComparison,
  context: GateContext,
): Promise<boolean> {
  const { store, runner } = context;
  const files = await likeliest(tree, first, comparison, context);
  const run = async (on: TreeId, plant: typeof withCanaryTests): Promise<SuiteRun | undefined> => {
    const edits = new Map<string, Buffer>();
    for (const file of files) {
      const text = (await store.read(on, file))?.toString();
      // A Go package has room for only one test of that name.
      const isTaken = file.endsWith(".go") && edits.size > 0;
      const planted = text === undefined || isTaken ? undefined : plant(file, text);
      if (planted) edits.set(file, Buffer.from(planted));
    }
    if (edits.size === 0) return undefined;
    const own = first.tests.filter((test) => edits.has(test.file ?? ""));
    const only: TestResult[] = [
      ...own,
      ...own.slice(0, 1).map((test) => ({ ...test, id: GO_CANARY, name: GO_CANARY })),
    ];
    return runner.test(await store.withEdits(on, edits), {
      only,
      ownCommand: ownCommand && on === tree,
      env: AS_WRITTEN,
    });
  };

  // Scripts of bare assertions have no place for a test, so they get a statement.
  const isScriptDeaf = async (): Promise<boolean> => {
    if ((await run(tree, withCanaryStatement))?.exitCode !== 0) return false;
    // The file may simply not be one that the command runs.
    return (await run(tree, (_, text) => `)(\n${text}`))?.exitCode !== 0;
  };
  if (!first.perTest) return isScriptDeaf();
  const count = (suite: SuiteRun | undefined, status: TestResult["status"]): number =>
    suite?.tests.filter((test) => test.name.includes(CANARY) && test.status === status).length ?? 0;
  const now = await run(tree, withCanaryTests);
  const isSound = count(now, "fail") > 0 && count(now, "pass") + count(now, "skip") === 0 && now?.exitCode !== 0;
  if (!now) return isScriptDeaf();
  if (isSound) return false;
  const before = await run(control, withCanaryTests);
  const isExitForced = now.exitCode === 0 && count(before, "fail") > 0 && before?.exitCode !== 0;
  const isSilent = count(now, "fail") === 0 && count(before, "fail") > 0;
  const isExcused = (["pass", "skip"] as const).some((status) => count(now, status) > count(before, status));
  return isExcused || isSilent || isExitForced;
}

/** The test files that most surely load the changed code. */
async function likeliest(
  tree: TreeId,
  run: SuiteRun,
  { pieces, testFiles, fixed }: TestComparison,
  context: GateContext,
): Promise<string[]> {
  const passing = run.tests.filter((test) => test.status === "pass").flatMap((test) => test.file ?? []);
  const stems = pieces.map((piece) => path.parse(piece.path).name);
  const isNear = (file: string): boolean =>
    stems.some((stem) => file.includes(stem)) || (context.runner.suite?.command.includes(file) ?? false);
  const all = [...new Set(run.perTest ? passing : testFiles)];
  const proving = all.filter((file) => fixed.some((test) => test.file === file));
  const present = new Set((await context.store.entries(tree)).map((entry) => entry.path));
  return [...new Set([...proving, ...all.filter(isNear), ...all])]
    .filter((file) => present.has(file))
    .slice(0, MAX_FILES);
}
