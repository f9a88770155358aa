import { once } from "node:events";
import * as z from "zod";
import { explain, PawlError } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { LaunchNews } from "../features/background/detach.ts";
import { COMMANDS } from "../features/commands.ts";
import type { Invocation } from "../run/log/invocation.ts";

const SIGNS_OF_LIFE: RunEvent["type"][] = ["ready", "reply", "tool", "gate"];

/** The far end of `detach`: does the command that arrives, and tells the launcher how its start went. */
export async function runDetached(signal: AbortSignal): Promise<void> {
  const [{ command: name, input }] = (await once(process, "message")) as [Invocation];
  let id: string | undefined;
  const emit = (event: RunEvent): void => {
    if (event.type === "started") id ??= event.id;
    if (event.type === "warning") void tell({ event });
    if (id && SIGNS_OF_LIFE.includes(event.type)) void tell({ id });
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
    await tell(id && output.status !== "error" ? { id } : { error: output.reason ?? "It ended without a run." });
  } catch (error) {
    await tell({ error: explain(error) });
  }
}

/** Once the launcher has gone, this does nothing. */
function tell(news: LaunchNews): Promise<unknown> {
  return new Promise((sent) => (process.connected ? process.send?.(news, sent) : sent(undefined)));
}
