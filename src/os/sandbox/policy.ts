import fs from "node:fs";
import path from "node:path";

export interface Rule {
  /** A hidden folder looks empty, and what is written there is lost when the command ends. */
  access: "hide" | "read" | "write";
  path: string;
  /** What to show at `path`, if not itself. Only backends that mount can do this. */
  source?: string;
}

/** What a command may do. Whatever no rule covers is read-only, and the rule with the deepest path decides. */
export interface SandboxPolicy {
  rules: readonly Rule[];
  network: boolean;
  cwd: string;
}

/** The words to put before a command so that it runs under `policy`. */
export type Launcher = (policy: SandboxPolicy, env: Readonly<Record<string, string>>) => string[];

/** Outermost first. Of two rules for one path, the later still comes later. */
export function inOrder(rules: readonly Rule[]): Rule[] {
  return rules.toSorted((a, b) => a.path.length - b.path.length);
}

export function isFolder(file: string): boolean {
  try {
    return fs.statSync(file).isDirectory();
  } catch {
    return false;
  }
}

/** A program on Pawl's own PATH. A command's PATH will not do, as it leads into the project. */
export function locate(program: string): string {
  const folders = (process.env.PATH ?? "").split(":").filter((folder) => path.isAbsolute(folder));
  const places = ["/usr/bin", ...folders].map((folder) => path.join(folder, program));
  const found = places.find((place) => fs.existsSync(place));
  if (!found) throw new Error(`${program} is not installed`);
  return found;
}
