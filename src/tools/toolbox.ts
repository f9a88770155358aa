// Every tool call runs through here, however the model wrote it, so that one policy applies to all.
import { basename } from "node:path";
import * as z from "zod";
import type { ToolSpec } from "../core/chat.ts";
import { errorCode, explain, Halt, PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { prompt } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";
import { clip, paragraphs, printable, redacted } from "../core/text.ts";
import { findAddedSyntaxError } from "../edits/mistakes.ts";
import { isHarmless, normaliseCall } from "./arguments.ts";
import { edit, write } from "./edit.ts";
import { read, search } from "./read.ts";
import { SHELL, shell } from "./shell.ts";
import type { Access, ExtraTool, FileEdit, Guard, Tool, ToolContext, ToolRequest, ToolResult } from "./tool.ts";
import { allows, defineTool, truncate } from "./tool.ts";

export interface ToolPolicy {
  site: Site;
  access: Access;
  /** The folders, files or globs that may be written. Everything, if empty. */
  scope?: readonly string[];
  /** The built-in tools to offer, if not all that `access` allows. */
  only?: string[];
  guard?: Guard;
  extraTools?: ExtraTool[];
  emit: Emit;
}

export interface ToolboxOptions extends ToolPolicy {
  /** The files that the first message shows, likeliest first. */
  focus?: string[];
  /** Whether a file is part of the change, and not ignored. It costs a snapshot. */
  isDelivered?(path: string): Promise<boolean>;
  signal: AbortSignal;
}

export interface CallOutcome extends Omit<ToolResult, "change"> {
  /** The call as it was understood. */
  call: ToolRequest;
  /** The access that it needs. Undefined for an unknown tool. */
  access?: Access;
  /** The texts that it put into files. */
  written: string[];
  /** The files and folders that it named or changed. */
  paths: string[];
}

const finish = defineTool({
  name: "finish",
  access: "read",
  schema: z.object({ summary: z.string().default(""), blocked: z.boolean().optional() }),
  async run({ summary, blocked }) {
    return { ok: true, text: prompt("tools#finished"), ending: { kind: blocked ? "blocked" : "finished", summary } };
  },
});

const BUILT_IN: Tool[] = [read, search, edit, write, shell, finish];

/** The tools of one conversation. */
export class Toolbox {
  /** What the model is offered. */
  readonly specs: ToolSpec[];
  readonly #tools: (ExtraTool & Partial<Tool>)[];
  readonly #readPaths = new Set<string>();
  /** The model knows these without having been shown them. */
  readonly #editedLines: string[] = [];
  /** Files that are known to be delivered, or were reported as ignored. */
  readonly #checkedPaths: Set<string>;

  constructor(private readonly options: ToolboxOptions) {
    const { access, only, extraTools = [], focus } = options;
    const builtIn = BUILT_IN.filter(({ name }) => only?.includes(name) ?? true);
    const extra = extraTools.filter((tool) => !BUILT_IN.some(({ name }) => name === tool.name));
    this.#tools = [...builtIn.map((tool) => ({ ...tool, ...describe(tool) })), ...extra];
    this.#checkedPaths = new Set(focus);
    this.specs = [...builtIn, ...extra]
      .filter((tool) => allows(access, tool.access))
      .map((tool) => ("schema" in tool ? describe(tool, tool.unlisted) : tool))
      .map(({ name, description, parameters }) => ({ name, description, parameters }));
  }

  /** Whether the call may change files without reporting it. */
  runsCommand(call: ToolRequest): boolean {
    return normaliseCall(call, this.#tools).some(({ name }) => {
      const tool = this.#find(name);
      return tool?.access === "exec" || (tool?.access === "write" && !tool.schema);
    });
  }

  /** A refused or failed call is an outcome. This throws only when the run ends or its set-up is broken. */
  async run(given: ToolRequest, { maxChars, shown }: Pick<ToolContext, "maxChars" | "shown">): Promise<CallOutcome> {
    const { scope = [], signal, emit } = this.options;
    const seen = shown && [...shown, ...this.#editedLines];
    const context = { ...this.options, scope, maxChars, shown: seen, readPaths: this.#readPaths };
    const steps = normaliseCall(given, this.#tools);
    const results: ToolResult[] = [];
    for (const step of steps) {
      signal.throwIfAborted();
      const result = await this.#runStep(step, context);
      const { command, pattern, path } = step.arguments;
      emit({ type: "tool", name: step.name, subject: subjectLine(command ?? pattern ?? path), ok: result.ok });
      results.push(result);
      if (!result.ok) break;
    }
    const last = results.at(-1) ?? { ok: false, malformed: true, text: prompt("tools#bad-patch") };
    const changes = results.flatMap(({ change }) => change ?? []);
    for (const { before, after } of changes) {
      const old = new Set(before.split("\n"));
      for (const line of after.split("\n")) if (!old.has(line)) this.#editedLines.push(line);
    }
    const syntaxErrors = await describeSyntaxErrors(changes);
    const stopped = !last.ok && steps.length > 1 && prompt("tools#stopped", { at: results.length, of: steps.length });
    const inputs = steps.map((step) => step.arguments);
    const single = steps.length === 1 ? steps[0] : undefined;
    return {
      ...last,
      ok: last.ok && syntaxErrors.length === 0,
      text: paragraphs(...new Set([...results, last].map(({ text }) => text)), stopped, ...syntaxErrors),
      call: single ?? given,
      access: single ? this.#find(single.name)?.access : "write",
      written: inputs.flatMap((input, at) => (results[at]?.change ? `${input.new ?? input.content}` : [])),
      paths: [...inputs, ...changes].flatMap(({ path }) => (path ? `${path}` : [])),
    };
  }

  #find(name: string): (ExtraTool & Partial<Tool>) | undefined {
    return this.#tools.find((tool) => tool.name === name && allows(this.options.access, tool.access));
  }

  async #runStep({ name, arguments: given }: ToolRequest, context: ToolContext): Promise<ToolResult> {
    const malformed = (text: string): ToolResult => ({ ok: false, malformed: true, text });
    const tool = this.#find(name);
    if (!tool) return malformed(prompt("tools#no-tool", { name, names: this.specs.map((one) => one.name).join(", ") }));
    const parsed = tool.schema?.safeParse(given);
    if (parsed?.error) {
      const keys = parsed.error.issues.map((issue) => issue.path.join(".")).join(", ");
      return malformed(prompt("tools#bad-arguments", { name, keys }));
    }
    const input = parsed?.data ?? given;
    const unknown = Object.keys(given).filter((key) => !Object.hasOwn(input, key) && !isHarmless(key, given[key]));
    const keys = unknown.join(", ");
    // An unknown argument may change what the call means. Only a call that changes nothing may run without it.
    if (keys && tool.access !== "read") return { ok: false, text: prompt("tools#unknown-arguments", { name, keys }) };
    const reason = await this.options.guard?.({ name, arguments: input });
    if (reason !== undefined) return { ok: false, text: prompt("tools#guarded", { reason }) };

    try {
      const result = await tool.run(input, context);
      const text = paragraphs(
        tool.schema ? result.text : truncate(result.text, context.maxChars, "more-matches"),
        keys && prompt("tools#ignored-arguments", { keys }),
        ...(await this.#warnOfIgnored(result.change ? [result.change.path] : (result.wrote ?? []))),
      );
      return { ...result, text };
    } catch (error) {
      context.signal.throwIfAborted();
      if (error instanceof Halt || error instanceof PawlError) throw error;
      // A system error's message would reveal the workspace's own folder.
      const code = errorCode(error);
      return { ok: false, text: code ? prompt("tools#failed", { code }) : explain(error) };
    }
  }

  async #warnOfIgnored(paths: string[]): Promise<string[]> {
    const { isDelivered, emit } = this.options;
    const warnings: string[] = [];
    for (const path of paths.filter((one) => !this.#checkedPaths.has(one))) {
      this.#checkedPaths.add(path);
      if (!isDelivered || (await isDelivered(path))) continue;
      emit({ type: "warning", text: `The author wrote ${path}, but ignored files are not delivered.` });
      warnings.push(prompt("tools#not-delivered", { path }));
    }
    return warnings;
  }
}

/** A command or path as one short line for the event log, without keys or escape codes. */
export function subjectLine(subject: unknown): string {
  return printable(redacted(String(subject ?? "")).slice(0, 120)).split("\n")[0] ?? "";
}

/** The schema is cut down to names and types, because every request pays for it. */
function describe({ name, schema }: Tool, omit: string[] = []): ToolSpec {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: "input" });
  const types = Object.entries(properties)
    .filter(([key]) => !omit.includes(key))
    .map(([key, property]) => [key, { type: (property as { type: string }).type }]);
  const description = prompt(`tools#${name}`, { shell: basename(SHELL) });
  return { name, description, parameters: { type: "object", properties: Object.fromEntries(types), required } };
}

/** Compares each file before the first step and after the last: a list of edits may pass through broken states. */
async function describeSyntaxErrors(changes: FileEdit[]): Promise<string[]> {
  const messages: string[] = [];
  for (const [path, after] of new Map(changes.map((change) => [change.path, change.after]))) {
    const line = await findAddedSyntaxError(path, changes.find((change) => change.path === path)?.before ?? "", after);
    if (line === undefined) continue;
    const around = after.split("\n").slice(Math.max(0, line - 3), line + 2);
    messages.push(prompt("tools#syntax-error", { path, line, lines: clip(around.join("\n"), 600) }));
  }
  return messages;
}
