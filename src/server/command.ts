import * as z from "zod";
import { command } from "../features/shared/command.ts";

/** Not in the table, since it serves the table. */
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
  async run(input, caller) {
    await (await import("./serve.ts")).serve(input, caller);
    return { status: "stopped" };
  },
  render: () => "",
});
