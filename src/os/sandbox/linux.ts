// Both Linux backends give a command a read-only root folder of its own, with the policy's rules mounted in it.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { shellQuote } from "../../core/text.ts";
import { isFolder, removeAll } from "../files.ts";
import { isWithin } from "../paths.ts";
import { findRule, type Rule, type SandboxPolicy, sortRules } from "./policy.ts";

interface Mount {
  source: string;
  target: string;
  writable: boolean;
}

const SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin";
const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);
const DEVICE_LINKS = { ptmx: "pts/ptmx", fd: "/proc/self/fd", stdin: "fd/0", stdout: "fd/1", stderr: "fd/2" };
/** Root needs no capability to write to these. */
const KERNEL_SETTINGS = ["sys", "sysrq-trigger", "irq", "bus"].map((name) => `/proc/${name}`);

/** A folder on a file system that overlayfs refuses is shown read-only instead. */
const MOUNT_OVERLAYS = `mount -naT overlays.fstab 2>/dev/null ||
  for at in overlay-*; do [ -d $at/source ] && ! mountpoint -q $at/merged || continue
    mount -nB $at/source $at/merged; mount -no remount,bind,ro $at/merged; done`;

// util-linux cannot bring an interface up. 0x8914 is SIOCSIFFLAGS, and 1 is IFF_UP.
const LOOPBACK_UP = [
  `perl -e 'socket(S, 2, 2, 0); ioctl(S, 0x8914, $r = pack("a16 s x22", "lo", 1)) or exit 1'`,
  "ip link set lo up",
  `python3 -Ic 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sh22x", b"lo", 1))'`,
  "ifconfig lo up",
].join(" 2>/dev/null || ");

export function bubblewrap(policy: SandboxPolicy, dir: string, env: Readonly<Record<string, string>>): string[] {
  const { root, mounts, hasOverlays } = prepareRoot(policy, dir);
  const bwrap = locate("bwrap");
  const sandbox = [
    ...[bwrap, "--unshare-all", ...(policy.network ? ["--share-net"] : []), "--as-pid-1", "--die-with-parent"],
    ...["--unshare-user", "--uid", `${policy.uid ?? process.getuid?.()}`, "--gid", `${process.getgid?.()}`],
    ...["--cap-drop", "ALL", "--ro-bind", root, "/", "--dev", "/dev"],
    ...["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"],
    ...mounts.flatMap(({ source, target, writable }) => [writable ? "--bind" : "--ro-bind", source, target]),
    // It is a tmpfs, so what is written there would use memory.
    ...["--remount-ro", "/dev", "--"],
  ];
  if (!hasOverlays) return sandbox;
  // An outer namespace mounts the overlays: bwrap's own --overlay needs 0.11, and syncs the whole disk on exit.
  const outer = [bwrap, "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--dev-bind", "/", "/"];
  const script = `set -e; PATH=${SYSTEM_PATH}; ${MOUNT_OVERLAYS}; PATH=${shellQuote(env.PATH ?? "")}; exec "$@"`;
  return [...outer, "--die-with-parent", "--chdir", dir, "/bin/sh", "-c", script, "sh", ...sandbox];
}

/** What bubblewrap does, with util-linux alone. */
export function unshare(policy: SandboxPolicy, dir: string, env: Readonly<Record<string, string>>): string[] {
  const { root, mounts, hasOverlays } = prepareRoot(policy, dir);
  const hostMounts = listHostMounts();
  const bind = ({ source, target, writable }: Mount): string[] => {
    if (writable) return [fstabLine(source, root + target, "none", "rbind")];
    // The read-only flag covers one mount, not those below it, and the kernel insists that its other flags stay.
    const own = hostMounts.findLast(({ point }) => isWithin(point, source));
    const below = hostMounts.filter(({ point }) => point.startsWith(`${source}/`) && fs.existsSync(point));
    return [{ point: source, flags: own?.flags }, ...below].map(({ point, flags }) =>
      fstabLine(point, path.join(root, target, path.relative(source, point)), "none", `rbind,ro${flags ?? ""}`),
    );
  };
  const devices = DEVICES.filter(fs.existsSync);
  for (const device of devices) fs.appendFileSync(root + device, "");
  for (const [name, target] of Object.entries(DEVICE_LINKS)) ensureLink(target, `${root}/dev/${name}`);
  const fstab = [
    ...bind({ source: root, target: "/", writable: false }),
    ...devices.map((device) => fstabLine(device, root + device, "none", "bind")),
    fstabLine("devpts", `${root}/dev/pts`, "devpts", "newinstance,ptmxmode=0666"),
    fstabLine("proc", `${root}/proc`, "proc", "defaults"),
    ...KERNEL_SETTINGS.filter(fs.existsSync).map((file) => fstabLine(root + file, root + file, "none", "bind,ro")),
    ...mounts.flatMap(bind),
  ];
  fs.writeFileSync(path.join(dir, "root.fstab"), fstab.join(""));
  const script = [
    `set -e; PATH=${SYSTEM_PATH}; cd ${shellQuote(dir)}`,
    policy.network ? "" : LOOPBACK_UP,
    hasOverlays ? MOUNT_OVERLAYS : "",
    "mount -naT root.fstab; cd root; pivot_root . .; umount -nl .; cd /",
    // A second user namespace has no power over the mounts of the first, and gives the user their own id back.
    `exec unshare --map-user=${policy.uid ?? process.getuid?.()} --map-group=${process.getgid?.()} --keep-caps \\`,
    "setpriv --no-new-privs --bounding-set=-all --inh-caps=-all --ambient-caps=-all \\",
    `env PATH=${shellQuote(env.PATH ?? SYSTEM_PATH)} "$@"`,
  ];
  const namespaces = ["--map-root-user", "--mount", "--pid", "--ipc", "--uts", ...(policy.network ? [] : ["--net"])];
  return [locate("unshare"), ...namespaces, "--kill-child", "/bin/sh", "-c", script.join("\n"), "sh"];
}

/** Creates the root folder with its links and mount points, and lists the overlays to mount in `overlays.fstab`. */
function prepareRoot(policy: SandboxPolicy, dir: string): { root: string; mounts: Mount[]; hasOverlays: boolean } {
  const root = path.join(dir, "root");
  for (const folder of ["dev/pts", "proc"]) fs.mkdirSync(path.join(root, folder), { recursive: true });
  const points = policy.layers.length > 0 ? listHostMounts().map(({ point }) => point) : [];
  const placed: Rule[] = [{ access: "hide", path: "/", source: root }];
  const mounts: Mount[] = [];
  const overlays: string[] = [];
  for (const rule of sortRules([{ access: "scratch", path: "/dev/shm" }, ...policy.rules])) {
    const { access, path: target } = rule;
    const parent = findRule(placed, target) as Rule;
    const within = (create: (place: string) => void): boolean =>
      createInside(parent.source ?? parent.path, path.relative(parent.path, target), create);
    let source = rule.source ?? target;
    if (access === "link") {
      if (parent.source) within((place) => fs.symlinkSync(source, place));
      continue;
    }
    const isEmptied = access === "hide" || access === "scratch";
    if (access === "hide" && (parent.access === "hide" || parent.access === "scratch")) continue;
    const isFile = fs.existsSync(source) && !isFolder(source);
    const create = (place: string): void => (isFile ? fs.writeFileSync(place, "") : fs.mkdirSync(place));
    // Nothing is created in the user's own folders, and no mount follows a link that an earlier command left.
    if (parent.source && parent.access !== "layer" ? !within(create) : !fs.existsSync(source)) continue;
    // The kernel refuses an overlay of a folder that has other mounts in it.
    const canOverlay = policy.layers.length > 0 && !isFile && !points.some((point) => point.startsWith(`${source}/`));
    if (isEmptied) {
      source = path.join(dir, `${access}-${shortHash(target)}`);
      // Maven refuses an empty settings file.
      if (isFile) fs.writeFileSync(source, target.endsWith(".xml") ? "<settings/>" : "");
      else fs.mkdirSync(source, { recursive: true });
    } else if (access === "layer" && canOverlay) {
      const name = `overlay-${shortHash(target)}`;
      overlays.push(prepareOverlay(dir, name, rule, policy.layers));
      source = path.join(dir, name, "merged");
    } else if (!fs.existsSync(source)) {
      continue;
    }
    placed.push(isEmptied ? { ...rule, source } : rule);
    const writable = access === "layer" ? canOverlay : access === "write" || access === "scratch";
    mounts.push({ source, target, writable });
  }
  if (overlays.length > 0) fs.writeFileSync(path.join(dir, "overlays.fstab"), overlays.join(""));
  return { root, mounts, hasOverlays: overlays.length > 0 };
}

/** Returns the overlay's fstab line. Its options name links, because a real path may hold commas and colons. */
function prepareOverlay(dir: string, name: string, rule: Rule, layers: readonly string[]): string {
  const { path: target, source = target } = rule;
  const [upper = "", ...lower] = layers.map((layer) => path.join(layer, shortHash(target)));
  const [work, merged, empty] = [`${dir}/${name}/work`, `${dir}/${name}/merged`, `${dir}/empty`];
  for (const folder of [upper, work, merged, empty]) fs.mkdirSync(folder, { recursive: true });
  // A volatile overlay skips a sync of the whole disk on exit, and leaves a mark that forbids mounting it again.
  removeAll(`${work}/work`);
  const link = (folder: string, label: string | number): string => {
    ensureLink(folder, `${dir}/${name}/${label}`);
    return `${name}/${label}`;
  };
  const below = [...lower.filter(fs.existsSync).map(link), link(fs.existsSync(source) ? source : empty, "source")];
  const options = `userxattr,volatile,lowerdir=${below.join(":")},upperdir=${link(upper, "upper")},workdir=${name}/work`;
  return fstabLine("overlay", merged, "overlay", options);
}

function ensureLink(target: string, link: string): void {
  fs.rmSync(link, { force: true });
  fs.symlinkSync(target, link);
}

function shortHash(text: string): string {
  return createHash("sha1").update(text).digest("hex").slice(0, 12);
}

/** Calls `create` for `base/relative` if it is missing, after making its parents. False if a link is in the way. */
function createInside(base: string, relative: string, create: (place: string) => void): boolean {
  const names = relative.split("/");
  return names.every((_, index) => {
    const place = path.join(base, ...names.slice(0, index + 1));
    const stats = fs.lstatSync(place, { throwIfNoEntry: false });
    const isLast = index === names.length - 1;
    if (!stats) (isLast ? create : fs.mkdirSync)(place);
    else if (stats.isDirectory() && (stats.mode & 0o700) !== 0o700) fs.chmodSync(place, stats.mode | 0o700);
    return !stats || stats.isDirectory() || (isLast && stats.isFile());
  });
}

function fstabLine(...fields: string[]): string {
  const escaped = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `${fields.map((field) => field.replace(/[ \t\n\\]/g, escaped)).join(" ")}\n`;
}

/** The host's mount points, each with its flags other than `rw` or `ro`. */
function listHostMounts(): { point: string; flags: string }[] {
  const lines = fs.readFileSync("/proc/self/mountinfo", "utf8").trim().split("\n");
  return lines.map((line) => {
    const [point = "", flags = ""] = line.split(" ").slice(4);
    const unescaped = point.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
    return { point: unescaped, flags: flags.slice(2).replace(",idmapped", "") };
  });
}

/** A program on Pawl's own PATH. A command's PATH is not safe for this, as it leads into the project. */
function locate(program: string): string {
  const folders = ["/usr/bin", ...(process.env.PATH ?? "").split(":").filter(path.isAbsolute)];
  const found = folders.map((folder) => path.join(folder, program)).find(fs.existsSync);
  if (!found) throw new Error(`${program} is not installed`);
  return found;
}
