// Offers the tools of one of the user's MCP servers, over stdio.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "../config/schema.ts";
import { explain, orUndefined } from "../core/errors.ts";
import { version } from "../core/package.ts";
import { clip, redacted } from "../core/text.ts";
import { userPath } from "../os/paths.ts";
import type { ExtraTool } from "./tool.ts";

const START_MS = 60_000;
const CALL_MS = 300_000;
const DESCRIPTION_CHARS = 600;
const STDERR_CHARS = 300;
/** The SDK passes on little of the environment, and behind a proxy `npx` and `uvx` need these to fetch a server. */
const NETWORK_VARIABLE = /^((https?|all|no)_proxy|ssl_cert_(file|dir)|node_extra_ca_certs|requests_ca_bundle)$/i;

/** Starts a server, which ends when `signal` aborts. Throws if it does not come up and list its tools. */
export async function serverTools(
  { command, args, env, access }: McpServer,
  signal: AbortSignal,
): Promise<ExtraTool[]> {
  signal.throwIfAborted();
  const client = new Client({ name: "pawl", version: version() });
  const network = Object.entries(process.env).filter(([name]) => NETWORK_VARIABLE.test(name));
  const transport = new StdioClientTransport({
    command,
    args,
    env: { ...(Object.fromEntries(network) as Record<string, string>), ...env },
    // Started in the repository, `npx` would obey its .npmrc and run its packages.
    cwd: userPath("config"),
    stderr: "pipe",
  });
  let stderr = "";
  transport.stderr?.on("data", (chunk) => {
    stderr = `${stderr}${chunk}`.slice(-STDERR_CHARS);
  });
  const close = (): void => {
    // The client would wait two seconds before it signals, and by then Pawl may have exited.
    orUndefined(() => transport.pid && process.kill(transport.pid));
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
    throw stderr.trim() ? new Error(`${explain(error)}. It said: ${redacted(stderr.trim())}`) : error;
  }
}
