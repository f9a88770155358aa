// Finds stored runs, and reads them from their logs.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelIdentity } from "../../core/chat.ts";
import { orUndefined, PawlError } from "../../core/errors.ts";
import type { Emit, TaskState } from "../../core/events.ts";
import { headline, listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Status } from "../../core/verdicts.ts";
import { isAlive } from "../../os/lock.ts";
import { userPath } from "../../os/paths.ts";
import { LOG_NAME, type LogEntry, logFile, parseEntry, readLog, readStart, type Started, tail } from "./log.ts";

/** What a run's log says of it. */
export interface RunSummary {
  id: string;
  kind: string;
  task: string;
  root: string;
  parent?: string;
  continues?: string;
  pid: number;
  startedAt: number;
  endedAt?: number;
  /** The last step that it began. */
  phase?: string;
  /** `died`: its process is gone, and it never ended. */
  status: Status | "running" | "died";
  reason?: string;
  start?: TreeId;
  /** The last tree that the author handed in. */
  attempt?: TreeId;
  applied: boolean;
  accepted: boolean;
  /** For a goal, the latest state of each task that it has reached, oldest first. */
  tasks: TaskState[];
}

/** Ids sort by time. */
export function newRunId(): string {
  return `${Date.now().toString(36)}${randomBytes(2).toString("hex")}`;
}

export const runDir = (id: string): string => userPath("state", "runs", id);

/** Newest first. */
function runIds(): string[] {
  const folder = userPath("state", "runs");
  return fs.existsSync(folder) ? fs.readdirSync(folder).sort().reverse() : [];
}

/** Undefined for a run that died before its first event. */
export function summarise(id: string): RunSummary | undefined {
  const log = readSettledLog(id);
  const [first] = log;
  if (first?.type !== "started") return undefined;
  const { kind, task, root, parent, continues, pid, at: startedAt } = first;
  const ended = log.find((entry) => entry.type === "ended");
  return {
    ...{ id, kind, task, root, parent, continues, pid, startedAt },
    endedAt: ended?.at,
    phase: log.findLast((entry) => entry.type === "phase")?.phase,
    tasks: lastStates(log),
    status: statusFromLog(log),
    reason: ended?.reason,
    start: lastTree(log, "start"),
    attempt: lastTree(log, "attempt"),
    accepted: log.some((entry) => entry.type === "accepted"),
    applied: log.findLast((entry) => entry.type === "applied" || entry.type === "undone")?.type === "applied",
  };
}

/** The id that `name` is the whole, the start or the end of. */
export function findRun(name: string): string {
  const part = name.trim().toLowerCase();
  const matches = part ? runIds().filter((id) => id.startsWith(part) || id.endsWith(part)) : [];
  if (matches.length > 1) throw new PawlError(`"${name}" could be ${listed(matches)}.`, "Give more of the id.");
  if (!matches[0]) throw new PawlError(`There is no run "${name}".`, "`pawl ps --all` lists them.");
  return matches[0];
}

export function namedRun(name: string): RunSummary {
  const run = summarise(findRun(name));
  if (!run) throw new PawlError(`Run ${name} ended before it recorded anything.`, "Start it again.");
  return run;
}

/** Every run whose log can be read, newest first. `wanted` chooses by a log's first line, which is far quicker. */
export function readableRuns(wanted?: (start: Started) => boolean): Generator<RunSummary> {
  return fromEachRun(summarise, wanted);
}

export function readableLogs(wanted?: (start: Started) => boolean): Generator<LogEntry[]> {
  return fromEachRun(readSettledLog, wanted);
}

function* fromEachRun<Value>(
  read: (id: string) => Value | undefined,
  wanted?: (start: Started) => boolean,
): Generator<Value> {
  const folder = userPath("state", "runs");
  for (const id of runIds()) {
    try {
      const start = wanted && readStart(`${folder}/${id}`);
      const value = !wanted || (start && wanted(start)) ? read(id) : undefined;
      if (value) yield value;
    } catch {
      // One damaged log must not hide the others; asking for that run by id names the damage.
    }
  }
}

function readSettledLog(id: string): LogEntry[] {
  const log = readLog(runDir(id));
  // It may have ended since it was read.
  return statusFromLog(log) === "died" ? readLog(runDir(id)) : log;
}

export function statusFromLog(log: LogEntry[]): RunSummary["status"] {
  const [first] = log;
  const ended = log.findLast((entry) => entry.type === "ended");
  return ended?.status ?? (first?.type === "started" && isAlive(first.pid, first.birth) ? "running" : "died");
}

function lastStates(log: LogEntry[]): TaskState[] {
  const states = new Map<string, TaskState>();
  for (const entry of log) {
    if (entry.type !== "task") continue;
    const { type, v, at, prev, ...state } = entry;
    states.delete(state.id);
    states.set(state.id, state);
  }
  return [...states.values()];
}

function lastTree(log: LogEntry[], role: "start" | "attempt"): TreeId | undefined {
  return log.flatMap((entry) => (entry.type === "tree" && entry.role === role ? entry.tree : [])).at(-1);
}

// The runs as a table. Of a log that has ended only the first line and the last few are read, as there are thousands.

export type RunRow = Pick<
  RunSummary,
  "id" | "status" | "kind" | "task" | "root" | "parent" | "continues" | "startedAt" | "endedAt" | "phase"
>;

const buffer = Buffer.alloc(4096);
const ENDED = Buffer.from('"type":"ended"');
const NEWLINE = 10;

/**
 * Newest first, with children under their parent. Without `all`: the runs that are going, those that died and were not
 * continued, and any that `also` names.
 */
export function listRuns(all: boolean, also: ReadonlySet<string> = new Set()): RunRow[] {
  const folder = userPath("state", "runs");
  // One damaged log must not hide the others.
  const rows = runIds().flatMap((id) => orUndefined(() => readRow(folder, id)) ?? []);
  const continued = new Set(rows.map((row) => row.continues));
  const isOpen = ({ id, status, parent }: RunRow): boolean =>
    status === "running" || (status === "died" && !parent && !continued.has(id)) || also.has(id);
  return underParents(all ? rows : rows.filter(isOpen));
}

function readRow(folder: string, id: string): RunRow | undefined {
  const run = readEnds(`${folder}/${id}`) ?? summarise(id);
  if (!run) return undefined;
  const { status, kind, task, root, parent, continues, startedAt, endedAt, phase } = run;
  return { id, status, kind, task: headline(task), root, parent, continues, startedAt, endedAt, phase };
}

/** Reads only the first and last 4 KiB of a log. Undefined if that is not enough. */
function readEnds(dir: string): Omit<RunRow, "id"> | undefined {
  const descriptor = fs.openSync(`${dir}/${LOG_NAME}`, "r");
  try {
    let size = fs.readSync(descriptor, buffer, 0, buffer.length, 0);
    const lineAround = (at: number): string | undefined => {
      const end = buffer.indexOf(NEWLINE, at);
      if (at < 0 || end < 0 || end >= size) return undefined;
      return buffer.toString("utf8", buffer.lastIndexOf(NEWLINE, at) + 1, end);
    };
    const head = lineAround(0);
    if (size === buffer.length) size = fs.readSync(descriptor, buffer, 0, size, fs.fstatSync(descriptor).size - size);
    const foot = lineAround(buffer.lastIndexOf(ENDED, size));
    if (!head || !foot?.startsWith('{"v"')) return undefined;
    const [first, last] = [parseEntry(head, dir, 1), parseEntry(foot, dir, 0)];
    if (first.type !== "started" || last.type !== "ended") return undefined;
    const { kind, task, root, parent, continues } = first;
    return { status: last.status, kind, task, root, parent, continues, startedAt: first.at, endedAt: last.at };
  } finally {
    fs.closeSync(descriptor);
  }
}

function underParents(rows: RunRow[]): RunRow[] {
  const children = new Map(rows.map(({ id }) => [id, [] as RunRow[]]));
  const tops = rows.filter((row) => !children.get(row.parent ?? "")?.push(row));
  const family = (row: RunRow): RunRow[] => [row, ...(children.get(row.id) ?? []).reverse().flatMap(family)];
  return tops.flatMap(family);
}

type Reply = Extract<LogEntry, { type: "reply" }>;

const NON_AUTHOR_LANES = ["plan", "reviewer", "fast", "verify", "embed"];

/** The models that wrote a run's change, with those of the runs that it continues. */
export function readAuthors(id: string): ModelIdentity[] {
  const log = readLog(runDir(id));
  const earlier = log[0]?.type === "started" && log[0].continues ? readAuthors(log[0].continues) : [];
  return distinctModels([...earlier, ...authorsIn(log).map(({ model }) => model)]);
}

/** The replies of authors. A role may write on any lane, so the first to answer in a round counts whatever its name. */
export function authorsIn(log: LogEntry[]): Reply[] {
  let opensRound = false;
  return log.filter((entry): entry is Reply => {
    if (entry.type === "phase") opensRound = entry.phase === "code";
    if (entry.type !== "reply") return false;
    const isAuthor = opensRound || !NON_AUTHOR_LANES.includes(entry.lane);
    opensRound = false;
    return isAuthor;
  });
}

export function distinctModels(models: ModelIdentity[]): ModelIdentity[] {
  return [...new Map(models.map((model) => [`${model.name} ${model.digest}`, model])).values()];
}

const POLL_MS = 100;

/**
 * A run's events from its first, and then as they happen. The last is `ended`, unless the run's process died first.
 * Throws `signal.reason` once aborted.
 */
export async function* follow(id: string, signal?: AbortSignal): AsyncGenerator<LogEntry> {
  const dir = runDir(id);
  const newLines = tail(logFile(dir));
  let owner: { pid: number; birth?: string } | undefined;
  for (let count = 0; ; await sleep(POLL_MS)) {
    signal?.throwIfAborted();
    // Asked before reading, so that the last events of a process are not missed.
    const isGone = owner && !isAlive(owner.pid, owner.birth);
    for (const line of newLines()) {
      const entry = parseEntry(line, dir, ++count);
      if (entry.type === "started") owner = entry;
      yield entry;
      if (entry.type === "ended") return;
    }
    if (isGone || !owner) return;
  }
}

/** Waits until a run has ended or died. */
export async function waitForEnd(id: string, signal: AbortSignal, emit?: Emit): Promise<void> {
  for await (const entry of follow(id, signal)) emit?.(entry);
}
