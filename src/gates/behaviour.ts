// Calls the changed code in its old and its new form, reports what differs, and holds the change on a sign of a mistake.
import { diffLines } from "diff";
import type { ComparedCall } from "../../probes/behaviour/protocol.ts";
import { prompt } from "../core/prompts.ts";
import { decodeText, listed, plural } from "../core/text.ts";
import type { Difference, Verdict } from "../core/verdicts.ts";
import { changesOnlyComments } from "../languages/prose.ts";
import { isCodePath, languageFamily } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { toDifference } from "../testing/behaviour/outcomes.ts";
import { PROBES, runProbe } from "../testing/behaviour/probe.ts";
import {
  type Evidence,
  findDiffering,
  findSigns,
  firstForEachFunction,
  type Sign,
  toSign,
} from "../testing/behaviour/signs.ts";
import { findAffected, findRemovals, mentions, readSource, type SourceChange } from "../testing/behaviour/source.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate, SharedResults } from "./gate.ts";

const MAX_DIFFERENCES = 8;
const SKIP_REASONS = {
  io: "it does I/O",
  unsteady: "its results vary from call to call",
  slow: "its calls take too long",
};

export const behaviourGate: Gate = {
  name: "behaviour",
  onError: "advise",
  perTask: true,
  findsCheats: true,
  async judge(candidate, context, shared) {
    const { task, runner, signal } = context;
    const { files, testLines, addedTestText, removedTestText } = await readChange(candidate, context);
    if (files.length === 0) return undefined;
    const askingTests = await findAskingTests(context, shared);
    for (const { file } of askingTests) if (file) testLines[file] ??= [];
    const isRefactor = task.kind === "refactor";

    const signs: Sign[] = findRemovals(files).filter(
      ({ name }) => !mentions(task.text, name) && !(mentions(removedTestText, name) && !mentions(addedTestText, name)),
    );
    const differences: Difference[] = [];
    const unchecked: string[] = [];
    const compared: string[] = [];
    let calls = 0;
    for (const family of new Set(files.map(({ path }) => languageFamily(path) ?? ""))) {
      const own = files.filter(({ path }) => (languageFamily(path) ?? "") === family);
      if (!(family in PROBES)) {
        unchecked.push(
          `Only the tests ran ${listed(own.map(({ path }) => path))}: old and new code are compared in JavaScript, TypeScript and Python.`,
        );
        continue;
      }
      const job = {
        family,
        files: own,
        functions: findAffected(own),
        task: task.text,
        testLines,
        suiteMilliseconds: task.baseline?.milliseconds ?? 0,
      };
      const run = await runner.inSite(candidate.tree, ["behaviour", family], (site) => runProbe(job, site, signal));
      const evidence = {
        ...job,
        findings: run.findings,
        askingTests: askingTests.map(({ name }) => name),
        addedTestText,
      };
      const differing = findDiffering(evidence);
      const refactorSigns = (): Sign[] =>
        firstForEachFunction(differing).map((call) => toSign(call, "behaves differently", job.functions));
      signs.push(...(isRefactor ? refactorSigns() : findSigns(evidence, differing)));
      differences.push(...chooseExamples(differing).map(toDifference));
      calls += run.findings.filter((one) => one.type === "call" && one.before).length;
      for (const [id, one] of job.functions.entries()) {
        const reason = one.causes.length > 0 && (one.old || isRefactor) ? whyUnchecked(id, evidence, run.problem) : "";
        if (reason) unchecked.push(`${one.id}() in ${one.file.path} was not compared with the old code: ${reason}.`);
        else if (reason === undefined) compared.push(one.id);
      }
    }

    const examples = [...signs.flatMap(({ example }) => example ?? []), ...differences];
    const shown = [...new Map(examples.toReversed().map((one) => [one.call, one])).values()]
      .reverse()
      .slice(0, MAX_DIFFERENCES);
    const seen = { differences: shown, unchecked };
    if (signs.length > 0) return { ...hold(signs), ...seen };
    if (calls === 0)
      return { result: "unknown", effect: "advise", detail: "no call could be compared, old against new", ...seen };
    const detail = `${plural(calls, "call")} compared, old against new: ${shown.length > 0 ? "no sign of a mistake in those that differ" : "none differs"}`;
    const isProven = isRefactor && unchecked.length === 0 && compared.length > 0;
    return { result: "pass", detail, ...seen, ...(isProven && { proof: { kind: "same-behaviour", by: compared } }) };
  },
};

function hold(signs: Sign[]): Verdict {
  const findings = signs
    .filter((sign, index) => signs.findIndex(({ text }) => text === sign.text) === index)
    .map(({ text, path, line, example }) => ({
      path,
      line,
      text: example ? `${text}: ${example.call}: ${example.before} → ${example.after}` : text,
    }));
  return {
    result: "fail",
    effect: "hold",
    askOnce: true,
    detail: `${listed([...new Set(signs.map(({ text }) => text))], 3)}. If that is meant, add a test for it or say so in the task`,
    feedback: prompt("behaviour#signs", {
      signs: findings
        .slice(0, MAX_DIFFERENCES)
        .map(({ text }) => `- ${text}`)
        .join("\n"),
    }),
    faults: signs.length,
    findings,
  };
}

/** For each function, the smallest call from a test, and then any smaller call, or call of another kind. */
function chooseExamples(differing: ComparedCall[]): ComparedCall[] {
  const fromTests = firstForEachFunction(differing.filter(({ origin }) => origin === "test"));
  const kind = ({ name, before, after }: ComparedCall): string =>
    [name, !before?.threw, !after.threw, !after.mutated].join();
  const length = ({ call }: ComparedCall): number => JSON.stringify(call).length;
  const addsNothing = (call: ComparedCall): boolean =>
    fromTests.some((test) => kind(test) === kind(call) && (call.edge || length(call) >= length(test)));
  const others = differing.filter((call) => call.origin !== "test" && !addsNothing(call));
  return [
    ...fromTests,
    ...[...new Set(others.map(kind))].flatMap((one) => others.find((call) => kind(call) === one) ?? []),
  ];
}

/** Undefined if a call that ran the function returned in both versions. */
function whyUnchecked(id: number, { findings, functions }: Evidence, problem?: string): string | undefined {
  const own = findings.filter((one) => "reached" in one && one.reached.includes(id));
  // A guess that fails at once shows nothing.
  if (own.some((one) => one.type === "call" && one.before && (!one.edge || !one.after.threw))) return undefined;
  if (findings.some((one) => one.type === "unloadable" && one.path === functions[id]?.file.path))
    return "its file does not load by itself";
  const skipped = own.find((one) => one.type === "skipped");
  return skipped ? SKIP_REASONS[skipped.reason] : (problem ?? "no way to call it was found");
}

/** The tests that are new, or that failed at the start. What these do is what the change was asked to do. */
async function findAskingTests(
  { task }: GateContext,
  shared: SharedResults,
): Promise<{ name: string; file?: string }[]> {
  const passed = new Set(task.baseline?.tests.filter(({ status }) => status === "pass").map(({ id }) => id));
  return (await shared.compareTests()).left.tests.filter(({ id, status }) => status === "pass" && !passed.has(id));
}

async function readChange({ tree, changes }: Candidate, { store, task }: GateContext) {
  const change = {
    files: [] as SourceChange[],
    testLines: {} as Record<string, number[]>,
    addedTestText: "",
    removedTestText: "",
  };
  for (const { path } of changes.filter(
    ({ path, binary }) => !binary && isCodePath(path) && !/\.(d\.[cm]?ts|pyi)$/.test(path),
  )) {
    const bytes = await Promise.all([task.start, tree].map((side) => store.read(side, path)));
    const [old = "", now = ""] = bytes.map(decodeText);
    if (isTestPath(path)) {
      const lines: number[] = [];
      let line = 1;
      for (const { added, removed, value, count } of diffLines(old, now, { timeout: 1000 }) ?? []) {
        if (added) lines.push(...Array.from({ length: count }, (_, offset) => line + offset));
        if (added || removed) change[added ? "addedTestText" : "removedTestText"] += value;
        if (!removed) line += count;
      }
      if (bytes[1]) change.testLines[path] = lines;
    } else if (!changesOnlyComments(path, old, now)) {
      change.files.push({ path, before: bytes[0] && readSource(path, old), after: bytes[1] && readSource(path, now) });
    }
  }
  return change;
}
