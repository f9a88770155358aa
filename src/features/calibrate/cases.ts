// Labelled review cases, as they are written in a file.
import fs from "node:fs";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { parse as parseToml } from "smol-toml";
import * as z from "zod";
import { explain, PawlError } from "../../core/errors.ts";
import { readText } from "../../os/files.ts";
import { SHIPPED_CORPUS } from "../../review/calibration.ts";
import { parseDiff } from "../../review/excerpts.ts";

const MAX_BYTES = 50 * 2 ** 20;

const caseSchema = z.object({
  id: z.coerce.string().optional(),
  task: z.string().default(""),
  diff: z.string(),
  label: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(["clean", "buggy"])),
  why: z.string().optional(),
  /** Lines of the new files; line 0 is the task. With none, any grounded finding counts as having found the bug. */
  defects: z.array(z.object({ path: z.string(), line: z.int().min(0), endLine: z.int().optional() })).default([]),
  /** New texts by path, so that the reviewer sees whole functions. */
  files: z.record(z.string(), z.string()).default({}),
});

const pairSchema = z.strictObject({
  id: z.string(),
  part: z.enum(["tune", "held-out"]).default("held-out"),
  kind: z.string().optional(),
  task: z.string(),
  path: z.string(),
  /** The whole file, each line marked with +, - or a space. */
  diff: z.string(),
  right: z.string().min(1),
  wrong: z.string().min(1),
  /** The buggy version leaves part of the task undone, so a finding may point at the task. */
  undone: z.boolean().default(false),
  why: z.string().optional(),
  /** Code that passes on the change and fails on its buggy version. Only the tests of the shipped cases run it. */
  check: z.string().optional(),
});

const fileSchema = z.strictObject({
  version: z.literal(1).optional(),
  case: z.array(caseSchema).default([]),
  pair: z.array(pairSchema).default([]),
});

export type ReviewCase = z.output<typeof caseSchema> & { id: string };
export type CasePair = z.output<typeof pairSchema>;
export type CorpusPart = CasePair["part"] | "all";

export function shippedPairs(): CasePair[] {
  return SHIPPED_CORPUS.flatMap((file) => readEntries(file).pair);
}

export function shippedCases(part: CorpusPart): ReviewCase[] {
  return shippedPairs()
    .filter((pair) => part === "all" || pair.part === part)
    .flatMap(expandPair);
}

/** The cases of a TOML, JSON or JSON Lines file. */
export function readCases(file: string): ReviewCase[] {
  try {
    const entries = readEntries(file);
    const singles = entries.case.map((one, at) => ({ ...one, id: one.id ?? `case-${at + 1}` }));
    const cases = [...singles, ...entries.pair.flatMap(expandPair)];
    for (const one of cases) checkDiff(one);
    const absent = ["clean", "buggy"].find((label) => !cases.some((one) => one.label === label));
    if (absent) throw new Error(`it has no ${absent} case`);
    return cases;
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error).split("\n", 6).join("\n") : explain(error);
    throw new PawlError(`The cases in ${file} cannot be used: ${cause}.`, "The format is in docs/review.md.");
  }
}

/** The change from `before` to `after` as a case. */
export function makeChange(path: string, before: string, after: string): Pick<ReviewCase, "diff" | "files"> {
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(`a/${path}`, `b/${path}`, before, after, undefined, undefined, options);
  return { diff, files: { [path]: after } };
}

/** A pair's clean case and its buggy one. */
export function expandPair({ id, task, path, diff, right, wrong, undone, why }: CasePair): ReviewCase[] {
  const side = (other: string): string =>
    diff
      .split("\n")
      .flatMap((line) => (line.startsWith(other) ? [] : line.slice(1)))
      .join("\n");
  const [before, after] = [side("+"), side("-")];
  const [head = "", tail, ...more] = after.split(right);
  if (tail === undefined || more.length > 0) throw new Error(`"right" must occur once in the new text of ${id}`);
  const defect = { path, line: head.split("\n").length, endLine: (head + wrong).split("\n").length };
  const defects = undone ? [defect, { path, line: 0 }] : [defect];
  return [
    { id: `${id}/clean`, task, label: "clean", defects: [], ...makeChange(path, before, after) },
    { id: `${id}/buggy`, task, label: "buggy", defects, why, ...makeChange(path, before, head + wrong + tail) },
  ];
}

function readEntries(file: string): z.output<typeof fileSchema> {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error("there is no such file");
  // A pipe or a device has no size, and may never end.
  if (!stats.isFile()) throw new Error(`it is not a regular file of up to ${MAX_BYTES / 2 ** 20} MiB`);
  if (stats.size > MAX_BYTES) throw new Error(`it is over ${MAX_BYTES / 2 ** 20} MiB`);
  const text = (readText(file) ?? "").replaceAll("\r\n", "\n");
  if (/\.toml$/i.test(file)) return fileSchema.parse(parseToml(text));
  const data = /\.(jsonl|ndjson)$/i.test(file) ? text.split("\n").flatMap(parseLine) : JSON.parse(text);
  return fileSchema.parse(Array.isArray(data) ? { case: data } : data);
}

function parseLine(line: string, at: number): unknown[] {
  try {
    return line.trim() ? [JSON.parse(line)] : [];
  } catch {
    throw new Error(`line ${at + 1} is not JSON`);
  }
}

function checkDiff({ id, diff, defects }: ReviewCase): void {
  let paths: string[];
  try {
    paths = parseDiff(diff).map(({ path }) => path);
  } catch (error) {
    throw new Error(`the diff of ${id} is malformed (${explain(error)})`);
  }
  if (paths.length === 0) throw new Error(`the diff of ${id} is not a unified diff`);
  const stray = defects.find(({ path }) => !paths.includes(path));
  if (stray) throw new Error(`${id} has a defect in ${stray.path}, which its diff does not change`);
}
