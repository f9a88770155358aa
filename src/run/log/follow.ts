import { setTimeout as sleep } from "node:timers/promises";
import type { Emit } from "../../core/events.ts";
import { isAlive } from "../../os/lock.ts";
import { runDir } from "./catalog.ts";
import { type LogEntry, logFile, parseEntry, tail } from "./log.ts";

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
    // Asked before reading, so that the last words of a process are not missed.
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
export async function ending(id: string, signal: AbortSignal, emit?: Emit): Promise<void> {
  for await (const entry of follow(id, signal)) emit?.(entry);
}
