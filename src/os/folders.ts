import { homedir } from "node:os";
import path from "node:path";

const DEFAULTS = { config: ".config", state: ".local/state", cache: ".cache" } as const;

/** A path in Pawl's own XDG folder of that kind. */
export function userPath(kind: keyof typeof DEFAULTS, ...parts: string[]): string {
  const base = process.env[`XDG_${kind.toUpperCase()}_HOME`];
  return path.join(base && path.isAbsolute(base) ? base : path.join(homedir(), DEFAULTS[kind]), "pawl", ...parts);
}
