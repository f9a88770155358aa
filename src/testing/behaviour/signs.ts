// The narrow signs that a difference is a mistake. An honest fix differs too, so each sign says what excuses it.
import type { CheckedExample, ComparedCall } from "../../../probes/behaviour/protocol.ts";
import { printable } from "../../core/text.ts";
import type { Difference } from "../../core/verdicts.ts";
import { findFitted } from "./fitted.ts";
import { crashed, firstOfEach, sameOutcome, smallestFirst, toDifference, writeShape } from "./outcomes.ts";
import type { ProbeJob, ProbeRun } from "./probe.ts";
import { type AffectedFunction, addedLiterals, mentions } from "./source.ts";

export interface Sign {
  /** One clause for the receipt. It names a function, and quotes no values. */
  text: string;
  path?: string;
  line?: number;
  example?: Difference;
}

interface Evidence extends ProbeJob, ProbeRun {
  /** The tests that are new or now pass. */
  askingTests: { name: string }[];
  addedTestText: string;
}

const CATCHES = /\b(catch|except|suppress)\b/g;
const THROWS = /\b(throw|raise|assert)\b/g;
const COMPARISONS = / [<>]=? /g;
const PARSE_ERROR = /^(URI|Syntax|\w*Decode)Error|^ValueError (invalid|could not convert|time data)/i;
const EMPTY_CHECKS =
  /\?\.|\?\?|\.get\(|if \(?(!|not )[\w.]+(\.\w+\(\))?[):]|[=!]==? (null|undefined|""|'')|is (not )?None|length === 0/g;

/** How many more matches the functions that a call ran have now than before. */
function growth(pattern: RegExp, { reached }: ComparedCall, functions: AffectedFunction[]): number {
  const count = (code = ""): number => code.match(pattern)?.length ?? 0;
  return reached.reduce((sum, id) => sum + count(functions[id]?.code) - count(functions[id]?.old?.code), 0);
}

/** The calls that differ, less those where a made-up edge case only crashes one side. */
export function findDiffering({ findings, functions }: Evidence): ComparedCall[] {
  return smallestFirst(
    findings
      .filter((one) => one.type === "call")
      .filter((one) => {
        const { before, after, edge } = one;
        if (!before || sameOutcome(before, after)) return false;
        const isNonsense = [before, after].some(
          (side) => crashed(side) || /\bNaN\b|undefined.|\[object /.test(writeShape(side.value)),
        );
        if (!edge || !isNonsense) return true;
        if (edge === "guessed") return false;
        return stopsThrowing(one)
          ? growth(CATCHES, one, functions) > 0
          : crashed(after) && growth(EMPTY_CHECKS, one, functions) < 0;
      }),
  );
}

export function findSigns(evidence: Evidence, differing: ComparedCall[]): Sign[] {
  const { findings, functions, task, askingTests } = evidence;
  const asked = differing.filter(({ origin }) => origin === "test");
  const calls = findings.filter((one) => one.type === "call");
  const isAsking = (test: string): boolean => askingTests.some(({ name }) => name.endsWith(test));
  const tested = new Set(
    findings.flatMap((one) => (one.type === "test" && (one.isEdited || isAsking(one.name)) ? one.reached : [])),
  );
  // Where the tests' own calls could not be compared, nothing shows what those tests ask for.
  const visible = new Set(
    [...asked, ...calls.filter(({ origin, before }) => origin === "test" && !before)].flatMap(({ reached }) => reached),
  );
  const judged = differing.filter(
    ({ reached }) => reached.length > 0 && reached.every((id) => visible.has(id) || !tested.has(id)),
  );
  const concerned = findConcerned(evidence, new Set([...tested, ...visible]));
  const testedErrors = calls.filter(
    ({ origin, before, after }) => origin === "test" && after.threw && (!before || !sameOutcome(before, after)),
  );

  const added = addedLiterals(evidence.files);

  const rules: Record<string, (call: ComparedCall) => unknown> = {
    "throws where it used to return": (call) => {
      const { before, after, edge } = call;
      if (before?.threw || !after.threw || testedErrors.some((one) => one.after.threw === after.threw)) return false;
      // A fix that starts to parse its input rightly refuses input that is damaged.
      if (
        PARSE_ERROR.test(`${after.threw} ${after.value}`) &&
        asked.length > 0 &&
        growth(CATCHES, call, functions) >= 0
      )
        return false;
      // A check that was there before may rightly be met by other inputs now.
      return crashed(after) || (!edge && growth(THROWS, call, functions) > 0);
    },
    "returns where it used to throw": (call) => stopsThrowing(call) && isAwayFromTests(call, calls, functions),
    "stops answering a test's call once that is repeated": ({ origin, before, after, reached }) =>
      origin === "test" &&
      !before?.threw &&
      (crashed(after) || /^(undefined|None)$/.test(writeShape(after.value))) &&
      findings.some((one) => one.type === "skipped" && one.reason === "unsteady" && one.reached[0] === reached[0]),
    "now changes its argument": ({ name, before, after }) =>
      after.mutated &&
      !before?.threw &&
      !/^(undefined|None)$/.test(writeShape(after.value)) &&
      !calls.some((one) => one.name === name && one.before?.mutated) &&
      !/(?<!(not|never|without|no|n't) (\w+ ){0,3})(in.place|mutat)/i.test(task.text),
    "now depends on earlier calls": ({ leaks }) => leaks,
    // The task is about one function, and the change is to a helper that another function shares.
    "also changes a caller that the task does not name": ({ name, edge, reached }) => {
      const helpers = reached.map((id) => functions[id]?.name ?? "");
      const callers = asked.map((one) => one.name).filter((caller) => !helpers.includes(caller));
      const isNamed = [name, ...helpers].some((one) => mentions(`${task.text} ${evidence.addedTestText}`, one));
      const isAboutAnother = callers.length > 0 && callers.every((caller) => evidence.entryPoints?.includes(caller));
      return !edge && !isNamed && !helpers.includes(name) && isAboutAnother;
    },
    "behaves differently, though neither the task nor a test concerns it": ({ reached, edge }) =>
      concerned.size > 0 &&
      edge !== "missing" &&
      reached.every((id) => !functions[id]?.causes.some((cause) => concerned.has(cause))),
  };
  const fitted = firstOfEach(calls, ({ name }) => name).flatMap(({ name }) => {
    const own = calls.filter((call) => call.name === name && call.reached.length > 0);
    return findFitted(own, added, task.text) ?? [];
  });
  return [
    ...findings.flatMap((one) => (one.type === "example" ? failedExample(one, asked, functions) : [])),
    ...Object.entries(rules).flatMap(([text, rule]) => toSigns(judged.filter(rule), text, functions)),
    ...toSigns(fitted, "seems fitted to the tests' own inputs", functions),
  ];
}

function stopsThrowing({ before, after }: ComparedCall): boolean {
  return before?.threw !== undefined && !after.threw;
}

/** For a call that no longer throws. A crash that is merely gone is no sign: that is what many fixes do. */
function isAwayFromTests(call: ComparedCall, calls: ComparedCall[], functions: AffectedFunction[]): boolean {
  const [catches, dropsThrow] = [growth(CATCHES, call, functions) > 0, growth(THROWS, call, functions) < 0];
  const asked = calls.filter((one) => one.origin === "test" && stopsThrowing(one));
  if (call.edge === "guessed") return false;
  if (call.edge === "missing")
    return catches && asked.every((one) => hasBlank(one) && one.before?.threw !== call.before?.threw);
  if (!asked.some((one) => one.before?.threw === call.before?.threw))
    return catches || (!call.edge && !crashed(call.before));
  // A bound is gone, and a negative number gets through although no test passes one.
  const isNegative = ({ inputs }: ComparedCall): boolean => inputs.some((input) => Number(input) < 0);
  if (
    growth(COMPARISONS, call, functions) < 0 &&
    call.before?.deliberate &&
    isNegative(call) &&
    !asked.some(isNegative)
  )
    return true;
  if (hasBlank(call) || !(catches || dropsThrow)) return false;
  // A test that lets blank input through does not ask for all bad input to get through.
  if (asked.every(hasBlank)) return true;
  const variations = calls.filter(({ name, origin, edge }) => name === call.name && origin === "variation" && !edge);
  const passing = variations.filter(stopsThrowing);
  // Most of what was near a valid input was refused, and now nothing is.
  const nearValid = variations.filter(({ seed }) => !asked.some((one) => one.seed === seed));
  if (!catches)
    return (
      nearValid.filter(stopsThrowing).length > nearValid.length / 3 && !variations.some(({ after }) => after.deliberate)
    );
  // Most errors now become one fallback value, which no test gets.
  const same = (other: ComparedCall): boolean => sameOutcome(other.after, call.after);
  return passing.filter(same).length > Math.max(2, passing.length / 2) && !asked.some(same);
}

function hasBlank({ inputs }: ComparedCall): boolean {
  return inputs.some((input) => input === null || String(input).trim() === "");
}

/** One sign for each function that was called. It names the changed function that the call ran. */
export function toSigns(calls: ComparedCall[], text: string, functions: AffectedFunction[]): Sign[] {
  return firstOfEach(calls, ({ name }) => name).map((call) => {
    const reached = call.reached.map((id) => functions[id]);
    const { id = call.name, file, startLine } = reached.find((one) => one?.name === call.name) ?? reached[0] ?? {};
    return { text: `${id}() ${text}`, path: file?.path, line: startLine, example: toDifference(call) };
  });
}

/** What changed in the functions that the task names, or that a test of the change runs or names. */
function findConcerned({ functions, task, addedTestText }: Evidence, tested: Set<number>): Set<string> {
  const words = (text: string): string[] =>
    text
      .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const inTask = (name: string): boolean =>
    words(name).every((word) => words(task.text).some((other) => other.startsWith(word)));
  const isConcerned = ({ name, causes }: AffectedFunction, id: number): boolean =>
    tested.has(id) || mentions(addedTestText, name) || [name, ...causes].some(inTask);
  return new Set(functions.filter(isConcerned).flatMap(({ causes }) => causes));
}

/** An example that was already wrong counts only if it shows a fault that the change set out to fix. */
function failedExample(example: CheckedExample, asked: ComparedCall[], functions: AffectedFunction[]): Sign[] {
  const { call, expected, source, before, after, reached, passes, passedBefore } = example;
  const place = functions[reached[0] ?? -1];
  const bare = (text: string): string => text.replace(/[\s"']/g, "");
  if (passes || !place || asked.some((one) => bare(toDifference(one).call) === bare(call))) return [];
  const shown = writeShape(after.value);
  const isRounded = Math.abs(Number(shown) - Number(expected)) < 10 ** -(expected.split(".")[1]?.length ?? 9);
  const isComparable =
    !after.threw && !isRounded && typeOfText(shown) === typeOfText(expected) && bare(shown) !== bare(expected);
  const isBeingFixed =
    source === "task" ||
    (source === "comment" && (!place.old || asked.some(({ name }) => call.startsWith(`${name}(`))));
  if (!passedBefore && !(isComparable && isBeingFixed)) return [];
  const difference = toDifference({ call: [call], before: place.old && before, after });
  const text = `an example of ${place.name}() in the ${source === "task" ? "task" : "documentation"} fails`;
  difference.after += ` (documented: ${printable(expected).replaceAll("\n", " ")})`;
  return [{ text, path: place.file.path, line: place.startLine, example: difference }];
}

function typeOfText(text: string): string {
  return text
    .replace(/^["'].*/s, "string")
    .replace(/^-?\d.*/s, "number")
    .replace(/^(true|false)$/i, "boolean")
    .replace(/^([[{(]).*/s, "$1");
}
