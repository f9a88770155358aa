import { explain, PawlError } from "../core/errors.ts";
import type { CommandResult } from "../core/site.ts";
import { type ProcessOptions, runProcess } from "./process.ts";
import { bubblewrap } from "./sandbox/bubblewrap.ts";
import type { Launcher, SandboxPolicy } from "./sandbox/policy.ts";
import { seatbelt } from "./sandbox/seatbelt.ts";
import { unshare } from "./sandbox/unshare.ts";

export type SandboxBackend = "bubblewrap" | "unshare" | "seatbelt" | "none";

export class NoSandbox extends PawlError {}

const LAUNCHERS: Record<SandboxBackend, Launcher> = { bubblewrap, unshare, seatbelt, none: () => [] };
const PROBE_MS = 20_000;

/** Whether the backend can show a folder at another path. */
export function canMount(backend: SandboxBackend): boolean {
  return backend === "bubblewrap" || backend === "unshare";
}

const chosen = new Map<string, Promise<SandboxBackend>>();

/** A backend that this process has seen to work. A failure is not remembered. */
export function chooseSandbox(backend: SandboxBackend | "auto"): Promise<SandboxBackend> {
  const choice = chosen.get(backend) ?? probe(backend);
  chosen.set(backend, choice);
  choice.catch(() => chosen.delete(backend));
  return choice;
}

async function probe(backend: SandboxBackend | "auto"): Promise<SandboxBackend> {
  if (backend === "none") return backend;
  const native: SandboxBackend[] = process.platform === "darwin" ? ["seatbelt"] : ["bubblewrap", "unshare"];
  const policy: SandboxPolicy = { rules: [{ access: "hide", path: "/tmp" }], network: false, cwd: "/" };
  const failures: string[] = [];
  for (const candidate of backend === "auto" ? native : [backend]) {
    const failure = await runSandboxed(candidate, policy, "true", { timeoutMs: PROBE_MS }).then(
      ({ code, output }) => (code === 0 ? undefined : output.trim() || `exit code ${code}`),
      explain,
    );
    if (failure === undefined) return candidate;
    failures.push(`${candidate}: ${failure}`);
  }
  throw new NoSandbox(
    `No sandbox works here (${failures.join("; ")}).`,
    "Install bubblewrap or allow user namespaces, or pass --no-sandbox to run commands with all your own rights.",
  );
}

/** Runs a shell command under `policy`. */
export async function runSandboxed(
  backend: SandboxBackend,
  policy: SandboxPolicy,
  command: string,
  options: Omit<ProcessOptions, "cwd">,
): Promise<CommandResult> {
  // The outer shell stays. As process 1 it reaps orphans, and its exit waits until the kernel has ended all the rest.
  const shell = ["/bin/sh", "-c", 'cd "$1" && /bin/sh -c -- "$2"; exit', "sh", policy.cwd, command];
  const [program = "", ...args] = [...LAUNCHERS[backend](policy, options.env ?? {}), ...shell];
  return runProcess(program, args, { ...options, cwd: "/", tethered: true });
}
