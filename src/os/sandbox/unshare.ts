import fs from "node:fs";
import path from "node:path";
import { shellQuote } from "../../core/text.ts";
import { isWithin } from "../paths.ts";
import { inOrder, isFolder, locate, type Rule, type SandboxPolicy } from "./policy.ts";

/** The new root is put together on a tmpfs over this folder, which every Linux has and no project lives in. */
const STAGE = "/sys/fs";
const ROOT = `${STAGE}/root`;
const SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin";
const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);
const KERNEL_SETTINGS = ["sys", "sysrq-trigger", "irq", "bus"].map((name) => `/proc/${name}`);

// util-linux cannot raise an interface. 0x8914 is SIOCSIFFLAGS, and 1 is IFF_UP.
const RAISE_LOOPBACK = [
  `perl -e 'socket(S, 2, 2, 0); ioctl(S, 0x8914, $r = pack("a16 s x22", "lo", 1)) or exit 1'`,
  "ip link set lo up",
  `python3 -Ic 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sh22x", b"lo", 1))'`,
  "ifconfig lo up",
].join(" 2>/dev/null || ");

/** What bubblewrap does, with util-linux alone. */
export function unshare({ rules, network }: SandboxPolicy, env: Readonly<Record<string, string>>): string[] {
  const mounts = writableMounts();
  const readOnly = (file: string): Rule => ({ access: "read", path: file });
  const script = [
    `set -e; PATH=${SYSTEM_PATH}`,
    // A mount that is covered by another, or out of this user's reach, can be left as it is.
    'protect() { said=$(mount -n -o remount,bind,ro "$1" 2>&1) || ! mountpoint -q "$1" || { echo "$said"; exit 1; }; }',
    network ? "" : RAISE_LOOPBACK,
    `mount -n -t tmpfs tmpfs ${STAGE}; mkdir ${ROOT}`,
    ...mount(readOnly("/"), mounts),
    ...mount({ access: "hide", path: "/dev" }, mounts),
    ...DEVICES.filter(fs.existsSync).flatMap((device) => mount({ access: "write", path: device }, mounts)),
    `cd ${ROOT}/dev; mkdir pts shm; mount -n -t devpts -o newinstance,ptmxmode=0666 devpts pts`,
    "ln -s pts/ptmx /proc/self/fd .; ln -s fd/0 stdin; ln -s fd/1 stdout; ln -s fd/2 stderr",
    `mount -n -t proc proc ${ROOT}/proc; mount -n -t tmpfs -o ro tmpfs ${ROOT}${STAGE}`,
    ...KERNEL_SETTINGS.filter(fs.existsSync).map((file) => `mount -n --bind -o ro ${ROOT}${file} ${ROOT}${file}`),
    ...inOrder(rules).flatMap((rule) => mount(rule, mounts)),
    `cd ${ROOT}; pivot_root . .; umount -n -l .; cd /`,
    // A second user namespace has no power over the mounts of the first, and gives the user their own id back.
    `exec unshare --map-user=${process.getuid?.()} --map-group=${process.getgid?.()} --keep-caps \\`,
    "setpriv --no-new-privs --bounding-set=-all --inh-caps=-all --ambient-caps=-all \\",
    `env PATH=${shellQuote(env.PATH ?? SYSTEM_PATH)} "$@"`,
  ];
  const namespaces = ["--map-root-user", "--mount", "--pid", "--ipc", "--uts", ...(network ? [] : ["--net"])];
  return [locate("unshare"), ...namespaces, "--kill-child", "/bin/sh", "-c", script.join("\n"), "sh"];
}

function mount({ access, path: target, source = target }: Rule, mounts: readonly string[]): string[] {
  const at = (file: string): string => shellQuote(path.join(ROOT, file));
  const folder = isFolder(source);
  if (access === "hide") {
    // A tmpfs is sticky by default, and in such a folder the kernel refuses `> /dev/null` to all but the device's owner.
    const empty = "-t tmpfs -o X-mount.mkdir,mode=755 tmpfs";
    return [`mount -n ${folder ? empty : "-B /dev/null"} ${at(target)}`];
  }
  // A read-only flag holds for one mount, not for those below it.
  const below = mounts.filter((point) => point !== source && isWithin(source, point));
  const locked = access === "read" ? [source, ...below] : [];
  return [
    folder ? "" : `[ -e ${at(target)} ] || { mkdir -p ${at(path.dirname(target))}; : > ${at(target)}; }`,
    `mount -n --rbind ${folder ? "-o X-mount.mkdir" : ""} ${shellQuote(source)} ${at(target)}`,
    ...locked.map((point) => `protect ${at(path.join(target, path.relative(source, point)))}`),
  ];
}

/** Every writable mount point, less those that the sandbox replaces. */
function writableMounts(): string[] {
  const points = fs
    .readFileSync("/proc/self/mountinfo", "utf8")
    .split("\n")
    .map((line) => line.split(" "))
    .filter((fields) => fields[5]?.startsWith("rw"))
    .map((fields) => (fields[4] ?? "").replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8))));
  return [...new Set(points)].filter((point) => !["/dev", "/proc", STAGE].some((top) => isWithin(top, point)));
}
