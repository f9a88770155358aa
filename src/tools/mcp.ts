// An MCP server of the user's, over stdio, as tools.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "../config/sections/role.ts";
import { version } from "../core/package.ts";
import { clip } from "../core/text.ts";
import { userPath } from "../os/folders.ts";
import type { ExtraTool } from "./tool.ts";

const START_MS = 60_000;
const CALL_MS = 300_000;
const DESCRIPTION_CHARS = 600;

/** Starts a server, which ends when `signal` aborts. Throws if it does not come up and list its tools. */
export async function serverTools(
  { command, args, env, access }: McpServer,
  signal: AbortSignal,
): Promise<ExtraTool[]> {
  signal.throwIfAborted();
  const client = new Client({ name: "pawl", version: version() });
  // Started in the repository, `npx` would obey its .npmrc and run its packages.
  const transport = new StdioClientTransport({ command, args, env, cwd: userPath("config"), stderr: "ignore" });
  const close = (): void => {
    // The client would wait two seconds before it signals, and by then Pawl may have exited.
    if (transport.pid) terminate(transport.pid);
    client.close().catch(() => {});
  };
  signal.addEventListener("abort", close, { once: true });
  try {
    await client.connect(transport, { signal, timeout: START_MS });
    const { tools } = await client.listTools(undefined, { signal, timeout: START_MS });
    return tools.map(({ name, description = "", inputSchema: { $schema, ...parameters }, annotations }) => ({
      name,
      description: clip(description, DESCRIPTION_CHARS),
      parameters,
      access: access ?? (annotations?.readOnlyHint ? "read" : "exec"),
      async run(input, context) {
        const result = await client.callTool({ name, arguments: input }, { signal: context.signal, timeout: CALL_MS });
        const parts = result.content.map((part) => (part.type === "text" ? part.text : `[${part.type}]`));
        return { ok: !result.isError, text: parts.join("\n") || JSON.stringify(result.structuredContent ?? {}) };
      },
    }));
  } catch (error) {
    close();
    throw error;
  }
}

function terminate(pid: number): void {
  try {
    process.kill(pid);
  } catch {
    // It has ended already.
  }
}
