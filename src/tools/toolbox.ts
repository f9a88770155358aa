// The one policy: every call, however the model wrote it, runs through here.
import * as z from "zod";
import type { ToolSpec } from "../core/chat.ts";
import { errorCode, explain, Halt, PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { prompt } from "../core/prompts.ts";
import { printable, redacted } from "../core/text.ts";
import { edit, write } from "./editing.ts";
import { finish } from "./finish.ts";
import { normalise } from "./normalise.ts";
import { read, search } from "./reading.ts";
import { shell } from "./shell.ts";
import {
  ACCESS,
  type Access,
  type ExtraTool,
  type Guard,
  type Tool,
  type ToolContext,
  type ToolRequest,
  type ToolResult,
} from "./tool.ts";
import { bounded } from "./view.ts";

export interface ToolPolicy {
  access: Access;
  /** The built-in tools to offer, if not all that `access` allows. */
  only?: string[];
  guard?: Guard;
  extraTools?: ExtraTool[];
  emit: Emit;
}

export interface CallOutcome extends ToolResult {
  /** The call as it was understood. */
  call: ToolRequest;
  /** What its tool needs, if there is such a tool. */
  access?: Access;
}

export interface Toolbox {
  /** The tools that this access allows. */
  specs: ToolSpec[];
  /** Whether this call may change files without saying so. */
  runsCommand(call: ToolRequest): boolean;
  /** A call that is refused or fails is a result. Only the end of the run, or a broken set-up, throws. */
  run(call: ToolRequest, context: ToolContext): Promise<CallOutcome>;
}

const BUILT_IN: Tool[] = [read, search, edit, write, shell, finish];

export function toolbox({ access, only, guard, extraTools = [], emit }: ToolPolicy): Toolbox {
  const tools: (ExtraTool & Partial<Pick<Tool, "schema">>)[] = [
    ...BUILT_IN.filter(({ name }) => only?.includes(name) ?? true).map((tool) => ({
      ...tool,
      parameters: parametersOf(tool),
    })),
    ...extraTools.filter((extra) => !BUILT_IN.some(({ name }) => name === extra.name)),
  ];
  const allowed = tools.filter((tool) => ACCESS.indexOf(tool.access) <= ACCESS.indexOf(access));

  async function attempt(call: ToolRequest, context: ToolContext): Promise<ToolResult> {
    const tool = allowed.find(({ name }) => name === call.name);
    if (!tool) {
      const names = allowed.map(({ name }) => name).join(", ");
      return { ok: false, malformed: true, text: prompt("tools#no-tool", { name: call.name, names }) };
    }
    const parsed = tool.schema?.safeParse(call.arguments);
    if (parsed?.error) {
      const keys = parsed.error.issues.map((issue) => issue.path.join(".")).join(", ");
      return { ok: false, malformed: true, text: prompt("tools#bad-arguments", { name: call.name, keys }) };
    }
    const input = parsed?.data ?? call.arguments;
    const reason = await guard?.({ name: call.name, arguments: input });
    if (reason !== undefined) return { ok: false, text: prompt("tools#guarded", { reason }) };
    try {
      const result = await tool.run(input, context);
      return tool.schema ? result : { ...result, text: bounded(result.text, context.room, "more-matches") };
    } catch (error) {
      context.signal.throwIfAborted();
      if (error instanceof Halt || error instanceof PawlError) throw error;
      // A system error's message would name the workspace's own folder.
      const code = errorCode(error);
      return { ok: false, text: code ? prompt("tools#failed", { code }) : explain(error) };
    }
  }

  return {
    specs: allowed.map(({ name, description, parameters }) => ({ name, description, parameters })),
    runsCommand(call) {
      const { name } = normalise(call, tools);
      return allowed.some(
        (tool) => tool.name === name && (tool.schema ? tool.access === "exec" : tool.access !== "read"),
      );
    },
    async run(given, context) {
      context.signal.throwIfAborted();
      const call = normalise(given, tools);
      const result = await attempt(call, context);
      const { command, pattern, path } = call.arguments;
      const [subject = ""] = printable(redacted(String(command ?? pattern ?? path ?? "")).slice(0, 120)).split("\n");
      emit({ type: "tool", name: call.name, subject, ok: result.ok });
      return { ...result, call, access: tools.find(({ name }) => name === call.name)?.access };
    },
  };
}

function parametersOf(tool: Tool): ToolSpec["parameters"] {
  const { properties = {}, required = [] } = z.toJSONSchema(tool.schema, { io: "input" });
  const types = Object.entries(properties).map(([key, schema]) => [key, { type: (schema as { type: string }).type }]);
  return { type: "object", properties: Object.fromEntries(types), required };
}
