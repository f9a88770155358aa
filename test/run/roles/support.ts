import { onTestFinished, vi } from "vitest";
import { COMMANDS } from "../../../src/features/commands.ts";
import { never, writeFiles } from "../../support/folders.ts";
import { world } from "../../support/world.ts";

export const role = (matter, body = "You help.") => `---\n${matter}\n---\n${body}\n`;
export const toolsOf = (request) => request.body.tools.map((tool) => tool.function.name);

/** A world whose commands run in this process. `mine` is written to the user's config folder. */
export async function stage(files, scripts, mine = {}) {
  const w = await world(files, scripts);
  writeFiles(`${w.home}/.config/pawl`, mine);
  const xdg = { XDG_CONFIG_HOME: "", XDG_STATE_HOME: "", XDG_CACHE_HOME: "" };
  for (const [name, value] of Object.entries({ ...w.env, ...xdg })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());

  async function invoke(name, given = {}) {
    const command = Object.values(COMMANDS)
      .flat()
      .find((one) => one.name === name);
    const warnings = [];
    const emit = (event) => event.type === "warning" && warnings.push(event.text);
    const caller = { cwd: w.repo, signal: never, emit, confirm: async () => false };
    const input = command.input.parse(given);
    const output = await command.run(input, caller);
    const shown = command.render(output, (_, text) => text, input);
    return { ...output, code: command.exitCode?.(output) ?? 0, warnings: warnings.join("\n"), shown };
  }
  return {
    ...w,
    invoke,
    ask: (name, more) => invoke("ask", { question: "What does seconds do?", role: name, ...more }),
    run: (task, more) => invoke("run", { task, plan: "never", ...more }),
  };
}
