// Commands without a process of their own, for tests in which the command line adds nothing.
import { onTestFinished, vi } from "vitest";
import { never } from "./folders.ts";

/** Gives this process the environment of world `w`, and returns a caller that stands in its repository. */
export function callerIn(w, more = {}) {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const kind of ["CONFIG", "STATE", "CACHE", "DATA"]) vi.stubEnv(`XDG_${kind}_HOME`, "");
  for (const [name, value] of Object.entries(w.env)) vi.stubEnv(name, value);
  return { cwd: w.repo, signal: never, emit() {}, confirm: async () => false, ...more };
}

/** What `--json` would print. */
export function runIn(w, command, input = {}, more = {}) {
  return command.run(command.input.parse(input), callerIn(w, more));
}
