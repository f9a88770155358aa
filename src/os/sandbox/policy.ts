import { isWithin } from "../paths.ts";

export interface Rule {
  /**
   * `hide`: an empty file or folder in place of the real one. `scratch`: the same, but writable.
   * `layer`: writable, but the writes go to the policy's `layers`. Read-only if it has none.
   * `link`: a symbolic link to `source`, as on the host.
   */
  access: "hide" | "scratch" | "read" | "layer" | "write" | "link";
  /** A real path: no symbolic link leads to it. */
  path: string;
  /** What to show at `path`, if not itself. Only backends that mount can do this. */
  source?: string;
}

/** What a command may do. It sees nothing that no rule covers, and the rule with the deepest path decides. */
export interface SandboxPolicy {
  rules: readonly Rule[];
  /** Folders that hold the changes made under `layer` rules, topmost first. New writes go to the first. */
  layers: readonly string[];
  network: boolean;
  cwd: string;
  /** The user id that the command sees itself as, on Linux. Its rights stay the same. */
  uid?: number;
}

/** The words to put before a command so that it runs under `policy`. No other running command uses the folder `dir`. */
export type Launcher = (policy: SandboxPolicy, dir: string, env: Readonly<Record<string, string>>) => string[];

/** Outermost first. Of two rules for one path, the later still comes later. */
export function sortRules(rules: readonly Rule[]): Rule[] {
  return rules.toSorted((a, b) => a.path.length - b.path.length);
}

/** The rule that decides about `place`, among rules that are sorted. */
export function findRule(sorted: readonly Rule[], place: string): Rule | undefined {
  return sorted.findLast((rule) => rule.access !== "link" && place.startsWith(rule.path) && isWithin(rule.path, place));
}
