// Reads the files that a test command wrote. They may be huge, cut short, or replaced by links.
import fs from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { tryJson } from "../../core/json.ts";
import type { ProjectFiles } from "../project.ts";
import type { FinishedRun, ReportedTest } from "./adapter.ts";

const MAX_LINE_LENGTH = 64 * 1024;
const KEPT_CHARACTERS = 4000;
const STATUSES: unknown[] = ["pass", "fail", "skip", "running"];

/** A regular file's text, in chunks. A link, a pipe or a missing file gives nothing. */
export async function* readChunks(file: string): AsyncGenerator<string> {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const handle = await fs.promises.open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK).catch(() => undefined);
  try {
    if (handle && (await handle.stat()).isFile())
      yield* handle.createReadStream({ encoding: "utf8", autoClose: false });
  } finally {
    await handle?.close();
  }
}

/** Splits chunks of text into lines, and truncates very long ones. */
function lineSplitter(onLine: (line: string) => void): (chunk: string) => void {
  let partial = "";
  return (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial.length < MAX_LINE_LENGTH ? partial + lines[0] : partial;
    partial = lines.pop() ?? "";
    for (const line of lines) onLine(line.slice(0, MAX_LINE_LENGTH));
  };
}

/** An `onOutput` that passes on each line of a command's streams. */
export function outputLines(handlers: Record<string, (line: string) => void>): (chunk: Buffer, stream: string) => void {
  const streams = Object.entries(handlers).map(([name, onLine]) => ({
    name,
    decoder: new StringDecoder(),
    add: lineSplitter((line) => onLine(line.replace(/\r$/, ""))),
  }));
  return (chunk, stream) => {
    for (const { name, decoder, add } of streams) if (name === stream) add(decoder.write(chunk));
  };
}

export async function eachLine(file: string, onLine: (line: string) => void): Promise<void> {
  const add = lineSplitter(onLine);
  for await (const chunk of readChunks(file)) add(chunk);
  add("\n");
}

export function parseLine<T>(line: string): Partial<T> {
  // The writer may have been killed in the middle of the line.
  return (line.startsWith("{") && tryJson<Partial<T>>(line)) || {};
}

/** Concatenates, and drops the middle once the text grows long. */
export function append(kept: string | undefined, more: string): string {
  const text = (kept ?? "") + more;
  if (text.length <= 4 * KEPT_CHARACTERS) return text;
  return copyString(`${text.slice(0, KEPT_CHARACTERS)}\n…\n${text.slice(-KEPT_CHARACTERS)}`);
}

/** In V8, a slice keeps the whole of its parent string in memory. A copy does not. */
export function copyString(text: string): string {
  return Buffer.from(text).toString();
}

/** The sorted names in a folder, or none if any part of its path is a link. */
export function listFolder(folder: string): string[] {
  const isFolder = fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder && fs.realpathSync(folder) === folder ? fs.readdirSync(folder).sort() : [];
}

/** The results of several reports together, or undefined if none gave any. */
export function combine(reports: (ReportedTest[] | undefined)[]): ReportedTest[] | undefined {
  return reports.some(Boolean) ? reports.flatMap((tests) => tests ?? []) : undefined;
}

/** Makes an adapter's `parse` from a function that reads one of its reports. */
export function eachReport(read: (report: string, run: FinishedRun) => Promise<ReportedTest[] | undefined>) {
  return async (run: FinishedRun) => combine(await Promise.all(run.reports.map((report) => read(report, run))));
}

/** Reads a probe's JSON lines. Each replaces the earlier line with its `key`, and the status "void" deletes that. */
export async function readRecords(report: string, project: ProjectFiles): Promise<ReportedTest[]> {
  const tests = new Map<unknown, ReportedTest>();
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  const relative = (file: unknown): string | undefined =>
    typeof file === "string" ? project.relative(file) : undefined;
  await eachLine(report, (line) => {
    const record = parseLine<Record<string, unknown>>(line);
    if (record.status === "void") tests.delete(record.key);
    if (!STATUSES.includes(record.status)) return;
    tests.set(record.key, {
      file: relative(record.file),
      name: text(record.name) ?? "",
      status: record.status as ReportedTest["status"],
      unloaded: record.unloaded === true,
      message: text(record.message),
      stack: text(record.stack),
      cwd: relative(record.cwd),
    });
  });
  return [...tests.values()];
}
