import { createReadStream } from "node:fs";
import path from "node:path";
import { addAbortSignal } from "node:stream";
import { explain, PawlError } from "../../core/errors.ts";
import { decodeStrictly } from "../../core/text.ts";
import type { Caller } from "../../run/project.ts";

/** A task from an argument, from standard input (`-`) or from a file. Empty when none was given. */
export async function readTask(text: string | undefined, file: string | undefined, caller: Caller): Promise<string> {
  if (text !== undefined && file !== undefined)
    throw new PawlError("There is both a task and a --file.", "Give one of them.");
  return (file !== undefined || text === "-" ? await readInput(file ?? "-", 1, caller) : (text ?? "")).trim();
}

export const inputName = (file: string): string => (file === "-" ? "Standard input" : file);

/** The text of a file, or of standard input for `-`. */
export async function readInput(file: string, mebibytes: number, { cwd, stdin, signal }: Caller): Promise<string> {
  try {
    const stream = file === "-" ? stdin : createReadStream(path.resolve(cwd, file));
    const text = decodeStrictly(await readUpTo(stream && addAbortSignal(signal, stream), mebibytes));
    if (!text.trim()) throw new Error("it is empty");
    return text;
  } catch (error) {
    throw new PawlError(`${inputName(file)} cannot be read: ${explain(error)}.`, "Give it as UTF-8 text.");
  }
}

/** All that `stream` holds. Throws as soon as that is more than `mebibytes`. */
export async function readUpTo(stream: AsyncIterable<Buffer> | undefined, mebibytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > mebibytes * 2 ** 20) throw new Error(`it is over ${mebibytes} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
