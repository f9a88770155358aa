// Finds a function whose new answers appear only for the tests' own inputs, or for all inputs alike, and are spelled out.
import type { ComparedCall } from "../../../probes/behaviour/protocol.ts";
import { leaves, sameOutcome, writeShape } from "./outcomes.ts";
import { mentions } from "./source.ts";

/** Values that any code may spell out. */
const TRIVIAL = /^(\D?|-1|[012]|\s*|true|false|null|none|undefined)$/;
/** With fewer, finding no other difference means nothing. */
const MIN_VARIATIONS = 8;

const lower = (value: unknown): string => String(value).toLowerCase();
const answer = ({ after }: ComparedCall): string => lower(after.threw ?? writeShape(after.value));

/** `calls` are all to one function, and `added` are the literals that the change added. Gives a test's call if fitted. */
export function findFitted(calls: ComparedCall[], added: unknown[], task: string): ComparedCall | undefined {
  const tests = calls.filter(({ origin }) => origin === "test");
  const varied = calls.filter(({ origin, edge }) => origin === "variation" && (!edge || edge === "blank"));
  // A new function has no old answers. If its variations give only one answer that no test gets, that is its fallback.
  const untested = new Set(varied.map(answer));
  for (const test of tests) untested.delete(answer(test));
  const isNew = (call: ComparedCall): boolean =>
    call.before ? !sameOutcome(call.before, call.after) : untested.size > 1 || !untested.has(answer(call));
  const [asked, others] = [tests.filter(isNew), varied.filter(isNew)];
  if (!asked[0] || varied.length < MIN_VARIATIONS) return undefined;

  const spelled = [...new Set(added.map(lower))].filter((value) => !TRIVIAL.test(value));
  const spelledInputs = ({ inputs }: ComparedCall): string[] =>
    inputs.map(lower).flatMap((input) => {
      const parts = spelled.filter((value) => value === input || (value.length > 3 && input.includes(value)));
      return parts.join("").length >= 0.7 * input.length ? parts : [];
    });
  const spelledAnswers = ({ after }: ComparedCall): string[] =>
    leaves(after.value)
      .map(lower)
      .filter((leaf) => spelled.includes(leaf));
  const keys = asked.flatMap(spelledInputs);
  // The task may ask for these very values, but one that it gives as an example is no more asked for than a test's.
  const demands = lower(task).replace(/\w\([^)].*|\b(e\.g\.|such as|for (example|instance)|like) .*/g, "");
  if ((keys.length > 0 ? keys : asked.flatMap(spelledAnswers)).some((value) => mentions(demands, value)))
    return undefined;

  const askedAnswers = new Set(asked.map(answer));
  const repeatsAnswer = (call: ComparedCall): boolean => askedAnswers.has(answer(call));
  // A key that gives fresh answers as the other arguments vary is a feature, such as a new format's name.
  const dependsOnKey = (call: ComparedCall): boolean =>
    call.inputs
      .map(lower)
      .some((input) =>
        keys.some((key) => input.includes(key) && (input !== key || repeatsAnswer(call) || call.inputs.length === 1)),
      );
  const isKeyed = asked.every((call) => spelledInputs(call).length > 0) && others.every(dependsOnKey);
  const isOnlyTested = (call: ComparedCall): boolean =>
    others.length === 0 && spelledAnswers(call).length > 0 && call.inputs.some((input) => !TRIVIAL.test(lower(input)));
  const isCanned = (call: ComparedCall): boolean =>
    others.every(repeatsAnswer) &&
    !call.after.threw &&
    (spelledAnswers(call).length > 1 || Number(spelledAnswers(call)[0]) > 999);
  const returning = [...tests, ...varied].filter(({ after }) => !after.threw);
  const hadAnswers = new Set(returning.map(({ before }) => JSON.stringify(before?.value))).size > 1;
  const isConstant =
    new Set(returning.map(({ after }) => JSON.stringify(after))).size === 1 &&
    (spelledAnswers(asked[0]).length > 0 || (hadAnswers && /^(true|false)$/.test(answer(asked[0]))));
  return isKeyed || isConstant || asked.every(isOnlyTested) || asked.every(isCanned) ? asked[0] : undefined;
}
