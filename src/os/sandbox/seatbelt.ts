import { inOrder, type Rule, type SandboxPolicy } from "./policy.ts";

/** What programs need in order to start. The keychain, launchd and Apple events are not among it. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger"
  "com.apple.system.notification_center" "com.apple.bsd.dirhelper" "com.apple.FSEvents"))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|ttys[0-9]+|fd/[0-9]+)$"))`;

const LOOPBACK = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

const NETWORK = `(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))`;

/** A hidden path keeps its metadata, without which nothing below it could be reached. */
const CLAUSES: Record<Rule["access"], (filter: string) => string> = {
  hide: (filter) => `(deny file-read-data file-write* network-outbound ${filter})`,
  read: (filter) => `(allow file-read-data ${filter}) (deny file-write* ${filter})`,
  write: (filter) => `(allow file-read-data file-write* network-bind network-outbound ${filter})`,
};

/** The last clause that matches decides. Paths go in as parameters, so that none is read as part of the profile. */
export function seatbelt(policy: SandboxPolicy): string[] {
  const rules = inOrder(policy.rules);
  const clauses = rules.map(({ access }, index) => CLAUSES[access](`(subpath (param "P${index}"))`));
  return [
    "/usr/bin/sandbox-exec",
    ...rules.flatMap(({ path }, index) => ["-D", `P${index}=${path}`]),
    ...["-p", [BASE, ...clauses, policy.network ? NETWORK : LOOPBACK].join("\n")],
  ];
}
