import { type ChildProcess, execFile, spawn } from "node:child_process";
import fs from "node:fs";
import { Socket } from "node:net";
import { constants, tmpdir } from "node:os";
import path from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { errorCode, PawlError } from "../core/errors.ts";
import type { CommandOptions, CommandResult } from "../core/site.ts";
import { setAwakeTimeout } from "./clock.ts";

export interface ProcessOptions extends Partial<CommandOptions> {
  /** Without it, the process has no standard input. A stream keeps it open, for an interactive program. */
  input?: string | Buffer | Readable;
  /**
   * For a project's commands: they get real pipes, and their process group ends even if Pawl is killed outright.
   * A missing program then gives exit code 127.
   */
  dieWithParent?: boolean;
  onSpawn?: (pid: number) => void;
}

export interface StreamOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer | Iterable<string | Buffer>;
  /** Exit codes that count as success, besides 0. */
  allow?: readonly number[];
}

/** A program exited with an error. The message quotes its stderr. */
export class ProgramFailed extends PawlError {}

const KEPT_BYTES = 32 * 1024;
/** A process that left the group can hold the pipes open for ever. */
const DRAIN_MS = 500;
/** Only Pawl holds the other end of descriptor 3, so the read returns when Pawl dies. */
const DIE_WITH_PARENT = '( (read _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec "$@" 3<&-';

/** Node cannot create a pipe without spawning `mkfifo`, so pipes are made in batches. */
const PIPE_BATCH = 12;
const sparePipes: { reader: number; writer: number }[] = [];

/** Runs a program in a process group of its own, all of which ends with it. `env` replaces the environment. */
export async function runProcess(
  program: string,
  args: readonly string[],
  options: ProcessOptions = {},
): Promise<CommandResult> {
  const { signal, input, timeoutMs, onOutput } = options;
  signal?.throwIfAborted();
  const pipes = options.dieWithParent && process.platform === "linux" ? await outputPipes() : [];
  const sockets = pipes.map(({ reader }) => new Socket({ fd: reader, writable: false }));
  const writers = pipes.map(({ writer }) => writer);
  const child = start(program, args, options, writers);
  if (child.pid) options.onSpawn?.(child.pid);
  const readers = { stdout: sockets[0] ?? child.stdout, stderr: sockets[1] ?? child.stderr };
  const drained = sockets.map((socket) => new Promise((resolve) => socket.on("close", resolve)));
  const output = new HeadAndTail();
  for (const stream of ["stdout", "stderr"] as const) {
    readers[stream]?.on("data", (chunk: Buffer) => {
      output.add(chunk);
      onOutput?.(chunk, stream);
    });
  }
  // A program may exit without reading its input; its exit code tells.
  const stdin = child.stdin?.on("error", () => {});
  if (stdin && input instanceof Readable) input.pipe(stdin);
  else stdin?.end(input);

  let timedOut = false;
  const kill = (): void => killGroup(child.pid);
  const expire = (): void => {
    timedOut = true;
    kill();
  };
  const cancelTimeout = timeoutMs === undefined ? undefined : setAwakeTimeout(expire, timeoutMs);
  let drainTimer: NodeJS.Timeout | undefined;
  signal?.addEventListener("abort", kill);
  if (signal?.aborted) kill();
  child.on("exit", () => {
    kill();
    cancelTimeout?.();
    // The immediate lets output that is already in the pipes be read first.
    const streams = [...child.stdio, readers.stdout, readers.stderr];
    drainTimer = setTimeout(() => setImmediate(() => streams.map((stream) => stream?.destroy())), DRAIN_MS);
  });
  try {
    const code = await new Promise<number>((resolve, reject) => {
      child.on("error", (error) => reject(errorCode(error) === "ENOENT" ? notFound(program) : error));
      child.on("close", (exit, killedBy) => resolve(exit ?? 128 + (killedBy ? constants.signals[killedBy] : 0)));
    });
    await Promise.all(drained);
    signal?.throwIfAborted();
    return { code, output: output.text(), timedOut };
  } finally {
    cancelTimeout?.();
    clearTimeout(drainTimer);
    signal?.removeEventListener("abort", kill);
  }
}

function start(program: string, args: readonly string[], options: ProcessOptions, writers: number[]): ChildProcess {
  const { cwd, env, input, dieWithParent } = options;
  const stdin = input === undefined ? "ignore" : "pipe";
  if (!dieWithParent) return spawn(program, args, { cwd, env, detached: true, stdio: [stdin, "pipe", "pipe"] });
  const [stdout = "pipe", stderr = "pipe"] = writers;
  try {
    const words = ["-c", DIE_WITH_PARENT, "sh", program, ...args];
    return spawn("/bin/sh", words, { cwd, env, detached: true, stdio: [stdin, stdout, stderr, "pipe"] });
  } finally {
    for (const writer of writers) fs.closeSync(writer);
  }
}

/** Real pipes for stdout and stderr. Node's own are sockets, with which a script's `> /dev/stderr` fails on Linux. */
async function outputPipes(): Promise<typeof sparePipes> {
  while (sparePipes.length === 0) {
    const folder = fs.mkdtempSync(path.join(tmpdir(), "pawl-"));
    try {
      const files = Array.from({ length: PIPE_BATCH }, (_, index) => path.join(folder, `${index}`));
      await promisify(execFile)("mkfifo", files);
      for (const file of files) {
        const reader = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
        sparePipes.push({ reader, writer: fs.openSync(file, "w") });
      }
    } finally {
      fs.rmSync(folder, { recursive: true });
    }
  }
  return sparePipes.splice(0, 2);
}

/** The standard output of a trusted filter such as git, no faster than it is consumed. Throws if the program fails. */
export async function* streamProcess(
  program: string,
  args: readonly string[],
  { cwd, env, input = "", allow = [] }: StreamOptions,
): AsyncGenerator<Buffer> {
  // Detached, so that Ctrl-C reaches Pawl alone and a step under way can finish.
  const child = spawn(program, args, { cwd, env, detached: true });
  const stderr = new HeadAndTail();
  child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
  const ended = new Promise<number | Error>((resolve) => {
    child.on("error", (error) => resolve(errorCode(error) === "ENOENT" ? notFound(program) : error));
    child.on("close", (code) => resolve(code ?? -1));
  });
  const source = typeof input === "string" || Buffer.isBuffer(input) ? [input] : input;
  const inputWritten = pipeline(source, child.stdin).catch((error: unknown) => error);
  try {
    yield* child.stdout;
    const [code, inputError] = await Promise.all([ended, inputWritten]);
    if (code instanceof Error) throw code;
    if (inputError instanceof PawlError) throw inputError;
    if (code !== 0 && !allow.includes(code)) throw new ProgramFailed(`${program} failed: ${stderr.text().trim()}`);
  } finally {
    child.kill();
  }
}

function notFound(program: string): PawlError {
  return new PawlError(`The program ${program} was not found.`, "Install it, or add it to PATH.");
}

export function killGroup(pid: number | undefined): void {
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
