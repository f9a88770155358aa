import { resolveLane } from "../../config/lanes.ts";
import { instructionsOf } from "../../config/roles/instructions.ts";
import { loadRole, type Role, roleNames } from "../../config/roles/role.ts";
import type { Config } from "../../config/schema.ts";
import { plural } from "../../core/text.ts";
import { loadPipelineRoles } from "../../run/pipeline.ts";
import type { Caller } from "../../run/project.ts";
import { checkPackages, checkTools } from "../../run/roles/extensions.ts";
import { outputSchema } from "../../run/roles/resolve.ts";
import { type Check, failure } from "./check.ts";

/** Each broken role, pipeline and extension is a check of its own. No script is run. */
export async function checkRoles(root: string, config: Config, { signal }: Caller): Promise<Check[]> {
  const checks: Check[] = [];
  async function attempt(name: string, work: () => unknown): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      signal.throwIfAborted();
      checks.push({ name, ...failure(error) });
      return false;
    }
  }

  let sound = 0;
  for (const name of roleNames(root)) {
    await attempt(`role:${name}`, () => {
      const role = loadRole(name, root);
      for (const detail of role.warnings) checks.push({ name: `role:${name}`, result: "warn", detail });
      rehearse(role, root, config);
      sound += 1;
    });
  }
  for (const [name, pipeline] of Object.entries(config.pipelines))
    await attempt(`pipeline:${name}`, () => loadPipelineRoles(pipeline, root));
  const mayStart = await attempt("mcp", () => checkPackages(config.mcp));
  for (const [name, server] of mayStart ? Object.entries(config.mcp) : []) {
    const done = new AbortController();
    await attempt(`mcp:${name}`, async () => {
      const { serverTools } = await import("../../tools/mcp.ts");
      const tools = await serverTools(server, AbortSignal.any([signal, done.signal]));
      checks.push({ name: `mcp:${name}`, result: "ok", detail: `It offers ${plural(tools.length, "tool")}.` });
    });
    done.abort();
  }
  return [{ name: "roles", result: "ok", detail: `${plural(sound, "role")} can be played.` }, ...checks];
}

/** A placeholder is no fault here, since `--var` may fill it. The reviewer alone is given none. */
function rehearse(role: Role, root: string, config: Config): void {
  const blanks = Object.fromEntries((role.prompt.match(/[\w-]+/g) ?? []).map((word) => [word, ""]));
  instructionsOf(role, root, role.name === "reviewer" ? {} : blanks);
  resolveLane(config.lanes, role.lane);
  checkTools(role, config);
  outputSchema(role);
}
