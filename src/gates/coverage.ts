import { prompt } from "../core/prompts.ts";
import { listed, paragraphs, plural } from "../core/text.ts";
import { type Definition, definitions } from "../languages/definitions.ts";
import { matchTests } from "../testing/select.ts";
import type { Gate } from "./gate.ts";
import { findRequested } from "./requested.ts";
import { type ChangedFile, changedCode, sourceText } from "./starting-tests/changed-files.ts";
import { bodyText, changeCoverage, type NamedPlace, NO_CODE } from "./starting-tests/coverage.ts";

const UNFINISHED = /\b(TODO|FIXME)\b|\b(todo|unimplemented)!/;
const NOT_IMPLEMENTED = /not.?(yet )?implemented/i;
/** A statement that does no work. */
const IDLE = /^[\s{]*($|pass\b|\.\.\.|raise |throw |panic\(|todo!|unimplemented!|return\b(?![^/#]*[\w)\]][(.[]))/;
const RETURNS_NOTHING = /^\s*(pass|return( \[\]| \{\})?);?\s*$/;

/** Holds a change that has an untested function or a stub, or that leaves a test of the changed code failing. */
export const coverageGate: Gate = {
  name: "coverage",
  onError: "advise",
  perTask: true,
  async judge(_, { config, runner, task }, shared) {
    const { changedFiles, submitted } = await shared.compareTests();
    if (changedCode(changedFiles).length === 0) return undefined;
    const { unrun, unrunFunctions, unmeasured, certainlyRanBy } = changeCoverage(changedFiles, submitted);
    const excused = new Set(config.known_failing.flatMap((pattern) => matchTests(submitted.tests, pattern)));
    const failing = submitted.tests.filter(
      (test) =>
        test.status === "fail" && certainlyRanBy.has(test.id) && !runner.flaky.has(test.id) && !excused.has(test),
    );
    // A one-liner that the user asked for by name is only reported: it is read faster than a test of it.
    const requested = findRequested(task.text).functions;
    const untested = unrunFunctions.filter(({ name, statements }) => statements > 1 || !requested.includes(name));
    const show = (places: NamedPlace[]): string[] => places.map(({ name, path, line }) => `${name} (${path}:${line})`);
    const problems = [
      { key: "stub", what: "not implemented", names: show(changedCode(changedFiles).flatMap(findStubs)) },
      { key: "unrun", what: "no test calls", names: show(untested) },
      { key: "still-failing", what: "runs the changed code and still fails", names: failing.map(({ name }) => name) },
    ].filter(({ names }) => names.length > 0);
    const unchecked = unmeasured.map(({ path, reason }) => `Which lines of ${path} ran is not known: ${reason}.`);

    if (problems.length > 0) {
      const found = problems.map(({ what, names }) => `${what}: ${listed(names)}`).join("; ");
      return {
        result: "fail",
        effect: "hold",
        detail: `${found}; if that is intended, take the change with \`pawl accept\``,
        feedback: paragraphs(...problems.map(({ key, names }) => prompt(`coverage#${key}`, { names: listed(names) }))),
        askOnce: true,
        unrun,
        unchecked,
      };
    }
    if (unmeasured.length === changedCode(changedFiles).length)
      return { result: "unknown", effect: "advise", detail: `not measured: ${unmeasured[0]?.reason}`, unchecked };
    const ran = unrun.length > 0 ? `no test ran ${plural(unrun.length, "changed line")}` : "every changed line ran";
    const others = unmeasured.length > 0 ? `, but ${plural(unmeasured.length, "file")} could not be measured` : "";
    return { result: "pass", detail: ran + others, unrun, unchecked };
  },
};

/** Functions that say they are unfinished and do no work, and old ones that now return nothing at once. */
function findStubs(file: ChangedFile): NamedPlace[] {
  const { path, before = "" } = file;
  const source = sourceText(file, file.after ?? "");
  const codeLines = (one: Definition, text: string): string[] =>
    bodyText(one, text)
      .replace(/""".*?"""/s, "")
      .split("\n")
      .filter((line) => !NO_CODE.test(line));
  const old = definitions(path, before);
  const stubs = definitions(path, source).filter((one) => {
    const [text, [first = "", more]] = [source.slice(one.start, one.end), codeLines(one, source)];
    if (one.kind !== "function" || before.includes(text)) return false;
    const previous = old.find(({ name, parent }) => name === one.name && parent === one.parent);
    if (previous && RETURNS_NOTHING.test(first) && !IDLE.test(codeLines(previous, before)[0] ?? "")) return true;
    // In a class, "not implemented" is how an abstract method is written.
    const isMarked = UNFINISHED.test(text) || (!one.parent && NOT_IMPLEMENTED.test(text));
    return isMarked && !more && IDLE.test(first);
  });
  return stubs.map(({ name, startLine }) => ({ path, line: startLine, name }));
}
