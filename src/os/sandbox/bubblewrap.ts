import { inOrder, isFolder, locate, type Rule, type SandboxPolicy } from "./policy.ts";

export function bubblewrap({ rules, network }: SandboxPolicy): string[] {
  return [
    locate("bwrap"),
    ...["--unshare-all", ...(network ? ["--share-net"] : []), "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    // Root needs no capability to write the kernel's settings.
    ...["--ro-bind", "/proc/sys", "/proc/sys"],
    ...inOrder(rules).flatMap(mount),
    "--",
  ];
}

function mount({ access, path, source = path }: Rule): string[] {
  if (access === "hide") return isFolder(path) ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  return [access === "read" ? "--ro-bind" : "--bind", source, path];
}
