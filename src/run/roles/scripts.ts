import { fillFor } from "../../config/roles/instructions.ts";
import type { Role } from "../../config/roles/role.ts";
import { PawlError } from "../../core/errors.ts";
import { prompt, type Values } from "../../core/prompts.ts";
import { clip, fence, printable } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { RunContext } from "../record.ts";
import { withWorkspaces } from "../workspaces.ts";

const OUTPUT_CHARS = 4000;
const TIMEOUT_SECONDS = 300;

/** Each script as a command. A value reaches it in a variable, so that the shell never reads it as code. */
export function scriptCommands(role: Role, vars: Values): { commands: string[]; env: Record<string, string> } {
  const values = Object.entries({ ...role.vars, ...vars });
  const references = Object.fromEntries(values.map(([key], at) => [key, `"\${PAWL_VAR_${at}}"`]));
  const commands = (role.scripts ?? []).map(({ run }) => fillFor(role, run, references));
  const env = values.map(([, value], at) => [`PAWL_VAR_${at}`, String(value)] as const);
  return { commands, env: Object.fromEntries(env.filter(([name]) => commands.join().includes(`{${name}}`))) };
}

/** Runs the role's scripts once each, in a sandboxed copy that is then dropped, and returns what they printed. */
export async function runScripts(run: RunContext, role: Role, vars: Values, tree?: TreeId): Promise<string[]> {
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
