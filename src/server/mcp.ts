import { once } from "node:events";
import { type CallToolResult, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";
import { explain, Halt } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { version } from "../core/package.ts";
import { describeEvent } from "../features/shared/events.ts";
import { invoke, type Offer, offers, type Permissions } from "./offers.ts";

/** Clients give up on a call that is silent for a minute, and one request to a local model can take longer. */
const HEARTBEAT_MS = 15_000;

/** Serves until the client hangs up or `signal` aborts, and then lets the calls in flight keep their attempts. */
export async function serveMcp(reach: Permissions, signal: AbortSignal): Promise<void> {
  const closing = new AbortController();
  const calls = new Set<Promise<unknown>>();
  const handle = serveStdio(() => {
    const server = new McpServer({ name: "pawl", version: version() });
    for (const [name, group] of byTool(offers())) {
      server.registerTool(name, describe(group), ({ action, ...input }, context) => {
        const offer = (group.find(({ command }) => command.name === `${name} ${action}`) ?? group[0]) as Offer;
        // The shared schema has filled in the defaults of the other actions too.
        const own = Object.fromEntries(Object.entries(input).filter(([key]) => key in offer.input.shape));
        const call = answer(offer, own, reach, context, closing.signal);
        calls.add(call);
        return call.finally(() => calls.delete(call));
      });
    }
    return server;
  });
  await Promise.race([once(process.stdin, "end"), once(signal, "abort")]);
  closing.abort();
  await Promise.allSettled(calls);
  await handle.close();
}

/** Subcommands share one tool, and are its `action`. */
function byTool(all: Offer[]): Map<string, Offer[]> {
  const tools = new Map<string, Offer[]>();
  for (const offer of all) {
    const [name = ""] = offer.command.name.split(" ");
    tools.set(name, [...(tools.get(name) ?? []), offer]);
  }
  return tools;
}

function describe(group: Offer[]): {
  description: string;
  inputSchema: z.ZodObject;
  annotations: { readOnlyHint: boolean };
} {
  const actions = group.flatMap(({ command }) => command.name.split(" ")[1] ?? []);
  const shape = Object.assign({}, ...group.map(({ input }) => (actions.length > 0 ? input.partial() : input).shape));
  return {
    description: group.map(({ command }) => `${command.summary}.`).join(" "),
    inputSchema: z.strictObject({ ...(actions.length > 0 && { action: z.enum(actions) }), ...shape }),
    annotations: { readOnlyHint: !group.some((offer) => offer.writes) },
  };
}

async function answer(
  offer: Offer,
  input: object,
  reach: Permissions,
  { mcpReq }: ServerContext,
  closing: AbortSignal,
): Promise<CallToolResult> {
  const halt = new AbortController();
  const givenUp = AbortSignal.any([mcpReq.signal, closing]);
  givenUp.addEventListener("abort", () => halt.abort(new Halt("interrupt", "The caller gave up.")));

  const progressToken = mcpReq._meta?.progressToken;
  let [progress, message] = [0, "starting"];
  const report = (): void => {
    if (progressToken === undefined) return;
    mcpReq
      .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } })
      .catch(() => {});
  };
  const emit: Emit = (event) => {
    const line = describeEvent(event, (_, text) => text);
    if (!line) return;
    message = line.trim();
    report();
  };
  const heartbeat = setInterval(report, HEARTBEAT_MS);
  try {
    const output = await invoke(offer, input, reach, { signal: halt.signal, emit });
    const isError = offer.command.exitCode?.(output) === 2;
    return { content: [{ type: "text", text: JSON.stringify(output) }], structuredContent: { ...output }, isError };
  } catch (error) {
    return { content: [{ type: "text", text: explain(error) }], isError: true };
  } finally {
    clearInterval(heartbeat);
  }
}
