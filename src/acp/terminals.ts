import { randomUUID } from "node:crypto";
import { RequestError, type TerminalExitStatus, type TerminalOutputResponse } from "@agentclientprotocol/sdk/unstable";
import { prompt } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";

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
