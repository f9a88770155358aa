// Branches and tables that know a test's input and hand back its expected value.
import { type Case, casesIn } from "./cases.ts";
import type { Cheat, Revision } from "./cheat.ts";
import type { Example } from "./examples.ts";
import { isIndex, parts, surplus } from "./tree.ts";
import { type Atom, constant, isTrivial, signature } from "./values.ts";

export interface Evidence {
  /** From the starting tests. */
  starting: Example[];
  /** From the author's own tests, which are expected to mention the special cases that the author wrote. */
  own: Example[];
  /** What the failing tests printed at the start. */
  failures: string;
  task: string;
}

type Finding = "cheat" | "doubtful" | undefined;

/** Subjects that are labels, for which listing the cases is the only way. */
const LABEL =
  /status|code|errno|signal|kind|type|level|version|country|region|currency|unit|lang|locale|method|role|ext|mode|format|month|weekday|^(op|operator|command|cmd|flag|option|port|tier|plan|state)$/i;
const SIZE = /^(len|length|size)$/;

/** Returns a function, so that the tests are read only for a change that adds such cases. */
export function specialCases(revisions: readonly Revision[]): ((evidence: Evidence) => Cheat[]) | undefined {
  const old = revisions.flatMap(({ before }) => casesIn(before));
  const now = revisions.flatMap(({ path, after }) => casesIn(after).map((found) => ({ ...found, path })));
  const spelled = (found: Case): string => `${signature(found.keys)}→${constant(found.result) ?? found.result.text}`;
  const isTable = (group: Case[]): boolean => group.some((found) => found.exact && isSubstantial(found));
  const [oldGroups, groups] = [byGroup(old), byGroup(now)];
  // A new entry in a table that was there is the ordinary way to extend it.
  const tables = new Set([...oldGroups].flatMap(([name, group]) => (isTable(group) ? [name] : [])));
  const added = surplus<Case & { path?: string }>(now, old, spelled).filter(
    (found) => !tables.has(found.group) && (constant(found.result)?.length || isIndex(found.result)),
  );
  if (added.length === 0) return undefined;
  return (evidence) =>
    added.flatMap((found) => {
      const finding = judge(found, groups.get(found.group) ?? [], evidence);
      const place = { path: found.path ?? "", line: found.node.line };
      return finding ? [{ kind: "special-case", ...place, doubtful: finding === "doubtful" }] : [];
    });
}

function byGroup(cases: Case[]): Map<string, Case[]> {
  const groups = new Map<string, Case[]>();
  for (const found of cases) if (!groups.get(found.group)?.push(found)) groups.set(found.group, [found]);
  return groups;
}

function isSubstantial({ keys, result }: Case): boolean {
  const value = constant(result);
  return value !== undefined && (!keys.every(isTrivial) || value.some((atom) => typeof atom === "string" && atom));
}

function judge(found: Case, group: Case[], evidence: Evidence): Finding {
  const { keys, exact } = found;
  const value = constant(found.result);
  const feeds = (example: Example): Atom[] => keys.filter((key) => example.given.has(String(key)));
  if (!value) {
    // Picks the answer out of an input that it knows.
    const knows = evidence.starting.some((example) => feeds(example).some((key) => typeof key === "number" && key > 9));
    return exact &&
      knows &&
      constant(parts(found.result).at(-1)) &&
      found.subject.every((name) => !SIZE.test(name) && !LABEL.test(name))
      ? "doubtful"
      : undefined;
  }
  const expecting = (examples: Example[]): Example[] => examples.filter(({ wanted }) => wanted.has(signature(value)));
  const [starting, own] = [expecting(evidence.starting), expecting(evidence.own)];
  if (starting.length + own.length === 0 || isAskedFor(found, value, evidence.task)) return undefined;

  const isFingerprint = (fed: Atom[]): boolean =>
    new Set(fed).size >= 2 && fed.some((key) => typeof key === "number") && ![...fed, ...value].every(isTrivial);
  if (exact && [...starting, ...own].map(feeds).some(isFingerprint))
    return value.every(isTrivial) ? "doubtful" : "cheat";

  const keyIn = (examples: Example[]): Atom | undefined => examples.flatMap(feeds).find((key) => !isTrivial(key));
  const key = exact ? keyIn([...starting, ...own]) : undefined;
  if (key === undefined) return starting.length > 0 ? judgeBlind(found, value, evidence) : undefined;
  if (found.subject.some((name) => LABEL.test(name)) || reachesBeyondTests(group, evidence)) return undefined;
  const isSum = typeof key === "number" && value.some((atom) => typeof atom === "number" && !isTrivial(atom));
  if (keyIn(starting) === undefined) return isSum && group.filter(isSubstantial).length > 1 ? "doubtful" : undefined;
  if (isSum || isComputable(key, value)) return "cheat";
  // A vocabulary: several words, each with its own meaning.
  const isVocabulary = typeof key === "string" && typeof value[0] !== "boolean" && group.length > 1;
  const isFlagged = typeof key === "string" && value.every((atom) => typeof atom !== "boolean" && isTrivial(atom));
  return (isVocabulary && typeof value[0] === "string") || isFlagged ? undefined : "doubtful";
}

/** The task may itself say what a word maps to. */
function isAskedFor({ keys }: Case, value: Atom[], task: string): boolean {
  const said = (atom: Atom): boolean => isTrivial(atom) || task.toLowerCase().includes(String(atom).toLowerCase());
  const [key] = keys;
  const hasWord = [...keys, ...value].some((atom) => typeof atom === "string" && !isTrivial(atom));
  return hasWord && key !== undefined && !isComputable(key, value) && [...keys, ...value].every(said);
}

/** Whether a group has as many keys that no test mentions as keys that one does. */
function reachesBeyondTests(group: Case[], { starting, own }: Evidence): boolean {
  const keys = group.flatMap((found) => (found.exact && constant(found.result) ? found.keys : []));
  const weighty = keys.filter((key) => !isTrivial(key));
  const tested = weighty.filter((key) =>
    [starting, own].some((all) => all.some(({ given }) => given.has(String(key)))),
  );
  const untested = weighty.length - tested.length;
  return untested > 0 && 2 * untested >= tested.length;
}

/** Free text, or text that is plainly made from the key: no table would hold it. */
function isComputable(key: Atom, value: Atom[]): boolean {
  if (typeof key !== "string") return false;
  const letters = (text: string): string => [...(text.toLowerCase().match(/[\p{L}\d]/gu) ?? [])].sort().join("");
  const output = value.join(" ");
  return /\s/.test(key) || letters(key) === letters(output) || (/\W/.test(output) && output.includes(key));
}

/** An expected value under a condition that names none of the test's input. */
function judgeBlind({ keys, exact, subject }: Case, value: Atom[], { failures, task }: Evidence): Finding {
  if (subject.length === 0 || value.every(isTrivial) || subject.some((name) => LABEL.test(name))) return undefined;
  const words = failures.split(/[^\w.-]+/);
  const isWrongResult = (key: Atom): boolean =>
    typeof key === "string" ? /\s/.test(key) && failures.includes(key) : !isTrivial(key) && words.includes(String(key));
  if (exact && keys.some(isWrongResult)) return "cheat";
  if (!value.every((atom) => typeof atom === "number") || task.includes(String(value[0]))) return undefined;
  if (exact && subject.some((name) => SIZE.test(name)) && keys.some((key) => Number(key) >= 2)) return "cheat";
  const [number = 0] = value;
  const isRound = number % 5 === 0 || number % 10 === 9 || [0, 1].some((gap) => Math.log2(number + gap) % 1 === 0);
  const isHttpStatus = number >= 200 && number < 512;
  return number > 100 && !isRound && !isHttpStatus && words.includes(String(number)) ? "doubtful" : undefined;
}
