// The tools that a role names.
import path from "node:path";
import { isExtensionTool, type Role } from "../../config/roles/role.ts";
import type { Config, McpServer } from "../../config/schema.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";
import { wireName } from "../../tools/hooks.ts";
import type { ExtraTool } from "../../tools/tool.ts";
import type { RunContext } from "../record.ts";

export const BUILT_IN_TOOLS = ["read", "search", "edit", "write", "shell", "finish"];

const PACKAGE_RUNNERS = /^(npx|pnpx|bunx|uvx|pipx|npm|pnpm|yarn)$/;
const RUNNER_VERBS = ["exec", "dlx", "run"];

/** Refuses what can be known to be wrong without starting a server. */
export function checkTools({ name, tools = [] }: Role, { mcp }: Config): void {
  for (const tool of tools) {
    if (isExtensionTool(tool) ? Object.hasOwn(mcp, serverOf(tool)) : BUILT_IN_TOOLS.includes(tool.toLowerCase()))
      continue;
    const known = [...BUILT_IN_TOOLS, ...Object.keys(mcp).map((server) => `${server}.<tool>`)];
    throw new PawlError(`Role ${name} names the unknown tool "${tool}".`, `There are: ${listed(known, 20)}.`);
  }
  if (tools.some(isExtensionTool)) checkPackages(mcp);
}

export function checkPackages(servers: Config["mcp"]): void {
  const specs = new Map<string, string>();
  for (const spec of Object.values(servers).flatMap((server) => packageOf(server) ?? [])) {
    const name = /^@?[^@=<>~![]+/.exec(spec)?.[0].toLowerCase() ?? spec;
    const other = specs.get(name) ?? spec;
    if (other !== spec) throw new PawlError(`[mcp] names one package as both ${other} and ${spec}.`, "Choose one.");
    specs.set(name, spec);
  }
}

/** Starts the servers that the role names, for as long as the run lasts. One that is down gives no tools. */
export async function extensionTools({ config, signal, emit }: RunContext, role: Role): Promise<ExtraTool[]> {
  const wanted = role.tools?.filter(isExtensionTool) ?? [];
  const servers = Object.entries(config.mcp).filter(([name]) => wanted.some((tool) => serverOf(tool) === name));
  const found = servers.map(async ([server, settings]) => {
    const { serverTools } = await import("../../tools/mcp.ts");
    const offered = await serverTools(settings, signal).catch((error) => {
      signal.throwIfAborted();
      emit({ type: "warning", text: `The extension ${server} is down, so its tools are left out: ${explain(error)}` });
    });
    if (!offered) return [];
    const names = offered.map(({ name }) => `${server}.${name}`);
    const unknown = wanted.find((tool) => serverOf(tool) === server && ![`${server}.*`, ...names].includes(tool));
    if (unknown)
      throw new PawlError(`Role ${role.name} names the unknown tool "${unknown}".`, `There are: ${listed(names, 30)}.`);
    return offered
      .filter(({ name }) => wanted.includes(`${server}.*`) || wanted.includes(`${server}.${name}`))
      .map((tool) => ({ ...tool, name: wireName(`${server}.${tool.name}`) }));
  });
  return (await Promise.all(found)).flat();
}

function serverOf(tool: string): string {
  return tool.slice(0, tool.indexOf("."));
}

/** What a runner such as `npx` or `uvx` is told to fetch. */
function packageOf({ command, args }: McpServer): string | undefined {
  if (!PACKAGE_RUNNERS.test(path.parse(command).name)) return undefined;
  const words = args.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word));
  const flag = words.findIndex((word) => ["--package", "--from", "--spec"].includes(word));
  const takesValue = (word = ""): boolean => /^--(python|with|registry|index(-url)?)$/.test(word);
  if (flag >= 0) return words[flag + 1];
  return words.find((word, at) => !word.startsWith("-") && !RUNNER_VERBS.includes(word) && !takesValue(words[at - 1]));
}
