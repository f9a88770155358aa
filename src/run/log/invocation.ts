import path from "node:path";
import { checkVersion } from "../../core/errors.ts";
import { readText, writeWhole } from "../../os/files.ts";

const INVOCATION_VERSION = 1;

/** A call of a command: enough to make it again, in another process or on another day. */
export interface Invocation {
  /** The command's name in the table. */
  command: string;
  input: Record<string, unknown>;
}

/** The CLI's one argument in a detached process. The invocation follows over the IPC channel. */
export const DETACHED = "--detached-process";

const invocationFile = (dir: string): string => path.join(dir, "invocation.json");

export function saveInvocation(dir: string, invocation: Invocation, cwd: string): void {
  writeWhole(invocationFile(dir), JSON.stringify({ version: INVOCATION_VERSION, ...invocation, cwd }));
}

export function readInvocation(dir: string): (Invocation & { cwd: string }) | undefined {
  const text = readText(invocationFile(dir));
  const saved = text && JSON.parse(text);
  checkVersion(invocationFile(dir), saved?.version, INVOCATION_VERSION);
  return saved || undefined;
}
