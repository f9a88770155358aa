import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { readText } from "../files.ts";
import { userPath } from "../folders.ts";
import { isWithin } from "../paths.ts";

// What of this machine a command may see: private places are hidden, and the toolchains in them are shown again.

const PRIVATE = [
  ...["/home", "/root", "/Users", "/mnt", "/media", "/Volumes", "/run", "/tmp", "/var/tmp"],
  ...["/etc/ssh", "/etc/ssl/private", "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"],
];

/** Toolchains and package caches, relative to a home folder. */
const IN_HOME = `
  .rustup go/pkg/mod .m2/repository .m2/wrapper .sdkman/candidates .jdks .jenv
  .pyenv .rye .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools
  .virtualenvs .local/share/virtualenvs .cache/pypoetry/virtualenvs .local/share/pypoetry Library/Python
  .nvm .volta .fnm .local/share/fnm .nodenv .bun/bin .local/share/pnpm .cache/node/corepack .yarn/berry/cache
  .cache/ms-playwright .asdf .tool-versions .local/share/mise .rbenv .nix-profile
`
  .trim()
  .split(/\s+/);

/** Variables that name a toolchain or a package cache. */
export const TOOLCHAIN_VARIABLES = `
  RUSTUP_HOME GOROOT GOMODCACHE JAVA_HOME MAVEN_HOME M2_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX
  NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME ASDF_DIR ASDF_DATA_DIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
`
  .trim()
  .split(/\s+/);

/** A folder with `bin` and one of these in it is an installation, rather than someone's project. */
const INSTALLATION_MARKS = [
  "pyvenv.cfg",
  "conda-meta",
  "include/node",
  "lib/modules",
  "pkg/tool",
  "bin/m2.conf",
  "Cellar",
];
const CREDENTIAL = /token|passw|passphrase|secret|authorization|:\/\/[^/\s@]{1,500}@/i;

export function privatePlaces(): string[] {
  const named = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "CARGO_HOME", "GNUPGHOME"].flatMap(pathsIn);
  const own = [userPath("state"), userPath("config"), userPath("cache")];
  return [...PRIVATE, ...homes(), ...named, ...own, os.tmpdir()];
}

/** The places that the programs in `binFolders` need. */
export function toolchainPlaces(binFolders: readonly string[]): string[] {
  const cargoHomes = [...pathsIn("CARGO_HOME"), ...homes().map((home) => path.join(home, ".cargo"))];
  // These say which mirror filled a cache. They are shown only when they hold no credential.
  const settings = [
    ...cargoHomes.map((home) => path.join(home, "config.toml")),
    ...homes().flatMap((home) => [".m2/settings.xml", ".config/go/env"].map((file) => path.join(home, file))),
  ];
  const places = [
    ...homes().flatMap((home) => IN_HOME.map((place) => path.join(home, place))),
    ...cargoHomes.flatMap((home) => ["bin", "registry", "git"].map((place) => path.join(home, place))),
    ...TOOLCHAIN_VARIABLES.flatMap(pathsIn),
    ...pathsIn("GOPATH").map((folder) => path.join(folder, "pkg/mod")),
    ...[...binFolders, path.dirname(process.execPath)].filter(path.isAbsolute).flatMap(installation),
    ...settings.filter((file) => fs.existsSync(file) && !CREDENTIAL.test(readText(file) ?? "")),
    ...["/run/current-system", "/etc/resolv.conf"],
  ];
  const hidden = privatePlaces();
  return [...new Set(places)].filter(
    (place) => fs.existsSync(place) && !hidden.some((secret) => isWithin(place, secret)),
  );
}

/** A folder of programs with what they load, and for a virtualenv the Python behind it. */
function installation(bin: string): string[] {
  const prefix = path.dirname(bin);
  if (path.basename(prefix) === "node_modules") return [prefix];
  if (path.basename(bin) !== "bin") return [bin];
  const marked = INSTALLATION_MARKS.some((mark) => fs.existsSync(path.join(prefix, mark)));
  if (!marked || path.basename(prefix) === ".local") return [bin, path.join(prefix, "lib")];
  const base = readText(path.join(prefix, "pyvenv.cfg"))?.match(/^home *= *(\/.*)/m)?.[1];
  return [bin, prefix, ...(base ? [base, path.join(base, "../lib")] : [])];
}

/** $HOME, and the account's own home where that differs. */
function homes(): string[] {
  try {
    return [...new Set([os.homedir(), os.userInfo().homedir])];
  } catch {
    // A container's user may have no account.
    return [os.homedir()];
  }
}

function pathsIn(variable: string): string[] {
  return (process.env[variable] ?? "").split(":").filter(path.isAbsolute);
}
