import type * as z from "zod";
import type { ToolSpec } from "../core/chat.ts";
import { prompt, type Values } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";

/** Each level includes those before it. */
export const ACCESS = ["read", "exec", "write"] as const;
export type Access = (typeof ACCESS)[number];

export type Arguments = Record<string, unknown>;

export interface ToolRequest {
  name: string;
  arguments: Arguments;
}

export interface ToolContext {
  site: Site;
  scope: readonly string[];
  /** How many characters one result may take. */
  room: number;
  signal: AbortSignal;
}

export interface ToolResult {
  ok: boolean;
  /** What the model reads. */
  text: string;
  /** The text that this call put into a file. */
  written?: string;
  /** The call named no tool, or its arguments did not fit. */
  malformed?: true;
  ending?: { kind: "finished" | "blocked"; summary: string };
}

export interface Tool<Input extends Arguments = Arguments> {
  name: string;
  description: string;
  schema: z.ZodType<Input>;
  access: Access;
  run(input: Input, context: ToolContext): Promise<ToolResult>;
}

/** A tool from elsewhere, which checks its own arguments. */
export interface ExtraTool extends ToolSpec, Pick<Tool, "access" | "run"> {}

/** Answers with the reason why a call may not run, if there is one. */
export type Guard = (call: ToolRequest) => Promise<string | undefined>;

/** Ends a call with a section of prompts/tools.md as its result. */
export class Refusal extends Error {
  constructor(
    readonly section: string,
    values?: Values,
  ) {
    super(prompt(`tools#${section}`, values));
  }
}

export function defineTool<Input extends Arguments>(tool: Omit<Tool<Input>, "description">): Tool<Input> {
  return {
    ...tool,
    get description() {
      return prompt(`tools#${tool.name}`);
    },
  };
}
