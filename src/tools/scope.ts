import { posix } from "node:path";
import picomatch from "picomatch";

/** Whether a path from the repository's root lies in one of these folders, files or globs. An empty scope allows all. */
export function inScope(path: string, scope: readonly string[]): boolean {
  const file = posix.normalize(path);
  return scope.length === 0 || scope.some((entry) => covers(posix.normalize(entry).replace(/\/$/, ""), file));
}

function covers(entry: string, file: string): boolean {
  // Compare literally first: a folder such as app/[id] is not a glob.
  if (entry === "." || file === entry || file.startsWith(`${entry}/`)) return true;
  if (entry === "") return false;
  return picomatch.isMatch(file, entry.endsWith("*") ? entry : [entry, `${entry}/**`], { dot: true });
}
