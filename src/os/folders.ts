import { homedir } from "node:os";
import path from "node:path";
import { PawlError } from "../core/errors.ts";
import { isWithin, realLocation } from "./paths.ts";

const DEFAULTS = { config: ".config", state: ".local/state", cache: ".cache" } as const;

/** A path in Pawl's own XDG folder of that kind. */
export function userPath(kind: keyof typeof DEFAULTS, ...parts: string[]): string {
  const variable = `XDG_${kind.toUpperCase()}_HOME`;
  const given = process.env[variable];
  const base = given && path.isAbsolute(given) ? given : path.join(homedir(), DEFAULTS[kind]);
  // There mkdir fails with ENOENT although the parent exists, and Node's recursive mkdir retries for ever.
  if (isWithin("/proc", realLocation(base)))
    throw new PawlError(`Pawl cannot keep files in ${base}.`, `Set ${variable} to a folder outside /proc.`);
  return path.join(base, "pawl", ...parts);
}
