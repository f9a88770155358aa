import { createReadStream } from "node:fs";
import path from "node:path";
import { addAbortSignal, type Readable } from "node:stream";
import { explain, PawlError } from "../../core/errors.ts";
import { readUpTo } from "../../core/streams.ts";
import type { Caller } from "../../run/project.ts";

/** A task from an argument, from standard input (`-`) or from a file. Empty when none was given. */
export async function readTask(
  argument: string | undefined,
  file: string | undefined,
  caller: Caller,
): Promise<string> {
  if (argument !== undefined && file !== undefined)
    throw new PawlError("There is both a task and a --file.", "Give one of them.");
  if (file !== undefined)
    return readFrom(
      file === "-" ? caller.stdin : createReadStream(path.resolve(caller.cwd, file)),
      file,
      caller.signal,
    );
  return argument === "-" ? readFrom(caller.stdin, "Standard input", caller.signal) : (argument ?? "").trim();
}

async function readFrom(stream: Readable | undefined, name: string, signal: AbortSignal): Promise<string> {
  try {
    const bytes = await readUpTo(stream && addAbortSignal(signal, stream), 1);
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n").trim();
    if (!text) throw new Error("it is empty");
    return text;
  } catch (error) {
    throw new PawlError(`${name} cannot be read as a task: ${explain(error)}.`, "Give the task as UTF-8 text.");
  }
}
