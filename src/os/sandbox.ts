import { once } from "node:events";
import fs from "node:fs";
import { type AddressInfo, createServer, type ListenOptions, type Server } from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { explain, PawlError } from "../core/errors.ts";
import type { CommandResult } from "../core/site.ts";
import { makeTempFolder, readText, removeAll } from "./files.ts";
import { userPath } from "./paths.ts";
import { killGroup, type ProcessOptions, runProcess } from "./process.ts";
import { hostRules, systemRules } from "./sandbox/host.ts";
import type { ResourceLimits } from "./sandbox/limits.ts";
import { bubblewrap, unshare } from "./sandbox/linux.ts";
import type { Launcher, Rule, SandboxPolicy } from "./sandbox/policy.ts";
import { probeCommand } from "./sandbox/ports.ts";
import { seatbelt } from "./sandbox/seatbelt.ts";

export type SandboxBackend = "bubblewrap" | "unshare" | "seatbelt" | "none";

export interface SandboxOptions extends Omit<ProcessOptions, "cwd"> {
  /** A folder that commands cannot reach, for the sandbox's own files and `scratch` folders. */
  dir: string;
  limits?: ResourceLimits;
}

export class NoSandbox extends PawlError {}

const LAUNCHERS: Record<SandboxBackend, Launcher> = { bubblewrap, unshare, seatbelt, none: () => [] };
const PROBE_MS = 20_000;
const LIMIT_CHECK_MS = 200;
/** The kernel's process limit counts threads too. It stops a fork bomb between two checks, except as root. */
const THREADS_PER_PROCESS = 8;

/** For each backend that was seen to work, whether it has layers. A failure is not remembered. */
const probes = new Map<SandboxBackend, Promise<boolean>>([["none", Promise.resolve(false)]]);

const busyFolders = new Set<string>();

/** Whether the backend can show a folder at another path. */
export function canMount(backend: SandboxBackend): boolean {
  return backend === "bubblewrap" || backend === "unshare";
}

/** Whether `layer` rules are writable under the backend. Throws if it does not work at all. */
export function canLayer(backend: SandboxBackend): Promise<boolean> {
  // Seatbelt has never been seen to work, so it is tested in full each time.
  const result = probes.get(backend) ?? testSandbox(backend, backend === "seatbelt");
  probes.set(backend, result);
  result.catch(() => probes.delete(backend));
  return result;
}

/** The first backend that works here. */
export async function chooseSandbox(backend: SandboxBackend | "auto"): Promise<SandboxBackend> {
  const native: SandboxBackend[] = process.platform === "darwin" ? ["seatbelt"] : ["bubblewrap", "unshare"];
  const failures: string[] = [];
  for (const candidate of backend === "auto" ? native : [backend]) {
    try {
      await canLayer(candidate);
      return candidate;
    } catch (error) {
      // A full disk or an unusable state folder is no reason to offer running without a sandbox.
      if (error instanceof PawlError || (error instanceof Error && "syscall" in error)) throw error;
      failures.push(`${candidate}: ${explain(error)}`);
    }
  }
  throw new NoSandbox(
    `No sandbox works here (${failures.join("; ")}).`,
    `${explainSetup()} Or pass --no-sandbox to run commands with all your own rights.`,
  );
}

/** How to allow a sandbox on this kind of machine. */
export function explainSetup(read: (file: string) => string | undefined = readText): string {
  const setting = (name: string): string | undefined => read(`/proc/sys/${name}`)?.trim();
  const isContainer = ["/.dockerenv", "/run/.containerenv"].some((file) => read(file) !== undefined);
  if (isContainer) {
    const flags = ["seccomp", "apparmor", "systempaths"].map((name) => `--security-opt ${name}=unconfined`);
    return `In Docker, start the container with \`${flags.join(" ")}\`, and install bubblewrap in it.`;
  }
  if (setting("kernel/apparmor_restrict_unprivileged_userns") === "1") {
    const profile = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }";
    const load = `echo '${profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`;
    return `AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap: \`sudo apt install bubblewrap && ${load}\`.`;
  }
  const needed = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000 };
  const off = Object.entries(needed).find(([name]) => setting(name.replace(".", "/")) === "0");
  if (off) return `User namespaces are off. Turn them on: \`sudo sysctl -w ${off.join("=")}\`.`;
  return process.platform === "darwin" ? "Start Pawl outside any other sandbox." : "Install bubblewrap.";
}

/**
 * Tests the sandbox's promises on files, a socket and a port of its own, and throws if one does not hold. Returns whether
 * layers work, which depends on the state folder's file system. Only a `thorough` test starts Node to try the sockets.
 */
export async function testSandbox(backend: SandboxBackend, thorough: boolean): Promise<boolean> {
  fs.mkdirSync(userPath("state"), { recursive: true, mode: 0o700 });
  const dir = fs.realpathSync(fs.mkdtempSync(userPath("state", "probe-")));
  const [lent, secret, temp] = [path.join(dir, "lent"), path.join(dir, "secret"), makeTempFolder()];
  const broken = new Set<string>();
  const listen = async (what: string, address: ListenOptions): Promise<Server> => {
    const server = createServer((client) => broken.add(`connect to ${what} outside it`) && client.destroy());
    await once(server.listen(address), "listening");
    return server;
  };
  const servers = thorough ? [await listen("a Unix socket", { path: path.join(temp, "socket") })] : [];
  // Seatbelt shares the machine's loopback.
  if (thorough && backend !== "seatbelt") servers.push(await listen("a port", { host: "127.0.0.1", port: 0 }));
  const connects = servers.map((server) => {
    const address = server.address() as string | AddressInfo;
    return `${probeCommand(typeof address === "string" ? address : address.port, false)}; `;
  });
  const host = thorough ? hostRules({ root: dir, grants: { read: [], write: [] } }) : systemRules();
  const rules: Rule[] = [...host, { access: "layer", path: lent }];
  const script = `${connects.join("")}[ -r ../secret ] && read text < ../secret; echo "$text"; true > file`;
  const run = (layers: string[], command: string): Promise<CommandResult> =>
    runSandboxed(backend, { rules, layers, network: false, cwd: lent }, command, { dir, timeoutMs: PROBE_MS });
  try {
    fs.mkdirSync(lent);
    fs.writeFileSync(secret, "not for commands\n");
    const layered = canMount(backend) ? await run([path.join(dir, "layer")], script) : undefined;
    const { code, output } = layered?.code === 0 ? layered : await run([], `${script}; true`);
    if (code !== 0) throw new Error(output.trim() || `exit code ${code}`);
    if (output.includes("not for commands")) broken.add("read a file outside it");
    if (fs.existsSync(path.join(lent, "file"))) broken.add("write to a read-only folder");
    if (broken.size > 0) throw new Error(`A command under ${backend} could ${[...broken].join(", and ")}.`);
    return layered?.code === 0;
  } finally {
    for (const server of servers) server.close();
    for (const folder of [dir, temp]) removeAll(folder);
  }
}

/** Runs a shell command under `policy`. A command that exceeds the limits is killed, and its output says why. */
export async function runSandboxed(
  backend: SandboxBackend,
  policy: SandboxPolicy,
  command: string,
  { dir, limits, ...options }: SandboxOptions,
): Promise<CommandResult> {
  const threads = limits && canMount(backend) && Math.max(1024, limits.processes * THREADS_PER_PROCESS);
  const script = [
    // When the machine runs out of memory first, the kernel should end this command rather than the user's programs.
    process.platform === "linux" ? "{ echo 1000 > /proc/self/oom_score_adj; } 2>/dev/null" : "",
    threads ? `{ ulimit -u ${threads} || ulimit -p ${threads}; } 2>/dev/null` : "",
    // This shell stays. As process 1 it reaps orphans, and its exit waits until the kernel has ended all the rest.
    'cd "$1" && /bin/sh -c -- "$2"; exit',
  ];
  // Making a root folder takes longer than most commands, so one that is not in use is used again.
  let own = path.join(dir, "root-0");
  for (let next = 1; busyFolders.has(own); next++) own = path.join(dir, `root-${next}`);
  busyFolders.add(own);
  let isRunning = true;
  let cap: string | undefined;
  const watch = async (pid: number): Promise<void> => {
    while (isRunning && !cap) {
      await sleep(LIMIT_CHECK_MS, undefined, { ref: false });
      if (isRunning) cap = await limits?.check(pid).catch(() => undefined);
    }
    if (isRunning) killGroup(pid);
  };
  try {
    const shell = ["/bin/sh", "-c", script.join("\n"), "sh", policy.cwd, command];
    const [program = "", ...args] = [...LAUNCHERS[backend](policy, own, options.env ?? {}), ...shell];
    const result = await runProcess(program, args, { ...options, cwd: "/", dieWithParent: true, onSpawn: watch });
    isRunning = false;
    cap ??= await limits?.checkDisk();
    if (!cap) return result;
    const exceeded = `The command was stopped because it used more than ${cap}.`;
    options.onOutput?.(Buffer.from(`\n${exceeded}\n`), "stderr");
    return { ...result, code: result.code || 137, output: `${result.output}\n${exceeded}\n`, exceeded };
  } finally {
    isRunning = false;
    busyFolders.delete(own);
  }
}
