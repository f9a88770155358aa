import type { Hook } from "../config/schema.ts";
import { prompt } from "../core/prompts.ts";
import { clip, printable } from "../core/text.ts";
import { userPath } from "../os/paths.ts";
import { runProcess } from "../os/process.ts";
import type { Guard } from "./tool.ts";

const MAX_REASON_CHARS = 1000;

/** Runs the user's hooks on each call. A hook that fails in any way denies the call. */
export function hookGuard(hooks: readonly Hook[], about: { role: string; root: string }, signal: AbortSignal): Guard {
  return async (call) => {
    const input = JSON.stringify({ version: 1, tool: call.name, arguments: call.arguments, ...about });
    for (const { command, tools, seconds } of hooks) {
      // `finish` is hooked only by name. Otherwise a hook that denies everything would leave no way to end.
      if (tools ? !tools.some((tool) => matchesTool(tool, call.name)) : call.name === "finish") continue;
      // Hooks have no sandbox, so a relative path must never lead to the repository's code.
      const options = { input, signal, cwd: userPath("config"), timeoutMs: seconds * 1000, dieWithParent: true };
      const { code, output, timedOut } = await runProcess("/bin/sh", ["-c", command], options);
      if (timedOut) return prompt("roles#hook-late");
      if (code !== 0) return clip(printable(output).trim(), MAX_REASON_CHARS) || prompt("roles#hook-denied");
    }
    return undefined;
  };
}

/** An extension's tool is `server.tool` or `server.*` to the user, and `server__tool` to a model. */
export function wireName(tool: string): string {
  return tool.replace(".", "__").replace(/[^\w-]/g, "_");
}

function matchesTool(pattern: string, tool: string): boolean {
  const [wanted, called] = [wireName(pattern.replace(/\*$/, "")).toLowerCase(), tool.toLowerCase()];
  return pattern.endsWith("*") ? called.startsWith(wanted) : called === wanted;
}
