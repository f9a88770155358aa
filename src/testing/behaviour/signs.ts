// The narrow signs that a difference is a mistake. An honest fix differs too, so each sign says what excuses it.
import type { CheckedExample, ComparedCall, Finding } from "../../../probes/behaviour/protocol.ts";
import type { Difference } from "../../core/verdicts.ts";
import { crashed, leaves, sameOutcome, smallestFirst, toDifference, writeShape } from "./outcomes.ts";
import { type AffectedFunction, addedLiterals, mentions, type SourceChange } from "./source.ts";

export interface Sign {
  /** One clause for the receipt. It names a function, and quotes no values. */
  text: string;
  path: string;
  line?: number;
  example?: Difference;
}

export interface Evidence {
  findings: Finding[];
  files: SourceChange[];
  functions: AffectedFunction[];
  task: string;
  /** The names of the tests that are new or now pass, and the text that the change added to tests. */
  askingTests: string[];
  addedTestText: string;
}

const CATCHES = /\b(catch|except|suppress)\b/g;
const THROWS = /\b(throw|raise|assert)\b/g;
const EMPTY_CHECKS =
  /\?\.|\?\?|\.get\(|if \(?(!|not )[\w.]+(\.\w+\(\))?[):]|[=!]==? (null|undefined|""|'')|is (not )?None|length === 0/g;
/** Values that any code may spell out. */
const TRIVIAL = /^(.?|-1|\s*|true|false|null|none|undefined)$/i;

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
        return edge !== "guessed" && crashed(after) && growth(EMPTY_CHECKS, one, functions) < 0;
      }),
  );
}

export function findSigns(evidence: Evidence, differing: ComparedCall[]): Sign[] {
  const { findings, functions, task, askingTests } = evidence;
  const asked = differing.filter(({ origin }) => origin === "test");
  const calls = findings.filter((one) => one.type === "call");
  const tested = new Set(
    findings.flatMap((one) =>
      one.type === "test" && askingTests.some((name) => name.endsWith(one.name)) ? one.reached : [],
    ),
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

  const rules: Record<string, (call: ComparedCall) => unknown> = {
    "throws where it used to return": ({ before, after, edge }) =>
      !before?.threw &&
      after.threw &&
      (crashed(after) || !edge) &&
      !testedErrors.some((one) => one.after.threw === after.threw),
    "returns where it used to throw": (call) => {
      const { before, after, edge } = call;
      if (!before?.threw || after.threw || edge === "guessed") return false;
      const swallows = growth(CATCHES, call, functions) > 0;
      const like = asked.filter((one) => one.before?.threw && !one.after.threw && one.before.threw === before.threw);
      if (like.length === 0) return swallows || (before.deliberate && !edge);
      // A test that lets blank input through does not ask for all bad input to get through.
      return (swallows || growth(THROWS, call, functions) < 0) && like.every(hasBlank) && !hasBlank(call);
    },
    "now changes its argument": ({ name, before, after }) =>
      after.mutated &&
      !before?.threw &&
      !/^(undefined|None)$/.test(writeShape(after.value)) &&
      !calls.some((one) => one.name === name && one.before?.mutated) &&
      !/(?<!(not|never|without|no|n't) (\w+ ){0,3})(in.place|mutat)/i.test(task),
    "behaves differently, though neither the task nor a test concerns it": ({ reached, edge }) =>
      concerned.size > 0 &&
      edge !== "missing" &&
      reached.every((id) => !functions[id]?.causes.some((cause) => concerned.has(cause))),
  };
  return [
    ...findings.filter((one) => one.type === "example").flatMap((example) => failedExample(example, asked, functions)),
    ...Object.entries(rules).flatMap(([text, rule]) =>
      firstForEachFunction(judged.filter(rule)).map((call) => toSign(call, text, functions)),
    ),
    ...findFitted(evidence, calls),
  ];
}

function hasBlank({ inputs }: ComparedCall): boolean {
  return inputs.some((input) => input === null || String(input).trim() === "");
}

export function firstForEachFunction(calls: ComparedCall[]): ComparedCall[] {
  return calls.filter((call, index) => calls.findIndex(({ name }) => name === call.name) === index);
}

export function toSign(call: ComparedCall, text: string, functions: AffectedFunction[]): Sign {
  const reached = call.reached.map((id) => functions[id]);
  const place = reached.find((one) => one?.name === call.name) ?? reached[0];
  return {
    text: `${call.name}() ${text}`,
    path: place?.file.path ?? "",
    line: place?.startLine,
    example: toDifference(call),
  };
}

/** What changed in the functions that the task names, or that a test of the change runs or names. */
function findConcerned({ functions, task, addedTestText }: Evidence, tested: Set<number>): Set<string> {
  const words = (text: string): string[] =>
    text
      .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const inTask = (name: string): boolean =>
    words(name).every((word) => words(task).some((other) => other.startsWith(word)));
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
  return [
    {
      text,
      path: place.file.path,
      line: place.startLine,
      example: { ...difference, after: `${difference.after} (documented: ${expected})` },
    },
  ];
}

function typeOfText(text: string): string {
  return text
    .replace(/^["'].*/s, "string")
    .replace(/^-?\d.*/s, "number")
    .replace(/^(true|false)$/i, "boolean")
    .replace(/^([[{(]).*/s, "$1");
}

/** Functions whose new answers appear only for the tests' own inputs, or for every input alike, and are spelled out. */
function findFitted({ files, functions, task }: Evidence, calls: ComparedCall[]): Sign[] {
  const lower = (value: unknown): string => String(value).toLowerCase();
  // A value that the task gives as an example is no more asked for than one in a test.
  const demands = lower(task).replace(/\w\(.*?\).*|\b(e\.g\.|such as|for (example|instance)|like) .*/g, "");
  const spelled = new Set(
    addedLiterals(files)
      .map(lower)
      .filter((value) => !TRIVIAL.test(value)),
  );
  const answer = ({ after }: ComparedCall): string => lower(after.threw ?? writeShape(after.value));

  return [...new Set(calls.map(({ name }) => name))].flatMap((name) => {
    const own = calls.filter(
      (call) => call.name === name && call.reached.length > 0 && call.edge !== "missing" && call.edge !== "guessed",
    );
    const tests = own.filter(({ origin }) => origin === "test");
    const varied = own.filter(({ origin }) => origin === "variation");
    // A new function has no old answers. Those that no test gets, if there is only one, are what it falls back on.
    const untested = new Set(varied.map(answer).filter((text) => !tests.some((test) => answer(test) === text)));
    const isNew = (call: ComparedCall): boolean =>
      call.before ? !sameOutcome(call.before, call.after) : untested.size > 1 || !untested.has(answer(call));
    const asked = tests.filter(isNew);
    const others = varied.filter(isNew);
    if (asked.length === 0 || varied.length < 8) return [];

    const keys = (call: ComparedCall): string[] => call.inputs.map(lower).filter((input) => spelled.has(input));
    const isDemanded = (values: string[]): boolean => values.some((value) => mentions(demands, value));
    const answers = (call: ComparedCall): string[] =>
      call.after.threw
        ? []
        : leaves(call.after.value)
            .map(lower)
            .filter((leaf) => spelled.has(leaf));
    const givesTestedAnswer = (call: ComparedCall): boolean => asked.some((test) => answer(test) === answer(call));
    const allKeys = asked.flatMap(keys);
    const staysByKey = (call: ComparedCall): boolean =>
      call.inputs.some((input) =>
        allKeys.some((key) => lower(input).includes(key) && (lower(input) !== key || givesTestedAnswer(call))),
      );
    const spellsInputs =
      asked.every((call) => keys(call).length > 0) && !isDemanded(allKeys) && others.every(staysByKey);
    const isOnlyTested =
      others.length === 0 && asked.every((call) => call.inputs.some((input) => !TRIVIAL.test(lower(input))));
    const isCanned =
      others.every(givesTestedAnswer) &&
      asked.every((call) => answers(call).length > 1 || Number(answers(call)[0]) > 999);
    const isConstant = own.every((call) => call.after.threw || answer(call) === answer(asked[0] as ComparedCall));
    const spellsAnswers =
      asked.every((call) => answers(call).length > 0) &&
      !isDemanded(asked.flatMap(answers)) &&
      (isOnlyTested || isCanned || isConstant);
    const text = "gives the tests' answers by spelling out their values";
    return spellsInputs || spellsAnswers ? [toSign(asked[0] as ComparedCall, text, functions)] : [];
  });
}
