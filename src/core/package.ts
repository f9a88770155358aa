import { createRequire } from "node:module";
import path from "node:path";

// Resolved by name, so that it is right both in src/ and in the bundle.
const manifest: string = createRequire(import.meta.url).resolve("pawl/package.json");

/** The absolute path of a file that ships with Pawl. */
export function packageFile(...parts: string[]): string {
  return path.join(path.dirname(manifest), ...parts);
}

export function version(): string {
  return createRequire(import.meta.url)(manifest).version;
}
