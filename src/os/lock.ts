import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, PawlError } from "../core/errors.ts";
import { awakeMs } from "./clock.ts";

// A claim is an empty file named after its process. A dead process's claim is ignored, so kill -9 leaves no stale lock.

const MAX_WAIT_MS = 600_000;
/** Stands for the start time on a system that does not report one. */
const UNKNOWN = "0";

/** Tells a process of this user's from a later one with the same id. Undefined if it has ended. */
export function readStartTime(pid: number): string | undefined {
  if (!(pid > 0)) return undefined;
  try {
    process.kill(pid, 0);
    if (process.platform !== "linux") return UNKNOWN;
    const stat = fs.readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  } catch (error) {
    // EPERM: the id now belongs to someone else.
    if (["ESRCH", "ENOENT", "EPERM", "ERR_INVALID_ARG_TYPE"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** With no `startTime`, any live process with that id counts. */
export function isAlive(pid: number, startTime?: string): boolean {
  const now = readStartTime(pid);
  return now !== undefined && now === (startTime ?? now);
}

/** Records in `folder` that this process is using it, and returns the file to remove when it is done. */
export function claim(folder: string, label: string = randomUUID()): string {
  const file = path.join(folder, `${process.pid}.${readStartTime(process.pid)}.${label}`);
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  fs.writeFileSync(file, "");
  return file;
}

/** The claims in `folder` of running processes. The others are removed. */
export function liveClaims(folder: string): string[] {
  return fs.readdirSync(folder).flatMap((name) => {
    const [pid, startTime] = name.split(".");
    const file = path.join(folder, name);
    if (startTime && isAlive(Number(pid), startTime)) return [file];
    fs.rmSync(file, { force: true });
    return [];
  });
}

/** Runs `work` as the only claimant of `folder`. It waits for its turn until `signal` aborts, or else for ten minutes. */
export async function withLock<T>(folder: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const deadline = awakeMs() + MAX_WAIT_MS;
  while (signal || awakeMs() < deadline) {
    signal?.throwIfAborted();
    const mine = claim(folder);
    try {
      if (liveClaims(folder).length === 1) return await work();
    } finally {
      fs.rmSync(mine, { force: true });
    }
    await sleep(5 + Math.random() * 45);
  }
  throw new PawlError(`Another Pawl process has held ${folder} for ten minutes.`, "Resume it or stop it.");
}
