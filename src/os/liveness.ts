import fs from "node:fs";
import { errorCode } from "../core/errors.ts";

/** Stands for the start time on a system that does not report one. */
const UNKNOWN = "0";

/** Tells a process of this user's from a later one with the same id. Undefined if it has ended. */
export function birthOf(pid: number): string | undefined {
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
  const now = birthOf(pid);
  return now !== undefined && now === (startTime ?? now);
}
