import * as z from "zod";
import { name, words } from "./values.ts";

const variables = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string());

const agentSchema = z
  .strictObject({
    command: z.string().min(1).describe("A program on PATH, or its absolute path. No shell reads it."),
    args: z.array(z.string()),
    env: variables.describe("Variables to set."),
    pass: words.describe("Variables of yours that it is given, by name or glob."),
    read: words.describe("More paths that it may read."),
    write: words.describe("More paths that it may write, such as where it keeps its login."),
    local: z
      .strictObject({ args: z.array(z.string()), env: variables, model: z.string() })
      .partial()
      .describe("What points it at a lane's server, with {{base_url}}, {{root_url}}, {{model}} and {{api_key}}."),
    start_seconds: z.number().positive().max(3600).describe("How long it may take to open a session."),
  })
  .partial();

export type AgentSettings = z.output<typeof agentSchema>;

export const agentSettings = {
  agents: z.record(name, agentSchema).default({}).describe("Your own ACP agents, and changes to the known ones."),
};

export const agentLaneSettings = {
  agent: z.string().min(1).describe("An ACP agent that does this lane's work. `model` is then the agent's."),
  effort: z.string().min(1).describe("How hard the agent thinks, in its own words, such as high."),
};
