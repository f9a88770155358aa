import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../../core/digest.ts";
import { checkVersion, PawlError } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";
import { tryJson } from "../../core/json.ts";
import { readText } from "../../os/files.ts";

const LOG_VERSION = 1;

/** One line of a log. `prev` is the SHA-256 of the line before it. */
export type LogEntry = RunEvent & { v: number; at: number; prev: string };

export type Started = Extract<LogEntry, { type: "started" }>;

export const LOG_NAME = "events.jsonl";
export const logFile = (dir: string): string => path.join(dir, LOG_NAME);

/** Appends to a run's hash-chained log. A line that a crash cut short is dropped first. */
export class EventLog {
  #head: string;

  constructor(private readonly dir: string) {
    fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
    const lines = wholeLines(dir);
    const wholeBytes = lines.reduce((bytes, line) => bytes + Buffer.byteLength(line) + 1, 0);
    if (fs.existsSync(logFile(dir))) fs.truncateSync(logFile(dir), wholeBytes);
    this.#head = hashLine(lines.at(-1));
  }

  /** The digest of the last line, which covers all the lines before it. */
  get head(): string {
    return this.#head;
  }

  append(event: RunEvent): void {
    const line = JSON.stringify({ v: LOG_VERSION, at: Date.now(), prev: this.#head, ...event });
    fs.appendFileSync(logFile(this.dir), `${line}\n`);
    this.#head = hashLine(line);
  }
}

export function readLog(dir: string): LogEntry[] {
  return wholeLines(dir).map((line, index) => parseEntry(line, dir, index + 1));
}

const firstBytes = Buffer.alloc(4096);

/** The first entry, for which the rest of a log is seldom read. Undefined for a run that died before it. */
export function readStart(dir: string): Started | undefined {
  const descriptor = fs.openSync(`${dir}/${LOG_NAME}`, "r");
  try {
    const end = firstBytes.subarray(0, fs.readSync(descriptor, firstBytes)).indexOf("\n");
    const first = end < 0 ? readLog(dir)[0] : parseEntry(firstBytes.toString("utf8", 0, end), dir, 1);
    return first?.type === "started" ? first : undefined;
  } finally {
    fs.closeSync(descriptor);
  }
}

/** `dir` and `number` say where the line is from, should it be unreadable. */
export function parseEntry(line: string, dir: string, number: number): LogEntry {
  const entry = tryJson<LogEntry>(line);
  if (!entry) throw damaged(`Line ${number} of ${logFile(dir)}`);
  checkVersion(logFile(dir), entry.v, LOG_VERSION);
  return entry;
}

/** The number of the first line that does not follow from the one before it. */
export function brokenLink(dir: string): number | undefined {
  const lines = wholeLines(dir);
  const index = lines.findIndex((line, at) => tryJson<LogEntry>(line)?.prev !== hashLine(lines[at - 1]));
  return index < 0 ? undefined : index + 1;
}

function wholeLines(dir: string): string[] {
  return (readText(logFile(dir)) ?? "").split("\n").slice(0, -1);
}

function hashLine(line: string | undefined): string {
  return line === undefined ? "" : sha256(line);
}

export function damaged(what: string): PawlError {
  return new PawlError(`${what} is damaged.`, "Restore the file, or delete that run's folder.");
}

/** Each call of the result gives the whole lines that `file` has gained. A missing file has none. */
export function tail(file: string): () => string[] {
  let offset = 0;
  return () => {
    const size = fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= offset) return [];
    const bytes = Buffer.alloc(size - offset);
    const descriptor = fs.openSync(file, "r");
    try {
      fs.readSync(descriptor, bytes, 0, bytes.length, offset);
    } finally {
      fs.closeSync(descriptor);
    }
    const whole = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
    offset += whole.length;
    return whole.toString().split("\n").slice(0, -1);
  };
}
