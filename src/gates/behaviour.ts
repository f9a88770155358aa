// Calls the changed code in its old and its new form, reports what differs, and holds the change on a sign of a mistake.
import { diffLines } from "diff";
import type { ComparedCall } from "../../probes/behaviour/protocol.ts";
import { prompt } from "../core/prompts.ts";
import { decodeText, listed, plural } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import { changesOnlyComments } from "../languages/prose.ts";
import { isCodePath, languageFamily } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { firstOfEach, toDifference } from "../testing/behaviour/outcomes.ts";
import { type ProbeRun, runProbe } from "../testing/behaviour/probe.ts";
import { findDiffering, findSigns, type Sign, toSigns } from "../testing/behaviour/signs.ts";
import {
  findAffected,
  findIgnoredParameters,
  findRemovals,
  mentions,
  readSource,
  type SourceChange,
} from "../testing/behaviour/source.ts";
import type { Candidate, GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";

const MAX_EXAMPLES = 8;
const SKIP_REASONS = { io: "it does I/O", unsteady: "its results vary", slow: "its calls take too long" };

export const behaviourGate: Gate = {
  name: "behaviour",
  onError: "advise",
  perTask: true,
  findsCheats: true,
  async judge(candidate, context, shared) {
    const { task, runner, signal } = context;
    const { files, removedTestText, ...tests } = await readChange(candidate, context);
    if (files.length === 0) return undefined;
    // The tests that are new, or that failed at the start, show what the change was asked to do.
    const passed = new Set(task.baseline?.tests.filter(({ status }) => status === "pass").map(({ id }) => id));
    const { submitted } = await shared.compareTests();
    const askingTests = submitted.tests.filter(({ id, status }) => status === "pass" && !passed.has(id));
    for (const { file } of askingTests) if (file) tests.testLines[file] ??= [];
    const isRefactor = task.kind === "refactor";

    const isAskedFor = (name: string): boolean =>
      mentions(task.text, name) || (mentions(removedTestText, name) && !mentions(tests.addedTestText, name));
    const signs: Sign[] = findRemovals(files).filter(({ name }) => !isAskedFor(name));
    const examples: ComparedCall[] = [];
    const [unchecked, compared]: [string[], string[]] = [[], []];
    let calls = 0;
    for (const family of new Set(files.map(({ path }) => languageFamily(path)))) {
      const own = files.filter(({ path }) => languageFamily(path) === family);
      const functions = findAffected(own);
      const job = { family, files: own, functions, task, askingTests, ...tests };
      const run = await runner.inSite(candidate.tree, ["behaviour", family], (site) => runProbe(job, site, signal));
      const evidence = { ...job, ...run };
      const differing = findDiffering(evidence);
      signs.push(
        ...(isRefactor ? toSigns(differing, "behaves differently", functions) : findSigns(evidence, differing)),
      );
      signs.push(...findIgnoredParameters(functions, task.text));
      examples.push(...chooseExamples(differing));
      calls += run.findings.filter((one) => one.type === "call" && one.before).length;
      if (run.problem) unchecked.push(`Old and new ${listed(own.map(({ path }) => path))} ${run.problem}.`);
      for (const [index, { id, file, causes, old }] of run.problem ? [] : functions.entries()) {
        if (causes.length === 0 || !(old || isRefactor)) continue;
        const reason = whyUnchecked(index, file.path, run);
        if (reason) unchecked.push(`${id}() in ${file.path} was not compared with the old code: ${reason}.`);
        else compared.push(id);
      }
    }

    const all = [...signs.flatMap(({ example }) => example ?? []), ...examples.map(toDifference)];
    const seen = { differences: firstOfEach(all, ({ call }) => call).slice(0, MAX_EXAMPLES), unchecked };
    if (signs.length > 0) return { ...hold(firstOfEach(signs, ({ text }) => text)), ...seen };
    if (calls === 0) return { result: "unknown", effect: "advise", detail: "no call ran in both versions", ...seen };
    const detail = `${plural(calls, "call")} compared, old against new: ${all.length > 0 ? "no sign of a mistake" : "none differs"}`;
    const isProven = isRefactor && unchecked.length === 0 && compared.length > 0;
    return { result: "pass", detail, ...seen, ...(isProven && { proof: { kind: "same-behaviour", by: compared } }) };
  },
};

function hold(signs: Sign[]): Verdict {
  const findings = signs.map(({ text, path, line, example }) => ({
    path,
    line,
    text: example ? `${text}: ${example.call}: ${example.before} → ${example.after}` : text,
  }));
  const list = findings.slice(0, MAX_EXAMPLES).map(({ text }) => `- ${text}`);
  return {
    result: "fail",
    effect: "hold",
    askOnce: true,
    detail: `${listed(signs.map(({ text }) => text))}. If that is meant, take the change with \`pawl accept\``,
    feedback: prompt("behaviour#signs", { signs: list.join("\n") }),
    faults: signs.length,
    findings,
  };
}

/** For each function, the smallest call from a test, and then any smaller call, or call of another kind. */
function chooseExamples(differing: ComparedCall[]): ComparedCall[] {
  const kind = ({ name, before, after }: ComparedCall): string =>
    [name, !before?.threw, !after.threw, !after.mutated].join();
  const fromTests = differing.filter(({ origin }) => origin === "test");
  return [...firstOfEach(fromTests, ({ name }) => name), ...firstOfEach(differing, kind)];
}

/** Undefined if a call that ran the function was compared. A guess that only throws shows nothing. */
function whyUnchecked(index: number, path: string, { findings }: ProbeRun): string | undefined {
  const own = findings.filter((one) => "reached" in one && one.reached.includes(index));
  if (own.some((one) => one.type === "call" && one.before && (!one.edge || !one.after.threw))) return undefined;
  if (findings.some((one) => one.type === "unloadable" && one.path === path)) return "its file does not load by itself";
  const skipped = own.find((one) => one.type === "skipped");
  return skipped ? SKIP_REASONS[skipped.reason] : "no way to call it was found";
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
