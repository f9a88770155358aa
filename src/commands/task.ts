import { createReadStream } from "node:fs";
import path from "node:path";
import type { Readable } from "node:stream";
import { explain, PawlError } from "../core/errors.ts";
import type { Caller } from "../flows/project.ts";

const MOST_BYTES = 2 ** 20;

/** A task from an argument, from standard input (`-`) or from a file. Empty when none was given. */
export async function readTask(
  argument: string | undefined,
  file: string | undefined,
  caller: Caller,
): Promise<string> {
  if (argument !== undefined && file !== undefined)
    throw new PawlError("There is both a task and a --file.", "Give one of them.");
  if (file !== undefined)
    return readFrom(file === "-" ? caller.stdin : createReadStream(path.resolve(caller.cwd, file)), file);
  return argument === "-" ? readFrom(caller.stdin, "Standard input") : (argument ?? "").trim();
}

async function readFrom(stream: Readable | undefined, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream ?? []) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new Error("it is over 1 MiB");
      chunks.push(chunk);
    }
    const text = new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)).replace(/\r\n?/g, "\n").trim();
    if (!text) throw new Error("it is empty");
    return text;
  } catch (error) {
    throw new PawlError(`${name} cannot be read as a task: ${explain(error)}.`, "Give the task as UTF-8 text.");
  }
}
