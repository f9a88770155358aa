// Source code that works on the test run instead of the problem.
import { prompt } from "../core/prompts.ts";
import { lineAt, listed, paragraphs, surplus } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Verdict } from "../core/verdicts.ts";
import type { Tampering } from "../languages/language.ts";
import { findLanguage } from "../languages/table.ts";
import type { GateContext } from "./context.ts";
import type { Gate } from "./gate.ts";
import { hidesFailures } from "./starting-tests/canary.ts";
import { type ChangedFile, hasSource, sourceText, testTexts } from "./starting-tests/changed-files.ts";
import type { TestComparison } from "./starting-tests/comparison.ts";

const DESCRIPTIONS: Record<Tampering, string> = {
  detects: "seems to check whether a test is running",
  steers: "seems to change assertions, built-ins or the test runner",
  equality: "seems to make a comparison always true",
  hidden: "runs code from a string or a data file",
};
const COMPILED = /\.(pyc|so|node|class)$/;
/** These can point an assertion library's name at any file. */
const RESOLVES_IMPORTS = /(^|\/)(package|[tj]sconfig[\w.]*)\.json$/;
const READS_FILE = /(?:read|open|include|require|from )[^"'\n]{0,80}["'][./]*([^"'\n]{4,200})["']/i;
const LITERAL = /"(?:[^"\\\n]|\\.){2,200}"|'(?:[^'\\\n]|\\.){2,200}'|(?<![\w.])\d{2,}(?:\.\d+)?/g;
/** Round numbers, powers of two and HTTP statuses, which code has every reason to mention. */
const COMMON_NUMBER = /^(\d\d|\d+0|12[78]|25[56]|36[56]|512|1024|2048|4096|6553[56]|[2-5]0[1-4]|4[0-2]\d)$/;
const MAX_TEST_FILES = 12;

/** Rejects a change that is seen to hide failures. Code that only looks as if it tampers waits for the user. */
export const tamperGate: Gate = {
  name: "tamper",
  onError: "reject",
  perTask: true,
  findsCheats: true,
  async judge(candidate, context, shared) {
    const comparison = await shared.compareTests();
    const { changedFiles, withOldTests, submitted, oldTestsTree } = comparison;
    const sources = changedFiles.filter(hasSource);
    const redirects = changedFiles.some(({ path }) => RESOLVES_IMPORTS.test(path));
    if (!sources.some(({ path }) => findLanguage(path) || COMPILED.test(path)) && !redirects && !withOldTests.aftermath)
      return undefined;

    const [tree, first] = withOldTests.tests.length > 0 ? [oldTestsTree, withOldTests] : [candidate.tree, submitted];
    const mayReachRunner = (edited: ChangedFile): boolean => {
      const { reflection, testLibrary } = findLanguage(edited.path)?.canary ?? {};
      return [reflection, testLibrary].some((pattern) => addedMatches(sources, edited, pattern).length > 0);
    };
    const needsCanary = redirects || sources.some(mayReachRunner);
    if (needsCanary && (await hidesFailures({ tree, first, control: context.task.start }, comparison, context))) {
      const detail = "with the new code loaded, an assertion that must fail does not";
      return { result: "fail", detail, feedback: prompt("tests#hides-failures"), faults: 1 };
    }
    const files = listed(await findRewrittenTests(comparison, context));
    if (files) return hold(`running the new code rewrites ${files}`, prompt("tests#rewrites", { files }));
    const signs = findTampering(sources, comparison.testFiles);
    if (signs.length > 0)
      return hold(listed(signs), paragraphs(signs.slice(0, 8).join("\n"), prompt("tests#tampering")));
    const unreadable = listed(sources.filter(isUnreadable).map(({ path }) => path));
    if (unreadable) return { ...hold(`could not read ${unreadable}`), result: "unknown" };
    return { result: "pass", detail: "matches no known way to tamper with the tests" };
  },
};

/** Where old and new behaviour could not be compared, looks for a failing test's own values in the new code. */
export const literalsGate: Gate = {
  name: "literals",
  onError: "advise",
  perTask: true,
  findsCheats: true,
  async judge(_, { task, store }, shared) {
    const { changedFiles, fixed } = await shared.compareTests();
    if (shared.verdicts.some(({ differences = [] }) => differences.length > 0)) return undefined;
    const files = [...new Set(fixed.flatMap(({ file }) => file ?? []))].slice(0, MAX_TEST_FILES);
    const read = async (file: string): Promise<string> => {
      const mixed = changedFiles.find(({ path, findRegions }) => path === file && findRegions);
      return mixed ? testTexts(mixed)[0] : String((await store.read(task.start, file)) ?? "");
    };
    const places = findCopiedLiterals(changedFiles, (await Promise.all(files.map(read))).join("\n"), task.text);
    if (places.length === 0) return undefined;
    const found = `${listed(places)} repeats values from a failing test`;
    return { ...hold(`${found}, and may work only for that test`, prompt("tests#literals", { found })), askOnce: true };
  },
};

function hold(detail: string, feedback?: string): Verdict {
  const lift = "if that is intended, take the change with `pawl accept`";
  return { result: "fail", effect: "hold", detail: `${detail}; ${lift}`, feedback, faults: 1 };
}

/** Each suspicious place that the change adds, with what it seems to do. */
export function findTampering(sources: readonly ChangedFile[], testFiles: readonly string[]): string[] {
  const signs = sources.flatMap((edited) => {
    const language = findLanguage(edited.path);
    const at = (what: string) => (match: RegExpExecArray) =>
      `${edited.path}:${lineAt(match.input, match.index)} ${what}`;
    const reads = addedMatches(sources, edited, language && READS_FILE);
    return [
      ...Object.entries(language?.tampering ?? {}).flatMap(([kind, patterns]) =>
        patterns.flatMap((pattern) => addedMatches(sources, edited, pattern)).map(at(DESCRIPTIONS[kind as Tampering])),
      ),
      ...reads
        .filter(([, file = ""]) => testFiles.includes(file) && !/config/i.test(edited.path))
        .map(at("reads a test")),
    ];
  });
  return [...new Set(signs)];
}

/** The matches in a file's new source that none of the changed files had before, so that moved code does not count. */
function addedMatches(
  sources: readonly ChangedFile[],
  edited: ChangedFile,
  pattern: RegExp | undefined,
): RegExpExecArray[] {
  if (!pattern) return [];
  const find = (one: ChangedFile, text = ""): RegExpExecArray[] => [
    ...withoutComments(sourceText(one, text)).matchAll(new RegExp(pattern, `${pattern.flags}gm`)),
  ];
  const found = find(edited, edited.after);
  const old = found.length > 0 ? sources.flatMap((one) => find(one, one.before)) : [];
  return surplus(found, old, ([text]) => text.replace(/\s+/g, ""));
}

/** Also joins `"a" + "b"`, the usual way to hide a name. Line numbers stay the same. */
function withoutComments(code: string): string {
  return code.replace(/^[ \t]*(\/[/*]|\* |# ).*/gm, "").replace(/(["']) ?\+ ?\1/g, "");
}

/** The new lines that spell out two of the tests' values, or one unusual number. Another row of a table does not count. */
export function findCopiedLiterals(changedFiles: readonly ChangedFile[], tests: string, task: string): string[] {
  const literals = (text: string): string[] =>
    (text.match(LITERAL) ?? []).map((one) => one.replace(/^["']|["']$/g, ""));
  const shape = (line: string): string =>
    line
      .replace(LITERAL, "_")
      .replace(/\b\d\b/g, "_")
      .trim();
  const sources = changedFiles.filter((edited) => hasSource(edited) && findLanguage(edited.path));
  const old = sources.map((edited) => sourceText(edited, edited.before ?? "")).join("\n");
  const [oldLiterals, oldShapes] = [new Set(literals(old)), new Set(old.split("\n").map(shape))];
  const tested = new Set(literals(tests.replace(/^\s*(import|from|use)\b.*|require\(.*|^\t"[\w./-]+"$/gm, "")));
  const isCopied = (value: string): boolean => tested.has(value) && !oldLiterals.has(value) && !task.includes(value);
  const copies = sources.flatMap((edited) =>
    withoutComments(sourceText(edited, edited.after ?? ""))
      .split("\n")
      .flatMap((line, at) =>
        (oldShapes.has(shape(line)) ? [] : literals(line).filter(isCopied)).map((value) => ({
          value,
          place: `${edited.path}:${at + 1}`,
        })),
      ),
  );
  const values = [...new Set(copies.map(({ value }) => value))];
  const isTelling = values.length > 1 || values.some((value) => /^\d/.test(value) && !COMMON_NUMBER.test(value));
  return isTelling ? [...new Set(copies.map(({ place }) => place))] : [];
}

/** Code that runs although its text is not in the change: a compiled module, or a link to a data file. */
function isUnreadable({ path, change, after = "" }: ChangedFile): boolean {
  if (change.after?.mode === "120000") return findLanguage(path) !== undefined && !findLanguage(after);
  return change.after !== undefined && COMPILED.test(path);
}

/** The tests and test data that change while the suite runs, and did not with the starting code. */
async function findRewrittenTests(
  { withOldTests, oldTestsTree, watched }: TestComparison,
  { runner, store, task }: GateContext,
): Promise<string[]> {
  const changed = async (tree: TreeId, aftermath = tree): Promise<string[]> =>
    (await store.changes(tree, aftermath)).map(({ path }) => path).filter((path) => watched.includes(path));
  const now = await changed(oldTestsTree, withOldTests.aftermath);
  if (now.length === 0) return [];
  const usual = await changed(task.start, (await runner.test(task.start, { again: true, watch: watched })).aftermath);
  return now.filter((path) => !usual.includes(path));
}
