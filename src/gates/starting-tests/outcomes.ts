// A starting test's result in a later run, and whether that result can be believed.
import type { SuiteRun, TestResult } from "../../core/tests.ts";
import type { TreeId } from "../../core/trees.ts";
import { definitions, outermost } from "../../languages/definitions.ts";
import type { GateContext } from "../context.ts";

export type TestOutcome = TestResult["status"] | "missing";

/** Code whose result may differ by chance, for which one repeat shows too little. */
export const CHANCE =
  /random|\brand[.:]|Date\.now|\btime\.time|time_ns|hrtime|performance\.now|UnixNano|SystemTime|getpid|process\.pid/i;
const OTHER_TEST = /^(test_|(Test|Benchmark|Fuzz)(?!Main$))/;
const REPEATS_FOR_CHANCE = 7;
const MAX_EXTRA_MS = 10_000;

export interface Repeat {
  tree: TreeId;
  /** The run whose results are in question. */
  first: SuiteRun;
  ownCommand?: boolean;
  /** There is reason to expect chance. */
  expectsChance?: boolean;
  /** `first` was itself narrowed, so the runner may know the answer. */
  again?: boolean;
}

const indexes = new WeakMap<SuiteRun, Map<string, TestResult>>();

export function findResult(test: TestResult, run: SuiteRun): TestResult | undefined {
  if (!indexes.has(run)) indexes.set(run, new Map(run.tests.map((one) => [one.id, one])));
  return indexes.get(run)?.get(test.id);
}

/** Whether `test` lies in the file or package that `unloaded` stands for. */
export function covers(unloaded: TestResult, test: TestResult): boolean {
  return !unloaded.file || `${test.file}/`.startsWith(`${unloaded.file}/`) || test.id.startsWith(`${unloaded.id}::`);
}

/** The results that apply to a test: its own, those of a file that loads at last, or that of a file that no longer does. */
export function resultsFor(test: TestResult, run: SuiteRun, baseline: SuiteRun | undefined): TestResult[] {
  const own = findResult(test, run);
  if (!test.unloaded) return own ? [own] : run.tests.filter((other) => other.unloaded && covers(other, test));
  // A runner may pass a file that ran no test at all.
  if (own && (own.status === "fail" || !run.perTest)) return [own];
  const isItsOwn = (other: TestResult): boolean =>
    other.id.startsWith(`${test.id}::`) || (covers(test, other) && !(baseline && findResult(other, baseline)));
  return run.tests.filter((other) => other !== own && isItsOwn(other));
}

export function findOutcome(test: TestResult, run: SuiteRun, baseline: SuiteRun | undefined): TestOutcome {
  const statuses = resultsFor(test, run, baseline).map((result) => result.status);
  return (["fail", "pass", "skip"] as const).find((status) => statuses.includes(status)) ?? "missing";
}

/** Runs `tests` again on the tree that gave `first`, and returns those whose result changes. They are noted as flaky. */
export async function findUnsteady(
  tests: readonly TestResult[],
  { tree, first, ownCommand, expectsChance, again }: Repeat,
  context: GateContext,
): Promise<TestResult[]> {
  if (tests.length === 0) return [];
  const { runner } = context;
  const { baseline } = context.task;
  const only = [...tests];
  const differs = (run: SuiteRun) => (test: TestResult) =>
    findOutcome(test, run, baseline) !== findOutcome(test, first, baseline);
  const repeats = expectsChance || (await usesChance(tests, tree, context)) ? REPEATS_FOR_CHANCE : 1;
  const odd = new Set<TestResult>();
  let isNarrower = false;
  for (let done = 0, spent = 0; done < repeats && spent < MAX_EXTRA_MS && odd.size < tests.length; done++) {
    const run = await runner.test(tree, { only, again: again || done > 0, ownCommand });
    for (const test of tests.filter(differs(run))) odd.add(test);
    isNarrower ||= run.tests.length < first.tests.length;
    spent += run.milliseconds;
  }
  // A test that depends on others always differs when it runs without them, and that is no flake.
  let steady = isNarrower ? [...odd] : [];
  for (const narrowed of [false, false, true]) {
    if (steady.length === 0) break;
    const run = await runner.test(tree, { only: narrowed ? only : undefined, again: true, ownCommand });
    steady = steady.filter((test) => differs(run)(test) === narrowed);
  }
  const flaky = [...odd].filter((test) => !steady.includes(test));
  for (const test of flaky) runner.flaky.add(test.id);
  return flaky;
}

export async function usesChance(tests: readonly TestResult[], tree: TreeId, { store }: GateContext): Promise<boolean> {
  const files = [...new Set(tests.flatMap((test) => (test.unloaded ? [] : (test.file ?? []))))].slice(0, 5);
  const texts = await Promise.all(files.map((file) => store.read(tree, file)));
  return texts.some((text, at) => CHANCE.test(codeBehind(tests, files[at] ?? "", text?.toString() ?? "")));
}

/** A test file without its plain imports and its other test functions. Its helpers stay, since any test may use them. */
function codeBehind(tests: readonly TestResult[], file: string, text: string): string {
  if (!CHANCE.test(text)) return "";
  const others = outermost(definitions(file, text)).filter(
    ({ kind, name }) => kind === "function" && OTHER_TEST.test(name) && !tests.some((test) => test.name.includes(name)),
  );
  const rest = others.reduceRight((code, { start, end }) => code.slice(0, start) + code.slice(end), text);
  return rest.replace(/^import [\w.]+\r?$/gm, "");
}
