import { once } from "node:events";
import * as z from "zod";
import { explain, PawlError } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { LaunchMessage } from "../features/background/detach.ts";
import { COMMANDS } from "../features/commands.ts";
import type { Invocation } from "../run/log/invocation.ts";

const STARTED_EVENTS: RunEvent["type"][] = ["ready", "reply", "tool", "gate"];

/** The child process of `detach`: runs the command that it is sent, and tells the parent whether it started. */
export async function runDetached(signal: AbortSignal): Promise<void> {
  const [{ command: name, input }] = (await once(process, "message")) as [Invocation];
  let id: string | undefined;
  const emit = (event: RunEvent): void => {
    if (event.type === "started") id ??= event.id;
    if (event.type === "warning") void tellParent({ event });
    if (id && STARTED_EVENTS.includes(event.type)) void tellParent({ id });
  };
  try {
    const command = Object.values(COMMANDS)
      .flat()
      .find((one) => one.name === name && one.detachable);
    if (!command) throw new PawlError(`There is no command "${name}" that can be detached.`);
    const { data, error } = command.input.safeParse({ ...input, detach: false });
    if (!data) throw new PawlError(z.prettifyError(error));
    const caller = { cwd: process.cwd(), stdin: process.stdin, signal, emit, confirm: async () => false };
    const output: { id?: string; status?: string; reason?: string } = await command.run(data, caller);
    id ??= output.id;
    await tellParent(id && output.status !== "error" ? { id } : { error: output.reason ?? "It ended without a run." });
  } catch (error) {
    await tellParent({ error: explain(error) });
  }
}

/** Does nothing once the parent has disconnected. */
function tellParent(message: LaunchMessage): Promise<unknown> {
  return new Promise((sent) => (process.connected ? process.send?.(message, sent) : sent(undefined)));
}
