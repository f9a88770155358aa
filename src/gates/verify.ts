import path from "node:path";
import * as z from "zod";
import { type Lane, optionalLane } from "../config/lanes.ts";
import { prompt } from "../core/prompts.ts";
import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN, clip, fence, listed, paragraphs, plural } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { askFor, shapeOf } from "../models/structured.ts";
import { describeFailures } from "../testing/describe.ts";
import type { Candidate, Gate, Terms } from "./gate.ts";

const testFileSchema = z.object({ path: z.string().min(1), content: z.string().min(1) });
type TestFile = z.output<typeof testFileSchema>;

const MAX_SOURCES = 4;
const MAX_FILE_CHARS = 12_000;
const PLAIN_PATH = /^(?!.*(^|\/)\.)[\w@.-]+(\/[\w@.-]+)*$/;

/** A run's tests are written once, and sent back once. */
const trials = new WeakMap<Terms, { file: Promise<TestFile | undefined>; sentBack: boolean }>();

/** Tests that another model writes from the task alone. They never enter the change, and are never proof. */
export const verifyGate: Gate = {
  name: "verify",
  async judge(attempt, terms) {
    const lane = optionalLane(terms.config.lanes, "verify");
    if (!lane || !terms.task || !terms.baseline) return undefined;
    const trial = trials.get(terms) ?? { file: writeTests(lane, attempt, terms), sentBack: false };
    trials.set(terms, trial);
    const file = await trial.file;
    if (!file) return { result: "unknown", effect: "hold", detail: "the verify lane wrote no usable test file" };

    const before = await resultsOf(file, terms.start, terms);
    if (!before.some(({ status }) => status === "fail")) {
      return { result: "unknown", effect: "advise", detail: "no test of the verify lane fails on the starting code" };
    }
    const after = await resultsOf(file, attempt.tree, terms);
    const passedBefore = new Set(before.filter(({ status }) => status === "pass").map(({ id }) => id));
    const due = after.filter(({ id }) => !passedBefore.has(id));
    const failing = due.filter(({ status }) => status === "fail");
    const passed = due.filter(({ status }) => status === "pass").length;
    if (failing.length === 0) {
      if (passed === 0) return { result: "unknown", effect: "hold", detail: "the verify lane's tests did not run" };
      return { result: "pass", detail: `${plural(passed, "test")} written from the task failed before, and now pass` };
    }
    const feedback = trial.sentBack
      ? undefined
      : prompt("review#verify-feedback", {
          failures: describeFailures(failing),
          file: show(file, MAX_FILE_CHARS / 3),
        });
    trial.sentBack = true;
    const detail = `${plural(failing.length, "test")} written from the task still failing: ${listed(failing.map(({ name }) => name))}`;
    return { result: "fail", effect: "hold", detail, feedback, faults: failing.length };
  },
};

/** The results that exist only because of `file`. */
async function resultsOf(file: TestFile, tree: TreeId, { trees, runner }: Terms): Promise<TestResult[]> {
  const without = await runner.test(tree);
  const run = await runner.test(await trees.withEdits(tree, new Map([[file.path, Buffer.from(file.content)]])));
  const known = new Set(without.tests.map(({ id }) => id));
  return run.perTest ? run.tests.filter(({ id }) => !known.has(id)) : run.tests;
}

/** The writer sees the files concerned as they were at the start, and one starting test as a pattern. */
async function writeTests(lane: Lane, { changes }: Candidate, terms: Terms): Promise<TestFile | undefined> {
  const { trees, start, task, baseline, targets, runner, signal } = terms;
  const model = terms.model(lane);
  const existing = new Set((await trees.entries(start)).map((entry) => entry.path));
  const sources = changes.filter((change) => change.before && !change.binary && !isTestPath(change.path));
  const tests = [...targets, ...(baseline?.tests ?? [])].flatMap(({ file }) =>
    file && existing.has(file) ? file : [],
  );
  const stem = path.parse(sources[0]?.path ?? "").name;
  const pattern = tests.find((test) => test.includes(stem)) ?? tests[0] ?? [...existing].find(isTestPath);
  const paths = [...sources.slice(0, MAX_SOURCES).map((change) => change.path), ...(pattern ? [pattern] : [])];

  const { window } = await model.facts(signal);
  const room = Math.min(MAX_FILE_CHARS, (window * CHARS_PER_TOKEN) / 2 / (paths.length + 1));
  const files = await Promise.all(
    paths.map(async (path) => show({ path, content: (await trees.read(start, path))?.toString() ?? "" }, room)),
  );
  const command = runner.suite?.command ?? "";
  const { value } = await askFor(model, {
    messages: [
      { role: "system", content: prompt("review#verify", { command, shape: shapeOf(testFileSchema) }) },
      { role: "user", content: paragraphs(prompt("review#task", { task: fence(clip(task, room)) }), ...files) },
    ],
    schema: testFileSchema,
    maxTokens: Math.min(8192, Math.floor(window / 3)),
    signal,
    check: ({ path }) =>
      PLAIN_PATH.test(path) && isTestPath(path) && !existing.has(path) ? undefined : prompt("review#verify-path"),
  });
  return value;
}

function show({ path, content }: TestFile, room: number): string {
  return prompt("review#verify-file", { path, text: fence(clip(content, room)) });
}
