// Another vendor's agent runs in the sandbox like any command, but with the network and its own login.
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { CommandOptions, CommandResult, Site } from "../core/site.ts";
import type { ProcessOptions } from "../os/process.ts";
import { commandEnvironment } from "../os/sandbox/environment.ts";
import type { Rule } from "../os/sandbox/policy.ts";
import { runSandboxed, type SandboxBackend } from "../os/sandbox.ts";
import { removeAll } from "./disk.ts";
import { hostRules } from "./exposure.ts";
import type { Repository } from "./repository.ts";
import type { Sandbox } from "./site.ts";

export interface Visit {
  /** To the project's files. */
  access: "read" | "write";
  /** Paths outside the project, all of which exist. */
  read: string[];
  write: string[];
}

export interface Guest extends Site {
  backend: SandboxBackend;
  run(command: string, options: CommandOptions & Pick<ProcessOptions, "input">): Promise<CommandResult>;
}

export function widened(sandbox: Sandbox, { read, write }: Visit): Sandbox {
  return { ...sandbox, network: true, read: [...sandbox.read, ...read], write: [...sandbox.write, ...write] };
}

/** Lends an empty, read-only folder to an agent that is to answer from its prompt alone. */
export async function inEmptyFolder<Result>(
  { sandbox, repository }: { sandbox: Sandbox; repository?: Repository },
  visit: Visit,
  use: (guest: Guest) => Promise<Result>,
): Promise<Result> {
  const base = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "pawl-")));
  try {
    const [root, scratch] = [path.join(base, "empty"), path.join(base, "scratch")];
    for (const folder of [root, scratch]) fs.mkdirSync(folder);
    const { backend } = sandbox;
    const host = backend === "none" ? [] : hostRules(repository ?? { root }, widened(sandbox, visit), []);
    const rules: Rule[] = [...host, { access: "read", path: root }, { access: "write", path: scratch }];
    const env = commandEnvironment({ granted: [], network: true, temp: scratch, builds: scratch, cache: scratch });
    const run: Guest["run"] = (command, options) =>
      runSandboxed(backend, { rules, network: true, cwd: root }, command, {
        ...options,
        env: { ...env, ...options.env },
      });
    return await use({ dir: root, root, scratch, env, backend, run });
  } finally {
    removeAll(base);
  }
}
