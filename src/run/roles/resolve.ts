// Loads a role with its lane, instructions and tools. Every mistake in it shows here, before a model is called.

import path from "node:path";
import * as z from "zod";
import { resolveLane } from "../../config/lanes.ts";
import { buildInstructions } from "../../config/roles/instructions.ts";
import { loadRole, type Role } from "../../config/roles/role.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { packageFile } from "../../core/package.ts";
import { prompt, type Values } from "../../core/prompts.ts";
import { paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { mayWrite } from "../../gates/role.ts";
import { hookGuard } from "../../tools/hooks.ts";
import type { Guard, ToolRequest } from "../../tools/tool.ts";
import type { Speaker } from "../converse.ts";
import type { RunContext } from "../record.ts";
import { BUILT_IN_TOOLS, checkTools, extensionTools } from "./extensions.ts";
import { runScripts } from "./scripts.ts";

export interface ResolvedRole extends Speaker {
  role: Role;
  /** Whether it is Pawl's own author, whose instructions a search may replace with shorter ones. */
  isBuiltIn: boolean;
}

export interface RoleOptions {
  /** Values for the role's placeholders. */
  vars?: Values;
  /** The tree on which its scripts run. By default, the user's files. */
  start?: TreeId;
  /** It reviews the change, so the repository's own role files may not alter it. */
  judge?: boolean;
}

/** The MCP servers that it starts end with the run. */
export async function resolveRole(run: RunContext, name: string, options: RoleOptions = {}): Promise<ResolvedRole> {
  const { config, repository } = run;
  const role = loadRole(name, repository.root, options);
  for (const text of role.warnings) run.emit({ type: "warning", text });
  const lane = resolveLane(config.lanes, role.lane);
  const vars = { ...(await suppliedValues(run, role)), ...options.vars };
  const instructions = buildInstructions(role, repository.root, vars);
  checkTools(role, config);
  outputSchema(role);
  const outputs = await runScripts(run, role, vars, options.start);
  return {
    role,
    isBuiltIn:
      role.name === "author" &&
      Object.values(role.sources).every((file) => file === packageFile("prompts/roles/author.md")),
    lane,
    system: paragraphs(instructions, ...outputs),
    access: role.access,
    only: builtInTools(role),
    scope: config.scope,
    guard: guardFor(run, role),
    extraTools: await extensionTools(run, role),
  };
}

/** The placeholders that Pawl fills by itself. */
async function suppliedValues(run: RunContext, role: Role): Promise<Values> {
  const writes = role.writes?.join(", ") ?? ".";
  if (!/\{\{\s*(past-runs|drifted-designs)\s*\}\}/.test(role.prompt)) return { writes };
  return { writes, ...(await import("./hindsight.ts")).hindsight(run) };
}

/** Undefined when there is nothing to guard. */
function guardFor({ config, repository: { root }, signal }: RunContext, role: Role): Guard | undefined {
  if (config.hooks.length === 0 && !role.tools && !role.writes) return undefined;
  const hooks = hookGuard(config.hooks, { role: role.name, root }, signal);
  return async (call) => refusal(call, role, root) ?? hooks(call);
}

/** What a command writes is caught later, by a gate. */
function refusal({ name, arguments: { path: given } }: ToolRequest, role: Role, root: string): string | undefined {
  const { writes } = role;
  const only = builtInTools(role);
  if (only && BUILT_IN_TOOLS.includes(name) && !only.includes(name))
    return prompt("roles#not-your-tool", { tools: only.join(", ") });
  if (!writes || !["edit", "write"].includes(name) || typeof given !== "string") return undefined;
  const file = path.relative(root, path.resolve(root, given));
  return mayWrite(writes, file) ? undefined : prompt("roles#writes", { writes: writes.join(", ") });
}

/** Undefined when the role names none, and so has all that its access allows. */
function builtInTools({ tools = [] }: Role): string[] | undefined {
  const chosen = tools.map((tool) => tool.toLowerCase()).filter((tool) => BUILT_IN_TOOLS.includes(tool));
  return chosen.length > 0 ? [...chosen, "finish"] : undefined;
}

/** What checks the role's answers, if it has an `output`. */
export function outputSchema({ output, sources }: Role): z.ZodType | undefined {
  try {
    return output && z.fromJSONSchema(output as Parameters<typeof z.fromJSONSchema>[0]);
  } catch (error) {
    throw new PawlError(
      `In ${sources.output}: output is no usable JSON Schema: ${explain(error)}.`,
      "Correct it, or leave `output` out.",
    );
  }
}
