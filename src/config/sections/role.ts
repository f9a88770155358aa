import * as z from "zod";
import { name, words } from "./values.ts";

const pipelineSchema = z.strictObject({
  roles: words.min(1).describe("Those that write take their turns in this order, and the others review."),
  gates: words.default([]).describe("Gates that must pass, even those that would only advise or not apply."),
});

const serverSchema = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  access: z.enum(["read", "exec", "write"]).optional().describe("What a role needs to be offered its tools."),
});

const hookSchema = z.strictObject({
  command: z.string().min(1).describe("Reads the call as JSON. Any exit but 0 denies it, with the output as reason."),
  tools: words.optional().describe("The tools that it sees. All when unset."),
  seconds: z.number().positive().max(3600).default(30),
});

export const roleSettings = {
  pipelines: z.record(name, pipelineSchema).default({}),
  mcp: z.record(name, serverSchema).default({}),
  hooks: z.array(hookSchema).default([]),
};

export type Pipeline = z.output<typeof pipelineSchema>;
export type McpServer = z.output<typeof serverSchema>;
export type Hook = z.output<typeof hookSchema>;
