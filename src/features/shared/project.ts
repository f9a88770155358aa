import type { Caller, Project } from "../../run/project.ts";
import { type Flags, settingsOf } from "./flags.ts";

/** The caller's project as the flags set it up, with a model behind every lane. */
export async function projectFor(flags: Flags, caller: Caller): Promise<Project> {
  const { openProject, withModels } = await import("../../run/project.ts");
  return withModels(await openProject(caller, settingsOf(flags)), caller, flags.yes);
}
