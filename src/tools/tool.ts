import type * as z from "zod";
import type { ToolSpec } from "../core/chat.ts";
import { prompt, type Values } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";
import { clip } from "../core/text.ts";

const ACCESS_LEVELS = ["read", "exec", "write"] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

/** Each access level includes those before it. */
export function allows(granted: Access, needed: Access): boolean {
  return ACCESS_LEVELS.indexOf(granted) >= ACCESS_LEVELS.indexOf(needed);
}

export type Arguments = Record<string, unknown>;

export interface ToolRequest {
  name: string;
  arguments: Arguments;
}

export interface ToolContext {
  site: Site;
  scope: readonly string[];
  /** The size limit of one result. */
  maxChars: number;
  /** The texts that are in the model's window now. Without them, a write is not checked against what it saw. */
  shown?: readonly string[];
  /** The files that the model has read, in whole or in part. */
  readPaths: Set<string>;
  signal: AbortSignal;
}

export interface FileEdit {
  path: string;
  before: string;
  after: string;
}

export interface ToolResult {
  ok: boolean;
  /** What the model reads. */
  text: string;
  change?: FileEdit;
  /** The files that a command wrote text into. */
  wrote?: string[];
  /** The call named an unknown tool, or had invalid arguments. */
  malformed?: true;
  ending?: { kind: "finished" | "blocked"; summary: string };
}

/** A built-in tool. Its description is the section of its name in prompts/tools.md. */
export interface Tool<Input extends Arguments = Arguments> {
  name: string;
  schema: z.ZodType<Input>;
  /** Arguments that are obeyed but not offered, because small models misuse options. */
  unlisted?: string[];
  access: Access;
  run(input: Input, context: ToolContext): Promise<ToolResult>;
}

/** Infers the type of `run`'s input from the schema. */
export const defineTool = <Input extends Arguments>(tool: Tool<Input>): Tool<Input> => tool;

/** A tool from an extension, which validates its own arguments. */
export interface ExtraTool extends ToolSpec, Pick<Tool, "access" | "run"> {}

/** Returns the reason why a call may not run, or undefined to allow it. */
export type Guard = (call: ToolRequest) => Promise<string | undefined>;

/** Ends a call. The model reads this section of prompts/tools.md as the result. */
export class Refusal extends Error {
  constructor(section: string, values?: Values) {
    super(prompt(`tools#${section}`, values));
  }
}

/** The head and tail of `text`. If anything is left out, the prompt section `hint` says how to see it. */
export function truncate(text: string, maxChars: number, hint: string): string {
  return text.length <= maxChars ? text : `${clip(text, maxChars)}\n${prompt(`tools#${hint}`)}`;
}
