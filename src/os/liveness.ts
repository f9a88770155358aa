import fs from "node:fs";
import { errorCode } from "../core/errors.ts";

/** The birth of every live process, on a system that does not tell when one began. */
const UNKNOWN = "0";

/** What tells one of this user's processes from a later one with its id. Undefined if it is dead. */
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

/** With no `birth`, any live process with that id counts. */
export function isAlive(pid: number, birth?: string): boolean {
  const now = birthOf(pid);
  return now !== undefined && now === (birth ?? now);
}
