import { spawn } from "node:child_process";
import { constants } from "node:os";
import { errorCode, PawlError } from "../core/errors.ts";
import type { CommandOptions, CommandResult } from "../core/site.ts";

export interface ProcessOptions extends Partial<CommandOptions> {
  /** Without it, the process has no standard input. */
  input?: string | Buffer;
}

const KEPT_BYTES = 32 * 1024;
/** A process that left the group can hold the pipes open for ever. */
const DRAIN_MS = 500;

/** Runs a program in a process group of its own, all of which ends with it. `env` replaces the environment. */
export async function runProcess(
  program: string,
  args: readonly string[],
  options: ProcessOptions = {},
): Promise<CommandResult> {
  const { signal, cwd, env, input, timeoutMs, onOutput } = options;
  signal?.throwIfAborted();
  const child = spawn(program, args, {
    cwd,
    env,
    detached: true,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
  });
  const output = new HeadAndTail();
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream]?.on("data", (chunk: Buffer) => {
      output.add(chunk);
      onOutput?.(chunk, stream);
    });
  }
  // A program may exit without reading its input; its exit code tells.
  child.stdin?.on("error", () => {}).end(input);

  let timedOut = false;
  const kill = (): void => killGroup(child.pid);
  const expire = (): void => {
    timedOut = true;
    kill();
  };
  let timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  signal?.addEventListener("abort", kill);
  child.on("exit", () => {
    kill();
    clearTimeout(timer);
    // The immediate lets output that is already in the pipes be read first.
    timer = setTimeout(() => setImmediate(() => child.stdio.map((pipe) => pipe?.destroy())), DRAIN_MS);
  });
  try {
    const code = await new Promise<number>((resolve, reject) => {
      child.on("error", (error) => reject(errorCode(error) === "ENOENT" ? missing(program) : error));
      child.on("close", (exit, killedBy) => resolve(exit ?? 128 + (killedBy ? constants.signals[killedBy] : 0)));
    });
    signal?.throwIfAborted();
    return { code, output: output.text(), timedOut };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", kill);
  }
}

function missing(program: string): PawlError {
  return new PawlError(`The program ${program} was not found.`, "Install it, or add it to PATH.");
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}

class HeadAndTail {
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);
  #total = 0;

  add(chunk: Buffer): void {
    this.#total += chunk.length;
    const room = KEPT_BYTES - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    const rest = chunk.subarray(room);
    this.#tail = (rest.length >= KEPT_BYTES ? rest : Buffer.concat([this.#tail, rest])).subarray(-KEPT_BYTES);
  }

  text(): string {
    const gap = this.#total - this.#head.length - this.#tail.length;
    return Buffer.concat([this.#head, Buffer.from(gap > 0 ? `\n[… ${gap} bytes …]\n` : ""), this.#tail]).toString();
  }
}
