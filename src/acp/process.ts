// Runs an agent's process, and speaks the protocol over its standard input and output.

import { randomUUID } from "node:crypto";
import { PassThrough, Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ClientApp,
  type ClientContext,
  ndJsonStream,
  RequestError,
  type TerminalExitStatus,
  type TerminalOutputResponse,
} from "@agentclientprotocol/sdk/unstable";
import { explain } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";
import { clip, printable, shellQuote } from "../core/text.ts";
import type { SandboxSite } from "../workspace/site.ts";
import type { Launch } from "./launch.ts";

/** Time to save its session once its input has closed. */
const GRACE_MS = 3000;
const STDERR_CHARS = 4000;

/**
 * Starts the agent, passes it to `use`, and returns only when none of its processes is left. A failure is thrown as a
 * plain `Error` in the agent's own words, with the first error as its cause.
 */
export async function withAgentProcess<Result>(
  launch: Launch,
  { agentSite, client, signal }: { agentSite: SandboxSite; client: ClientApp; signal: AbortSignal },
  use: (agent: ClientContext) => Promise<Result>,
): Promise<Result> {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const kill = new AbortController();
  let stderr = "";
  const exited = agentSite.run(`exec ${launch.argv.map(shellQuote).join(" ")}`, {
    input,
    env: launch.env,
    signal: AbortSignal.any([signal, kill.signal]),
    onOutput(chunk, stream) {
      if (stream === "stderr") stderr = (stderr + chunk).slice(-STDERR_CHARS);
      else if (output.writable) output.write(chunk);
    },
  });
  const connection = client.connect(ndJsonStream(Writable.toWeb(input), Readable.toWeb(output) as ReadableStream));
  let exitReason: string | undefined;
  // Ending its output fails every pending call, once the answers that it did send have been read.
  const gone = exited
    .then(({ code }) => `it exited with code ${code}. ${stderr.trim()}`.trim(), explain)
    .then((reason) => {
      exitReason = reason;
      output.end();
    });
  try {
    return await use(connection.agent);
  } catch (error) {
    signal.throwIfAborted();
    const message = error instanceof RequestError ? describe(error) : (exitReason ?? explain(error));
    const withoutKeys = launch.secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), message);
    throw new Error(clip(printable(withoutKeys), 1000), { cause: error });
  } finally {
    input.end();
    await Promise.race([gone, sleep(GRACE_MS, undefined, { ref: false })]);
    kill.abort();
    await gone;
    connection.close();
  }
}

function describe({ message, data }: RequestError): string {
  return data === undefined ? message : `${message} ${JSON.stringify(data)}`;
}

interface Terminal {
  kill: AbortController;
  tail: Buffer;
  truncated: boolean;
  exitStatus?: TerminalExitStatus;
  ended?: Promise<void>;
}

const MAX_OPEN = 32;
const MAX_BYTES = 1024 * 1024;

/** The commands that an agent has asked Pawl to run in one turn. */
export class Terminals {
  readonly #open = new Map<string, Terminal>();

  /** `signal` ends every command, and lets no new one start. */
  constructor(
    private readonly site: Site,
    private readonly signal: AbortSignal,
    private readonly env: Record<string, string>,
  ) {}

  start(command: string, cwd: string, byteLimit: number = MAX_BYTES): string {
    const running = [...this.#open.values()].filter(({ exitStatus }) => !exitStatus);
    if (running.length >= MAX_OPEN) throw new Error(prompt("acp#too-many", { most: MAX_OPEN }));
    const terminal: Terminal = { kill: new AbortController(), tail: Buffer.alloc(0), truncated: false };
    const onOutput = (chunk: Buffer): void => {
      const all = Buffer.concat([terminal.tail, chunk]);
      terminal.tail = all.subarray(Math.max(0, all.length - Math.min(byteLimit, MAX_BYTES)));
      terminal.truncated ||= terminal.tail.length < all.length;
    };
    terminal.ended = this.site
      .run(command, { cwd, env: this.env, onOutput, signal: AbortSignal.any([this.signal, terminal.kill.signal]) })
      .then(
        ({ code }) => ({ exitCode: code }),
        () => ({ signal: "SIGKILL" }),
      )
      .then((status) => {
        terminal.exitStatus = status;
      });
    const id = randomUUID();
    this.#open.set(id, terminal);
    return id;
  }

  output(id: string): TerminalOutputResponse {
    const { tail, truncated, exitStatus } = this.#find(id);
    // The cut may fall inside a character.
    return { output: tail.toString().replace(/^\uFFFD{1,3}/, ""), truncated, exitStatus };
  }

  async wait(id: string): Promise<TerminalExitStatus> {
    const terminal = this.#find(id);
    await terminal.ended;
    return terminal.exitStatus ?? {};
  }

  async kill(id: string): Promise<void> {
    this.#find(id).kill.abort();
    await this.wait(id);
  }

  async release(id: string): Promise<void> {
    await this.kill(id);
    this.#open.delete(id);
  }

  async allEnded(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ ended }) => ended));
  }

  #find(id: string): Terminal {
    const terminal = this.#open.get(id);
    if (!terminal) throw RequestError.resourceNotFound(id);
    return terminal;
  }
}
