import { fork } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { PawlError } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";
import { packageFile } from "../../core/package.ts";
import { DETACHED, type Invocation } from "../../run/log/invocation.ts";
import type { Caller } from "../../run/project.ts";

export interface Detached {
  id: string;
  status: "running";
  detached: true;
}

/** What a detached process sends to its parent. The last message is an id or an error. */
export type LaunchMessage = { event: RunEvent } | { id: string } | { error: string };

/**
 * Starts a command in a process that outlives this one, in the caller's folder. Returns once its run has reached a
 * model, and throws any error from before that. The child validates the input.
 */
export function detach(invocation: Invocation, caller: Caller): Promise<Detached> {
  const { cwd, signal, stdin } = caller;
  signal.throwIfAborted();
  const child = fork(entryPoint(), [DETACHED], {
    cwd,
    detached: true,
    execArgv: [],
    stdio: ["pipe", "ignore", "ignore", "ipc"],
  });
  const kill = (): boolean => child.kill();
  signal.addEventListener("abort", kill);
  const childInput = child.stdin?.on("error", () => {});
  // Standard input is left alone unless it was asked for: it may belong to a shell's loop.
  if (childInput && stdin && Object.values(invocation.input).includes("-")) stdin.pipe(childInput);
  else childInput?.end();

  return new Promise<Detached>((resolve, reject) => {
    child.on("error", reject);
    child.on("disconnect", () =>
      reject(new PawlError("The background process died at once.", "Try without --detach.")),
    );
    child.on("message", (message: LaunchMessage) => {
      if ("event" in message) caller.emit(message.event);
      else if ("id" in message) resolve({ id: message.id, status: "running", detached: true });
      else reject(new PawlError(message.error));
    });
    child.send(invocation);
  }).finally(() => {
    signal.removeEventListener("abort", kill);
    if (child.connected) child.disconnect();
    child.unref();
  });
}

/** The build that this code is part of, or the package's when it runs from source. */
function entryPoint(): string {
  const sibling = fileURLToPath(new URL("pawl.js", import.meta.url));
  return existsSync(sibling) ? sibling : (process.env.PAWL_CLI ?? packageFile("dist", "pawl.js"));
}
