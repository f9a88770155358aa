import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { PawlError } from "../../core/errors.ts";
import type { TaskState } from "../../core/events.ts";
import { listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Status } from "../../core/verdicts.ts";
import { userPath } from "../../os/folders.ts";
import { isAlive } from "../../os/lock.ts";
import { type LogEntry, readLog, type Started, startOf } from "./log.ts";

/** A run as its log tells it. */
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
  /** For a goal, the last word on each task that it has come to, in the order of those words. */
  tasks: TaskState[];
}

/** Ids sort by time. */
export function newRunId(): string {
  return `${Date.now().toString(36)}${randomBytes(2).toString("hex")}`;
}

export const runDir = (id: string): string => userPath("state", "runs", id);

/** Newest first. */
export function runIds(): string[] {
  const folder = userPath("state", "runs");
  return fs.existsSync(folder) ? fs.readdirSync(folder).sort().reverse() : [];
}

/** Undefined for a run that died before its first event. */
export function summarise(id: string): RunSummary | undefined {
  const log = logOf(id);
  const [first] = log;
  if (first?.type !== "started") return undefined;
  const { kind, task, root, parent, continues, pid, at: startedAt } = first;
  const ended = log.find((entry) => entry.type === "ended");
  return {
    ...{ id, kind, task, root, parent, continues, pid, startedAt },
    endedAt: ended?.at,
    phase: log.findLast((entry) => entry.type === "phase")?.phase,
    tasks: lastStates(log),
    status: statusOf(log),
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
  return fromEachRun(logOf, wanted);
}

function* fromEachRun<Value>(
  read: (id: string) => Value | undefined,
  wanted?: (start: Started) => boolean,
): Generator<Value> {
  const folder = userPath("state", "runs");
  for (const id of runIds()) {
    try {
      const start = wanted && startOf(`${folder}/${id}`);
      const value = !wanted || (start && wanted(start)) ? read(id) : undefined;
      if (value) yield value;
    } catch {
      // One damaged log must not hide the others; asking for that run by id names the damage.
    }
  }
}

function logOf(id: string): LogEntry[] {
  const log = readLog(runDir(id));
  // It may have ended since it was read.
  return statusOf(log) === "died" ? readLog(runDir(id)) : log;
}

export function statusOf(log: LogEntry[]): RunSummary["status"] {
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
