import * as z from "zod";
import { PawlError } from "../core/errors.ts";
import { command } from "../features/shared/command.ts";

/** Kept out of the command table, which it imports. */
export const serveCommand = command({
  name: "serve",
  summary: "Offer Pawl to other agents over MCP, or to programs over HTTP",
  examples: ["pawl serve --mcp --trust .", "pawl serve --http --port 7295"],
  input: z.object({
    mcp: z.boolean().default(false).describe("speak MCP on standard input and output"),
    http: z.boolean().default(false).describe("listen on loopback, with a token"),
    port: z.int().min(0).max(65_535).default(7295).describe("the port for --http; 0 takes a free one"),
    trust: z.array(z.string()).default([]).describe("a folder in which callers may write"),
    allowWrites: z.boolean().default(false).describe("let HTTP callers write in trusted folders"),
  }),
  async run({ mcp, http, port, trust, allowWrites }, caller) {
    if (mcp === http) throw new PawlError("`pawl serve` speaks one protocol.", "Give --mcp or --http.");
    const permissions = await (await import("./endpoints.ts")).loadPermissions(caller.cwd, trust, mcp || allowWrites);
    if (mcp) await (await import("./mcp.ts")).serveMcp(permissions, caller.signal);
    else await (await import("./http.ts")).serveHttp(permissions, port, caller);
    return { status: "stopped" };
  },
  render: () => "",
});
