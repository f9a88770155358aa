import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../../core/errors.ts";
import { readUpTo } from "../../core/streams.ts";
import type { Caller } from "../../run/project.ts";
import type { GoalPlan } from "./plan.ts";
import { parseTaskFile } from "./task-file.ts";

const MAX_MEBIBYTES = 4;

/** The plan in a file, or on standard input for `-`. */
export async function loadPlan(file: string, { cwd, stdin }: Pick<Caller, "cwd" | "stdin">): Promise<GoalPlan> {
  const name = file === "-" ? "Standard input" : file;
  const stream = file === "-" ? stdin : fs.createReadStream(path.resolve(cwd, file));
  const bytes = await readUpTo(stream, MAX_MEBIBYTES).catch((error) => {
    throw new PawlError(`${name} cannot be read: ${explain(error)}.`, "Check the task file's path and size.");
  });
  return parseTaskFile(new TextDecoder().decode(bytes), name);
}
