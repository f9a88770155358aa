import type { SimpleGit } from "simple-git";
import { type StreamOptions, streamProcess } from "./process.ts";

/** The user's identity, and the location of their git and its settings. Any other GIT_ variable could redirect a command. */
const KEPT_VARIABLES =
  /^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|CEILING_DIRECTORIES|EXEC_PATH)$/;

const NEUTRAL_SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=",
  "core.quotePath=false",
  "core.safecrlf=false",
  "core.splitIndex=false",
  "commit.gpgSign=false",
  "log.showSignature=false",
];

/** Git's plumbing commands in one repository. They need stdin and raw bytes, and simple-git adds 55 ms to a silent one. */
export class Git {
  private constructor(
    private readonly cwd: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** The user's repository at `cwd`, with their ignore rules and identity but none of their hooks. */
  static user(cwd: string, env: NodeJS.ProcessEnv = {}): Git {
    return new Git(cwd, { ...userEnvironment(), ...env });
  }

  /** One of Pawl's bare repositories, unaffected by the user's git settings. */
  static bare(gitDir: string): Git {
    const { PATH, GIT_EXEC_PATH } = process.env;
    return new Git(gitDir, { PATH, GIT_EXEC_PATH, GIT_DIR: gitDir, GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" });
  }

  stream(args: readonly string[], options: StreamOptions = {}): AsyncIterable<Buffer> {
    const settings = NEUTRAL_SETTINGS.flatMap((setting) => ["-c", setting]);
    const env = { ...this.env, ...options.env };
    return streamProcess("git", [...settings, ...args], { cwd: this.cwd, ...options, env });
  }

  async bytes(args: readonly string[], options?: StreamOptions): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.stream(args, options)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** The output without its last newline. */
  async text(args: readonly string[], options?: StreamOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, "");
  }

  /** The records of a command that was given `-z`. */
  async records(args: readonly string[], options?: StreamOptions): Promise<string[]> {
    return (await this.bytes(args, options)).toString().split("\0").slice(0, -1);
  }

  /** The commit that `revision` names, if any. */
  async commitOf(revision: string): Promise<string | undefined> {
    const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`];
    return (await this.text(args, { allow: [1] })) || undefined;
  }

  /** The contents of many blobs, in order. */
  async *blobs(ids: readonly string[]): AsyncGenerator<Buffer> {
    if (ids.length === 0) return;
    let parts: Buffer[] = [];
    let buffered = 0;
    let needed = 1;
    for await (const chunk of this.stream(["cat-file", "--batch", "--buffer"], { input: `${ids.join("\n")}\n` })) {
      parts.push(chunk);
      buffered += chunk.length;
      if (buffered < needed) continue;
      let rest = Buffer.concat(parts);
      for (;;) {
        const start = rest.indexOf("\n") + 1;
        const [id, , size] = rest.toString("latin1", 0, start).split(" ");
        if (start > 0 && size === undefined) throw new Error(`Git has no object ${id}.`);
        needed = start > 0 ? start + Number(size) + 1 : rest.length + 1;
        if (rest.length < needed) break;
        yield rest.subarray(start, needed - 1);
        rest = rest.subarray(needed);
      }
      parts = [rest];
      buffered = rest.length;
    }
  }
}

/** simple-git on the user's repository, for commits, logs and refs. */
export async function porcelain(cwd: string): Promise<SimpleGit> {
  const { simpleGit } = await import("simple-git");
  const env = userEnvironment();
  return simpleGit({
    baseDir: cwd,
    config: NEUTRAL_SETTINGS,
    trimmed: true,
    allowConfig: NEUTRAL_SETTINGS.map((setting) => setting.replace(/=.*/, "")),
    allowEnvironment: Object.keys(env),
    unsafe: { allowUnsafeHooksPath: true, allowUnsafeFsMonitor: true },
  }).env(env);
}

/** A path as git reads it from a line of input, whatever characters it has. */
export function quotePath(file: string): string {
  return `"${file.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

function userEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_") || KEPT_VARIABLES.test(name));
  return { ...Object.fromEntries(kept), LANGUAGE: "en", GIT_OPTIONAL_LOCKS: "0" };
}
