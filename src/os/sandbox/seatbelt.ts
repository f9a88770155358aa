// The macOS backend. It has never been run on a Mac: the profile follows what sandbox-runtime and codex found needed.
import path from "node:path";
import { type Rule, type SandboxPolicy, sortRules } from "./policy.ts";

const USER_TEMP = "^/private/var/folders/[^/]+/[^/]+/T";

/**
 * What programs need in order to start. The keychain, launchd, Apple events and other processes' arguments are not
 * among it. Metadata stays readable, for `realpath`. `mktemp` ignores TMPDIR, but its folder cannot be listed.
 */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read iokit-get-properties)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype" "kern.tcsm_enable"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (socket-domain AF_UNIX) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.system.logger" "com.apple.logd" "com.apple.system.notification_center" "com.apple.bsd.dirhelper"
  "com.apple.PowerManagement.control" "com.apple.FSEvents" "com.apple.fonts"))
(allow file-read-metadata file-map-executable)
(allow file-read-data (regex #"^/dev/(u?random|fd|autofs_nowait)$") (regex #"${USER_TEMP}/xcrun_db$"))
(allow file-read-data file-write* file-ioctl (regex #"^/dev/(null|zero|dtracehelper|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
(allow file-read-data file-write* (regex #"${USER_TEMP}/tmp\\."))`;

/** A dual-stack socket binds ::ffff:127.0.0.1, which "localhost" does not match. */
const LOOPBACK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))`;

const NETWORK = `(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))`;

function clause(access: Rule["access"], subpath: string): string {
  const read = `file-read-data file-read-xattr ${subpath}`;
  const verb = access === "write" ? "allow" : "deny";
  return `(${access === "hide" || access === "scratch" ? "deny" : "allow"} ${read}) (${verb} file-write* ${subpath})
(${verb} network-bind (local unix-socket ${subpath})) (${verb} network-outbound (remote unix-socket ${subpath}))`;
}

/** The last clause that matches decides. Paths go in as parameters, so that none is read as part of the profile. */
export function seatbelt(policy: SandboxPolicy): string[] {
  const rules = sortRules(policy.rules).filter((rule) => rule.access !== "link");
  // dyld lists the root folder, and bundlers list every folder above the project.
  const parents = policy.cwd.split("/").map((_, depth, names) => path.join("/", ...names.slice(0, depth)));
  const profile = [
    BASE,
    ...rules.map(({ access }, index) => clause(access, `(subpath (param "P${index}"))`)),
    ...parents.map((_, index) => `(allow file-read-data (literal (param "P${rules.length + index}")))`),
    policy.network ? NETWORK : LOOPBACK,
  ];
  const paths = [...rules.map((rule) => rule.path), ...parents];
  const parameters = paths.flatMap((place, at) => ["-D", `P${at}=${place}`]);
  return ["/usr/bin/sandbox-exec", ...parameters, "-p", profile.join("\n")];
}

/** Seatbelt refuses what Linux would show as missing, and git dies if it may not read ~/.gitconfig. Java ignores TMPDIR. */
export function seatbeltEnvironment(tmp: string): Record<string, string> {
  return {
    HOME: path.join(tmp, ".home"),
    CLANG_MODULE_CACHE_PATH: path.join(tmp, ".clang"),
    JAVA_TOOL_OPTIONS: `-Djava.io.tmpdir=${tmp} -Djava.net.preferIPv4Stack=true -XX:-UsePerfData`,
  };
}
