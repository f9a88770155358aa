import { once } from "node:events";
import { type CallToolResult, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";
import { explain, Halt } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { version } from "../core/package.ts";
import { describeEvent } from "../features/shared/report.ts";
import { type Endpoint, endpoints, invoke, type Permissions } from "./endpoints.ts";

/** Clients give up on a call that is silent for a minute, and one request to a local model can take longer. */
const HEARTBEAT_MS = 15_000;

const toolName = ({ command }: Endpoint): string => command.name.replace(/ .*/, "");

/** Serves until the client hangs up or `signal` aborts, and then lets the calls in flight keep their attempts. */
export async function serveMcp(permissions: Permissions, signal: AbortSignal): Promise<void> {
  const closing = new AbortController();
  const calls = new Set<Promise<unknown>>();
  const all = endpoints();
  const handle = serveStdio(() => {
    const server = new McpServer({ name: "pawl", version: version() });
    // Subcommands share one tool, and are its `action`.
    for (const name of new Set(all.map(toolName))) {
      const group = all.filter((endpoint) => toolName(endpoint) === name);
      server.registerTool(name, describeTool(group), ({ action, ...input }, context) => {
        const endpoint = (group.find(({ command }) => command.name === `${name} ${action}`) ?? group[0]) as Endpoint;
        // The shared schema has filled in the defaults of the other actions too.
        const own = Object.fromEntries(Object.entries(input).filter(([key]) => key in endpoint.input.shape));
        const call = callTool(endpoint, own, permissions, context, closing.signal);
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

function describeTool(group: Endpoint[]): { description: string; inputSchema: z.ZodObject; annotations: object } {
  const actions = group.flatMap(({ command }) => command.name.split(" ")[1] ?? []);
  const shape = Object.assign({}, ...group.map(({ input }) => (actions.length > 0 ? input.partial() : input).shape));
  return {
    description: group.map(({ command }) => `${command.summary}.`).join(" "),
    inputSchema: z.strictObject({ ...(actions.length > 0 && { action: z.enum(actions) }), ...shape }),
    annotations: { readOnlyHint: !group.some((endpoint) => endpoint.writes) },
  };
}

async function callTool(
  endpoint: Endpoint,
  input: object,
  permissions: Permissions,
  { mcpReq }: ServerContext,
  closing: AbortSignal,
): Promise<CallToolResult> {
  const halt = new AbortController();
  const cancelled = AbortSignal.any([mcpReq.signal, closing]);
  cancelled.addEventListener("abort", () => halt.abort(new Halt("interrupt", "The caller cancelled the call.")));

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
    const output = await invoke(endpoint, input, permissions, { signal: halt.signal, emit });
    const isError = endpoint.command.exitCode?.(output) === 2;
    return { content: [{ type: "text", text: JSON.stringify(output) }], structuredContent: { ...output }, isError };
  } catch (error) {
    return { content: [{ type: "text", text: explain(error) }], isError: true };
  } finally {
    clearInterval(heartbeat);
  }
}
