import fs from "node:fs";
import path from "node:path";
import { explain, PawlError } from "../../core/errors.ts";
import type { Caller } from "../project.ts";
import type { Plan } from "./plan.ts";
import { parseTaskFile } from "./task-file.ts";

/** Past this, the text is too long whatever its characters are. */
const MOST_BYTES = 16 * 2 ** 20;

/** The plan in a file, or on standard input for `-`. */
export async function loadPlan(file: string, { cwd, stdin }: Pick<Caller, "cwd" | "stdin">): Promise<Plan> {
  const name = file === "-" ? "Standard input" : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === "-" ? stdin : fs.createReadStream(path.resolve(cwd, file))) ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MOST_BYTES) break;
    }
  } catch (error) {
    throw new PawlError(`${name} cannot be read: ${explain(error)}.`, "Check the path of the task file.");
  }
  return parseTaskFile(new TextDecoder().decode(Buffer.concat(chunks)), name);
}
