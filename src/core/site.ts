export interface CommandOptions {
  signal: AbortSignal;
  /** Relative to the site's root. */
  cwd?: string;
  env?: Record<string, string>;
  timeoutMs?: number;
  /** Sees all output as it arrives, however much there is. */
  onOutput?: (chunk: Buffer, stream: "stdout" | "stderr") => void;
}

export interface CommandResult {
  /** 128 plus the signal's number if one ended it. */
  code: number;
  /** The head and tail of stdout and stderr together. */
  output: string;
  timedOut: boolean;
  /** Says which cap on memory, processes or disk space ended the command, if one did. The output ends with it too. */
  exceeded?: string;
}

/** A folder of files, and the way to run commands in it. */
export interface Site {
  /** Where Pawl finds the files. */
  dir: string;
  /** Where commands find them. In a sandbox this is the path of the user's own checkout. */
  root: string;
  /** A writable folder that is no part of the change, at the same path for Pawl and for commands. */
  scratch: string;
  /** The environment that every command starts with. */
  env: Readonly<Record<string, string>>;
  /** Runs a shell command, and leaves no process of it behind. Throws `signal.reason` once aborted. */
  run(command: string, options: CommandOptions): Promise<CommandResult>;
}
