import path from "node:path";
import * as z from "zod";
import { type Lane, optionalLane } from "../config/lanes.ts";
import { prompt } from "../core/prompts.ts";
import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN, clip, fence, listed, paragraphs, plural } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Verdict } from "../core/verdicts.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { askFor, describeSchema } from "../models/structured.ts";
import { describeFailures } from "../testing/results.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";

const testFileSchema = z.object({ path: z.string().min(1), content: z.string().min(1) });
type TestFile = z.output<typeof testFileSchema>;

const MAX_SOURCES = 4;
const MAX_FILE_CHARS = 12_000;
const PLAIN_PATH = /^(?!.*(^|\/)\.)[\w@.-]+(\/[\w@.-]+)*$/;

/** Tests that the `verify` lane writes from the task alone, once for each run. They are no part of the change, and no proof. */
export function hiddenTestsGate(): Gate {
  let written: Promise<TestFile | undefined> | undefined;
  return {
    name: "verify",
    onError: "hold",
    perTask: true,
    async judge(candidate, context) {
      const lane = optionalLane(context.config.lanes, "verify");
      if (!lane || !context.task.text || !context.task.baseline) return undefined;
      written ??= writeTests(lane, candidate, context);
      const file = await written;
      if (file) return runHiddenTests(file, candidate.tree, context);
      return { result: "unknown", effect: "hold", detail: "the verify lane wrote no usable test file" };
    },
  };
}

async function runHiddenTests(file: TestFile, tree: TreeId, context: GateContext): Promise<Verdict> {
  const before = await runWithFile(file, context.task.start, context);
  if (!before.some(({ status }) => status === "fail")) {
    return { result: "unknown", effect: "advise", detail: "no test of the verify lane fails on the starting code" };
  }
  const after = await runWithFile(file, tree, context);
  const passedBefore = new Set(before.filter(({ status }) => status === "pass").map(({ id }) => id));
  const due = after.filter(({ id }) => !passedBefore.has(id));
  const failing = due.filter(({ status }) => status === "fail");
  const passed = due.filter(({ status }) => status === "pass").length;
  if (failing.length === 0) {
    if (passed === 0) return { result: "unknown", effect: "hold", detail: "the verify lane's tests did not run" };
    return { result: "pass", detail: `${plural(passed, "test")} written from the task failed before, and now pass` };
  }
  const shown = { failures: describeFailures(failing), file: show(file, MAX_FILE_CHARS / 3) };
  return {
    result: "fail",
    effect: "hold",
    detail: `${plural(failing.length, "test")} written from the task still failing: ${listed(failing.map(({ name }) => name))}`,
    feedback: prompt("review#verify-feedback", shown),
    askOnce: true,
    faults: failing.length,
  };
}

/** The results that exist only because of `file`. */
async function runWithFile(file: TestFile, tree: TreeId, { store, runner }: GateContext): Promise<TestResult[]> {
  const without = await runner.test(tree);
  const run = await runner.test(await store.withEdits(tree, new Map([[file.path, Buffer.from(file.content)]])));
  const known = new Set(without.tests.map(({ id }) => id));
  return run.perTest ? run.tests.filter(({ id }) => !known.has(id)) : run.tests;
}

/** The writer sees the files concerned as they were at the start, and one starting test as a pattern. */
async function writeTests(lane: Lane, { changes }: Candidate, context: GateContext): Promise<TestFile | undefined> {
  const { store, runner, signal } = context;
  const { start, text: task, baseline, targets } = context.task;
  const model = context.model(lane);
  const existing = new Set((await store.entries(start)).map((entry) => entry.path));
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
    paths.map(async (path) => show({ path, content: (await store.read(start, path))?.toString() ?? "" }, room)),
  );
  const command = runner.suite?.command ?? "";
  const { value } = await askFor(model, {
    messages: [
      { role: "system", content: prompt("review#verify", { command, shape: describeSchema(testFileSchema) }) },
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
