// Loads a role with its lane, instructions and tools. Every mistake in it shows here, before a model is called.

import path from "node:path";
import * as z from "zod";
import { resolveLane } from "../../config/lanes.ts";
import { buildInstructions, fillFor, isExtensionTool, loadRole, type Role } from "../../config/roles/role.ts";
import type { Config, McpServer } from "../../config/schema.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { packageFile } from "../../core/package.ts";
import { prompt, type Values } from "../../core/prompts.ts";
import { clip, fence, listed, paragraphs, printable } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { mayWrite } from "../../gates/role.ts";
import { hookGuard, wireName } from "../../tools/hooks.ts";
import type { ExtraTool, Guard, ToolRequest } from "../../tools/tool.ts";
import type { Speaker } from "../converse.ts";
import { readableRuns } from "../log/catalog.ts";
import type { Project } from "../project.ts";
import type { RunContext } from "../record.ts";
import { checkAllSpecs } from "../spec.ts";
import { withWorkspaces } from "../workspaces.ts";

export interface ResolvedRole extends Speaker {
  role: Role;
  /** Whether it is Pawl's own author, whose instructions a search may replace with shorter ones. */
  isBuiltIn: boolean;
}

interface RoleOptions {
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
  const vars = { ...suppliedValues(run, role), ...options.vars };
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
function suppliedValues(run: RunContext, role: Role): Values {
  const writes = role.writes?.join(", ") ?? ".";
  if (!/\{\{\s*(past-runs|drifted-designs)\s*\}\}/.test(role.prompt)) return { writes };
  return { writes, ...describePastRuns(run) };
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

const OUTPUT_CHARS = 4000;
const TIMEOUT_SECONDS = 300;

/** Each script as a command. A value reaches it in a variable, so that the shell never reads it as code. */
function scriptCommands(role: Role, vars: Values): { commands: string[]; env: Record<string, string> } {
  const values = Object.entries({ ...role.vars, ...vars });
  const references = Object.fromEntries(values.map(([key], at) => [key, `"\${PAWL_VAR_${at}}"`]));
  const commands = (role.scripts ?? []).map(({ run }) => fillFor(role, run, references));
  const env = values.map(([, value], at) => [`PAWL_VAR_${at}`, String(value)] as const);
  return { commands, env: Object.fromEntries(env.filter(([name]) => commands.join().includes(`{${name}}`))) };
}

/** Runs the role's scripts once each, in a sandboxed copy that is then dropped, and returns what they printed. */
async function runScripts(run: RunContext, role: Role, vars: Values, tree?: TreeId): Promise<string[]> {
  const { scripts = [] } = role;
  if (scripts.length === 0) return [];
  const { commands, env } = scriptCommands(role, vars);
  return withWorkspaces(run, tree ?? (await run.store.snapshot()), async (workspaces) => {
    const site = (await workspaces.first()).author;
    const options = { signal: run.signal, env, timeoutMs: TIMEOUT_SECONDS * 1000 };
    const outputs: string[] = [];
    for (const [at, { run: command, required }] of scripts.entries()) {
      const { code, timedOut, output: raw } = await site.run(commands[at] ?? "", options);
      const output = clip(printable(raw).trim(), OUTPUT_CHARS);
      if (code !== 0 && required) {
        // The reason goes into the receipt, which holds nothing of the project's files.
        if (output) run.emit({ type: "warning", text: output });
        const how = timedOut ? `did not end in ${TIMEOUT_SECONDS} s` : `exited with ${code}`;
        throw new PawlError(`The script \`${command}\` of role ${role.name} ${how}.`, "Fix it, and ask again.");
      }
      outputs.push(prompt("roles#script", { command, code, output: fence(output) }));
    }
    return outputs;
  });
}

const MAX_RUNS = 12;
const oneLine = (text: string): string => clip(text, 240).replace(/\s+/g, " ");

/** What has happened in this repository, for a role that looks back. */
function describePastRuns({ repository }: Project): Values {
  const runs: string[] = [];
  for (const { id, root, status, task, reason = "", attempt } of readableRuns()) {
    if (root !== repository.root || !attempt || status === "running") continue;
    const values = { id, status, task: oneLine(task) || prompt("author#fix-tests"), reason: oneLine(reason) };
    if (runs.push(prompt("roles#past-run", values)) === MAX_RUNS) break;
  }
  const drifted = checkAllSpecs(repository).filter(({ state }) => state !== "approved");
  return {
    "past-runs": runs.join("\n") || prompt("roles#none"),
    "drifted-designs": drifted.map(({ reason }) => `- ${reason}`).join("\n") || prompt("roles#none"),
  };
}

// The tools that a role names.

const BUILT_IN_TOOLS = ["read", "search", "edit", "write", "shell", "finish"];

const PACKAGE_RUNNERS = /^(npx|pnpx|bunx|uvx|pipx|npm|pnpm|yarn)$/;
const RUNNER_VERBS = ["exec", "dlx", "run"];

/** Refuses what can be known to be wrong without starting a server. */
export function checkTools({ name, tools = [] }: Role, { mcp }: Config): void {
  for (const tool of tools) {
    if (isExtensionTool(tool) ? Object.hasOwn(mcp, serverName(tool)) : BUILT_IN_TOOLS.includes(tool.toLowerCase()))
      continue;
    const known = [...BUILT_IN_TOOLS, ...Object.keys(mcp).map((server) => `${server}.<tool>`)];
    throw new PawlError(`Role ${name} names the unknown tool "${tool}".`, `There are: ${listed(known, 20)}.`);
  }
  if (tools.some(isExtensionTool)) checkPackages(mcp);
}

export function checkPackages(servers: Config["mcp"]): void {
  const specs = new Map<string, string>();
  for (const spec of Object.values(servers).flatMap((server) => findPackage(server) ?? [])) {
    const name = /^@?[^@=<>~![]+/.exec(spec)?.[0].toLowerCase() ?? spec;
    const other = specs.get(name) ?? spec;
    if (other !== spec) throw new PawlError(`[mcp] names one package as both ${other} and ${spec}.`, "Choose one.");
    specs.set(name, spec);
  }
}

/** Starts the servers that the role names, for as long as the run lasts. One that is down gives no tools. */
async function extensionTools({ config, signal, emit }: RunContext, role: Role): Promise<ExtraTool[]> {
  const wanted = role.tools?.filter(isExtensionTool) ?? [];
  const servers = Object.entries(config.mcp).filter(([name]) => wanted.some((tool) => serverName(tool) === name));
  const found = servers.map(async ([server, settings]) => {
    const { serverTools } = await import("../../tools/mcp.ts");
    const offered = await serverTools(settings, signal).catch((error) => {
      signal.throwIfAborted();
      emit({ type: "warning", text: `The extension ${server} is down, so its tools are left out: ${explain(error)}` });
    });
    if (!offered) return [];
    const names = offered.map(({ name }) => `${server}.${name}`);
    const unknown = wanted.find((tool) => serverName(tool) === server && ![`${server}.*`, ...names].includes(tool));
    if (unknown)
      throw new PawlError(`Role ${role.name} names the unknown tool "${unknown}".`, `There are: ${listed(names, 30)}.`);
    return offered
      .filter(({ name }) => wanted.includes(`${server}.*`) || wanted.includes(`${server}.${name}`))
      .map((tool) => ({ ...tool, name: wireName(`${server}.${tool.name}`) }));
  });
  return (await Promise.all(found)).flat();
}

function serverName(tool: string): string {
  return tool.slice(0, tool.indexOf("."));
}

/** What a runner such as `npx` or `uvx` is told to fetch. */
function findPackage({ command, args }: McpServer): string | undefined {
  if (!PACKAGE_RUNNERS.test(path.parse(command).name)) return undefined;
  const words = args.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word));
  const flag = words.findIndex((word) => ["--package", "--from", "--spec"].includes(word));
  const takesValue = (word = ""): boolean => /^--(python|with|registry|index(-url)?)$/.test(word);
  if (flag >= 0) return words[flag + 1];
  return words.find((word, at) => !word.startsWith("-") && !RUNNER_VERBS.includes(word) && !takesValue(words[at - 1]));
}
